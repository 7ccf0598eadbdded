//! Fast Leader Election.

use std::collections::BTreeMap;

use zoobreak_formats::election::{Notification, PeerState};

use super::peer::Peer;
use crate::defect::Defect;
use crate::messages::Effect;
use crate::settings::Settings;
use crate::units::{Millis, Sid};

/// How long a vote with a quorum waits for a better one.
const FINALIZE_WAIT: Millis = 200;
const FIRST_RESEND_INTERVAL: Millis = 200;

/// A candidate with its zxid and `currentEpoch`, backed in some round.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Vote {
    pub(super) leader: Sid,
    pub(super) zxid: i64,
    pub(super) peer_epoch: i64,
    pub(super) round: i64,
}

impl Vote {
    fn beats(self, other: Self, settings: &Settings) -> bool {
        let rank = |vote: Self| {
            let zxid = if settings.has(Defect::VoteIgnoresZxid) {
                0
            } else {
                vote.zxid
            };
            (vote.peer_epoch, zxid, vote.leader)
        };
        rank(self) > rank(other)
    }

    pub(super) fn send(self, peer: &mut Peer, to: Sid, state: PeerState) {
        let notification = Notification {
            state,
            leader: self.leader,
            zxid: self.zxid,
            round: self.round,
            peer_epoch: self.peer_epoch,
            version: Notification::VERSION,
            config: peer.settings.membership.clone(),
        };
        peer.out.push(Effect::Vote(to, notification));
    }
}

/// A received vote, in the words of ZooKeeper's log.
pub(super) fn describe(my_state: PeerState, from: Sid, n: &Notification) -> String {
    format!(
        "Notification: my state:{my_state}; n.sid:{from}, n.state:{}, n.leader:{}, n.round:{:#x}, \
         n.peerEpoch:{:#x}, n.zxid:{:#x}, message format version:{:#x}, n.config version:0x0",
        n.state, n.leader, n.round, n.peer_epoch, n.zxid, n.version
    )
}

#[derive(Debug)]
pub(super) struct Election {
    /// The vote for this node itself.
    own: Vote,
    proposal: Vote,
    /// The other voters' latest votes in the proposal's round.
    tally: BTreeMap<Sid, Vote>,
    /// The voters that already follow or lead, in any round.
    settled: BTreeMap<Sid, (PeerState, Vote)>,
    started_at: Millis,
    resend_interval: Millis,
    resend_at: Millis,
    finalize_at: Option<Millis>,
    result: Option<Vote>,
}

impl Election {
    pub(super) fn start(peer: &mut Peer, round: i64) -> Self {
        let (leader, zxid, peer_epoch) = if peer.settings.is_observer() {
            (i64::MIN, i64::MIN, i64::MIN)
        } else {
            (peer.settings.id, peer.db.last_zxid(), peer.epochs.current)
        };
        let own = Vote {
            leader,
            zxid,
            peer_epoch,
            round,
        };
        peer.out.info("Peer state changed: looking");
        peer.out.info(PeerState::Looking.name());
        peer.out.info(format!(
            "New election. My id = {}, proposed zxid={:#x}",
            peer.settings.id, own.zxid
        ));
        let mut election = Self {
            own,
            proposal: own,
            tally: BTreeMap::new(),
            settled: BTreeMap::new(),
            started_at: peer.now.monotonic,
            resend_interval: FIRST_RESEND_INTERVAL,
            resend_at: peer.now.monotonic + FIRST_RESEND_INTERVAL,
            finalize_at: None,
            result: None,
        };
        election.propose(peer, own);
        election.review_quorum(peer);
        election
    }

    pub(super) fn result(&self) -> Option<Vote> {
        self.result
    }

    pub(super) fn elapsed(&self, peer: &Peer) -> Millis {
        peer.now.monotonic - self.started_at
    }

    pub(super) fn deadline(&self) -> Millis {
        self.finalize_at.unwrap_or(self.resend_at)
    }

