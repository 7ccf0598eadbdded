//! A node that has accepted an epoch takes no part in a lower one.

use zoobreak_history::Micros;
use zoobreak_history::links::Link;

use super::past::Past;
use crate::slug::Cause;

#[derive(Clone, Copy)]
pub(super) struct BrokenPromise<'p> {
    /// On which the learner gave it.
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
    /// Of those that were given to the link's leader for its epoch.
    pub(super) fn broken_promise(&self, link: &Link) -> Option<BrokenPromise<'_>> {
        let mut promises = self.links.iter().filter(|it| {
            (it.leader, it.epoch) == (link.leader, link.epoch) && it.learner_rank.is_some()
        });
        promises.find_map(|given| {
            let node = given.learner;
            let broken = self.links.iter().find(|it| {
                it.opened > given.opened
                    && it.sync.is_some()
                    && it.epoch < given.epoch
                    && [it.leader, it.learner].contains(&node)
            })?;
            let power_loss =
                (self.power_losses.last(node, broken.opened)).filter(|at| *at > given.opened);
            Some(BrokenPromise {
                given,
                broken,
                power_loss,
            })
        })
    }
}
