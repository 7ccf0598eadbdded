//! A run in a few lines: for the terminal, as Markdown and as JUnit XML.

use itertools::{Itertools, chain};
use quick_junit::TestSuite;
use zoobreak_checkers::metrics::{OperationCounts, WriteOutage};
use zoobreak_checkers::{Check, Metrics, Results, Verdict};
use zoobreak_history::{RunInfo, words};

use crate::junit;
use crate::markdown::plain;
use crate::outages::length;

/// Of more than this, the shortest are left to the report.
const LISTED_OUTAGES: usize = 12;
const LISTED_WAITS: usize = 3;

/// What an operator wants to know of a run. A line that begins with spaces belongs to the one before.
pub fn figures(metrics: &Metrics) -> Vec<String> {
    let mut lines = outages(metrics);
    lines.push(leaders(metrics));
    if metrics.by_srvr_alone {
        lines.push("No vote or sync could be seen, so elections are known only by `srvr`.".into());
    }
    let rejoins = (metrics.faults.iter()).filter_map(|fault| Some((fault.rejoin?, fault)));
    if let Some((rejoin, fault)) =
        rejoins.max_by(|a, b| a.0.duration_ms.total_cmp(&b.0.duration_ms))
    {
        let time = length(rejoin.duration_ms, rejoin.at_least);
        lines.push(format!(
            "Longest rejoin: {time} after the heal of \"{}\".",
            fault.description
        ));
    }
    if metrics.two_leaders_ms > 0.0 {
        let time = length(metrics.two_leaders_ms, false);
        lines.push(format!(
            "Two nodes both said that they lead for {time}. That is a violation only within one epoch."
        ));
    }
    lines.extend(sessions(metrics));
    lines.extend(app_outages(metrics));
    lines.push(format!("Operations: {}.", operations(metrics.operations)));
    if let Some(age_ms) = metrics.staleness.max_age_ms {
        let (stale, reads) = (metrics.staleness.stale_reads, metrics.staleness.reads);
        lines.push(format!(
            "Stale reads: {stale} of {reads}, by up to {age_ms:.1} ms."
        ));
    }
    for exit in &metrics.unexpected_exits {
        let why = exit.last_error.as_deref().unwrap_or("no error in its log");
        lines.push(format!(
            "Node {} ended by itself with {}: {why}",
            exit.node, exit.status
        ));
    }
    let waits = metrics.waits_run_out.iter().take(LISTED_WAITS);
    lines.extend(waits.map(|why| format!("A wait ran out: {why}.")));
    if let Some(load) = metrics.host_load.filter(|_| metrics.host_was_overloaded()) {
        lines.push(format!("The host was overloaded, with {load:.1} threads for each core, so these times say little about the ensemble."));
    }
    lines
}

fn outages(metrics: &Metrics) -> Vec<String> {
    if metrics.outages.is_empty() {
        return Vec::from_iter(metrics.availability.map(|_| "Write outages: none.".into()));
    }
    let by_length =
        |a: &&WriteOutage, b: &&WriteOutage| a.outage.duration_ms.total_cmp(&b.outage.duration_ms);
    let longest = metrics
        .outages
        .iter()
        .k_largest_by(LISTED_OUTAGES, by_length);
    let mut lines = Vec::new();
    for it in longest.sorted_by(|a, b| a.outage.started_ms.total_cmp(&b.outage.started_ms)) {
        let (outage, occasion) = (&it.outage, it.occasion(metrics));
        let (time, at) = (
            length(outage.duration_ms, outage.at_least),
            outage.started_ms / 1e3,
        );
        lines.push(format!("Write outage of {time} at {at:.1} s, {occasion}."));
        lines.push(match it.cause.as_ref().zip(outage.anatomy.as_ref()) {
            Some((cause, parts)) => format!("  Cause: {cause}. Parts: {parts}."),
            None => "  The leader stayed.".into(),
        });
        lines.extend(
            it.ended_by_heal
                .then(|| "  It lasted until the heal.".into()),
        );
    }
    if let more @ 1.. = metrics.outages.len().saturating_sub(LISTED_OUTAGES) {
        lines.push(format!(
            "results.json has {}.",
            words::count(more, "shorter outage")
        ));
    }
    lines
}

fn leaders(metrics: &Metrics) -> String {
    let counts = metrics.elections;
    let mut line = format!("Leader changes: {}.", counts.leader_changes);
    if let again @ 1.. = counts.new_epochs.saturating_sub(counts.leader_changes) {
        line += &format!(" New epochs without a change: {again}.");
    }
    if counts.failed > 0 {
        line += &format!(
            " Failed attempts to elect or join a leader: {}.",
            counts.failed
        );
    }
    line
}