    pub(super) fn handle_time(&mut self, peer: &mut Peer) {
        if peer.now.monotonic < self.deadline() {
            return;
        }
        if self.finalize_at.is_some() {
            self.result = Some(self.proposal);
            return;
        }
        self.broadcast(peer);
        self.resend_interval =
            (self.resend_interval * 2).min(peer.settings.max_notification_interval);
        self.resend_at = peer.now.monotonic + self.resend_interval;
        peer.out.info(format!(
            "Notification time out: {} ms",
            self.resend_interval
        ));
    }

    pub(super) fn receive(&mut self, peer: &mut Peer, from: Sid, n: &Notification) {
        let voters = &peer.settings.voters;
        if !voters.contains(&from) || !voters.contains(&n.leader) {
            return;
        }
        let vote = Vote {
            leader: n.leader,
            zxid: n.zxid,
            peer_epoch: n.peer_epoch,
            round: n.round,
        };
        self.tally.remove(&from);
        self.settled.remove(&from);
        match n.state {
            PeerState::Looking if !peer.settings.is_observer() => {
                self.receive_looking(peer, from, vote)
            }
            PeerState::Following | PeerState::Leading => {
                self.receive_settled(peer, from, n.state, vote)
            }
            PeerState::Looking | PeerState::Observing => {}
        }
        self.review_quorum(peer);
    }

    fn receive_looking(&mut self, peer: &mut Peer, from: Sid, vote: Vote) {
        let round = self.proposal.round;
        if vote.round > round {
            self.tally.clear();
            let best = if vote.beats(self.own, &peer.settings) {
                vote
            } else {
                self.own
            };
            self.propose(
                peer,
                Vote {
                    round: vote.round,
                    ..best
                },
            );
        } else if vote.round == round && vote.beats(self.proposal, &peer.settings) {
            self.propose(peer, vote);
        } else if vote.round < round || self.proposal.beats(vote, &peer.settings) {
            // The sender has missed the proposal, perhaps while it still had a role.
            self.proposal.send(peer, from, PeerState::Looking);
        }
        if vote.round == self.proposal.round {
            self.tally.insert(from, vote);
        }
    }

    fn receive_settled(&mut self, peer: &Peer, from: Sid, state: PeerState, vote: Vote) {
        let same_round = vote.round == self.proposal.round;
        if peer.settings.has(Defect::StrictRejoin)
            && !(same_round && vote.zxid == self.proposal.zxid)
        {
            return;
        }
        if same_round {
            self.tally.insert(from, vote);
        }
        self.settled.insert(from, (state, vote));
        let leader_is_there = if vote.leader == peer.settings.id {
            same_round
        } else {
            matches!(
                self.settled.get(&vote.leader),
                Some((PeerState::Leading, _))
            )
        };
        // Round and zxid may differ, since each node repeats the vote with which it settled.
        let agrees = |(_, other): &&(PeerState, Vote)| {
            (other.leader, other.peer_epoch) == (vote.leader, vote.peer_epoch)
        };
        let backers = self
            .settled
            .values()
            .filter(agrees)
            .count()
            .max(self.backers(vote));
        if leader_is_there && backers >= peer.settings.quorum() {
            self.result = Some(vote);
        }
    }

    fn backers(&self, vote: Vote) -> usize {
        self.tally
            .values()
            .chain([&self.proposal])
            .filter(|other| **other == vote)
            .count()
    }

    /// Runs the finalize wait for as long as the proposal has a quorum.
    fn review_quorum(&mut self, peer: &Peer) {
        if !peer.settings.is_observer() && self.backers(self.proposal) >= peer.settings.quorum() {
            self.finalize_at
                .get_or_insert(peer.now.monotonic + FINALIZE_WAIT);
        } else {
            self.finalize_at = None;
        }
    }

    fn propose(&mut self, peer: &mut Peer, vote: Vote) {
        self.proposal = vote;
        self.finalize_at = None;
        self.broadcast(peer);
    }

    fn broadcast(&self, peer: &mut Peer) {
        for voter in peer.settings.voters.clone() {
            if voter != peer.settings.id {
                self.proposal.send(peer, voter, PeerState::Looking);
            }
        }
    }
}
