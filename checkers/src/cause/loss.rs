//! How a node came to lack a committed transaction.
//!
//! One transaction is followed through every connection and stop. A node that is synchronised by
//! a leader without it inherits that leader's cause, so that a bug keeps its name as it spreads.

use std::collections::{BTreeSet, HashMap};
use std::mem::discriminant;

use itertools::{EitherOrBoth, Itertools};
use zoobreak_history::links::{Link, Rank, Stage};
use zoobreak_history::{DiskState, Epoch, Members, Micros, NodeId, SyncKind, Unfinished, Zxid};

use super::past::{Past, log_end, logs};
use super::story::StoryEvent;
use crate::slug::Cause;

/// Of a node's turns, a story tells the one at which it lost the transaction and so many before.
const TURNS_BEFORE: usize = 3;

/// How one node stands to the transaction.
#[derive(Clone, Copy)]
enum Standing<'p> {
    /// It may lawfully be without it. The link is one that it stopped in the middle of.
    Behind(Option<&'p Link>),
    Proposed,
    /// The link was to bring it, and nothing shows yet that it did.
    Sent {
        link: &'p Link,
        had_it: bool,
    },
    /// The node has since named a zxid that includes it.
    InMemory {
        link: &'p Link,
        named: Zxid,
    },
    Stored {
        at: Micros,
        in_snapshot: bool,
    },
    Lacks(Cause),
}

impl Standing<'_> {
    fn has_it(self) -> bool {
        matches!(
            self,
            Self::Proposed | Self::InMemory { .. } | Self::Stored { .. }
        )
    }

    fn cause(self) -> Option<Cause> {
        match self {
            Self::Lacks(cause) => Some(cause),
            _ => None,
        }
    }
}

/// What changed how a node stands.
struct Turn<'p> {
    node: NodeId,
    event: StoryEvent<'p>,
    lacks: bool,
    /// The nodes whose own past explains it.
    sources: Vec<NodeId>,
}

pub(super) struct Trace<'p> {
    past: &'p Past<'p>,
    zxid: Zxid,
    committed_in: Epoch,
    members: Members,
    nodes: HashMap<NodeId, Standing<'p>>,
    /// Why each node lost it, until it has stored it again. A repair that fails is no new cause.
    unrepaired: HashMap<NodeId, Cause>,
    turns: Vec<Turn<'p>>,
}

impl<'p> Trace<'p> {
    pub(super) fn follow(
        past: &'p Past<'p>,
        (zxid, committed_in): (Zxid, Epoch),
        members: Members,
        until: Micros,
    ) -> Self {
        let mut trace = Self {
            past,
            zxid,
            committed_in,
            members,
            nodes: HashMap::new(),
            unrepaired: HashMap::new(),
            turns: Vec::new(),
        };
        let links = past.links.iter().take_while(|link| link.opened <= until);
        let stops = past.stops.iter().take_while(|(at, _)| *at <= until);
        for next in links.merge_join_by(stops, |link, (at, _)| link.opened.cmp(at)) {
            let (link, stop) = EitherOrBoth::left_and_right(next);
            link.into_iter().for_each(|link| trace.join(link));
            stop.into_iter()
                .for_each(|(at, disk)| trace.stop(*at, disk));
        }
        trace
    }

    pub(super) fn cause_on(&self, node: NodeId) -> Option<Cause> {
        self.of(node).cause()
    }

