//! A node never goes back on an epoch that it has accepted, or in which it has been synchronised.

use zoobreak_history::links::{Link, Stage};
use zoobreak_history::{Micros, NodeId};

use super::past::Past;
use crate::slug::Cause;

#[derive(Clone, Copy)]
pub(super) struct BrokenPromise<'p> {
    pub node: NodeId,
    /// On which it gave it, at either end.
    pub given: &'p Link,
    /// Of the lower epoch, with that node at either end.
    pub broken: &'p Link,
    /// Of that node, between the two.
    pub power_loss: Option<Micros>,
}

impl BrokenPromise<'_> {
    pub(super) fn cause(self) -> Cause {
        match self.power_loss {
            Some(_) => Cause::PromiseLostWithPower,
            None => Cause::PromiseBroken,
        }
    }
}

impl Past<'_> {
    /// Whether a power loss had taken the epoch of the learner's last zxid from a node that had joined or led it.
    pub(super) fn lost_current_epoch(&self, link: &Link) -> bool {
        let epoch = link.learner_rank.map(|(_, last)| last.epoch());
        let synced =
            (self.links.iter()).filter(|it| it.epoch == epoch && it.stage >= Stage::Acknowledged);
        synced.flat_map(ends).any(|(synced, node)| {
            let mut stops = self
                .stops_of(node)
                .filter(|(at, _)| (synced.opened..link.opened).contains(at));
            stops.any(|(at, disk)| {
                disk.current_epoch < epoch && self.power_losses.last(node, at) > Some(synced.opened)
            })
        })
    }

    /// Of those that the link's leader had for its epoch, its own too.
    pub(super) fn broken_promise(&self, link: &Link) -> Option<BrokenPromise<'_>> {
        let promises = self.links.iter().filter(|it| {
            (it.leader, it.epoch) == (link.leader, link.epoch) && it.learner_rank.is_some()
        });
        promises.flat_map(ends).find_map(|(given, node)| {
            let broken = self.links.iter().find(|it| {
                it.opened > given.opened
                    && it.sync.is_some()
                    && it.epoch < given.epoch
                    && [it.leader, it.learner].contains(&node)
            })?;
            let power_loss =
                (self.power_losses.last(node, broken.opened)).filter(|at| *at > given.opened);
            Some(BrokenPromise {
                node,
                given,
                broken,
                power_loss,
            })
        })
    }
}

fn ends(link: &Link) -> [(&Link, NodeId); 2] {
    [(link, link.learner), (link, link.leader)]
}
