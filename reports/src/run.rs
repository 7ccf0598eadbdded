//! The report of one run.

use askama::Template;
use itertools::Itertools;
use zoobreak_checkers::diagnoses::Quote;
use zoobreak_checkers::elections::{self, Cause, Election, Roles, words};
use zoobreak_checkers::metrics::{FaultMetrics, Metrics, WriteOutage};
use zoobreak_checkers::{Checker, Results, Verdict, Witness};
use zoobreak_history::{Event, FaultSpan, History, Micros, Phase, RunInfo};

use crate::Clock;
use crate::elections::Elections;
use crate::outages::{OutageRow, Outages, length};
use crate::timeline::{Mark, Timeline, run_charts};
use crate::violations::Violations;

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    info: &'a RunInfo,
    results: &'a Results,
    /// A value and what it is.
    figures: Vec<(String, String)>,
    violations: Violations<'a>,
    timeline: Timeline,
    outages: Outages,
    elections: Elections<'a>,
    steps: Vec<(Micros, &'a str)>,
}

/// `excerpts` gives the lines of the nodes' logs that lead up to a witness.
pub fn run_report(
    info: &RunInfo,
    history: &History,
    results: &Results,
    excerpts: impl Fn(&Witness) -> Vec<Quote>,
) -> String {
    let operations = history.operations();
    let faults = history.faults();
    let mut folded = Vec::new();
    for election in elections::elections_of(info, history) {
        elections::fold_into(&mut folded, election);
    }
    let restart = history.phase_start(Phase::Restarting);
    let elections = Elections::new(Clock::Run, &folded, |election| {
        occasion(election, &faults, restart)
    });
    let violations = Violations::new(results, history, &operations, &excerpts);

    let mut timeline = Timeline::new(Clock::Run, 0..history.end());
    timeline.add_row("Run", phase_marks(history));
    timeline.add_faults(
        faults
            .iter()
            .map(|span| fault_mark(span, history))
            .collect(),
    );
    timeline.add_row("Violations", violations.marks());
    timeline.add_elections(&folded, &elections.listed());
    timeline.add_roles(&Roles::of(history));
    timeline.add_apps(history);
    timeline.add_charts(run_charts(timeline.span(), history, &operations));

    let steps = history
        .entries
        .iter()
        .filter_map(|entry| match &entry.event {
            Event::Step(text) => Some((entry.at, text.as_str())),
            _ => None,
        });
    let rows = results.metrics.faults.iter().zip(&faults).map(outage_row);
    let unprovoked = results
        .metrics
        .outages
        .iter()
        .filter(|it| it.fault.is_none());
    let rows = rows.chain(unprovoked.enumerate().map(unprovoked_row));
    let page = RunPage {
        info,
        results,
        figures: figures(&results.metrics),
        violations,
        timeline,
        outages: Outages::new(("Fault", &["Elections", "Rejoin"]), rows.collect()),
        elections,
        steps: steps.collect(),
    };
    page.to_string()
}

impl RunPage<'_> {
    fn headline(&self) -> String {
        let checks = &self.results.checks;
        let with_verdict = checks
            .iter()
            .filter(|check| check.verdict == self.results.verdict);
        let names = with_verdict.map(|check| &check.name).join(", ");
        match self.results.verdict {
            Verdict::Valid => format!("All {} passed.", words::count(checks.len(), "check")),
            Verdict::Invalid => format!("Violated: {names}."),
            Verdict::Unknown if names.is_empty() => "Nothing could be checked.".to_owned(),
            Verdict::Unknown => format!("Evidence is missing for {names}."),
        }
    }
}

/// The harness's latest act before an election.
fn occasion(election: &Election, faults: &[FaultSpan], restart: Option<Micros>) -> Option<String> {
    if restart.is_some_and(|restart| restart <= election.started) {
        return Some("the final restart of every node".to_owned());
    }
    if election.trigger.cause == Cause::StillLooking {
        return None;
    }
    let acts = faults.iter().flat_map(|span| {
        [(Some(span.started), ""), (span.healed, "the end of ")]
            .into_iter()
            .filter_map(move |(at, prefix)| Some((at?, prefix, &span.fault.description)))
    });
    let (_, prefix, description) = acts.filter(|(at, ..)| *at <= election.started).max()?;
    Some(format!("{prefix}“{description}”"))
}

