//! The report of `zoobreak explain`.

use std::collections::BTreeSet;

use askama::Template;
use itertools::Itertools;
use zoobreak_explain::diagnoses::{Diagnosis, Explanation, LeaderlessSpan};
use zoobreak_history::{NodeId, words};

use crate::Clock;
use crate::elections::Elections;
use crate::outages::{OutageRow, Outages};
use crate::quotes::Quotes;
use crate::timeline::Timeline;

/// The longest so many are listed.
const MAX_OUTAGES: usize = 200;
/// From a diagnosis to its elections.
const MAX_LINKS: usize = 30;

/// One file that was read.
pub struct LogSummary {
    pub path: String,
    pub nodes: Vec<NodeId>,
    pub lines: u64,
    pub not_understood: u64,
}

#[derive(Template)]
#[template(path = "explanation.html")]
struct ExplanationPage<'a> {
    explanation: &'a Explanation,
    files: &'a [LogSummary],
    warnings: &'a [String],
    timeline: Timeline,
    outages: Outages,
    outages_omitted: usize,
    elections: Elections<'a>,
    /// The places of the elections that the page has an entry for.
    listed: BTreeSet<usize>,
}

impl ExplanationPage<'_> {
    fn election_numbers(&self, diagnosis: &Diagnosis) -> Vec<usize> {
        let listed = (diagnosis.elections.iter()).filter(|place| self.listed.contains(place));
        listed.take(MAX_LINKS).map(|place| place + 1).collect()
    }
}

pub fn explanation_report(
    explanation: &Explanation,
    files: &[LogSummary],
    warnings: &[String],
) -> String {
    let elections = Elections::in_logs(explanation);
    let mut timeline = Timeline::new(Clock::Wall, explanation.span.clone());
    timeline.add_elections(&explanation.elections, &elections.listed());
    timeline.add_roles(&explanation.roles);
    let spans = explanation.leaderless_spans();
    let longest =
        (spans.iter()).k_largest_by_key(MAX_OUTAGES, |outage| outage.span.end - outage.span.start);
    let rows = longest
        .sorted_by_key(|outage| outage.span.start)
        .map(|outage| outage_row(outage, explanation));
    let page = ExplanationPage {
        explanation,
        files,
        warnings,
        timeline,
        outages: Outages::new(("What set it off", &[]), rows.collect()),
        outages_omitted: spans.len().saturating_sub(MAX_OUTAGES),
        listed: elections.listed(),
        elections,
    };
    page.to_string()
}

fn outage_row(outage: &LeaderlessSpan, explanation: &Explanation) -> OutageRow {
    let opener = explanation.elections.element_offset(outage.opener);
    let opening = opener.and_then(|place| explanation.openings.get(place));
    let what = match opening {
        _ if outage.were_all_down => "all nodes were down".to_owned(),
        Some(opening) => opening.cause.clone(),
        None => outage.opener.trigger.to_string(),
    };
    let span = &outage.span;
    OutageRow {
        id: format!("outage-{}", span.start),
        at: Clock::Wall.instant(span.start),
        what,
        notes: Vec::new(),
        length: Some(((span.end - span.start) as f64 / 1e3, outage.at_least)),
        anatomy: outage.anatomy.clone(),
        rest: Vec::new(),
    }
}
