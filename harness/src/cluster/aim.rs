//! From a selector to nodes, by the roles that they have now.

use std::cell::RefCell;
use std::collections::HashMap;

use rand::seq::SliceRandom;
use zoobreak_faults::{Pick, Selector, Zones};
use zoobreak_history::{NodeId, Role};

use super::{Cluster, Halt, StepResult};

pub(crate) type Names = HashMap<String, Vec<NodeId>>;

/// What a step knows when it aims.
#[derive(Clone, Copy)]
pub(crate) struct Aim<'a> {
    pub cluster: &'a Cluster,
    pub names: &'a RefCell<Names>,
    /// The names that a trap lends to its steps.
    pub lent: &'a Names,
    /// Takes any running node if none has the role, instead of waiting for one that has.
    pub lenient: bool,
}

impl Aim<'_> {
    /// No selector is no nodes.
    pub(crate) async fn at(
        self,
        selector: impl Into<Option<&Selector>>,
    ) -> StepResult<Vec<NodeId>> {
        self.beside(&[], selector.into()).await
    }

    /// Draws none of `taken`, unless no other node fits.
    pub(crate) async fn beside(
        self,
        taken: &[NodeId],
        selector: Option<&Selector>,
    ) -> StepResult<Vec<NodeId>> {
        let mut chosen: Vec<NodeId> = Vec::new();
        for pick in selector.iter().flat_map(|selector| &selector.0) {
            if !self.lenient {
                self.wait_for_role(pick).await?;
            }
            let taken = [taken, &chosen].concat();
            let mut found = self.pick(pick, &taken)?;
            if found.is_empty() {
                found = self.pick(&Pick::Any, &taken)?;
            }
            found.retain(|id| !chosen.contains(id));
            chosen.extend(found);
        }
        Ok(chosen)
    }

    async fn wait_for_role(self, pick: &Pick) -> StepResult {
        let role = match pick {
            Pick::Leader => Role::Leader,
            Pick::Follower | Pick::Followers => Role::Follower,
            Pick::Zone(zone) if zone == Zones::LEADERS => Role::Leader,
            _ => return Ok(()),
        };
        let found = || {
            self.cluster
                .ensemble
                .nodes()
                .any(|node| node.role() == role)
        };
        let purpose = format!("a step is aimed at `{pick}`");
        let wait = self.cluster.wait(&purpose, None, found);
        self.cluster.while_a_quorum_runs(&purpose, wait).await
    }

    fn named(self, name: &str) -> Option<Vec<NodeId>> {
        self.lent
            .get(name)
            .or(self.names.borrow().get(name))
            .cloned()
    }

    fn in_zone(self, zone: &str) -> Vec<NodeId> {
        let (zones, leader) = (&self.cluster.zones, self.cluster.ensemble.leader());
        let zone = match zone {
            Zones::LEADERS => leader.and_then(|leader| zones.of(leader.id)),
            named => Some(named),
        };
        let nodes = zone.and_then(|zone| zones.nodes(zone));
        nodes.unwrap_or_default().to_vec()
    }

    fn pick(self, pick: &Pick, taken: &[NodeId]) -> StepResult<Vec<NodeId>> {
        let ensemble = &self.cluster.ensemble;
        let followers = ensemble.ids_where(|node| node.role() == Role::Follower);
        let members = ensemble.members();
        // The fewest, in an order drawn, that are `enough` beside the rest.
        let draw_until = |mut from: Vec<NodeId>, enough: &dyn Fn(&[NodeId], &[NodeId]) -> bool| {
            from.shuffle(&mut *self.cluster.rng.borrow_mut());
            from.sort_by_key(|id| taken.contains(id));
            let count = (0..from.len()).find(|&count| enough(&from[..count], &from[count..]));
            from.truncate(count.unwrap_or(from.len()));
            from.sort_unstable();
            from
        };
        let draw = |from: Vec<NodeId>| draw_until(from, &|drawn, _| !drawn.is_empty());
        let voters = Vec::from_iter(members.voters.iter().copied());
        Ok(match pick {
            Pick::Id(id) => vec![*id],
            Pick::Leader => ensemble.leader().map(|node| node.id).into_iter().collect(),
            Pick::Follower => draw(followers),
            Pick::Followers => followers,
            Pick::Observer => draw(members.observers.iter().copied().collect()),
            Pick::Minority => draw_until(voters, &|_, rest| !members.is_quorum(&rest[1..])),
            Pick::Majority => draw_until(voters, &|drawn, _| members.is_quorum(drawn)),
            Pick::Any => match ensemble.ids_where(|node| node.is_running()) {
                running if running.is_empty() => draw(ensemble.ids()),
                running => draw(running),
            },
            Pick::All => ensemble.ids(),
            Pick::Zone(zone) => self
                .named(&pick.to_string())
                .unwrap_or_else(|| self.in_zone(zone)),
            Pick::Name(name) => self.named(name).ok_or_else(|| {
                Halt::Stuck(format!("the name `{name}` was used before a step gave it"))
            })?,
            Pick::App(_) => return Err(Halt::Stuck(format!("`{pick}` is no node"))),
        })
    }
}
