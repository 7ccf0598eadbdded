//! The explanation for a terminal.

use std::io::{self, Write};

use itertools::Itertools;
use zoobreak_elections::Election;
use zoobreak_explain::diagnoses::{Diagnosis, Explanation, LeaderlessSpan, Opening};
use zoobreak_explain::logs::Reading;
use zoobreak_history::words;
use zoobreak_reports::Clock;

/// Of a longer timeline, this many elections at each end are printed.
const AT_EACH_END: usize = 20;
const MAX_DIAGNOSES: usize = 20;
const MAX_QUOTES: usize = 4;
const MAX_LINKS: usize = 8;

pub(super) fn write(out: &mut impl Write, reading: &Reading) -> io::Result<()> {
    let explanation = &reading.explanation;
    diagnoses(out, explanation)?;
    for note in &explanation.notes {
        writeln!(out, "Note: {note}\n")?;
    }
    if !explanation.elections.is_empty() {
        timeline(out, explanation)?;
    }
    files(out, reading)
}

fn diagnoses(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    if let Some(all_clear) = explanation.all_clear() {
        return writeln!(out, "{all_clear}\n");
    }
    let all = &explanation.diagnoses;
    for entry in all.iter().take(MAX_DIAGNOSES) {
        diagnosis(out, entry)?;
    }
    match all.len().saturating_sub(MAX_DIAGNOSES) {
        0 => Ok(()),
        more => writeln!(out, "... {more} more; the report has them all\n"),
    }
}

fn timeline(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    writeln!(out, "Timeline: {}", explanation.summary())?;
    let omitted = AT_EACH_END..explanation.elections.len().saturating_sub(AT_EACH_END);
    let elections = explanation.elections.iter().zip(&explanation.openings);
    for (index, (entry, opening)) in elections.enumerate() {
        if !omitted.contains(&index) {
            election(out, index + 1, entry, opening)?;
        } else if index == omitted.start {
            writeln!(out, "  ... {} more; --json has them all", omitted.len())?;
        }
    }
    let outages = explanation.leaderless_spans();
    let length = |outage: &&LeaderlessSpan| outage.span.end - outage.span.start;
    if let Some(longest) = outages.iter().max_by_key(length) {
        writeln!(
            out,
            "  The longest time without a leader was {}{}, from {}{}.",
            if longest.at_least { "at least " } else { "" },
            words::duration(length(&longest)),
            Clock::Wall.instant(longest.span.start),
            if longest.were_all_down {
                ", with all nodes down"
            } else {
                ""
            },
        )?;
    }
    writeln!(out)
}

fn files(out: &mut impl Write, reading: &Reading) -> io::Result<()> {
    let nodes = reading
        .files
        .iter()
        .flat_map(|file| file.nodes.iter().copied());
    let nodes = nodes.sorted().dedup().collect_vec();
    let nodes = (!nodes.is_empty()).then(|| words::nodes(nodes));
    let others = (reading.files.iter()).filter(|file| file.nodes.is_empty());
    let others = others.map(|file| file.writers()).unique();
    write!(
        out,
        "Read {} of {} in {}; {} not understood",
        words::count(reading.lines() as usize, "line"),
        nodes.into_iter().chain(others).join(", "),
        words::count(reading.files.len(), "file"),
        reading.not_understood(),
    )?;
    let mut files = reading.files.iter();
    if let Some((path, line)) =
        files.find_map(|file| Some((&file.path, file.first_not_understood?)))
    {
        write!(out, ", the first at {}:{line}", path.display())?;
    }
    writeln!(out, ".")?;
    if let Some(first) = reading.skipped.first() {
        let count = words::count(reading.skipped.len(), "file");
        writeln!(
            out,
            "Passed over {count} with no ZooKeeper lines, such as {}.",
            first.display()
        )?;
    }
    for warning in reading.warnings() {
        writeln!(out, "Warning: {warning}")?;
    }
    Ok(())
}

fn election(
    out: &mut impl Write,
    number: usize,
    election: &Election,
    opening: &Opening,
) -> io::Result<()> {
    let times = words::repeated(election.times);
    let place = (opening.quote.as_ref()).map(|quote| format!(", {}:{}", quote.file, quote.line));
    writeln!(
        out,
        "{number:>4}  {} {:>9}  {}{times} ({}{})",
        Clock::Wall.instant(election.started),
        words::duration(election.duration()),
        election.headline(),
        opening.cause,
        place.unwrap_or_default(),
    )
}

/// What merely followed from a cause is indented beneath it, and shorter.
fn diagnosis(out: &mut impl Write, diagnosis: &Diagnosis) -> io::Result<()> {
    let is_root = diagnosis.follows.is_none();
    let (indent, label, quotes) = match is_root {
        true => ("", "Diagnosis", MAX_QUOTES),
        false => ("    ", "It led to", 1),
    };
    let mut lines = vec![diagnosis.finding.clone()];
    lines.extend(diagnosis.doubt.clone().filter(|_| is_root));
    lines.extend(diagnosis.bugs.clone());
    for quote in diagnosis.quotes.iter().take(quotes) {
        lines.push(format!("  {}:{}", quote.file, quote.line));
        lines.extend(quote.text.lines().map(|line| format!("    {line}")));
    }
    let numbers = diagnosis.elections.iter().map(|place| place + 1);
    match diagnosis.elections.len() {
        0 => {}
        1..=MAX_LINKS => lines.push(format!("Elections: {}", numbers.format(", "))),
        _ => lines.push(format!(
            "Elections: {}, ...",
            numbers.take(MAX_LINKS).format(", ")
        )),
    }
    match diagnosis.steps.as_slice() {
        [] => {}
        [only] => lines.push(format!("Try: {only}")),
        steps => {
            lines.push("Try:".to_owned());
            lines.extend(steps.iter().map(|step| format!("  - {step}")));
        }
    }
    if is_root && !diagnosis.kind.scenario().is_empty() {
        lines.push(format!("Reproduce it: {}", diagnosis.kind.command()));
    }
    writeln!(out, "{indent}{label}: {}", diagnosis.heading())?;
    for line in lines {
        writeln!(out, "{indent}  {line}")?;
    }
    writeln!(out)
}
