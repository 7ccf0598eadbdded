//! `no-committed-truncation`. Dropping an uncommitted tail is lawful.

use std::collections::HashMap;

use itertools::Itertools;
use zoobreak_history::links::Link;
use zoobreak_history::words::{count, nodes, source_of_sync};
use zoobreak_history::{
    DiskState, Entry, Event, History, Micros, NodeId, QuorumMessage, SyncKind, Zxid,
};

use super::terms::{Terms, describe};
use super::{blind_spot, examples, time};
use crate::observed::Observed;
use crate::verdict::{Judgement, Witness};

const WITNESSES: usize = 6;

struct Removal {
    kind: &'static str,
    node: NodeId,
    leader: Option<NodeId>,
    at: Micros,
    /// Goes before "N committed transactions".
    story: String,
    /// Ascending, and never empty.
    zxids: Vec<Zxid>,
}

pub(crate) fn check(run: &Observed) -> Option<Judgement> {
    // Inside TLS no sync can be seen. A hole in a stopped node's log still can.
    let judgement = judge(run);
    (run.info.sees_quorum_traffic() || matches!(judgement, Judgement::Invalid(..)))
        .then_some(judgement)
}

fn judge(run: &Observed) -> Judgement {
    let (history, operations, terms) = (run.history, run.operations(), run.terms());
    let rewinding = || {
        terms
            .syncs
            .iter()
            .filter(|sync| sync.kind().is_some_and(|kind| kind != SyncKind::Diff))
    };
    let mut removals: Vec<Removal> = rewinding()
        .filter_map(|sync| by_sync(terms, sync))
        .collect();
    let stops = on_disk(history, terms, &mut removals);
    removals.sort_by_key(|removal| removal.at);
    if removals.is_empty() {
        let truncs = rewinding()
            .filter(|sync| sync.kind() == Some(SyncKind::Trunc))
            .count();
        let (commits, snaps) = (
            count(terms.committed.len(), "committed transaction"),
            rewinding().count() - truncs,
        );
        return match blind_spot(history) {
            Some(why) => Judgement::Unknown(why.into()),
            None if terms.commits.is_empty() => {
                Judgement::Unknown("no commit was seen on the wire".into())
            }
            None => Judgement::Valid(format!(
                "{commits} survived {truncs} TRUNC, {snaps} SNAP and {}",
                count(stops, "stop")
            )),
        };
    }
    let lost = removals
        .iter()
        .flat_map(|removal| &removal.zxids)
        .unique()
        .count();
    let victims: Vec<NodeId> = removals
        .iter()
        .map(|removal| removal.node)
        .sorted()
        .dedup()
        .collect();
    let distinct = removals
        .iter()
        .unique_by(|removal| (removal.node, removal.zxids[0]));
    let witnesses = distinct.take(WITNESSES).map(|removal| {
        let named = removal
            .zxids
            .iter()
            .map(|&zxid| format!("{zxid} ({})", describe(history, operations, zxid, None)));
        let total = removal.zxids.len();
        Witness {
            kind: removal.kind.into(),
            text: format!(
                "At {}, {} {}: {}.",
                time(removal.at),
                removal.story,
                count(total, "committed transaction"),
                examples(named, total)
            ),
            at: Some(removal.at),
            nodes: [removal.node].into_iter().chain(removal.leader).collect(),
            zxids: Some((removal.zxids[0], removal.zxids[total - 1])),
            ..Witness::default()
        }
    });
    Judgement::Invalid(
        format!(
            "{} lost {}",
            nodes(victims),
            count(lost, "committed transaction")
        ),
        witnesses.collect(),
    )
}

