//! What the rules read of a history: each connection to a leader, and each stop of a node.

use std::collections::{BTreeSet, HashMap};

use zoobreak_faults::FaultKind;
use zoobreak_history::{
    DiskState, Entry, Epoch, Event, History, Micros, NodeId, PeerState, QuorumEvent, QuorumMessage,
    SyncKind, Zxid,
};

/// All that the first release recorded of a failed file call is a step that begins so.
const RELEASED_DISK_ERROR: &str = "fail the call that ";

/// Each list is in order of time.
#[derive(Default)]
pub(super) struct Past<'h> {
    pub links: Vec<Link>,
    pub stops: Vec<(Micros, &'h DiskState)>,
    pub starts: Moments,
    pub disk_errors: Moments,
    pub errors_at_empty_logs: Moments,
    pub power_losses: Moments,
    /// A file call failed, and the history does not say whose.
    pub is_incomplete: bool,
}

#[derive(Default)]
pub(super) struct Moments(Vec<(Micros, NodeId)>);

impl Moments {
    /// The last before `until`.
    pub(super) fn last(&self, node: NodeId, until: Micros) -> Option<Micros> {
        let found = self.0.iter().rfind(|it| it.1 == node && it.0 <= until);
        found.map(|(at, _)| *at)
    }
}

/// A node's currentEpoch and last zxid, by which elections rank it.
pub(super) type Rank = (Epoch, Zxid);

/// One connection from a learner to a leader.
#[derive(Default)]
pub(super) struct Link {
    pub leader: NodeId,
    pub learner: NodeId,
    pub opened: Micros,
    pub closed: Option<Micros>,
    /// The learner's acceptedEpoch before it.
    pub accepted: Epoch,
    pub epoch: Option<Epoch>,
    /// From the leader's last vote for itself.
    pub leader_rank: Option<Rank>,
    /// From ACKEPOCH, whose epoch is -1 if the learner had accepted the link's before.
    pub learner_rank: Option<Rank>,
    pub sync: Option<(SyncKind, Zxid)>,
    pub sync_began: Micros,
    /// The transactions that came before NEWLEADER. Those of the link's own epoch may be missing.
    pub sent: BTreeSet<Zxid>,
    pub stage: Stage,
    /// The last proposal that the learner acknowledged.
    pub acknowledged: Zxid,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    #[default]
    Opened,
    NewLeader,
    Acknowledged,
    UpToDate,
}

impl Link {
    pub(super) fn kind(&self) -> Option<SyncKind> {
        self.sync.map(|(kind, _)| kind)
    }

    /// Whether it is up to this link to give the learner `zxid`.
    pub(super) fn starts_below(&self, zxid: Zxid) -> bool {
        match self.sync {
            Some((SyncKind::Diff, _)) => self.learner_rank.is_some_and(|(_, had)| had < zxid),
            Some((SyncKind::Trunc, kept)) => kept < zxid,
            Some((SyncKind::Snap, _)) => true,
            None => false,
        }
    }

    /// Whether the synchronisation went as far as `zxid`, so that it was no part of the broadcast.
    pub(super) fn sync_reaches(&self, zxid: Zxid) -> bool {
        let named = self.sync.map(|(_, named)| named);
        named.max(self.sent.last().copied()) >= Some(zxid)
    }

    fn follow(&mut self, at: Micros, event: &QuorumEvent, ranks: &HashMap<NodeId, Rank>) {
        let mut reach = |stage| self.stage = self.stage.max(stage);
        match event.message {
            QuorumMessage::NewLeader { .. } => reach(Stage::NewLeader),
            QuorumMessage::AckNewLeader { .. } => reach(Stage::Acknowledged),
            QuorumMessage::UpToDate => reach(Stage::UpToDate),
            QuorumMessage::LearnerInfo { accepted_epoch, .. } => self.accepted = accepted_epoch,
            QuorumMessage::LeaderInfo { epoch } => {
                (self.epoch, self.leader_rank) = (Some(epoch), ranks.get(&self.leader).copied());
            }
            QuorumMessage::AckEpoch {
                current_epoch,
                last_zxid,
            } => self.learner_rank = Some((current_epoch, last_zxid)),
            QuorumMessage::Sync { kind, zxid } => {
                (self.sync, self.sync_began) = (Some((kind, zxid)), at)
            }
            QuorumMessage::Proposal { zxid, .. } | QuorumMessage::Commit { zxid, .. } => {
                self.sent
                    .extend((self.stage == Stage::Opened).then_some(zxid));
            }
            QuorumMessage::Ack { zxid } if zxid.counter() != 0 => self.acknowledged = zxid,
            QuorumMessage::Ack { .. } => {}
            QuorumMessage::Closed { .. } => self.closed = Some(at),
        }
    }
}

impl<'h> Past<'h> {
    pub(super) fn read(history: &'h History) -> Self {
        let (mut past, mut numbers, mut ranks) = (Self::default(), HashMap::new(), HashMap::new());
        for &Entry { at, ref event } in &history.entries {
            match event {
                Event::Quorum(event) => {
                    let index = *numbers.entry(event.link).or_insert_with(|| {
                        past.links.push(Link {
                            leader: event.leader,
                            learner: event.learner,
                            opened: at,
                            ..Link::default()
                        });
                        past.links.len() - 1
                    });
                    past.links[index].follow(at, event, &ranks);
                }
                Event::Vote(vote)
                    if vote.candidate == vote.from && vote.state == PeerState::Looking =>
                {
                    ranks.insert(vote.from, (vote.peer_epoch, vote.zxid));
                }
                Event::Disk(disk) => past.stops.push((at, disk)),
                Event::NodeStarted { node, .. } => past.starts.0.push((at, *node)),
                Event::DiskError { node, log_is_empty } => {
                    past.disk_errors.0.push((at, *node));
                    (past.errors_at_empty_logs.0).extend(log_is_empty.then_some((at, *node)));
                }
                Event::FaultStarted(fault) if fault.kind == FaultKind::PowerLoss.name() => {
                    (past.power_losses.0).extend(fault.nodes.iter().map(|node| (at, *node)));
                }
                Event::Step(text) => past.is_incomplete |= text.starts_with(RELEASED_DISK_ERROR),
                _ => {}
            }
        }
        past.is_incomplete &= past.disk_errors.0.is_empty();
        past
    }

    pub(super) fn links_of(
        &self,
        learner: NodeId,
        until: Micros,
    ) -> impl DoubleEndedIterator<Item = &Link> {
        (self.links.iter()).filter(move |link| link.learner == learner && link.opened <= until)
    }

    /// When the learner opened its next link, if that was before `until`.
    pub(super) fn rejoined(&self, link: &Link, until: Micros) -> Option<Micros> {
        let mut opened = self.links_of(link.learner, until).map(|it| it.opened);
        opened.find(|at| *at > link.opened && *at < until)
    }

    pub(super) fn stops_of(
        &self,
        node: NodeId,
    ) -> impl DoubleEndedIterator<Item = (Micros, &'h DiskState)> {
        (self.stops.iter().copied()).filter(move |(_, disk)| disk.node == node)
    }

    pub(super) fn last_stop(&self, node: NodeId, until: Micros) -> Option<&'h DiskState> {
        Some(self.stops_of(node).rfind(|(at, _)| *at <= until)?.1)
    }
}

pub(super) fn logs(disk: &DiskState, zxid: Zxid) -> bool {
    (disk.log.iter()).any(|&(first, last)| (first..=last).contains(&zxid))
}

pub(super) fn log_end(disk: &DiskState) -> Option<Zxid> {
    disk.log.iter().map(|(_, last)| *last).max()
}