    /// The turns by which the node came to stand as it does, and those of the nodes that led it.
    pub(super) fn events_of(&self, node: NodeId) -> Vec<StoryEvent<'p>> {
        let (mut told, mut open) = (BTreeSet::new(), vec![(node, self.turns.len())]);
        while let Some((node, before)) = open.pop() {
            let own = (0..before).filter(|&index| self.turns[index].node == node);
            let own = own.collect_vec();
            let lacking = own.iter().rev().take_while(|it| self.turns[**it].lacks);
            let end = own.len() - lacking.count().saturating_sub(1);
            for &index in &own[end.saturating_sub(TURNS_BEFORE + 1)..end] {
                if told.insert(index) {
                    open.extend(self.turns[index].sources.iter().map(|node| (*node, index)));
                }
            }
        }
        told.iter().map(|index| self.turns[*index].event).collect()
    }

    fn turn(
        &mut self,
        node: NodeId,
        standing: Standing<'p>,
        event: StoryEvent<'p>,
        sources: &[NodeId],
    ) {
        let before = self.of(node);
        self.nodes.insert(node, standing);
        match standing {
            Standing::Lacks(cause) => drop(self.unrepaired.entry(node).or_insert(cause)),
            Standing::Stored { .. } => drop(self.unrepaired.remove(&node)),
            _ => {}
        }
        if discriminant(&before) != discriminant(&standing) || !sources.is_empty() {
            self.turns.push(Turn {
                node,
                event,
                lacks: standing.cause().is_some(),
                sources: sources.into(),
            });
        }
    }

    fn of(&self, node: NodeId) -> Standing<'p> {
        let known = self.nodes.get(&node).copied();
        known.unwrap_or(Standing::Behind(None))
    }

    fn join(&mut self, link: &'p Link) {
        let zxid = self.zxid;
        if let Some(rank) = link.learner_rank {
            self.claim(link.learner, rank, link.opened, StoryEvent::Returned(link));
        }
        let Some(epoch) = link.epoch.filter(|_| link.sync.is_some()) else {
            return;
        };
        // A master passes on only what has committed.
        let is_too_late = epoch > self.committed_in || link.relayed && link.sync_reaches(zxid);
        if link.relayed {
            // A master may lag, so only what it names says anything.
            if let Standing::Sent { link: brought, .. } = self.of(link.leader)
                && link.sync_reaches(zxid)
            {
                let (master, link, named) = (link.leader, brought, zxid);
                self.nodes
                    .insert(master, Standing::InMemory { link, named });
            }
        } else if epoch == zxid.epoch() {
            self.nodes.insert(link.leader, Standing::Proposed);
        } else if let Some(rank) = link.leader_rank {
            self.claim(link.leader, rank, link.opened, StoryEvent::Won(link));
            if is_too_late && rank.1 < zxid && matches!(self.of(link.leader), Standing::Behind(_)) {
                let (cause, event) = match self.past.broken_promise(link) {
                    Some(broken) => (broken.cause(), StoryEvent::Forgot(broken)),
                    None => (self.why_elected(link, rank), StoryEvent::Won(link)),
                };
                let lost_it = self.nodes.keys().filter(|it| self.cause_on(**it).is_some());
                let lost_it = lost_it.copied().collect_vec();
                self.turn(link.leader, Standing::Lacks(cause), event, &lost_it);
            }
        }
        if link.kind() == Some(SyncKind::Trunc)
            && !link.starts_below(zxid)
            && matches!(self.of(link.learner), Standing::Behind(_))
            && link
                .learner_rank
                .is_some_and(|(_, last)| last.epoch() > zxid.epoch())
            && self.past.lost_current_epoch(link)
        {
            let lacks = Standing::Lacks(Cause::CurrentEpochLost);
            self.turn(link.learner, lacks, StoryEvent::Deprived(link, zxid), &[]);
        }
        if epoch < zxid.epoch() || !link.starts_below(zxid) {
            return;
        }
        let (leader, had_it) = (self.of(link.leader), self.of(link.learner).has_it());
        let is_sent = epoch == zxid.epoch()
            || link.sent.contains(&zxid)
            || (link.kind() == Some(SyncKind::Snap) && leader.has_it());
        let is_skipped = link.stage >= Stage::NewLeader || link.sent.last() > Some(&zxid);
        let standing = match leader {
            _ if link.is_relayed_without(zxid) && leader.cause().is_none() => {
                Standing::Lacks(Cause::MasterSkipsAfterSync)
            }
            _ if is_sent => Standing::Sent { link, had_it },
            _ if !is_too_late => Standing::Behind(None),
            Standing::Lacks(cause) => Standing::Lacks(cause),
            _ if is_skipped || had_it => Standing::Lacks(self.why_left_out(leader)),
            _ => return,
        };
        match standing {
            Standing::Lacks(_) => {
                let event = StoryEvent::Deprived(link, zxid);
                self.turn(link.learner, standing, event, &[link.leader]);
            }
            _ => self.turn(link.learner, standing, StoryEvent::Synced(link), &[]),
        }
    }

    /// A node says what it has, in a vote or in ACKEPOCH.
    fn claim(&mut self, node: NodeId, (epoch, last): Rank, at: Micros, event: StoryEvent<'p>) {
        let standing = match self.of(node) {
            Standing::Sent { link, .. } if last >= self.zxid => {
                Standing::InMemory { link, named: last }
            }
            _ if last >= self.zxid => return,
            Standing::Sent { link, had_it } => self.dropped(link, had_it, Some(epoch), at),
            Standing::InMemory { link, .. } => self.dropped(link, false, Some(epoch), at),
            Standing::Stored { at: stored, .. } => self.gone_from_files(node, stored, at),
            Standing::Behind(Some(link)) if link.epoch == Some(epoch) => {
                Standing::Lacks(Cause::EpochRaisedAtStart)
            }
            Standing::Proposed => Standing::Behind(None),
            Standing::Behind(_) | Standing::Lacks(_) => return,
        };
        self.turn(node, standing, event, &[]);
    }

    fn stop(&mut self, at: Micros, disk: &'p DiskState) {
        let (zxid, node, before) = (self.zxid, disk.node, self.of(disk.node));
        // A later snapshot holds it only if the tree did.
        let in_snapshot = disk.snapshot >= Some(zxid)
            && !matches!(before, Standing::Lacks(_) | Standing::Behind(_));
        let has_hole = log_end(disk) > Some(zxid);
        let standing = match before {
            Standing::Lacks(_) if disk.snapshot >= Some(zxid) => return,
            _ if in_snapshot || logs(disk, zxid) => Standing::Stored { at, in_snapshot },
            Standing::Lacks(_) => return,
            _ if self.has_spoilt_its_snapshot(before, disk, at) => {
                Standing::Lacks(Cause::SnapshotOverwritten)
            }
            Standing::Stored { at: stored, .. } if self.was_purged(disk, stored, at) => {
                Standing::Lacks(Cause::PurgedBehindBrokenSnapshot)
            }
            _ if acknowledged_past_a_disk_error(self.past, disk, zxid, at) => {
                let error = self.past.errors_at_empty_logs.last(node, at);
                Standing::Lacks(match error > self.past.starts.last(node, at) {
                    true => Cause::DiskErrorAtLogHeader,
                    false => Cause::LogEndsAtDiskError,
                })
            }
            Standing::InMemory { link, named } if has_hole => {
                // A queue that is lost with its link takes the last of what that brought.
                let kept_later_ones =
                    (disk.log.iter()).any(|&(first, _)| zxid < first && first <= named);
                Standing::Lacks(match why_unlike_its_files(self.past, link, zxid, at) {
                    Cause::LeaderLostWithWritesQueued if kept_later_ones => Cause::Unknown,
                    cause => cause,
                })
            }
            Standing::Sent { link, .. } if has_hole => {
                Standing::Lacks(why_not_stored(self.past, link, zxid, at))
            }
            Standing::Proposed if has_hole && self.failed_while_leading(node, at) => {
                Standing::Lacks(Cause::DiskErrorWithWritesQueued)
            }
            Standing::Sent { link, had_it } => self.dropped(link, had_it, disk.current_epoch, at),
            Standing::InMemory { link, .. } => self.dropped(link, false, disk.current_epoch, at),
            Standing::Stored { at: stored, .. } => self.gone_from_files(node, stored, at),
            Standing::Proposed => Standing::Behind(None),
            Standing::Behind(_) => return,
        };
        self.turn(node, standing, StoryEvent::Stopped(at, disk), &[]);
    }

    /// One of its file calls failed after it had begun the transaction's epoch, and before it joined another leader.
    fn failed_while_leading(&self, node: NodeId, stop: Micros) -> bool {
        let links = || self.past.links.iter();
        let led = links().find(|it| it.leader == node && it.epoch == Some(self.zxid.epoch()));
        led.is_some_and(|led| {
            let left = links().find(|it| it.learner == node && it.opened > led.opened);
            let until = left.map_or(stop, |it| it.opened.min(stop));
            self.past.disk_errors.last(node, until) > Some(led.opened)
        })
    }

    /// A whole snapshot held it, the newest is not whole now, and no power loss explains that.
    fn has_spoilt_its_snapshot(&self, before: Standing, disk: &DiskState, at: Micros) -> bool {
        // A learner may store a SNAP and go on to an election without acknowledging it.
        let has_stood = |link: &Link| {
            let mut votes = self.past.candidacies.iter();
            votes.any(|&(when, node, zxid)| {
                node == disk.node && zxid >= self.zxid && (link.opened..at).contains(&when)
            })
        };
        let is_stored_by = |link: &Link| {
            link.kind() == Some(SyncKind::Snap)
                && link.sync_reaches(self.zxid)
                && disk.current_epoch >= link.epoch
                && (link.stage >= Stage::Acknowledged || has_stood(link))
        };
        let stored = match before {
            Standing::Stored {
                at,
                in_snapshot: true,
            } => at,
            Standing::Sent { link, .. } | Standing::InMemory { link, .. } if is_stored_by(link) => {
                link.opened
            }
            _ => return false,
        };
        // One that it voted with after a power loss had survived that.
        let votes = (self.past.candidacies.iter())
            .filter(|it| it.0 < at && it.1 == disk.node && it.2 >= self.zxid);
        let last_had = votes.map(|(when, ..)| *when).fold(stored, Micros::max);
        disk.unfinished.contains(&Unfinished::Snapshot)
            && self.past.power_losses.last(disk.node, at) < Some(last_had)
    }

    /// Its logs now begin after it, the newest snapshot is not whole, and the node has neither lost
    /// power nor joined a leader since it was `stored`.
    fn was_purged(&self, disk: &DiskState, stored: Micros, at: Micros) -> bool {
        let gone = self.gone_from_files(disk.node, stored, at);
        gone.cause() == Some(Cause::StoredAndNotLoaded)
            && disk.unfinished.contains(&Unfinished::Snapshot)
            && disk
                .log
                .first()
                .is_some_and(|(first, _)| *first > self.zxid)
    }

    /// The learner's history ends before what `link` was to bring.
    fn dropped(
        &self,
        link: &'p Link,
        had_it: bool,
        current_epoch: Option<Epoch>,
        at: Micros,
    ) -> Standing<'p> {
        let in_sync = link.kind().filter(|_| link.sync_reaches(self.zxid));
        let rewinding = link.kind().filter(|kind| *kind != SyncKind::Diff);
        let has_promised = self.has_acknowledged(link.learner, at);
        let cause = match (in_sync, rewinding) {
            _ if link.acknowledged >= self.zxid => Cause::AcknowledgedBeforeStored,
            (_, Some(kind)) if had_it && link.stage < Stage::Acknowledged => {
                Cause::CrashDuring(kind)
            }
            (Some(kind), _) if current_epoch >= link.epoch => {
                match rejoined_after_a_disk_error(self.past, link, at) {
                    true => Cause::DiskErrorDuringSync,
                    false => Cause::EpochBefore(kind),
                }
            }
            _ if let Some(cause) = self.unrepaired.get(&link.learner) => *cause,
            (None, _) if has_promised => Cause::AcknowledgedBeforeStored,
            _ => return Standing::Behind(in_sync.map(|_| link)),
        };
        Standing::Lacks(cause)
    }

    /// A kill leaves what was never synced, and a power loss may take that later.
    fn gone_from_files(&self, node: NodeId, stored: Micros, at: Micros) -> Standing<'p> {
        let has_lost_power = self.past.power_losses.last(node, at) > Some(stored);
        let has_joined =
            (self.past.links_of(node, at)).any(|link| link.opened > stored && link.opened < at);
        match has_lost_power {
            true if self.has_acknowledged(node, at) => {
                let power_loss = self.past.power_losses.last(node, at).unwrap_or(at);
                Standing::Lacks(
                    match self.past.starts.last(node, power_loss) > Some(stored) {
                        true => Cause::UnsyncedAtRestart,
                        false => Cause::AcknowledgedBeforeStored,
                    },
                )
            }
            true => Standing::Behind(None),
            false if has_joined => Standing::Lacks(Cause::Unknown),
            false => Standing::Lacks(Cause::StoredAndNotLoaded),
        }
    }

    fn has_acknowledged(&self, node: NodeId, until: Micros) -> bool {
        // Both ends of a sync vouch for the history that they bring to it, an observer too.
        let has_brought_it = |link: &Link| {
            let as_leader = link.leader == node
                && link.epoch > Some(self.zxid.epoch())
                && link.sync_reaches(self.zxid);
            let as_learner = link.learner == node
                && link.learner_rank.is_some_and(|(_, last)| last >= self.zxid);
            link.stage >= Stage::Acknowledged && (as_leader || as_learner)
        };
        let mut earlier = self.past.links.iter().filter(|link| link.opened < until);
        earlier.any(|link| {
            link.learner == node && link.acknowledged >= self.zxid || has_brought_it(link)
        })
    }

    /// A node that was lawfully behind leads after the commit, so a quorum failed to stop it.
    fn why_elected(&self, link: &Link, rank: Rank) -> Cause {
        let lost_it = self.nodes.values().filter_map(|it| it.cause());
        let holders = (self.nodes.iter()).filter(|(_, it)| !matches!(it, Standing::Behind(_)));
        let holders = holders.map(|(node, _)| *node).collect_vec();
        // Nobody can hold what is committed only after this election.
        let is_later = (self.past.links.iter())
            .any(|it| it.epoch == Some(self.committed_in) && it.opened < link.opened);
        match lost_it.dedup().at_most_one() {
            Ok(Some(cause)) => cause,
            Ok(None) if link.learner_rank > Some(rank) => Cause::WinnerBehindItsVoter,
            Ok(None) if is_later && !self.members.is_quorum(&holders) => Cause::CommittedOnMinority,
            _ => Cause::Unknown,
        }
    }

    /// A leader did not pass on what it has.
    fn why_left_out(&self, leader: Standing) -> Cause {
        match leader {
            Standing::Stored {
                in_snapshot: true, ..
            } => Cause::LeaderIgnoresOwnSnapshot,
            Standing::InMemory { link, .. } if link.sync_reaches(self.zxid) => match link.kind() {
                Some(SyncKind::Snap) => Cause::LeaderIgnoresOwnSnapshot,
                Some(SyncKind::Diff) => Cause::LeaderIgnoresOwnDiff,
                Some(SyncKind::Trunc) | None => Cause::Unknown,
            },
            _ => Cause::Unknown,
        }
    }
}

