//! Why a node does not start or rejoin, by how its files stood.

use zoobreak_history::links::{Link, Stage};
use zoobreak_history::{DiskState, Micros, NodeId, SyncKind, Unfinished, Zxid};

use super::past::{Past, log_end};
use crate::slug::Cause;

/// `error` is what the server said as it ended.
pub(super) fn why_not_loaded(past: &Past, disk: &DiskState, error: &str) -> Option<Cause> {
    // A start writes the file anew, so the last stop may well have it.
    let lacks_file = |(_, it): (Micros, &DiskState)| {
        it.accepted_epoch.is_none() && it.current_epoch == disk.current_epoch
    };
    let led_after_an_error = |link: &Link| {
        let error = (past.disk_errors).last(disk.node, link.closed.unwrap_or(Micros::MAX));
        (link.leader, link.epoch, link.relayed) == (disk.node, disk.current_epoch, false)
            && error > past.starts.last(disk.node, link.opened)
    };
    // A learner that hears of the error drops the link.
    let answered_after_an_error = |link: &Link| {
        (link.learner, link.epoch) == (disk.node, disk.current_epoch)
            && link.sync.is_some()
            && past.disk_errors.last(disk.node, link.sync_began) > Some(link.opened)
    };
    match first_flaw(disk, error) {
        Some(Cause::AcceptedBehindCurrent) if past.stops_of(disk.node).any(lacks_file) => {
            Some(Cause::AcceptedEpochMissing)
        }
        Some(Cause::AcceptedBehindCurrent) if past.links.iter().any(led_after_an_error) => {
            Some(Cause::LedWithoutAccepting)
        }
        Some(Cause::AcceptedBehindCurrent) if past.links.iter().any(answered_after_an_error) => {
            Some(Cause::EpochErrorUnnoticed)
        }
        cause => cause,
    }
}

/// In the order in which a server reads its files.
fn first_flaw(disk: &DiskState, error: &str) -> Option<Cause> {
    let has = |unfinished| disk.unfinished.contains(&unfinished);
    let is_ahead = |zxid: Option<Zxid>| {
        (zxid.zip(disk.current_epoch)).is_some_and(|(zxid, current)| zxid.epoch() > current)
    };
    let is_snapshot_ahead = is_ahead(disk.snapshot) || has(Unfinished::StagedSnapshotAhead);
    let is_any_ahead = is_snapshot_ahead || is_ahead(log_end(disk));
    // A whole currentEpoch.tmp makes up for an old currentEpoch, unless the server is one that does
    // not look for it, and names its last zxid as the trouble.
    let last = disk.snapshot.max(log_end(disk));
    let mut numbers = error.split(|it: char| !it.is_ascii_digit());
    let names_it = last.is_some_and(|zxid| numbers.any(|it| it.parse() == Ok(zxid.0)));
    let is_excused = has(Unfinished::StagedEpoch) && !names_it;
    let epochs = disk.accepted_epoch.zip(disk.current_epoch);
    let rules = [
        (
            disk.snapshot.is_none() && (has(Unfinished::Snapshot) || !disk.log.is_empty()),
            Cause::NoWholeSnapshot,
        ),
        (
            has(Unfinished::EarlierLogHeader),
            Cause::EarlierLogWithoutHeader,
        ),
        (has(Unfinished::LogHeader), Cause::LogWithoutHeader),
        (has(Unfinished::ZeroedLogHeader), Cause::LogHeaderZeroed),
        (disk.damage.is_some(), Cause::LogDamaged),
        (
            has(Unfinished::Epoch) || (is_any_ahead && has(Unfinished::EmptyStagedEpoch)),
            Cause::EmptyEpochFile,
        ),
        (
            is_snapshot_ahead && !is_excused,
            Cause::SnapshotAheadOfEpoch,
        ),
        (is_any_ahead && !is_excused, Cause::LogAheadOfEpoch),
        (
            epochs.is_some_and(|(accepted, current)| accepted < current),
            Cause::AcceptedBehindCurrent,
        ),
    ];
    (rules.into_iter()).find_map(|(holds, cause)| holds.then_some(cause))
}

/// By its attempts between `since` and `until`.
pub(super) fn why_not_joined(
    past: &Past,
    node: NodeId,
    (since, until): (Micros, Micros),
) -> Option<Cause> {
    let is_recent = |closed: Option<Micros>| closed.is_none_or(|closed| closed > since);
    let attempts = || (past.links_of(node, until)).filter(|link| is_recent(link.closed));
    if attempts().next().is_none() {
        let mut others = past.links.iter().filter(|link| link.opened <= until);
        let is_led = others.any(|link| {
            link.stage == Stage::UpToDate
                && link.leader != node
                && link.closed.is_none_or(|at| at >= until)
        });
        return is_led.then_some(Cause::StaysInElection);
    }
    if attempts().any(|link| link.stage >= Stage::Acknowledged) {
        return None;
    }
    if attempts().any(|link| link.epoch.is_some_and(|epoch| epoch < link.accepted)) {
        return Some(Cause::AcceptedAheadOfLeader);
    }
    // One attempt may have failed by chance.
    let mut kinds = attempts().rev().filter_map(|link| link.kind());
    let kind = kinds.next().filter(|last| kinds.next() == Some(*last))?;
    let files = past.last_stop(node, until);
    let Some(disk) = files.filter(|_| kind == SyncKind::Trunc) else {
        return Some(Cause::NeverAcknowledges(kind));
    };
    let started = past.starts.last(node, until);
    let has_written = (past.links_of(node, until))
        .any(|link| Some(link.opened) > started && link.stage >= Stage::Acknowledged);
    let is_empty = |it: &Unfinished| {
        matches!(
            it,
            Unfinished::LogHeader | Unfinished::EarlierLogHeader | Unfinished::LogRecord
        )
    };
    Some(match disk.unfinished.iter().any(is_empty) {
        true if !has_written => Cause::TruncOverEmptyLog,
        false if !has_written && disk.log.is_empty() => Cause::TruncWithoutLog,
        _ => Cause::NeverAcknowledges(kind),
    })
}
