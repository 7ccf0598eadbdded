//! The few operations that contradict each other, on a time axis of their own.

use std::collections::BTreeSet;

use askama::Template;
use itertools::Itertools;
use zoobreak_history::{Access, Micros, OpId, Operation, Outcome, Reply, words};

use crate::Clock;

const MAX_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "operations.html")]
pub(super) struct Operations {
    rows: Vec<Row>,
    omitted: usize,
}

struct Row {
    id: OpId,
    who: String,
    request: String,
    outcome: String,
    is_unknown: bool,
    time: String,
    place: String,
}

impl Operations {
    pub(super) fn new(ids: &[OpId], operations: &[Operation]) -> Option<Self> {
        // The last of a long list is usually the one that contradicts the others.
        let (last, rest) = ids.split_last()?;
        let wanted = rest.iter().take(MAX_SHOWN - 1).chain([last]).collect_vec();
        let shown = operations
            .iter()
            .filter(|operation| wanted.contains(&&operation.call.op));
        let shown = shown.collect_vec();
        // By rank, since the order of calls and replies is what matters, not their distance.
        let span = |operation: &Operation| {
            let end = known_end(operation).unwrap_or(Micros::MAX);
            [operation.invoked, end]
        };
        let instants: BTreeSet<_> = shown.iter().copied().flat_map(span).collect();
        let percent = |at: Micros| {
            let rank = instants.range(..at).count();
            rank as f64 * 100.0 / (instants.len() - 1).max(1) as f64
        };
        let rows = shown.iter().map(|operation| {
            let (call, end) = (operation.call, known_end(operation));
            let [left, right] = span(operation).map(percent);
            let mut time = Clock::Run.instant(operation.invoked);
            if let Some(end) = end {
                time += &format!(", for {}", words::duration(end - operation.invoked));
            }
            Row {
                id: call.op,
                who: format!("client {} on node {}", call.client, call.node),
                request: operation.describe(),
                outcome: outcome(operation),
                is_unknown: end.is_none(),
                time,
                place: format!("left:{left:.1}%;width:{:.1}%", right - left),
            }
        });
        let rows = rows.collect_vec();
        let omitted = ids.len().saturating_sub(MAX_SHOWN);
        (!rows.is_empty()).then_some(Self { rows, omitted })
    }
}

/// An operation of unknown outcome may take effect at any later time.
fn known_end(operation: &Operation) -> Option<Micros> {
    match operation.completion? {
        (_, Outcome::Unknown { .. }) => None,
        (at, _) => Some(at),
    }
}

fn outcome(operation: &Operation) -> String {
    match operation.completion {
        None => "unknown".to_owned(),
        Some((_, Outcome::Unknown { reason })) => format!("unknown: {reason}"),
        Some((_, Outcome::Failed { error, .. })) => format!("failed: {error:?}"),
        Some((_, Outcome::Ok { zxid, reply })) => {
            let detail = match reply {
                Reply::Data {
                    value: Some(value),
                    stat,
                } => format!(": {value}, version {}", stat.version),
                Reply::Stat(stat) | Reply::Data { stat, .. } => {
                    format!(": version {}", stat.version)
                }
                Reply::Count(count) => format!(": {count}"),
                Reply::Children { names, .. } | Reply::Names(names) => {
                    format!(": {}", words::count(names.len(), "name"))
                }
                Reply::Created { path, .. } => format!(": {path}"),
                Reply::Acl(Access::Numbered { number, .. }) => format!(": ACL {number}"),
                Reply::Done | Reply::Multi(_) | Reply::Acl(_) | Reply::Failed(_) => String::new(),
            };
            format!("ok{detail}, at zxid {}", words::zxid(*zxid))
        }
    }
}