fn sessions(metrics: &Metrics) -> Option<String> {
    let sessions = &metrics.sessions;
    let timeout = words::millis(sessions.timeout_ms?.into());
    let mut line = format!(
        "Expired sessions: {} of {}, with a timeout of {timeout}.",
        sessions.expired, sessions.opened
    );
    if let lost @ 1.. = sessions.expired_in_apps.len() {
        line += &format!(" Your application lost {lost} of them.");
    }
    if sessions.lost_with_zone > 0 {
        line += &format!(
            " Apart from those, {} expired in a lost zone.",
            sessions.lost_with_zone
        );
    }
    Some(line)
}

fn app_outages(metrics: &Metrics) -> impl Iterator<Item = String> {
    metrics.app_outages.iter().map(|outage| {
        let bound = if outage.at_least { "at least " } else { "" };
        let (title, length) = (&outage.application, words::millis(outage.duration_ms));
        format!("Longest time without progress in `{title}`: {bound}{length}.")
    })
}

/// An operation fails only by an answer that the workload provokes, such as `BadVersion`.
pub(crate) fn operations(counts: OperationCounts) -> String {
    let OperationCounts {
        ok,
        failed,
        unknown,
        ..
    } = counts;
    format!("{ok} ok, {failed} refused as expected, {unknown} without an answer")
}

/// What only the user's deployment or application fails is no violation of ZooKeeper's.
pub(crate) fn verdict(results: &Results) -> &'static str {
    let mut objectives = results.objectives.iter();
    match (results.verdict, results.safety()) {
        (Verdict::Valid | Verdict::Unknown, _) | (_, Verdict::Invalid) => {
            crate::verdict_word(results.verdict)
        }
        _ if objectives.any(|it| it.verdict == Some(Verdict::Invalid)) => "objective missed",
        _ if results.violated().any(|it| it.name == "rollout") => "unsafe rollout",
        _ => "application failed",
    }
}

/// The verdict, and why a violation need not be a bug.
pub fn conclusion(results: &Results) -> Vec<String> {
    let verdict = match results.verdict {
        Verdict::Invalid => verdict(results).to_uppercase(),
        Verdict::Valid | Verdict::Unknown => verdict(results).into(),
    };
    let outside = results
        .outside_model
        .first()
        .filter(|_| results.safety() == Verdict::Invalid);
    let outside = outside.map(|fault| {
        format!("This need not be a bug: \"{fault}\" lies outside ZooKeeper's fault model.")
    });
    let verdict = format!(
        "Verdict on {}: {verdict}{}",
        results.version,
        results.reservation()
    );
    chain!([verdict], outside, results.allowed_by.clone()).collect()
}

pub fn markdown(info: &RunInfo, results: &Results) -> String {
    let conclusion = conclusion(results);
    let mut blocks = vec![format!(
        "## {}. {}",
        plain(&info.name),
        plain(&conclusion[0])
    )];
    blocks.extend(conclusion[1..].iter().map(|line| plain(line)));
    for check in results
        .checks
        .iter()
        .filter(|check| check.verdict != Verdict::Valid)
    {
        blocks.push(format!(
            "**{} is {}.** {}",
            check.name,
            check.verdict,
            plain(&complaint(check))
        ));
    }
    let about_bugs = results
        .findings
        .iter()
        .flat_map(|it| &it.recognition.about_bug);
    blocks.extend(about_bugs.map(|line| plain(line)));
    blocks.extend((results.notes.iter()).map(|note| format!("Note: {}", plain(note))));
    let met = results
        .objectives
        .iter()
        .filter(|it| it.verdict <= Some(Verdict::Valid));
    blocks.extend(met.map(|it| format!("{}.", plain(&it.text))));
    if results.has_metrics() {
        let item = |line: String| match line.strip_prefix("  ") {
            Some(detail) => format!("  {}", plain(detail)),
            None => format!("- {}", plain(&line)),
        };
        blocks.push(figures(&results.metrics).into_iter().map(item).join("\n"));
    }
    blocks.extend([
        "To run it again:".into(),
        crate::markdown::code([&info.command]),
    ]);
    blocks.join("\n\n") + "\n"
}

/// A case for each check, and one for each objective.
pub fn junit(info: &RunInfo, results: &Results) -> String {
    let mut suite = TestSuite::new(&info.name);
    // Unless it is the whole check that lacks evidence, each objective stands for itself.
    let is_told_apart = results.objectives.iter().any(|it| it.verdict.is_some());
    for check in &results.checks {
        if !is_told_apart || check.name != "objectives" {
            suite.add_test_case(junit::case(
                "checks",
                &check.name,
                Some(check.verdict),
                &complaint(check),
            ));
        }
    }
    for it in &results.objectives {
        suite.add_test_case(junit::case(
            "objectives",
            &it.objective.to_string(),
            it.verdict,
            &it.text,
        ));
    }
    junit::add_caveats(&mut suite, &results.unreached, &results.notes);
    junit::document(format!("zoobreak run on {}", results.version), [suite])
}

fn complaint(check: &Check) -> String {
    match &check.witnesses[..] {
        [] => check.summary.clone(),
        witnesses => witnesses
            .iter()
            .take(6)
            .map(|witness| &witness.text)
            .join(" "),
    }
}
