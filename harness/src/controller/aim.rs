//! From a selector to nodes, by the roles that they have now.

use std::collections::HashMap;

use rand::seq::SliceRandom;
use zoobreak_faults::{Pick, Selector};
use zoobreak_history::{NodeId, Role};

use super::{Halt, Outcome, Run};

pub(super) type Names = HashMap<String, Vec<NodeId>>;

/// What a step knows when it aims.
#[derive(Clone, Copy)]
pub(super) struct Aim<'a> {
    /// The names that a trap lends to its steps.
    pub lent: &'a Names,
    /// Not to be drawn, unless no other node fits.
    pub taken: &'a [NodeId],
    /// Takes any running node if none has the role, instead of waiting for one that has.
    pub lenient: bool,
}

impl<'a> Aim<'a> {
    pub(super) fn exact(lent: &'a Names) -> Self {
        Self {
            lent,
            taken: &[],
            lenient: false,
        }
    }
}

impl Run {
    pub(super) async fn aim(&self, selector: &Selector, aim: Aim<'_>) -> Outcome<Vec<NodeId>> {
        let mut chosen: Vec<NodeId> = Vec::new();
        for pick in &selector.0 {
            if !aim.lenient {
                self.wait_for_role(pick).await?;
            }
            let taken = [aim.taken, &chosen].concat();
            let found = self.pick(pick, aim.lent, &taken)?;
            let found = if found.is_empty() {
                self.pick(&Pick::Any, aim.lent, &taken)?
            } else {
                found
            };
            let new: Vec<NodeId> = found
                .into_iter()
                .filter(|id| !chosen.contains(id))
                .collect();
            chosen.extend(new);
        }
        Ok(chosen)
    }

    /// No selector is no nodes.
    pub(super) async fn aim_optional(
        &self,
        selector: Option<&Selector>,
        aim: Aim<'_>,
    ) -> Outcome<Vec<NodeId>> {
        match selector {
            Some(selector) => self.aim(selector, aim).await,
            None => Ok(Vec::new()),
        }
    }

    async fn wait_for_role(&self, pick: &Pick) -> Outcome {
        let role = match pick {
            Pick::Leader => Role::Leader,
            Pick::Follower | Pick::Followers => Role::Follower,
            _ => return Ok(()),
        };
        let found = || self.ensemble.nodes().any(|node| node.role() == role);
        self.wait(&format!("a step is aimed at `{pick}`"), None, found)
            .await
    }

    fn pick(&self, pick: &Pick, lent: &Names, taken: &[NodeId]) -> Outcome<Vec<NodeId>> {
        let ensemble = &self.ensemble;
        let followers = ensemble.ids_where(|node| node.role() == Role::Follower);
        let voters = ensemble.ids_where(|node| !node.is_observer);
        let draw = |mut from: Vec<NodeId>, count: usize| {
            from.shuffle(&mut *self.rng.borrow_mut());
            from.sort_by_key(|id| taken.contains(id));
            from.truncate(count);
            from.sort_unstable();
            from
        };
        Ok(match pick {
            Pick::Id(id) => vec![*id],
            Pick::Leader => ensemble.leader().map(|node| node.id).into_iter().collect(),
            Pick::Follower => draw(followers, 1),
            Pick::Followers => followers,
            Pick::Observer => draw(ensemble.ids_where(|node| node.is_observer), 1),
            Pick::Minority => draw(voters.clone(), (voters.len() - 1) / 2),
            Pick::Majority => draw(voters.clone(), voters.len() / 2 + 1),
            Pick::Any => match ensemble.ids_where(|node| node.is_running()) {
                running if running.is_empty() => draw(ensemble.ids(), 1),
                running => draw(running, 1),
            },
            Pick::All => ensemble.ids(),
            Pick::Name(name) => {
                let named = lent
                    .get(name)
                    .cloned()
                    .or_else(|| self.names.borrow().get(name).cloned());
                named.ok_or_else(|| {
                    Halt::Stuck(format!("the name `{name}` was used before a step gave it"))
                })?
            }
        })
    }
}