/// Whether the process acknowledged `zxid` after its disk had failed, and logged nothing from the
/// failure up to it. A later snapshot may have begun a sound log.
fn acknowledged_past_a_disk_error(past: &Past, disk: &DiskState, zxid: Zxid, stop: Micros) -> bool {
    let node = disk.node;
    let started = past.starts.last(node, stop);
    let Some(error) = past
        .disk_errors
        .last(node, stop)
        .filter(|it| started < Some(*it))
    else {
        return false;
    };
    // A leader counts itself among those that have acknowledged.
    let own = (past.links.iter()).filter(|link| link.learner == node || link.leader == node);
    let since = own.filter(|link| link.opened > error && link.opened <= stop);
    let acknowledged = since.clone().map(|link| {
        // The ACK of NEWLEADER is one for the whole DIFF.
        let is_diff = link.learner == node && link.kind() == Some(SyncKind::Diff);
        match is_diff && link.stage >= Stage::Acknowledged && link.sent.contains(&zxid) {
            true => zxid,
            false => link.acknowledged,
        }
    });
    let Some((first, last)) = acknowledged
        .filter(|it| it.counter() != 0)
        .minmax()
        .into_option()
    else {
        return false;
    };
    let before_it = disk
        .log
        .iter()
        .map(|(_, end)| *end)
        .filter(|end| *end < zxid)
        .max();
    let rejoined_at = since
        .filter(|link| link.sync.is_some())
        .map(|link| link.reached)
        .min();
    let goes_on_later = before_it.is_some() && before_it <= rejoined_at && rejoined_at < Some(zxid);
    zxid <= last && (log_end(disk) < Some(first) || goes_on_later && disk.snapshot > rejoined_at)
}

