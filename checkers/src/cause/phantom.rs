//! How a transaction that never committed stayed in a replica, and how two leaders came to be.

use itertools::Itertools;
use zoobreak_history::links::{Link, Stage};
use zoobreak_history::{Micros, NodeId, SyncKind, Zxid};

use super::past::{Past, logs};
use crate::slug::Cause;

/// Any node may be the origin, since a leader hands its tree on.
pub(super) fn why_kept(past: &Past, zxid: Zxid, until: Micros) -> Option<Cause> {
    let later =
        (past.links.iter()).filter(|link| link.opened <= until && link.epoch > Some(zxid.epoch()));
    let mut had_it = later.filter(|link| {
        (link.learner_rank).is_some_and(|(_, had)| had >= zxid && had.epoch() == zxid.epoch())
    });
    had_it.find_map(|link| left_by(past, link, zxid))
}

/// A delete that never committed leaves no zxid in the tree to follow. So this looks at every TRUNC
/// that was sent to one of `nodes`, or to a leader since.
pub(super) fn kept_tail(past: &Past, nodes: &[NodeId], until: Micros) -> Option<(Zxid, Cause)> {
    (past.links.iter())
        .filter(|link| link.opened <= until && link.kind() == Some(SyncKind::Trunc))
        .filter(|link| past.bears_on(link, nodes, until))
        .find_map(|link| {
            let (_, last) = link.learner_rank?;
            Some((last, left_by(past, link, last)?))
        })
}

fn left_by(past: &Past, link: &Link, zxid: Zxid) -> Option<Cause> {
    let (kind, named) = link.sync.filter(|_| link.stage >= Stage::NewLeader)?;
    if kind == SyncKind::Diff {
        let leader_lacks_it = link.leader_rank.is_some_and(|(_, last)| last < zxid);
        return leader_lacks_it.then_some(Cause::DiffOverUncommittedTail);
    }
    if named >= zxid {
        return None;
    }
    let before = past.last_stop(link.learner, link.opened);
    let mut stops = past.stops_of(link.learner);
    let after = stops
        .find(|(at, _)| *at > link.opened)
        .map(|(_, disk)| disk);
    let mut snapshots = before.iter().chain(&after).filter_map(|disk| disk.snapshot);
    if snapshots.any(|snapshot| snapshot >= zxid && snapshot.epoch() == zxid.epoch()) {
        return Some(Cause::LeftSnapshot(kind));
    }
    let disk = after.filter(|disk| link.stage >= Stage::Acknowledged && logs(disk, zxid))?;
    let next_run = disk.log.iter().find(|(_, end)| *end >= named);
    Some(
        match kind == SyncKind::Trunc && next_run == Some(&(zxid, zxid)) {
            true => Cause::TruncToUnloggedZxid,
            false => Cause::LeftLog(kind),
        },
    )
}

/// Of the first epoch in which two leaders each got to UPTODATE with a learner.
pub(super) fn why_two_leaders(past: &Past) -> Option<Cause> {
    let established = past.links.iter().filter(|it| it.stage == Stage::UpToDate);
    let terms = established.map(|link| (link.epoch, link.leader)).unique();
    let epoch = terms.map(|(epoch, _)| epoch).duplicates().next()?;
    let links = past.links.iter().filter(|link| link.epoch == epoch);
    let promises = links.flat_map(|link| {
        let is_first_promise = link.learner_rank.is_some_and(|(current, _)| current >= 0);
        let learner = is_first_promise.then_some((link.learner, link.leader));
        learner.into_iter().chain([(link.leader, link.leader)])
    });
    match promises.unique().map(|(node, _)| node).all_unique() {
        true => Some(Cause::DisjointQuorums),
        false => Some(Cause::EpochPromisedTwice),
    }
}
