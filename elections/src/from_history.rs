//! A run's packets and polls as sightings.

use std::collections::{BTreeMap, BTreeSet};

use zoobreak_history::links::{Link, Links, Stage};
use zoobreak_history::{
    Entry, Epoch, Event, History, Members, NodeId, Phase, QuorumMessage, Role, RunInfo, Zxid,
};

use crate::from_polls::Polls;
use crate::{Chronicler, Election, Handshake, Loss, Sighting, Sign, fold_into};

/// Every election of a run, unfolded, up to the harness's last stop.
pub fn elections_of(info: &RunInfo, history: &History) -> Vec<Election> {
    let mut chronicler = Chronicler::default();
    chronicler.set_members(Members::of_run(info));
    let (mut wire, mut links) = (Wire::default(), Links::default());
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
        wire.read(event, links.follow(at, event), &mut |node, sign| {
            elections.extend(chronicler.observe(&Sighting { at, node, sign }));
        });
    }
    elections.extend(chronicler.finish(end));
    if !info.control().starts_nodes {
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
struct Wire {
    /// By learner: its newest link. What trickles in on an older one is no longer read.
    newest_links: BTreeMap<NodeId, u64>,
    established: BTreeSet<(NodeId, Epoch)>,
    /// The nodes that have answered a poll as serving since their last handshake.
    polled_serving: BTreeSet<NodeId>,
    /// The nodes that are between their handshake's start and its end.
    syncing: BTreeSet<NodeId>,
}

impl Wire {
    fn read(&mut self, event: &Event, link: Option<&Link>, see: &mut impl FnMut(NodeId, Sign)) {
        match event {
            Event::NodeStarted { node, .. } => see(*node, Sign::Started),
            Event::NodeExited(exit) => {
                self.polled_serving.remove(&exit.node);
                self.syncing.remove(&exit.node);
                self.newest_links.remove(&exit.node);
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
            Event::Quorum(event) if let Some(link) = link => {
                self.read_quorum(&event.message, link, see)
            }
            _ => {}
        }
    }

    fn read_quorum(
        &mut self,
        message: &QuorumMessage,
        link: &Link,
        see: &mut impl FnMut(NodeId, Sign),
    ) {
        let (leader, learner) = (link.leader, link.learner);
        if let QuorumMessage::LearnerInfo { .. } = message {
            self.newest_links.insert(learner, link.number);
            self.syncing.insert(learner);
        }
        if self.newest_links.get(&learner) != Some(&link.number) {
            return;
        }
        let mut handshake = |message| {
            let leader = Some(leader).filter(|_| !link.relayed);
            see(learner, Sign::Handshake { leader, message });
        };
        match *message {
            QuorumMessage::LearnerInfo { accepted_epoch, .. } => {
                handshake(Handshake::LearnerInfo { accepted_epoch });
            }
            QuorumMessage::LeaderInfo { epoch } => {
                handshake(Handshake::LeaderInfo { epoch });
                if epoch < link.accepted {
                    handshake(Handshake::Refused {
                        offered: epoch,
                        accepted: link.accepted,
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
                if let Some(epoch) = link.epoch.filter(|_| !link.relayed)
                    && self.established.insert((leader, epoch))
                {
                    self.polled_serving.remove(&leader);
                    see(leader, Sign::Established(epoch));
                }
                self.syncing.remove(&learner);
                self.polled_serving.remove(&learner);
                see(learner, Sign::Serving);
            }
            // One in a DIFF is of an earlier epoch.
            QuorumMessage::Proposal { zxid, .. }
                if zxid.counter() == Zxid::LAST_COUNTER && link.epoch == Some(zxid.epoch()) =>
            {
                see(leader, Sign::LastZxid);
            }
            QuorumMessage::Closed { by } => {
                self.syncing.remove(&learner);
                if link.stage == Stage::UpToDate && by == leader {
                    see(learner, Sign::LostLeader(Loss::Closed));
                }
            }
            _ => {}
        }
    }
}
