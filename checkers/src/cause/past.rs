//! What the rules read of a history: each connection to a leader, and each stop of a node.

use zoobreak_faults::FaultKind;
use zoobreak_history::links::{Link, Links};
use zoobreak_history::{DiskState, Entry, Event, History, Micros, NodeId, QuorumMessage, Zxid};

/// In a history without `disk_error` events, a failed file call is only a step that begins so.
const DISK_ERROR_STEP: &str = "fail the call that ";
/// As a proposal's summary has it.
const RECONFIG: &str = "setData /zookeeper/config";

/// Each list is in order of time.
#[derive(Default)]
pub(super) struct Past<'h> {
    pub links: Vec<Link>,
    pub stops: Vec<(Micros, &'h DiskState)>,
    /// Each vote of a node for itself, with the zxid that it named.
    pub candidacies: Vec<(Micros, NodeId, Zxid)>,
    /// Each proposal of one, with its zxid.
    pub reconfigs: Vec<(Micros, Zxid)>,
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

impl<'h> Past<'h> {
    pub(super) fn read(history: &'h History) -> Self {
        let (mut past, mut links) = (Self::default(), Links::default());
        for &Entry { at, ref event } in &history.entries {
            links.follow(at, event);
            match event {
                Event::Disk(disk) => past.stops.push((at, disk)),
                Event::Vote(vote) if vote.from == vote.candidate => {
                    past.candidacies.push((at, vote.from, vote.zxid));
                }
                Event::Quorum(said)
                    if let QuorumMessage::Proposal { zxid, txn } = &said.message
                        && &*txn.summary == RECONFIG =>
                {
                    past.reconfigs.push((at, *zxid));
                }
                Event::NodeStarted { node, .. } => past.starts.0.push((at, *node)),
                Event::DiskError { node, log_is_empty } => {
                    past.disk_errors.0.push((at, *node));
                    (past.errors_at_empty_logs.0).extend(log_is_empty.then_some((at, *node)));
                }
                Event::FaultStarted(fault) if fault.kind == FaultKind::PowerLoss.name() => {
                    (past.power_losses.0).extend(fault.nodes.iter().map(|node| (at, *node)));
                }
                Event::Step(text) => past.is_incomplete |= text.starts_with(DISK_ERROR_STEP),
                _ => {}
            }
        }
        past.links = links.all;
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

    /// Whether the learner is one of `nodes`, or has led since and so may have handed its state on.
    pub(super) fn bears_on(&self, link: &Link, nodes: &[NodeId], until: Micros) -> bool {
        let mut since = (self.links.iter()).filter(|it| (link.opened..=until).contains(&it.opened));
        nodes.contains(&link.learner) || since.any(|it| it.leader == link.learner)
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
