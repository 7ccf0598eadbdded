//! Which states of the protocol a run reached, and which fault met them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use zoobreak_history::{
    DiskState, Epoch, Event, FaultStart, History, NodeId, PeerState, Phase, QuorumEvent,
    QuorumMessage, SyncKind, Zxid,
};

/// Where a node is in the protocol, in the order in which it gets there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodePhase {
    #[default]
    Election,
    Discovery,
    Diff,
    Trunc,
    Snap,
    Broadcast,
    Down,
}

impl NodePhase {
    /// As journals store them, in the order of the variants.
    pub const NAMES: [&str; 7] = [
        "election",
        "discovery",
        "DIFF",
        "TRUNC",
        "SNAP",
        "broadcast",
        "down",
    ];
}

#[derive(Default)]
pub struct Reached {
    pub states: BTreeSet<String>,
    /// A fault's kind or a trap's sort, and the phase of a node that it hit.
    pub meetings: BTreeSet<(String, String)>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    phase: NodePhase,
    leader: Option<NodeId>,
    /// Its epoch and last zxid, as it told its leader.
    had: (Epoch, Zxid),
}

#[derive(Default)]
struct Watcher<'h> {
    nodes: BTreeMap<NodeId, Node>,
    /// The last committed zxid of each epoch.
    committed: BTreeMap<Epoch, Zxid>,
    last_fault: &'h str,
    /// The sort of the trap whose fault comes next.
    trapped: Option<&'h str>,
    reached: Reached,
}

impl Reached {
    pub fn by(history: &History) -> Self {
        let mut watcher = Watcher::default();
        let events = history.entries.iter().map(|entry| &entry.event);
        for event in events.take_while(|event| **event != Event::Phase(Phase::Restarting)) {
            match event {
                Event::NodeStarted { node, .. } => watcher.enter(*node, NodePhase::Election, None),
                Event::NodeExited(exit) => watcher.enter(exit.node, NodePhase::Down, None),
                Event::Vote(vote) if vote.state == PeerState::Looking => {
                    watcher.enter(vote.from, NodePhase::Election, None)
                }
                Event::Quorum(event) => watcher.quorum(event),
                Event::Trapped(sort) => watcher.trapped = Some(sort),
                Event::FaultStarted(fault) => watcher.fault(fault),
                Event::Disk(disk) => watcher.disk(disk),
                _ => {}
            }
        }
        watcher.reached
    }
}

impl<'h> Watcher<'h> {
    fn enter(&mut self, node: NodeId, phase: NodePhase, leader: Option<NodeId>) {
        let node = self.nodes.entry(node).or_default();
        (node.phase, node.leader) = (phase, leader);
    }

    fn quorum(&mut self, event: &QuorumEvent) {
        let (learner, leader) = (event.learner, Some(event.leader));
        match event.message {
            QuorumMessage::LearnerInfo { .. } => self.enter(learner, NodePhase::Discovery, leader),
            QuorumMessage::AckEpoch {
                current_epoch,
                last_zxid,
            } => {
                self.nodes.entry(learner).or_default().had = (current_epoch, last_zxid);
            }
            QuorumMessage::Sync { kind, zxid } => {
                let phase = match kind {
                    SyncKind::Diff => NodePhase::Diff,
                    SyncKind::Trunc => NodePhase::Trunc,
                    SyncKind::Snap => NodePhase::Snap,
                };
                self.enter(learner, phase, leader);
                let (epoch, had) = self.nodes[&learner].had;
                let epochs = if epoch < 0 { "a known" } else { "a new" };
                let log = match (had.cmp(&zxid), had.epoch() == zxid.epoch()) {
                    (Ordering::Equal, _) => "was up to date",
                    (Ordering::Less, true) => "was behind",
                    (Ordering::Less, false) => "was an epoch or more behind",
                    (Ordering::Greater, true) => "was ahead",
                    (Ordering::Greater, false) => "had writes of a later epoch",
                };
                self.note(format!(
                    "{kind} into {epochs} epoch, for a learner that {log}"
                ));
            }
            QuorumMessage::UpToDate => {
                self.enter(learner, NodePhase::Broadcast, leader);
                self.enter(event.leader, NodePhase::Broadcast, leader);
            }
            QuorumMessage::Commit { zxid, .. } => {
                let last = self.committed.entry(zxid.epoch()).or_default();
                *last = zxid.max(*last);
            }
            _ => {}
        }
    }

