//! The report of one run.

use std::collections::BTreeMap;
use std::ops::Range;

use askama::Template;
use itertools::Itertools;
use zoobreak_checkers::application::AppCopy;
use zoobreak_checkers::metrics::{FaultMetrics, Metrics, WriteOutage};
use zoobreak_checkers::{Checker, Results, Verdict};
use zoobreak_elections::{self, Election, LookReason, Roles};
use zoobreak_explain::diagnoses::Explanation;
use zoobreak_history::{
    AppId, Event, FaultSpan, History, Micros, Phase, RunFolder, RunInfo, words,
};

use crate::acts::{self, Act};
use crate::elections::Elections;
use crate::link::Link;
use crate::node_logs::NodeLogs;
use crate::outages::{OutageRow, Outages, length};
use crate::story::Stories;
use crate::timeline::{Mark, Timeline, run_charts};
use crate::violations::Violations;
use crate::{Clock, Surroundings};

/// A fault's row links to so many of the elections that followed it.
const ELECTIONS_PER_FAULT: usize = 4;

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    info: &'a RunInfo,
    results: &'a Results,
    is_in_campaign: bool,
    explanation: Option<&'a Explanation>,
    stories: Stories<'a>,
    /// A value, what it is, and the id of the part that shows more.
    figures: Vec<(String, String, String)>,
    violations: Violations<'a>,
    timeline: Timeline,
    outages: Outages,
    elections: Elections<'a>,
    /// Those before the scenario, in it and after it.
    election_counts: [usize; 3],
    logs: NodeLogs,
    /// Each copy, and the path of its log.
    app_logs: Vec<(AppId, String)>,
    acts: Vec<Act>,
}

pub fn run_report(
    surroundings: &dyn Surroundings,
    info: &RunInfo,
    history: &History,
    results: &Results,
) -> String {
    let operations = history.operations();
    let faults = history.faults();
    let stories = Stories::new(&results.findings, surroundings);
    let folded = zoobreak_elections::listed_elections(info, history);
    let restart = history.phase_start(Phase::Restarting);
    let elections = Elections::new(Clock::Run, &folded, |election| {
        occasion(election, &faults, restart)
    });
    let elections = elections.in_story(&stories);
    let roles = Roles::by_wire_and_polls(history);
    let run = (history, &operations[..], &folded[..], &roles);
    let violations = Violations::new(results, run, &stories, surroundings);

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
    timeline.add_roles(&roles);
    timeline.add_apps(history);
    timeline.add_charts(run_charts(timeline.span(), history, &operations));

    let exceptions = results.exceptions.iter().map(|it| (it.node, it.line));
    let lines = (stories.log_lines().chain(violations.log_lines())).chain(exceptions);
    let rows = (results.metrics.faults.iter().zip(&faults))
        .map(|(it, span)| outage_row(it, span, &results.metrics));
    let unprovoked = results
        .metrics
        .outages
        .iter()
        .filter(|it| it.fault.is_none());
    let rows = rows.chain(unprovoked.enumerate().map(unprovoked_row));
    let scenario =
        history.phase_start(Phase::Scenario).unwrap_or(Micros::MAX)..restart.unwrap_or(Micros::MAX);
    let links = fault_links(&faults, &folded, scenario.end, &elections, &stories);
    let page = RunPage {
        info,
        results,
        explanation: surroundings.explanation(),
        is_in_campaign: surroundings.is_in_campaign(),
        figures: figures(&results.metrics),
        logs: NodeLogs::new(surroundings, lines),
        stories,
        violations,
        timeline,
        outages: Outages::new(("Fault", &["Elections", "Rejoin"]), rows.collect()).with(links),
        elections,
        election_counts: election_counts(
            &zoobreak_elections::elections_of(info, history),
            scenario,
        ),
        app_logs: (AppCopy::all(history).iter())
            .map(|it| (it.id, RunFolder::app_log_name(it.id)))
            .collect(),
        acts: acts::of(history),
    };
    page.to_string()
}

impl RunPage<'_> {
    fn scenario_elections(&self) -> String {
        words::count(self.election_counts[1], "election")
    }
}

fn election_counts(elections: &[Election], scenario: Range<Micros>) -> [usize; 3] {
    let before = |time| elections.iter().filter(|it| it.started < time).count();
    let (first, during) = (
        before(scenario.start),
        before(scenario.end.max(scenario.start)),
    );
    [first, during - first, elections.len() - during]
}

/// From each fault's row to the story, and to the elections that began before the next fault.
fn fault_links(
    faults: &[FaultSpan],
    folded: &[Election],
    end: Micros,
    elections: &Elections,
    stories: &Stories,
) -> BTreeMap<String, Vec<Link>> {
    let listed = elections.listed();
    let ends = faults.iter().skip(1).map(|next| next.started).chain([end]);
    let links = faults.iter().zip(ends).map(|(span, until)| {
        let id = span.fault.fault;
        let followed = (folded.iter()).positions(|it| (span.started..until).contains(&it.started));
        let followed = followed.filter(|index| listed.contains(index));
        let followed = followed.map(|index| Link::election(index + 1));
        let story = stories.link(|sentence| sentence.fault == Some(id));
        let links = story.into_iter().chain(followed.take(ELECTIONS_PER_FAULT));
        (Link::fault(id).target, links.collect())
    });
    links.collect()
}

