//! A run's closing summary on the terminal.

use std::io::{self, Write};

use zoobreak_checkers::elections::words;
use zoobreak_checkers::{Check, Metrics, NodeVersions, Results, RunFinding, Verdict};

/// More faults than this are left to the report.
const LISTED_FAULTS: usize = 12;

pub(crate) fn print_summary(results: &Results) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    print_checks(&results.checks)?;
    if !results.not_applicable.is_empty() {
        writeln!(out, "Not applicable: {}", results.not_applicable.join(", "))?;
    }
    if results.has_metrics() {
        print_metrics(out, &results.metrics)?;
    }
    for story in results.node_versions.iter().filter_map(NodeVersions::story) {
        writeln!(out, "{story}")?;
    }
    for exception in &results.exceptions {
        let (place, times) = (exception.place(), words::repeated(exception.times));
        writeln!(out, "Unexpected exception in {place}{times}: {exception}")?;
    }
    for finding in &results.findings {
        let name = RunFinding::name(&finding.signature, Some(&finding.cause));
        writeln!(out, "\nFinding: {name}\n  {}", finding.explanation)?;
    }
    let verdict = match results.verdict {
        Verdict::Valid => "valid",
        Verdict::Unknown => "inconclusive",
        Verdict::Invalid => "VIOLATION",
    };
    writeln!(out, "\nVerdict on {}: {verdict}", results.version)?;
    if let (Verdict::Invalid, Some(fault)) = (results.verdict, results.outside_model.first()) {
        writeln!(
            out,
            "This need not be a bug: \"{fault}\" lies outside ZooKeeper's fault model."
        )?;
    }
    Ok(())
}

fn print_metrics(out: &mut impl Write, metrics: &Metrics) -> io::Result<()> {
    let counts = &metrics.operations;
    writeln!(
        out,
        "\nOperations: {} ok, {} failed, {} unknown. Elections: {}.",
        counts.ok, counts.failed, counts.unknown, metrics.elections.count
    )?;
    if let Some(age_ms) = metrics.staleness.max_age_ms {
        let (stale, reads) = (metrics.staleness.stale_reads, metrics.staleness.reads);
        writeln!(
            out,
            "Stale reads: {stale} of {reads}, by up to {age_ms:.1} ms."
        )?;
    }
    let outages = metrics
        .faults
        .iter()
        .filter_map(|fault| Some((fault.outage.as_ref()?, &fault.description)));
    for (outage, fault) in outages.take(LISTED_FAULTS) {
        let at_least = if outage.at_least { " or more" } else { "" };
        writeln!(
            out,
            "Write outage {:5.2} s{at_least}: {fault}",
            outage.duration_ms / 1e3
        )?;
    }
    for exit in &metrics.unexpected_exits {
        let why = exit.last_error.as_deref().unwrap_or("no error in its log");
        writeln!(
            out,
            "Node {} ended by itself with {}: {why}",
            exit.node, exit.status
        )?;
    }
    Ok(())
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
        for witness in check.witnesses.iter().take(3) {
            writeln!(
                out,
                "         - {}",
                witness.text.replace('\n', "\n           ")
            )?;
        }
    }
    Ok(())
}
