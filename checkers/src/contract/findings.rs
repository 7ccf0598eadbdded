//! Collects a check's violations, and puts them into words.

use std::collections::BTreeMap;
use std::fmt::Write;

use itertools::Itertools;
use zoobreak_history::{Access, Micros, Outcome, Reply, Request};

use super::ledger::{Answer, Op};
use crate::replication::{Replica, when};
use crate::verdict::{Judgement, Witness};

/// So that one sort of violation does not crowd out the others.
const WITNESSES_PER_KIND: usize = 3;

#[derive(Default)]
pub(super) struct Findings {
    counts: BTreeMap<&'static str, usize>,
    witnesses: Vec<Witness>,
}

impl Findings {
    /// The witness is the sentence from `why`, then a line for each operation.
    pub(super) fn add(&mut self, kind: &'static str, ops: &[Op<'_>], why: impl FnOnce() -> String) {
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        if *count > WITNESSES_PER_KIND {
            return;
        }
        let mut ops = ops.to_vec();
        ops.sort_by_key(|op| (op.invoked, op.call.op));
        ops.dedup_by_key(|op| op.call.op);
        let mut text = why();
        for (index, op) in ops.iter().enumerate() {
            let _ = write!(
                text,
                "{}\n  {}",
                if index == 0 { ":" } else { "" },
                describe(op)
            );
        }
        let ends = ops.iter().filter_map(|op| op.completion).map(|(at, _)| at);
        self.witnesses.push(Witness {
            kind: kind.into(),
            text,
            at: ends.max(),
            nodes: ops.iter().map(|op| op.call.node).sorted().dedup().collect(),
            zxids: ops
                .iter()
                .filter_map(|op| op.own_zxid())
                .minmax()
                .into_option(),
            operations: ops.iter().map(|op| op.call.op).collect(),
        });
    }

    /// As `add`, for what a node's tree showed at the end.
    pub(super) fn add_in_replica(
        &mut self,
        kind: &'static str,
        replica: &Replica<'_>,
        ops: &[Op<'_>],
        why: impl FnOnce() -> String,
    ) {
        let (node, known) = (replica.node, self.witnesses.len());
        self.add(kind, ops, || {
            format!("Read on node {node} {}, {}", when(replica.round), why())
        });
        if let Some(witness) = self.witnesses.get_mut(known) {
            (witness.at, witness.nodes) = (Some(replica.read_at), vec![node]);
        }
    }

    /// `evidence` counts the things that were judged. `promise` is what held for them.
    pub(super) fn conclude(mut self, evidence: (usize, &str), promise: &str) -> Judgement {
        let (count, things) = evidence;
        if !self.witnesses.is_empty() {
            self.witnesses
                .sort_by_key(|witness| witness.at.unwrap_or(Micros::MAX));
            let counts = self.counts.iter().map(|(kind, n)| format!("{n} {kind}"));
            let summary = format!("violations among {count} {things}: {}", counts.format(", "));
            Judgement::Invalid(summary, self.witnesses)
        } else if count == 0 {
            Judgement::Unknown(format!("there were no {things} to judge"))
        } else {
            Judgement::Valid(format!("{count} {things} {promise}"))
        }
    }
}

pub(super) fn seconds(time: Micros) -> String {
    format!("{}.{:06} s", time / 1_000_000, time % 1_000_000)
}

fn describe(op: Op<'_>) -> String {
    let (call, sent) = (op.call, seconds(op.invoked));
    let asked = format!(
        "client {} on node {} at {sent}: {}",
        call.client,
        call.node,
        op.describe()
    );
    match op.completion {
        Some((at, Outcome::Ok { zxid, reply })) => {
            let found = describe_reply(&call.request, reply);
            format!("{asked}; ok at {}{found}, server at {zxid}", seconds(at))
        }
        Some((at, Outcome::Failed { zxid, error })) => {
            format!("{asked}; {error:?} at {}, server at {zxid}", seconds(at))
        }
        _ => format!("{asked}; outcome unknown"),
    }
}

fn describe_reply(request: &Request, reply: &Reply) -> String {
    match reply {
        Reply::Created { path, .. } if **path != *request.path() => {
            format!(" as {path}")
        }
        Reply::Stat(stat) => format!(" with version {} from {}", stat.version, stat.mzxid),
        Reply::Acl(Access::Numbered { number, version }) => {
            format!(" with ACL {number}, version {version}")
        }
        Reply::Data { value, stat } => {
            let value = value.map_or("no number".into(), |value| value.to_string());
            format!(
                " with {value}, version {} from {}",
                stat.version, stat.mzxid
            )
        }
        Reply::Children { names, stat } => {
            format!(" with {} children as of {}", names.len(), stat.pzxid)
        }
        _ => String::new(),
    }
}