impl RunPage<'_> {
    fn headline(&self) -> String {
        let checks = &self.results.checks;
        let with_verdict = checks
            .iter()
            .filter(|check| check.verdict == self.results.verdict);
        let names = with_verdict.map(|check| &check.name).join(", ");
        match self.results.verdict {
            Verdict::Valid => format!(
                "All {} passed{}.",
                words::count(checks.len(), "check"),
                self.results.reservation()
            ),
            Verdict::Invalid => format!("Violated: {names}."),
            Verdict::Unknown if names.is_empty() => "Nothing could be checked.".to_owned(),
            Verdict::Unknown => format!("Evidence is missing for {names}."),
        }
    }
}

/// The harness's latest act before an election.
fn occasion(election: &Election, faults: &[FaultSpan], restart: Option<Micros>) -> Option<Link> {
    if restart.is_some_and(|restart| restart <= election.started) {
        return Some(Link::new("acts", "the final restart of every node"));
    }
    if election.trigger.cause == LookReason::StillLooking {
        return None;
    }
    let acts = faults.iter().flat_map(|span| {
        [(Some(span.started), ""), (span.healed, "the end of ")]
            .into_iter()
            .filter_map(move |(at, prefix)| Some((at?, prefix, span.fault)))
    });
    let earlier = acts.filter(|(at, ..)| *at <= election.started);
    let (_, prefix, fault) = earlier.max_by_key(|(at, ..)| *at)?;
    Some(Link::fault(fault.fault).saying(format!("{prefix}“{}”", fault.description)))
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
        detail: format!("{}. {}", span.fault.fault, span.fault.description),
        link: Some(Link::fault(span.fault.fault).target),
    }
}

fn outage_row(metrics: &FaultMetrics, span: &FaultSpan, all: &Metrics) -> OutageRow {
    let effect = match span.effect {
        Some((true, evidence)) => evidence.to_owned(),
        Some((false, evidence)) => format!("Took no effect: {evidence}"),
        None => "No evidence of its effect".to_owned(),
    };
    let outside = (span.fault.outside_model).then(|| "Outside ZooKeeper's fault model".to_owned());
    let outage = metrics.outage.as_ref();
    let whole = outage.and_then(|part| {
        (all.outages.iter()).find(|it| {
            let (from, length) = (it.outage.started_ms, it.outage.duration_ms);
            (from..from + length).contains(&part.started_ms)
        })
    });
    let shared = whole.and_then(|it| match it.fault {
        Some(earlier) if earlier < metrics.fault => Some(format!(
            "This is the rest of the outage of fault {earlier}, and not another one"
        )),
        _ => it
            .ended_by_heal
            .then(|| "The outage lasted until the heal".into()),
    });
    let rejoin = metrics
        .rejoin
        .map(|rejoin| length(rejoin.duration_ms, rejoin.at_least));
    OutageRow {
        id: Link::fault(metrics.fault).target,
        at: Clock::Run.instant(span.started),
        what: format!("{}. {}", metrics.fault, metrics.description),
        notes: [effect].into_iter().chain(outside).chain(shared).collect(),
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

fn figures(metrics: &Metrics) -> Vec<(String, String, String)> {
    let (operations, elections) = (metrics.operations, metrics.elections);
    let outages = (metrics.faults.iter())
        .filter_map(|it| Some((it.outage.as_ref()?, Link::fault(it.fault).target)));
    let unprovoked = metrics.outages.iter().filter(|it| it.fault.is_none());
    let outages = outages
        .chain((unprovoked.enumerate()).map(|(index, it)| (&it.outage, format!("outage-{index}"))));
    let longest = outages.max_by(|a, b| a.0.duration_ms.total_cmp(&b.0.duration_ms));
    let timeline = || "timeline".to_owned();
    let figures = [
        Some((
            operations.total.to_string(),
            format!("operations: {}", crate::digest::operations(operations)),
            timeline(),
        )),
        (metrics.availability).map(|share| {
            let value = format!("{:.1}%", share * 100.0);
            (value, "write availability".to_owned(), timeline())
        }),
        longest.map(|(outage, row)| {
            let value = length(outage.duration_ms, outage.at_least);
            let label = match metrics.outages.is_empty() {
                true => "longest gap in writes, too short for an outage",
                false => "longest write outage",
            };
            (value, label.to_owned(), row)
        }),
        metrics.write_latency.map(|latency| {
            let label = format!("median write; p99 {}", length(latency.p99_ms, false));
            (length(latency.p50_ms, false), label, timeline())
        }),
        Some((
            elections.leader_changes.to_string(),
            format!(
                "leader {}, in {}",
                if elections.leader_changes == 1 {
                    "change"
                } else {
                    "changes"
                },
                words::count(elections.new_epochs, "new epoch")
            ),
            "elections".to_owned(),
        )),
        Some((
            length(metrics.two_leaders_ms, false),
            "with two self-declared leaders".to_owned(),
            timeline(),
        )),
        (metrics.expired_sessions > 0).then(|| {
            let value = metrics.expired_sessions.to_string();
            (value, "expired sessions".to_owned(), timeline())
        }),
    ];
    let stalls = metrics.app_outages.iter().map(|it| {
        let label = format!("longest without progress in {}", it.application);
        (length(it.duration_ms, it.at_least), label, timeline())
    });
    figures.into_iter().flatten().chain(stalls).collect()
}
