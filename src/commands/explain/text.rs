//! The explanation for a terminal.

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use zoobreak_checkers::diagnoses::Diagnosis;
use zoobreak_checkers::elections::{Election, words};
use zoobreak_logs::Reading;
use zoobreak_reports::Clock;

/// Of a longer timeline, this many elections at each end are printed.
const AT_EACH_END: usize = 20;
const MAX_QUOTES: usize = 4;

pub(super) fn write(out: &mut impl Write, reading: &Reading, report: &Path) -> io::Result<()> {
    files(out, reading)?;
    let explanation = &reading.explanation;
    writeln!(out, "\nTimeline: {}", explanation.summary())?;
    let elections = &explanation.elections;
    let omitted = AT_EACH_END..elections.len().saturating_sub(AT_EACH_END);
    for (index, entry) in elections.iter().enumerate() {
        if !omitted.contains(&index) {
            election(out, entry)?;
        } else if index == omitted.start {
            writeln!(out, "  ... {} more; --json has them all", omitted.len())?;
        }
    }
    if explanation.diagnoses.is_empty() {
        writeln!(out, "\nNothing to diagnose.")?;
    }
    for entry in &explanation.diagnoses {
        diagnosis(out, entry)?;
    }
    writeln!(out, "\nReport: {}", report.display())
}

fn files(out: &mut impl Write, reading: &Reading) -> io::Result<()> {
    let nodes = reading
        .files
        .iter()
        .flat_map(|file| file.nodes.iter().copied());
    write!(
        out,
        "Read {} of {} in {}; {} not understood",
        words::count(reading.lines() as usize, "line"),
        words::nodes(nodes.sorted().dedup()),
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

fn election(out: &mut impl Write, election: &Election) -> io::Result<()> {
    let times = words::repeated(election.times);
    writeln!(
        out,
        "  {} {:>9}  {}{times} ({})",
        Clock::Wall.instant(election.started),
        words::duration(election.duration()),
        election.headline(),
        election.trigger,
    )
}

fn diagnosis(out: &mut impl Write, diagnosis: &Diagnosis) -> io::Result<()> {
    writeln!(out, "\nDiagnosis: {}", diagnosis.heading())?;
    writeln!(out, "  {}", diagnosis.finding)?;
    if let Some(doubt) = &diagnosis.doubt {
        writeln!(out, "  {doubt}")?;
    }
    for quote in diagnosis.quotes.iter().take(MAX_QUOTES) {
        let text = quote.text.replace('\n', "\n      ");
        writeln!(out, "    {}:{}\n      {text}", quote.file, quote.line)?;
    }
    writeln!(out, "  Try: {}", diagnosis.kind.advice())?;
    writeln!(out, "  Reproduce it: {}", diagnosis.kind.command())
}