/// A disk error ended `link` before the learner acknowledged it, and the same process came back.
fn rejoined_after_a_disk_error(past: &Past, link: &Link, until: Micros) -> bool {
    let node = link.learner;
    past.rejoined(link, until).is_some_and(|back| {
        link.stage < Stage::Acknowledged
            && past.disk_errors.last(node, back) > Some(link.opened)
            && past.starts.last(node, back) < Some(link.opened)
    })
}

/// `link` brought `zxid`, and the learner went on to another link with more or less in its memory
/// than in its files, which were read at `stop`.
pub(super) fn why_unlike_its_files(past: &Past, link: &Link, zxid: Zxid, stop: Micros) -> Cause {
    let left = past.rejoined(link, stop);
    match (
        why_not_stored(past, link, zxid, left.unwrap_or(stop)),
        link.kind(),
    ) {
        (cause @ (Cause::DiskErrorWithWritesQueued | Cause::DiskErrorBeforeSync), _) => cause,
        // A TRUNC or SNAP is stored on NEWLEADER, which may have arrived without being read.
        (_, Some(kind)) => match link.stage {
            Stage::Opened => Cause::CutBeforeNewLeader(kind),
            Stage::NewLeader if kind != SyncKind::Diff => Cause::CutBeforeNewLeader(kind),
            _ if kind != SyncKind::Diff && link.sync_reaches(zxid) => Cause::NotStored(kind),
            Stage::NewLeader | Stage::Acknowledged => Cause::CutAfterNewLeader(kind),
            Stage::UpToDate => Cause::LeaderLostWithWritesQueued,
        },
        (_, None) => Cause::Unknown,
    }
}

