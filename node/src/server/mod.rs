//! A ZooKeeper peer as a state machine.
//!
//! Give [`Server::handle`] each input, call [`Server::handle_time`] at [`Server::deadline`], and
//! carry out [`Server::take_effects`] in order after either.

mod clients;
mod election;
mod leader;
mod learner;
mod peer;
mod status;

use election::{Election, Vote};
use leader::Leader;
use learner::Learner;
use peer::{OrGiveUp, Peer};
use zoobreak_formats::election::{Notification, PeerState};

use crate::database::{Epochs, Image};
use crate::messages::{Effect, Input, Link};
use crate::settings::Settings;
use crate::units::{Millis, Sid, Time};

/// Keeps a node that cannot join from spinning through elections.
const PAUSE_AFTER_FAILURE: Millis = 50;

#[derive(Debug)]
enum Role {
    /// Between a role and the next election, which waits for the disk: a vote quotes only what is stored.
    Resting {
        until: Millis,
    },
    Looking(Election),
    Leading(Vote, Box<Leader>),
    Learning(Vote, Learner),
}

#[derive(Debug)]
pub(crate) struct Server {
    peer: Peer,
    role: Role,
    /// The round of the last election.
    round: i64,
}

impl Server {
    pub(crate) fn new(settings: Settings, epochs: Epochs, image: Image, now: Time) -> Self {
        Self {
            peer: Peer::new(settings, epochs, image, now),
            role: Role::Resting {
                until: now.monotonic,
            },
            round: 0,
        }
    }

    pub(crate) fn handle(&mut self, now: Time, input: Input) {
        self.peer.now = now;
        let outcome = self.dispatch(input).and_then(|()| self.forward_requests());
        self.conclude(outcome);
    }

    pub(crate) fn handle_time(&mut self, now: Time) {
        self.peer.now = now;
        let outcome = match &mut self.role {
            Role::Resting { .. } => Ok(()),
            Role::Looking(election) => {
                election.handle_time(&mut self.peer);
                Ok(())
            }
            Role::Leading(_, leader) => leader.handle_time(&mut self.peer),
            Role::Learning(_, learner) => learner.handle_time(&mut self.peer),
        };
        self.conclude(outcome);
    }

    pub(crate) fn deadline(&self) -> Option<Millis> {
        match &self.role {
            Role::Resting { until } => self.peer.out.disk_is_idle().then_some(*until),
            Role::Looking(election) => Some(election.deadline()),
            Role::Leading(_, leader) => Some(leader.deadline(&self.peer.settings)),
            Role::Learning(_, learner) => Some(learner.deadline()),
        }
    }