    fn fault(&mut self, fault: &'h FaultStart) {
        self.last_fault = &fault.kind;
        let row = self.trapped.take().unwrap_or(&fault.kind);
        for id in &fault.nodes {
            // A disk may be frozen before its node's first start.
            let phase = NodePhase::Down;
            let node = *(self.nodes.entry(*id)).or_insert(Node {
                phase,
                ..Node::default()
            });
            let learners = self
                .nodes
                .iter()
                .filter(|(other, node)| *other != id && node.leader == Some(*id));
            // A leader is in the phase of the learner that is least far along.
            let (role, phase) = match learners.map(|(_, node)| node.phase).min() {
                Some(phase) if node.phase != NodePhase::Down => ("leader", phase),
                _ => ("learner", node.phase),
            };
            let phase = NodePhase::NAMES[phase as usize];
            self.reached.meetings.insert((row.into(), phase.into()));
            self.note(format!("{role} in {phase}"));
        }
    }

    /// How what a stopped node has stands to what it claims, and to what was committed.
    fn disk(&mut self, disk: &DiskState) {
        let ends = disk.log.iter().map(|(_, last)| *last);
        let logged = ends.max().unwrap_or_default();
        let kept = logged.max(disk.snapshot.unwrap_or_default());
        let current = disk.current_epoch.unwrap_or(0);
        let committed_before = self.committed.range(..current).next_back();
        let committed_with = self.committed.get(&kept.epoch());
        let is_between_epochs = disk.accepted_epoch > disk.current_epoch;
        let is_behind = committed_before.is_some_and(|(_, last)| *last > kept);
        let is_ahead = committed_with.is_some_and(|last| *last < kept);
        let traits = [
            is_between_epochs.then_some("accepted a later epoch"),
            (current > kept.epoch()).then_some("logged nothing in its epoch"),
            is_behind.then_some("lacks an earlier epoch's commits"),
            is_ahead.then_some("has an uncommitted tail"),
            (disk.snapshot > Some(logged)).then_some("has a snapshot past its log"),
        ];
        let traits = Vec::from_iter(traits.into_iter().flatten()).join(", ");
        let state = format!("stopped: {traits}");
        self.reached
            .states
            .insert(state.trim_end_matches(": ").into());
    }

    fn note(&mut self, state: String) {
        self.reached
            .states
            .insert(format!("{state}; {}", self.last_fault));
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::Entry;

    use super::*;

    #[test]
    fn a_fault_meets_the_phase_that_the_wire_showed_last() {
        let quorum = |message| {
            Event::Quorum(QuorumEvent {
                link: 0,
                relayed: false,
                leader: 3,
                learner: 1,
                message,
            })
        };
        let fault = |kind: &str, nodes| {
            Event::FaultStarted(
                FaultStart {
                    kind: kind.into(),
                    nodes,
                    ..FaultStart::default()
                }
                .into(),
            )
        };
        let events = [
            Event::NodeStarted {
                node: 3,
                target: String::new(),
            },
            quorum(QuorumMessage::Sync {
                kind: SyncKind::Trunc,
                zxid: Zxid(5),
            }),
            fault("kill", vec![3]),
            quorum(QuorumMessage::UpToDate),
            fault("pause", vec![1]),
        ];
        let reached = Reached::by(&History {
            entries: events.map(|event| Entry { at: 0, event }).into(),
        });
        let meetings = [("kill", "TRUNC"), ("pause", "broadcast")]
            .map(|(kind, phase)| (kind.into(), phase.into()));
        assert_eq!(reached.meetings, meetings.into());
        assert!(reached.states.contains("leader in TRUNC; kill"));
    }
}