/// What the learner had, the leader lacked or held back, and an earlier epoch had committed.
fn by_sync(terms: &Terms, sync: &Link) -> Option<Removal> {
    let (leader, learner, epoch) = (sync.leader, sync.learner, sync.epoch.unwrap_or(0));
    let ((kind, zxid), (_, learner_had)) = (sync.sync?, sync.learner_rank.unwrap_or_default());
    let never_had = terms.gaps_before(learner_had);
    let gaps = terms.gaps_of_leader(epoch, sync.leader).0.into_iter();
    let held_back = (sync.skipped.iter().copied())
        .chain([(sync.reached, Zxid::new(epoch, 0))])
        .filter(|_| kind == SyncKind::Trunc);
    let gaps = gaps.chain(held_back);
    let lacking = gaps.flat_map(|(after, before)| terms.committed_between(after, before));
    let removed = lacking.filter(|&(zxid, committed_in)| {
        committed_in < epoch && zxid <= learner_had && !never_had.contain(zxid)
    });
    let zxids: Vec<Zxid> = removed.map(|(zxid, _)| zxid).sorted().dedup().collect();
    (!zxids.is_empty()).then(|| Removal {
        kind: Witness::REMOVED_BY_SYNC,
        node: learner,
        leader: Some(leader),
        at: sync.sync_began,
        story: format!(
            "{}, sent node {learner} {kind} {zxid}, which removed",
            source_of_sync(leader, epoch, sync.relayed)
        ),
        zxids,
    })
}

/// Returns how many times a stopped node's files were read.
fn on_disk(history: &History, terms: &Terms, removals: &mut Vec<Removal>) -> usize {
    // For each node, its latest link and the last proposal that it acknowledged there.
    let mut acknowledged: HashMap<NodeId, (u64, Zxid)> = HashMap::new();
    let mut stops = 0;
    for Entry { at, event } in &history.entries {
        match event {
            Event::NodeStarted { node, .. } => {
                acknowledged.remove(node);
            }
            Event::Quorum(event) => match (&event.message, acknowledged.get_mut(&event.learner)) {
                (QuorumMessage::LearnerInfo { .. }, _) => {
                    acknowledged.insert(event.learner, (event.link, Zxid(0)));
                }
                (QuorumMessage::Ack { zxid }, Some((link, last))) if *link == event.link => {
                    *last = *zxid
                }
                _ => {}
            },
            // A node with a damaged log does not start at all, which `recovers` reports.
            Event::Disk(disk) if disk.damage.is_none() => {
                stops += 1;
                let promised = acknowledged.get(&disk.node).map(|(_, zxid)| *zxid);
                removals.extend(holes(terms, disk, *at));
                removals
                    .extend(promised.and_then(|promised| lost_tail(terms, disk, promised, *at)));
            }
            _ => {}
        }
    }
    stops
}

/// A node restarts from its snapshot and the log after it, and never learns what lies between.
fn holes(terms: &Terms, disk: &DiskState, at: Micros) -> Option<Removal> {
    let mut covered = disk.snapshot?;
    let lawful = terms.gaps_before(disk.log.last()?.1);
    let mut zxids = Vec::new();
    for &(first, last) in disk.log.iter().sorted() {
        zxids.extend(
            terms
                .committed_between(covered, first)
                .map(|(zxid, _)| zxid)
                .filter(|&zxid| !lawful.contain(zxid)),
        );
        covered = covered.max(last);
    }
    let story = format!(
        "node {} stopped with a log that reaches {covered}, but neither that nor its snapshot holds",
        disk.node
    );
    (!zxids.is_empty()).then_some(Removal {
        kind: "hole-in-log",
        node: disk.node,
        leader: None,
        at,
        story,
        zxids,
    })
}

/// A node may lose what it had only applied, but not what it acknowledged as logged.
fn lost_tail(terms: &Terms, disk: &DiskState, promised: Zxid, at: Micros) -> Option<Removal> {
    let kept = disk
        .log
        .iter()
        .map(|(_, last)| *last)
        .chain(disk.snapshot)
        .max()
        .unwrap_or_default();
    let lawful = terms.gaps_before(promised);
    let tail = terms
        .committed_between(kept, Zxid(promised.0.saturating_add(1)))
        .map(|(zxid, _)| zxid);
    let zxids: Vec<Zxid> = tail.filter(|&zxid| !lawful.contain(zxid)).collect();
    let story = format!(
        "node {} stopped with files that end at {kept}, though it had acknowledged {promised}, and so lost",
        disk.node
    );
    (!zxids.is_empty()).then_some(Removal {
        kind: "lost-tail",
        node: disk.node,
        leader: None,
        at,
        story,
        zxids,
    })
}