fn phase_marks(history: &History) -> Vec<Mark> {
    let phases = history
        .entries
        .iter()
        .filter_map(|entry| match entry.event {
            Event::Phase(phase) => Some((entry.at, phase)),
            _ => None,
        });
    let phases = phases.chain([(history.end(), Phase::Finished)]);
    let marks = phases
        .tuple_windows()
        .filter_map(|((from, phase), (to, _))| {
            let text = match phase {
                Phase::Starting => "start",
                Phase::Scenario => "scenario",
                Phase::Healing => "heal and read",
                Phase::Restarting => "restart and read",
                Phase::Stopping | Phase::Finished => return None,
            };
            Some(Mark {
                span: from..to,
                class: "phase",
                text: text.to_owned(),
                detail: text.to_owned(),
                link: None,
            })
        });
    marks.collect()
}

fn fault_mark(span: &FaultSpan, history: &History) -> Mark {
    Mark {
        span: span.started..span.healed.unwrap_or(history.end()),
        class: "fault",
        text: span.fault.description.clone(),
        detail: span.fault.description.clone(),
        link: Some(format!("fault-{}", span.fault.fault)),
    }
}

fn outage_row((metrics, span): (&FaultMetrics, &FaultSpan)) -> OutageRow {
    let effect = match span.effect {
        Some((true, evidence)) => evidence.to_owned(),
        Some((false, evidence)) => format!("Took no effect: {evidence}"),
        None => "No evidence of its effect".to_owned(),
    };
    let outside = (span.fault.outside_model).then(|| "Outside ZooKeeper's fault model".to_owned());
    let outage = metrics.outage.as_ref();
    let rejoin = metrics
        .rejoin
        .map(|rejoin| length(rejoin.duration_ms, rejoin.at_least));
    OutageRow {
        id: format!("fault-{}", metrics.fault),
        at: Clock::Run.instant(span.started),
        what: metrics.description.clone(),
        notes: [effect].into_iter().chain(outside).collect(),
        length: outage.map(|outage| (outage.duration_ms, outage.at_least)),
        anatomy: outage.and_then(|outage| outage.anatomy.clone()),
        rest: vec![
            metrics.elections.count.to_string(),
            rejoin.unwrap_or_else(|| "–".to_owned()),
        ],
    }
}

fn unprovoked_row((index, it): (usize, &WriteOutage)) -> OutageRow {
    OutageRow {
        id: format!("outage-{index}"),
        at: Clock::Run.instant((it.outage.started_ms * 1e3) as Micros),
        what: "An outage that follows no fault".into(),
        notes: Vec::from_iter(it.cause.clone()),
        length: Some((it.outage.duration_ms, it.outage.at_least)),
        anatomy: it.outage.anatomy.clone(),
        rest: vec!["–".into(); 2],
    }
}

fn figures(metrics: &Metrics) -> Vec<(String, String)> {
    let (operations, elections) = (metrics.operations, metrics.elections);
    let outages = metrics
        .faults
        .iter()
        .filter_map(|fault| fault.outage.as_ref())
        .chain(metrics.outages.iter().map(|it| &it.outage));
    let longest = outages.max_by(|a, b| a.duration_ms.total_cmp(&b.duration_ms));
    let figures = [
        Some((
            operations.total.to_string(),
            format!("operations: {}", crate::digest::operations(operations)),
        )),
        (metrics.availability).map(|share| {
            (
                format!("{:.1}%", share * 100.0),
                "write availability".to_owned(),
            )
        }),
        longest.map(|outage| {
            let value = length(outage.duration_ms, outage.at_least);
            (value, "longest write outage".to_owned())
        }),
        metrics.write_latency.map(|latency| {
            let label = format!("median write; p99 {}", length(latency.p99_ms, false));
            (length(latency.p50_ms, false), label)
        }),
        Some((
            elections.leader_changes.to_string(),
            format!(
                "leader changes, in {}",
                words::count(elections.new_epochs, "new epoch")
            ),
        )),
        Some((
            length(metrics.two_leaders_ms, false),
            "with two self-declared leaders".to_owned(),
        )),
        (metrics.expired_sessions > 0).then(|| {
            (
                metrics.expired_sessions.to_string(),
                "expired sessions".to_owned(),
            )
        }),
    ];
    figures.into_iter().flatten().collect()
}
