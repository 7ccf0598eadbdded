//! A run's packets and polls as sightings.

use std::collections::{BTreeMap, BTreeSet};

use zoobreak_history::{
    Entry, Epoch, Event, History, Members, NodeId, Phase, QuorumEvent, QuorumMessage, Role, RunInfo,
};

use super::from_polls::Polls;
use super::{Chronicler, Election, Handshake, Loss, Sighting, Sign, fold_into};

/// Every election of a run, unfolded, up to the harness's last stop.
pub fn elections_of(info: &RunInfo, history: &History) -> Vec<Election> {
    let mut chronicler = Chronicler::default();
    chronicler.set_members(Members::of_run(info));
    let mut wire = Wire::default();
    let mut polls = (!info.sees_quorum_traffic()).then(|| Polls::of(history));
    let mut elections = Vec::new();
    let mut end = history.end();
    for &Entry { at, ref event } in &history.entries {
        if *event == Event::Phase(Phase::Stopping) {
            end = at;
            break;
        }
        if let Event::Members(members) = event {
            chronicler.set_members((**members).clone());
        }
        if let Some(polls) = &mut polls {
            elections.extend(polls.read(at, event, &mut chronicler));
            continue;
        }
        wire.read(event, &mut |node, sign| {
            elections.extend(chronicler.observe(&Sighting { at, node, sign }));
        });
    }
    elections.extend(chronicler.finish(end));
    if info.is_outside() {
        // The first answers of nodes that were serving all along look like an election.
        let began = history.phase_start(Phase::Scenario).unwrap_or(end);
        elections.retain(|election| election.started >= began);
    }
    elections
}

/// With like ones folded together. Reports and stories number these from 1.
pub fn listed_elections(info: &RunInfo, history: &History) -> Vec<Election> {
    let mut folded = Vec::new();
    for election in elections_of(info, history) {
        fold_into(&mut folded, election);
    }
    folded
}

#[derive(Default)]
struct Link {
    accepted_epoch: Epoch,
    epoch: Option<Epoch>,
    serving: bool,
}

#[derive(Default)]
struct Wire {
    /// By learner: its newest link. What trickles in on an older one is no longer read.
    links: BTreeMap<NodeId, (u64, Link)>,
    established: BTreeSet<(NodeId, Epoch)>,
    /// The nodes that have answered a poll as serving since their last handshake.
    polled_serving: BTreeSet<NodeId>,
    /// The nodes that are between their handshake's start and its end.
    syncing: BTreeSet<NodeId>,
}

impl Wire {
    fn read(&mut self, event: &Event, see: &mut impl FnMut(NodeId, Sign)) {
        match event {
            Event::NodeStarted { node, .. } => see(*node, Sign::Started),
            Event::NodeExited(exit) => {
                self.polled_serving.remove(&exit.node);
                self.syncing.remove(&exit.node);
                self.links.remove(&exit.node);
                see(exit.node, Sign::Exited);
            }
            Event::Vote(vote) => see(vote.from, Sign::Vote(*vote)),
            // The votes of a node that is cut off never arrive, so only a poll shows it looking.
            Event::Role(sample) if sample.role == Role::Looking => {
                let served = self.polled_serving.remove(&sample.node);
                if served && !self.syncing.contains(&sample.node) {
                    see(sample.node, Sign::Looking);
                }
            }
            Event::Role(sample) if sample.role.is_serving() => {
                self.polled_serving.insert(sample.node);
            }
            Event::Quorum(event) => self.read_quorum(event, see),
            _ => {}
        }
    }

    fn read_quorum(&mut self, event: &QuorumEvent, see: &mut impl FnMut(NodeId, Sign)) {
        let QuorumEvent {
            leader, learner, ..
        } = *event;
        if let QuorumMessage::LearnerInfo { .. } = event.message {
            self.links.insert(learner, (event.link, Link::default()));
            self.syncing.insert(learner);
        }
        let Some((_, link)) = (self.links.get_mut(&learner)).filter(|(id, _)| *id == event.link)
        else {
            return;
        };
        let mut handshake = |message| {
            let leader = Some(leader);
            see(learner, Sign::Handshake { leader, message });
        };
        match event.message {
            QuorumMessage::LearnerInfo { accepted_epoch, .. } => {
                link.accepted_epoch = accepted_epoch;
                handshake(Handshake::LearnerInfo { accepted_epoch });
            }
            QuorumMessage::LeaderInfo { epoch } => {
                link.epoch = Some(epoch);
                handshake(Handshake::LeaderInfo { epoch });
                if epoch < link.accepted_epoch {
                    handshake(Handshake::Refused {
                        offered: epoch,
                        accepted: link.accepted_epoch,
                    });
                }
            }
            QuorumMessage::AckEpoch {
                current_epoch,
                last_zxid: zxid,
            } => handshake(Handshake::AckEpoch {
                current_epoch,
                zxid,
            }),
            QuorumMessage::Sync { kind, zxid } => {
                let zxid = Some(zxid);
                handshake(Handshake::Sync { kind, zxid });
            }
            QuorumMessage::UpToDate => {
                link.serving = true;
                if let Some(epoch) = link.epoch
                    && self.established.insert((leader, epoch))
                {
                    self.polled_serving.remove(&leader);
                    see(leader, Sign::Established(epoch));
                }
                self.syncing.remove(&learner);
                self.polled_serving.remove(&learner);
                see(learner, Sign::Serving);
            }
            QuorumMessage::Closed { by } => {
                self.syncing.remove(&learner);
                if link.serving && by == leader {
                    see(learner, Sign::LostLeader(Loss::Closed));
                }
            }
            _ => {}
        }
    }
}