/// `link` brought `zxid`, and by `until` the learner had not stored it.
fn why_not_stored(past: &Past, link: &Link, zxid: Zxid, until: Micros) -> Cause {
    let started = past.starts.last(link.learner, link.opened);
    let error = past.disk_errors.last(link.learner, until);
    let in_sync = link.kind().filter(|_| link.sync_reaches(zxid));
    match in_sync {
        _ if error > Some(link.opened) && link.stage == Stage::UpToDate => {
            Cause::DiskErrorWithWritesQueued
        }
        Some(_) if error > started && error <= Some(link.opened) => Cause::DiskErrorBeforeSync,
        Some(kind) => Cause::NotStored(kind),
        None => Cause::Unknown,
    }
}

/// A node's log holds transactions twice, because it did not know that it had them.
pub(super) fn why_logged_twice(
    past: &Past,
    is_meant: impl Fn(Micros, NodeId) -> bool,
) -> Option<Cause> {
    let mut stops = past
        .stops
        .iter()
        .filter(|(at, disk)| is_meant(*at, disk.node));
    stops.find_map(|&(at, disk)| {
        let mut runs = disk.log.iter().tuple_windows();
        let (_, &(again, _)) = runs.find(|(earlier, later)| later.0 <= earlier.1)?;
        let bringing = past.links_of(disk.node, at).filter(|link| {
            link.starts_below(again)
                && (link.sent.contains(&again) || link.epoch == Some(again.epoch()))
        });
        let first = bringing.rev().nth(1)?;
        Some(why_unlike_its_files(past, first, again, at))
    })
}

/// A node acknowledged a DIFF, and came back without a restart or a disk error as if it had never had it.
/// It then logs that twice, which the wire shows also where a later SNAP has replaced its files.
/// `nodes` must have it, or a leader since.
pub(super) fn why_sent_twice(past: &Past, nodes: &[NodeId], until: Micros) -> Option<Cause> {
    let forgot = |link: &Link| {
        let (node, (kind, end)) = (link.learner, link.sync?);
        let back = (past.links_of(node, until)).find(|it| it.opened > link.opened)?;
        let started = past.starts.last(node, back.opened);
        Some(
            kind == SyncKind::Diff
                && link.stage >= Stage::Acknowledged
                && back.learner_rank?.1 < end
                && started < Some(link.opened)
                && past.disk_errors.last(node, back.opened) <= started
                && past.bears_on(back, nodes, until),
        )
    };
    (past.links.iter().any(|link| forgot(link) == Some(true)))
        .then_some(Cause::CutAfterNewLeader(SyncKind::Diff))
}
