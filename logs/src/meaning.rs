//! What each message tells the model of an election, and the diagnoses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use zoobreak_checkers::diagnoses::{Clue, Explainer, Explanation, Note};
use zoobreak_checkers::elections::{Handshake, Loss, Sighting, Sign};
use zoobreak_formats::election;
use zoobreak_formats::log_lines::{Failure, Limit, Message, Notification};
use zoobreak_history::{Micros, NodeId, PeerState, SyncKind, Vote, Zxid};

use crate::cursor::Cursor;

pub(crate) struct Interpreter {
    explainer: Explainer,
    /// The nodes whose last line of a sync is its start.
    on_3_4: BTreeSet<NodeId>,
    /// The round of each node that is looking, once it has voted.
    rounds: BTreeMap<NodeId, i64>,
}

impl Interpreter {
    pub(crate) fn new(logged: BTreeSet<NodeId>) -> Self {
        Self {
            explainer: Explainer::new(logged),
            on_3_4: BTreeSet::new(),
            rounds: BTreeMap::new(),
        }
    }

    pub(crate) fn read(&mut self, message: Message, cursor: &Cursor) {
        let Cursor { at, node, .. } = *cursor;
        let mut clue = clue(message);
        match message {
            Message::Setting(limit, value) => {
                let limits = &mut self.explainer.limits;
                *match limit {
                    Limit::TickTime => &mut limits.tick_ms,
                    Limit::InitLimit => &mut limits.init_ticks,
                    Limit::SyncLimit => &mut limits.sync_ticks,
                } = Some(value);
            }
            Message::FirstProposal { zxid } => self.explainer.epoch_in_use(at, Zxid(zxid).epoch()),
            Message::Role(_) | Message::Starting { .. } => drop(self.rounds.remove(&node)),
            Message::Notification(notification) => clue = self.receive(node, notification),
            _ => {}
        }
        if let Some(clue) = clue.filter(|clue| self.explainer.wants(at, node, *clue)) {
            let quote = cursor.quote();
            self.explainer.note(Note { clue, quote });
        }
        let is_sync = matches!(
            message,
            Message::Diff { .. } | Message::Trunc { .. } | Message::Snap { .. }
        );
        let implied = (is_sync && self.on_3_4.contains(&node)).then_some(Sign::Serving);
        for sign in sign(message, node).into_iter().chain(implied) {
            self.explainer.sight(&Sighting { at, node, sign });
        }
    }

    pub(crate) fn silence(&mut self, &Cursor { at, node, .. }: &Cursor) {
        let sign = Sign::Silent;
        self.explainer.sight(&Sighting { at, node, sign });
    }

    pub(crate) fn finish(self, span: Range<Micros>) -> Explanation {
        self.explainer.finish(span)
    }

    /// ZooKeeper says that a vote is from an older round only at DEBUG, so it is worked out here.
    fn receive(&mut self, node: NodeId, notification: Notification) -> Option<Clue> {
        match notification.is_3_4 {
            true => self.on_3_4.insert(node),
            false => self.on_3_4.remove(&node),
        };
        let looking = election::PeerState::Looking;
        if notification.state != looking || !notification.is_looking || notification.leader < 0 {
            return None;
        }
        if notification.sender == node {
            self.rounds.insert(node, notification.round);
        }
        (notification.round < *self.rounds.get(&node)?).then_some(Clue::OlderRound)
    }
}

fn sign(message: Message, node: NodeId) -> Option<Sign> {
    let handshake = |message| Sign::Handshake {
        leader: None,
        message,
    };
    let sync = |kind, zxid: Option<i64>| {
        let zxid = zxid.map(Zxid);
        handshake(Handshake::Sync { kind, zxid })
    };
    Some(match message {
        Message::Starting { .. } => Sign::Started,
        Message::Role(election::PeerState::Looking) | Message::NewElection { .. } => Sign::Looking,
        Message::Role(role) => Sign::Decided(state(role)),
        Message::Notification(notification) => Sign::Vote(Vote {
            from: notification.sender,
            to: node,
            state: state(notification.state),
            candidate: notification.leader,
            zxid: Zxid(notification.zxid),
            round: notification.round,
            peer_epoch: notification.peer_epoch,
        }),
        Message::Established { zxid } => Sign::Established(Zxid(zxid).epoch()),
        Message::Diff { zxid } => sync(SyncKind::Diff, zxid),
        Message::Trunc { zxid } => sync(SyncKind::Trunc, zxid),
        Message::Snap { zxid } => sync(SyncKind::Snap, zxid),
        Message::EpochBelowAccepted { offered, accepted } => {
            handshake(Handshake::Refused { offered, accepted })
        }
        Message::UpToDate => Sign::Serving,
        Message::LostLeader(failure) => Sign::LostLeader(loss(failure)),
        _ => return None,
    })
}

fn clue(message: Message) -> Option<Clue> {
    let micros = |millis: u32| Micros::from(millis) * 1000;
    Some(match message {
        Message::Starting { .. } => Clue::Started,
        Message::Backoff { millis } => Clue::Backoff(micros(millis)),
        Message::NoElectionChannel { peer } => Clue::NoElectionChannel(peer),
        Message::Trunc { .. } => Clue::Truncated,
        Message::LostLeader(failure) => Clue::LostLeader(loss(failure)),
        Message::CannotReachLeader(failure) => Clue::CannotReachLeader(loss(failure)),
        Message::EpochBelowAccepted { offered, accepted } => {
            Clue::EpochBelowAccepted { offered, accepted }
        }
        Message::LearnerTimedOut => Clue::LearnerTimedOut,
        Message::LearnerGone => Clue::LearnerGone,
        Message::AckOverdue => Clue::AckOverdue,
        Message::QuorumLost => Clue::QuorumLost,
        Message::InitLimitExpired => Clue::InitLimitExpired,
        Message::EpochFilesRefused => Clue::EpochFilesRefused,
        Message::SlowFsync { millis } => Clue::SlowFsync(micros(millis)),
        Message::Paused { millis } => Clue::Paused(micros(millis)),
        Message::SessionExpired => Clue::SessionExpired,
        Message::ClientRefused => Clue::ClientRefused,
        _ => return None,
    })
}

fn loss(failure: Failure) -> Loss {
    match failure {
        Failure::TimedOut => Loss::TimedOut,
        Failure::Closed => Loss::Closed,
    }
}

fn state(state: election::PeerState) -> PeerState {
    match state {
        election::PeerState::Looking => PeerState::Looking,
        election::PeerState::Following => PeerState::Following,
        election::PeerState::Leading => PeerState::Leading,
        election::PeerState::Observing => PeerState::Observing,
    }
}
