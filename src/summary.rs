//! A run's closing summary on the terminal.

use std::io::{self, Write};

use zoobreak_checkers::{Check, Finds, NodeVersions, Results, RunFinding};
use zoobreak_history::words;
use zoobreak_reports::digest;

pub(crate) fn print_summary(results: &Results) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    print_checks(&results.checks)?;
    if !results.not_applicable.is_empty() {
        writeln!(out, "Not applicable: {}", results.not_applicable.join(", "))?;
    }
    if results.has_metrics() {
        writeln!(out, "\n{}", digest::figures(&results.metrics).join("\n"))?;
    }
    for story in results.node_versions.iter().filter_map(NodeVersions::story) {
        writeln!(out, "{story}")?;
    }
    for exception in &results.exceptions {
        let (place, times) = (exception.place(), words::repeated(exception.times));
        writeln!(out, "Unexpected exception in {place}{times}: {exception}")?;
    }
    let findings = results.findings.iter();
    for finding in findings.filter(|finding| Finds::of(&finding.check) != Finds::Miss) {
        let name = RunFinding::name(&finding.signature, Some(&finding.cause));
        writeln!(out, "\nFinding: {name}\n  {}", finding.explanation)?;
        for sentence in &finding.story {
            writeln!(out, "  {sentence}")?;
        }
        for line in &finding.recognition.about_bug {
            writeln!(out, "  {line}")?;
        }
    }
    writeln!(out, "\n{}", digest::conclusion(results).join("\n"))
}

pub(crate) fn print_checks(checks: &[Check]) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    let width = checks
        .iter()
        .map(|check| check.name.len())
        .max()
        .unwrap_or(0);
    for check in checks {
        writeln!(
            out,
            "{:7}  {:width$}  {}",
            check.verdict, check.name, check.summary
        )?;
        let is_miss = Finds::of(&check.name) == Finds::Miss;
        for witness in check
            .witnesses
            .iter()
            .take(if is_miss { usize::MAX } else { 3 })
        {
            writeln!(
                out,
                "         - {}",
                witness.text.replace('\n', "\n           ")
            )?;
        }
    }
    Ok(())
}
