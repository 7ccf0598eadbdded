//! `one-leader-per-epoch`. Two leaders at one time are lawful; two in one epoch are not.

use itertools::Itertools;
use zoobreak_history::words::{count, nodes};
use zoobreak_history::{Event, History, Micros, NodeId, Operation};

use super::terms::{Commit, Terms, describe};
use super::{EXAMPLES, blind_spot, time};
use crate::contract::Answer;
use crate::observed::Observed;
use crate::verdict::{Judgement, Witness};

pub(crate) fn check(run: &Observed) -> Judgement {
    let (history, operations, terms) = (run.history, run.operations(), run.terms());
    let mut witnesses = shared_epochs(terms);
    let on_the_wire = committed_twice(history, operations, terms);
    let told = acknowledged_twice(operations)
        .into_iter()
        .filter(|told| on_the_wire.iter().all(|seen| seen.zxids != told.zxids));
    let reused: Vec<Witness> = told.collect();
    let reused = [on_the_wire, reused].concat();
    let unbacked = without_quorum(run);
    if witnesses.is_empty() && reused.is_empty() && unbacked.is_empty() {
        return match (terms.established.len(), blind_spot(history)) {
            (0, _) => Judgement::Unknown("no leader was ever seen".into()),
            (_, Some(why)) => Judgement::Unknown(why.into()),
            (epochs, None) if run.info.has_quorum_tls() => Judgement::Valid(format!(
                "{} had one leader each by `srvr`, and no zxid was acknowledged twice",
                count(epochs, "epoch")
            )),
            (epochs, None) => Judgement::Valid(format!(
                "{} had one leader each, and no zxid was committed twice",
                count(epochs, "epoch")
            )),
        };
    }
    let epochs = count(witnesses.len(), "epoch");
    let found = [
        (!witnesses.is_empty()).then(|| format!("{epochs} had more than one leader")),
        (!reused.is_empty()).then(|| "a zxid was committed twice".into()),
        (!unbacked.is_empty()).then(|| "a leader served without a quorum".into()),
    ];
    let summary = found.into_iter().flatten().join(", and ");
    witnesses.truncate(EXAMPLES);
    witnesses.extend(reused.into_iter().chain(unbacked));
    Judgement::Invalid(summary, witnesses)
}

fn shared_epochs(terms: &Terms) -> Vec<Witness> {
    let by_epoch = terms.established.iter().chunk_by(|((epoch, _), _)| *epoch);
    let witnesses = by_epoch.into_iter().filter_map(|(epoch, leaders)| {
        let leaders: Vec<_> = leaders
            .map(|((_, node), at)| (*at, *node))
            .sorted()
            .collect();
        let ids: Vec<NodeId> = leaders.iter().map(|(_, node)| *node).collect();
        let since = leaders
            .iter()
            .map(|(at, node)| format!("node {node} at {}", time(*at)))
            .join(", ");
        Some(Witness {
            kind: Witness::TWO_LEADERS.into(),
            at: Some(leaders.get(1)?.0),
            text: format!(
                "Epoch {epoch} was established by {}, each as its leader: {since}.",
                nodes(ids.clone())
            ),
            nodes: ids,
            ..Witness::default()
        })
    });
    witnesses.collect()
}

/// Which members a server goes by during a change cannot be seen, so any of the run's will do.
fn without_quorum(run: &Observed) -> Vec<Witness> {
    let history = run.history;
    // Such a fault can give nodes other lists of members.
    if blind_spot(history).is_some() || history.faults().iter().any(|it| it.fault.outside_model) {
        return Vec::new();
    }
    let mut lists = vec![history.members(run.info, 0)];
    lists.extend(
        history
            .entries
            .iter()
            .filter_map(|entry| match &entry.event {
                Event::Members(members) => Some((**members).clone()),
                _ => None,
            }),
    );
    let terms = run.terms().backers.iter();
    let unbacked = terms.filter(|(_, (_, backers))| !lists.iter().any(|it| it.is_quorum(backers)));
    let witness = |(&(epoch, leader), (at, backers)): (_, &(Micros, Vec<NodeId>))| Witness {
        kind: "no-quorum".into(),
        text: format!(
            "At {}, node {leader} began to serve epoch {epoch} with only {} behind it, which is no quorum.",
            time(*at),
            nodes(backers.clone())
        ),
        at: Some(*at),
        nodes: vec![leader],
        ..Witness::default()
    };
    unbacked.take(EXAMPLES).map(witness).collect()
}

fn committed_twice(history: &History, operations: &[Operation], terms: &Terms) -> Vec<Witness> {
    let identified = terms
        .commits
        .iter()
        .filter(|commit| commit.fingerprint.is_some());
    let pairs = identified
        .sorted_by_key(|commit| commit.zxid)
        .tuple_windows();
    let clashes = pairs.filter(|(first, second)| {
        first.zxid == second.zxid && first.fingerprint != second.fingerprint
    });
    let story = |commit: &Commit| {
        let what = describe(history, operations, commit.zxid, commit.fingerprint);
        format!(
            "by node {} at {} for \"{what}\"",
            commit.leader,
            time(commit.at)
        )
    };
    let witness = |(first, second): (&Commit, &Commit)| Witness {
        kind: Witness::ZXID_REUSED.into(),
        text: format!(
            "Zxid {} was committed twice: {}, and {}.",
            first.zxid,
            story(first),
            story(second)
        ),
        at: Some(second.at),
        nodes: [first.leader, second.leader].into_iter().dedup().collect(),
        zxids: Some((first.zxid, first.zxid)),
        ..Witness::default()
    };
    clashes
        .dedup_by(|a, b| a.0.zxid == b.0.zxid)
        .take(EXAMPLES)
        .map(witness)
        .collect()
}

/// Catches leaders that commit without telling any follower.
fn acknowledged_twice(operations: &[Operation]) -> Vec<Witness> {
    let writes = operations
        .iter()
        .filter_map(|operation| Some((operation.own_zxid()?, operation)));
    let clashes = writes
        .sorted_by_key(|(zxid, _)| *zxid)
        .tuple_windows()
        .filter(|(first, second)| first.0 == second.0);
    let story = |operation: &Operation| {
        format!(
            "by node {} for \"{}\"",
            operation.call.node, operation.call.request
        )
    };
    let witnesses = clashes
        .take(EXAMPLES)
        .map(|((zxid, first), (_, second))| Witness {
            kind: Witness::ZXID_REUSED.into(),
            text: format!(
                "Zxid {zxid} was acknowledged twice: {}, and {}.",
                story(first),
                story(second)
            ),
            at: second.completion.map(|(at, _)| at),
            nodes: [first.call.node, second.call.node]
                .into_iter()
                .dedup()
                .collect(),
            zxids: Some((zxid, zxid)),
            operations: vec![first.call.op, second.call.op],
        });
    witnesses.collect()
}