    pub(crate) fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.peer.out.effects)
    }

    pub(crate) fn answer_word(&self, word: &str) -> String {
        status::answer(word, &self.peer, self.leader())
    }

    fn leader(&self) -> Option<&Leader> {
        match &self.role {
            Role::Leading(_, leader) => Some(leader),
            _ => None,
        }
    }

    fn dispatch(&mut self, input: Input) -> OrGiveUp {
        let peer = &mut self.peer;
        match (input, &mut self.role) {
            (Input::Vote(from, notification), _) => self.handle_vote(from, &notification),
            (Input::Link(link @ Link::Accepted(_), event), Role::Leading(_, leader)) => {
                return leader.handle_link(peer, link, event);
            }
            (Input::Link(link, event), Role::Learning(_, learner)) if learner.uses(link) => {
                return learner.handle_link(peer, event);
            }
            (Input::Link(link, _), _) => peer.out.push(Effect::Close(link)),
            (Input::Frame(conn, frame), _) => peer.handle_frame(conn, &frame),
            (Input::ClientLeft(conn), _) => peer.clients.disconnect(conn, &mut peer.out),
            (Input::Stored(ticket), role) => {
                peer.out.stored = ticket;
                match role {
                    Role::Leading(_, leader) => return leader.handle_stored(peer),
                    Role::Learning(_, learner) => learner.send_stored(peer),
                    Role::Resting { .. } | Role::Looking(_) => {}
                }
            }
            (Input::Rewound(image), role) => {
                let image = image.ok_or(
                    "Not able to truncate the log: no older snapshot and log reach that zxid",
                )?;
                peer.load(image);
                if let Role::Learning(_, learner) = role {
                    return learner.handle_rewound(peer);
                }
            }
        }
        Ok(())
    }

    fn handle_vote(&mut self, from: Sid, notification: &Notification) {
        let my_state = self
            .settled()
            .map_or(PeerState::Looking, |(state, _)| state);
        self.peer
            .out
            .info(election::describe(my_state, from, notification));
        if let Role::Looking(election) = &mut self.role {
            election.receive(&mut self.peer, from, notification);
        } else if let (PeerState::Looking, Some((state, vote))) =
            (notification.state, self.settled())
        {
            vote.send(&mut self.peer, from, state);
        }
    }

    /// What this node tells a looking one: the last vote of its election, and its newest epoch.
    fn settled(&self) -> Option<(PeerState, Vote)> {
        let (state, mut vote) = match &self.role {
            Role::Resting { .. } | Role::Looking(_) => return None,
            Role::Leading(vote, _) => (PeerState::Leading, *vote),
            Role::Learning(vote, _) => (self.peer.learner_state(), *vote),
        };
        if self.peer.clients.are_served() {
            vote.peer_epoch = self.peer.epochs.current;
        }
        Some((state, vote))
    }

    /// Hands the leader, here or elsewhere, what clients have asked of it.
    fn forward_requests(&mut self) -> OrGiveUp {
        while let Some(packet) = self.peer.clients.next_for_leader() {
            match &mut self.role {
                Role::Leading(_, leader) => leader.handle_own_request(&mut self.peer, &packet)?,
                Role::Learning(_, learner) => learner.forward(&mut self.peer, packet),
                Role::Resting { .. } | Role::Looking(_) => {
                    unreachable!("clients are served only in a role")
                }
            }
        }
        Ok(())
    }

    /// Makes any change of role that is due.
    fn conclude(&mut self, outcome: OrGiveUp) {
        if let Err(reason) = outcome {
            self.give_up_role(&reason);
        }
        let peer = &mut self.peer;
        match &self.role {
            Role::Resting { until } if *until <= peer.now.monotonic && peer.out.disk_is_idle() => {
                self.role = Role::Looking(Election::start(peer, self.round + 1));
            }
            Role::Looking(election) => {
                if let Some(vote) = election.result() {
                    let took = election.elapsed(peer);
                    self.take_role(vote, took);
                }
            }
            _ => {}
        }
    }

    fn take_role(&mut self, vote: Vote, election_took: Millis) {
        let peer = &mut self.peer;
        let leads = vote.leader == peer.settings.id;
        let state = if leads {
            PeerState::Leading
        } else {
            peer.learner_state()
        };
        peer.out.info(state.name());
        peer.out.info(format!(
            "{state} - LEADER ELECTION TOOK - {election_took} MS"
        ));
        peer.log_phase(state, "discovery");
        self.round = vote.round;
        self.role = if leads {
            Role::Leading(vote, Box::new(Leader::new(peer)))
        } else {
            Role::Learning(vote, Learner::new(peer, vote.leader))
        };
    }

    fn give_up_role(&mut self, reason: &str) {
        let peer = &mut self.peer;
        let pause = if peer.clients.are_served() {
            0
        } else {
            PAUSE_AFTER_FAILURE
        };
        let resting = Role::Resting {
            until: peer.now.monotonic + pause,
        };
        match std::mem::replace(&mut self.role, resting) {
            Role::Leading(_, leader) => leader.shut_down(peer, reason),
            Role::Learning(_, learner) => learner.shut_down(peer, reason),
            Role::Resting { .. } | Role::Looking(_) => peer.out.warn(reason),
        }
        peer.clients.stop_serving(&mut peer.out);
    }
}

/// The simulation's view into a node.
#[cfg(test)]
impl Server {
    pub(crate) fn mode(&self) -> Option<zoobreak_formats::client::Mode> {
        status::mode(&self.peer, self.leader())
    }

    pub(crate) fn applied_zxid(&self) -> i64 {
        self.peer.db.applied_zxid()
    }

    pub(crate) fn tree(&self) -> zoobreak_formats::snapshot::Snapshot {
        self.peer.db.tree.to_snapshot()
    }

    /// What precedes a proposal that this node has just made.
    pub(crate) fn zxid_before(&self, proposal: i64) -> i64 {
        let earlier = self
            .peer
            .db
            .recent()
            .map(|entry| entry.zxid)
            .filter(|zxid| *zxid < proposal);
        earlier.fold(self.applied_zxid(), i64::max)
    }
}
