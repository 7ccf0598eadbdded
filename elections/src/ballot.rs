//! Why each step of an election happened, by the rules of Fast Leader Election and Zab.

use std::cmp::Ordering;

use zoobreak_history::{NodeId, PeerState, SyncKind, Vote, words};

use crate::{Ballot, Handshake, Step, StepKind};

impl From<&Vote> for Ballot {
    fn from(vote: &Vote) -> Self {
        Self {
            candidate: vote.candidate,
            zxid: vote.zxid,
            round: vote.round,
            peer_epoch: vote.peer_epoch,
            state: vote.state,
        }
    }
}

impl Ballot {
    /// An observer looks with the least number as its candidate.
    pub fn names_nobody(&self) -> bool {
        self.candidate == NodeId::MIN
    }

    /// Why this one ranks above `other`, if it does.
    fn beats(&self, other: &Self) -> Option<String> {
        let reason = match (
            self.peer_epoch.cmp(&other.peer_epoch),
            self.zxid.cmp(&other.zxid),
        ) {
            (Ordering::Greater, Ordering::Less) => "higher peerEpoch, despite a lower zxid",
            (Ordering::Greater, _) => "higher peerEpoch",
            (Ordering::Equal, Ordering::Greater) => "same peerEpoch, higher zxid",
            (Ordering::Equal, Ordering::Equal) if self.candidate > other.candidate => {
                "same peerEpoch and zxid, higher id"
            }
            _ => return None,
        };
        Some(format!(
            "{} beats {}: {reason}",
            self.candidate, other.candidate
        ))
    }

    fn reason(&self, sender: NodeId, previous: Option<&Self>) -> String {
        let Self {
            candidate, round, ..
        } = self;
        match (self.state, previous) {
            (PeerState::Leading, _) => "answers that it leads".to_owned(),
            (PeerState::Following | PeerState::Observing, _) => {
                format!("answers that it follows {candidate}")
            }
            _ if self.names_nobody() => "asks who leads; an observer has no vote".to_owned(),
            (_, Some(previous)) if previous.state == PeerState::Looking => {
                match (self.round > previous.round, self.beats(previous)) {
                    (true, Some(why)) => format!("moves up to round {round}, and {why}"),
                    (true, None) => format!("moves up to round {round} and starts its tally anew"),
                    (false, Some(why)) => why,
                    (false, None) => format!("votes for {candidate}"),
                }
            }
            _ if *candidate == sender => "votes for itself".to_owned(),
            _ => format!("votes for {candidate}"),
        }
    }
}

impl Step {
    /// What `node` did and why, as the rest of a sentence.
    pub fn why(&self) -> String {
        match &self.kind {
            StepKind::Vote {
                ballot,
                previous,
                ignored_by,
                late,
            } => {
                let mut text = match late {
                    true => "the same vote arrives late".to_owned(),
                    false => ballot.reason(self.node, previous.as_ref()),
                };
                for (node, round) in ignored_by {
                    let older = ballot.round;
                    text += &format!("; {node} ignores it: round {older} is older than {round}");
                }
                text
            }
            StepKind::Quorum { ballot, voters } => {
                let voters = words::nodes(voters.iter().copied());
                match ballot.state {
                    PeerState::Looking => format!("has a quorum: {voters} vote for it"),
                    _ => format!("already has a quorum: {voters}"),
                }
            }
            StepKind::Decided(state) => format!("stops voting and is {}", words::state(*state)),
            StepKind::Handshake(message) => handshake(message),
            StepKind::Established(Some(epoch)) => format!("is established in epoch {epoch}"),
            StepKind::Established(None) => "is established".to_owned(),
            StepKind::Serving => "is up to date and serves clients".to_owned(),
            StepKind::LookingAgain => "gives up and looks again".to_owned(),
            StepKind::Exited => "exits".to_owned(),
        }
    }
}

fn handshake(message: &Handshake) -> String {
    match *message {
        Handshake::LearnerInfo { accepted_epoch } => {
            format!("FOLLOWERINFO: its acceptedEpoch is {accepted_epoch}")
        }
        Handshake::LeaderInfo { epoch } => format!("LEADERINFO: the epoch is {epoch}"),
        Handshake::AckEpoch {
            current_epoch,
            zxid,
        } => {
            let epoch = match current_epoch {
                -1 => "it had accepted that epoch before;".into(),
                epoch => format!("currentEpoch {epoch},"),
            };
            format!("ACKEPOCH: {epoch} last zxid {}", words::zxid(zxid))
        }
        Handshake::Sync { kind, zxid } => {
            let (what, up_to) = match kind {
                SyncKind::Diff => ("the commits that the learner lacks", ", up to"),
                SyncKind::Trunc => ("drop what the leader lacks", ", after"),
                SyncKind::Snap => ("the whole tree", ", at"),
            };
            let zxid = zxid.map(|zxid| format!("{up_to} {}", words::zxid(zxid)));
            format!("{kind}: {what}{}", zxid.unwrap_or_default())
        }
        Handshake::Refused { offered, accepted } => {
            format!("hangs up: epoch {offered} is below its acceptedEpoch, {accepted}")
        }
    }
}
