//! Each connection from a learner to a leader, and how far its handshake came.

use std::collections::{BTreeSet, HashMap};

use crate::{Epoch, Event, Micros, NodeId, PeerState, QuorumEvent, QuorumMessage, SyncKind, Zxid};

/// They grow as a history is read.
#[derive(Default)]
pub struct Links {
    /// In the order in which they opened.
    pub all: Vec<Link>,
    places: HashMap<u64, usize>,
    /// From each node's last vote for itself.
    ranks: HashMap<NodeId, Rank>,
    /// A voter answers these with the vote that ended its last election, even during the next.
    observers: BTreeSet<NodeId>,
}

impl Links {
    /// Takes every event in turn. Returns the link that this one was on, as it now stands.
    pub fn follow(&mut self, at: Micros, event: &Event) -> Option<&Link> {
        if let Event::Vote(vote) = event
            && (vote.candidate, vote.state) == (vote.from, PeerState::Looking)
            && !self.observers.contains(&vote.to)
        {
            self.ranks.insert(vote.from, (vote.peer_epoch, vote.zxid));
        }
        let Event::Quorum(event) = event else {
            return None;
        };
        if let QuorumMessage::LearnerInfo { observer, .. } = event.message {
            self.observers.remove(&event.learner);
            self.observers.extend(observer.then_some(event.learner));
        }
        let place = *self.places.entry(event.link).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(Link {
                number: event.link,
                leader: event.leader,
                learner: event.learner,
                relayed: event.relayed,
                opened: at,
                ..Link::default()
            });
        }
        self.all[place].follow(at, event, &self.ranks);
        Some(&self.all[place])
    }
}

/// A node's currentEpoch and last zxid, by which elections rank it.
pub type Rank = (Epoch, Zxid);

/// One connection from a learner to a leader.
#[derive(Clone, Default)]
pub struct Link {
    /// As its events have it.
    pub number: u64,
    pub leader: NodeId,
    pub learner: NodeId,
    /// As its events have it.
    pub relayed: bool,
    pub opened: Micros,
    pub closed: Option<Micros>,
    /// The learner's acceptedEpoch before it.
    pub accepted: Epoch,
    pub epoch: Option<Epoch>,
    /// From the leader's last vote for itself. An observer's master won no election.
    pub leader_rank: Option<Rank>,
    /// From ACKEPOCH, whose epoch is -1 if the learner had accepted the link's before.
    pub learner_rank: Option<Rank>,
    pub sync: Option<(SyncKind, Zxid)>,
    pub sync_began: Micros,
    /// The transactions that came before NEWLEADER. Those of the link's own epoch may be missing.
    pub sent: BTreeSet<Zxid>,
    /// The last zxid that the sync gave the learner, with the commits up to its acknowledgement.
    pub reached: Zxid,
    /// The ranges that those commits skipped, ends excluded.
    pub skipped: Vec<(Zxid, Zxid)>,
    /// The first commit that came after NEWLEADER and went beyond the sync.
    first_broadcast: Option<Zxid>,
    pub stage: Stage,
    /// The last proposal that the learner acknowledged.
    pub acknowledged: Zxid,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    Opened,
    NewLeader,
    Acknowledged,
    UpToDate,
}

impl Link {
    pub fn kind(&self) -> Option<SyncKind> {
        self.sync.map(|(kind, _)| kind)
    }

    /// Whether it is up to this link to give the learner `zxid`.
    pub fn starts_below(&self, zxid: Zxid) -> bool {
        match self.sync {
            Some((SyncKind::Diff, _)) => self.learner_rank.is_some_and(|(_, had)| had < zxid),
            Some((SyncKind::Trunc, kept)) => kept < zxid,
            Some((SyncKind::Snap, _)) => true,
            None => false,
        }
    }

    /// Whether the synchronisation went as far as `zxid`, so that it was no part of the broadcast.
    pub fn sync_reaches(&self, zxid: Zxid) -> bool {
        let named = self.sync.map(|(_, named)| named);
        named.max(self.sent.last().copied()) >= Some(zxid)
    }

    /// Whether a master went on from its sync to a later commit. A leader's links do not show that,
    /// since each commit is recorded on only one of them.
    pub fn is_relayed_without(&self, zxid: Zxid) -> bool {
        self.relayed && !self.sync_reaches(zxid) && self.first_broadcast > Some(zxid)
    }

    fn follow(&mut self, at: Micros, event: &QuorumEvent, ranks: &HashMap<NodeId, Rank>) {
        if let QuorumMessage::Commit { zxid, .. } = event.message
            && self.sync.is_some()
            && self.stage < Stage::Acknowledged
        {
            if zxid.0 > self.reached.0.saturating_add(1) {
                self.skipped.push((self.reached, zxid));
            }
            self.reached = self.reached.max(zxid);
        }
        if let QuorumMessage::Commit { zxid, .. } = event.message
            && self.stage >= Stage::NewLeader
            && !self.sync_reaches(zxid)
        {
            self.first_broadcast.get_or_insert(zxid);
        }
        let mut reach = |stage| self.stage = self.stage.max(stage);
        match event.message {
            QuorumMessage::NewLeader { .. } => reach(Stage::NewLeader),
            QuorumMessage::AckNewLeader { .. } => reach(Stage::Acknowledged),
            QuorumMessage::UpToDate => reach(Stage::UpToDate),
            QuorumMessage::LearnerInfo { accepted_epoch, .. } => self.accepted = accepted_epoch,
            QuorumMessage::LeaderInfo { epoch } => {
                let rank = ranks.get(&self.leader).filter(|_| !self.relayed);
                (self.epoch, self.leader_rank) = (Some(epoch), rank.copied());
            }
            QuorumMessage::AckEpoch {
                current_epoch,
                last_zxid,
            } => self.learner_rank = Some((current_epoch, last_zxid)),
            QuorumMessage::Sync { kind, zxid } => {
                (self.sync, self.sync_began, self.reached) = (Some((kind, zxid)), at, zxid);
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
