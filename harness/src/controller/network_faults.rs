//! Faults as rules for the network.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use rand::seq::SliceRandom;
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use tokio::time::timeout;
use zoobreak_faults::shapes::{self, Link};
use zoobreak_faults::{Direction, Fault, Shape, Sites, Traffic};
use zoobreak_history::NodeId;
use zoobreak_sandbox::{CLIENTS, Effect, Links, Network, Rule, Shaping};

use super::aim::Aim;
use super::faults::Evidence;
use super::healing::Undo;
use super::{Outcome, Run};
use crate::settings::{CLIENT_PORT, ELECTION_PORT, QUORUM_PORT, host};

const CLIENT_SIDE: NodeId = CLIENTS as NodeId;

/// The links that a network fault is on.
pub(super) struct Cabling {
    links: Vec<Link>,
    traffic: Traffic,
    /// The fault's `node` does not tell which links they are.
    pub shows_links: bool,
}

impl Cabling {
    pub(super) fn nodes(&self) -> Vec<NodeId> {
        let ends = self.links.iter().flat_map(|&(from, to)| [from, to]);
        ends.filter(|&end| end != CLIENT_SIDE)
            .sorted()
            .dedup()
            .collect()
    }

    fn into_links(self) -> Links {
        let ports = match self.traffic {
            Traffic::Peers => vec![ELECTION_PORT, QUORUM_PORT],
            Traffic::Election => vec![ELECTION_PORT],
            Traffic::Quorum => vec![QUORUM_PORT],
            Traffic::Clients => vec![CLIENT_PORT],
            Traffic::All => vec![ELECTION_PORT, QUORUM_PORT, CLIENT_PORT],
        };
        Links {
            pairs: self
                .links
                .into_iter()
                .map(|(from, to)| (host(from), host(to)))
                .collect(),
            ports,
        }
    }
}

/// Such as `1<->2, 3->1`.
impl fmt::Display for Cabling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let between_nodes = self
            .links
            .iter()
            .filter(|(from, to)| *from.max(to) != CLIENT_SIDE);
        let arrows = between_nodes.sorted().filter_map(|&(from, to)| {
            match self.links.contains(&(to, from)) {
                true => (from < to).then(|| format!("{from}<->{to}")),
                false => Some(format!("{from}->{to}")),
            }
        });
        arrows.format(", ").fmt(f)
    }
}

impl Run {
    /// `None` unless it is a network fault.
    pub(super) async fn cabling(
        &self,
        fault: &Fault,
        nodes: &[NodeId],
        aim: Aim<'_>,
    ) -> Outcome<Option<Cabling>> {
        let everyone = [self.ensemble.ids(), vec![CLIENT_SIDE]].concat();
        let all_links = |direction| shapes::between(nodes, &everyone, direction);
        let (links, &traffic, shows_links) = match fault {
            // A group is cut off as a whole, and its members still reach each other.
            Fault::Isolate {
                direction, traffic, ..
            } if nodes.len() < self.ensemble.ids().len() => {
                let others: Vec<NodeId> = everyone
                    .iter()
                    .copied()
                    .filter(|id| !nodes.contains(id))
                    .collect();
                (shapes::between(nodes, &others, *direction), traffic, false)
            }
            Fault::Isolate {
                direction, traffic, ..
            }
            | Fault::Slow {
                peer: None,
                direction,
                traffic,
                ..
            } => (all_links(*direction), traffic, false),
            Fault::Slow {
                peer: Some(peer),
                direction,
                traffic,
                ..
            } => {
                let peers = self
                    .aim(
                        peer,
                        Aim {
                            taken: nodes,
                            ..aim
                        },
                    )
                    .await?;
                (shapes::between(nodes, &peers, *direction), traffic, true)
            }
            Fault::Partition { shape, traffic, .. } => {
                (self.partition(*shape, nodes), traffic, true)
            }
            Fault::Block { links, traffic } => {
                let mut blocked = Vec::new();
                for (from, to) in links {
                    let from = self.aim(from, aim).await?;
                    let to = self
                        .aim(
                            to,
                            Aim {
                                taken: &from,
                                ..aim
                            },
                        )
                        .await?;
                    blocked.extend(shapes::between(&from, &to, Direction::Out));
                }
                (blocked, traffic, true)
            }
            Fault::HangConnects { traffic, .. }
            | Fault::Silence { traffic, .. }
            | Fault::Reset { traffic, .. }
            | Fault::Flap { traffic, .. } => (all_links(Direction::Both), traffic, false),
            _ => return Ok(None),
        };
        Ok(Some(Cabling {
            links,
            traffic,
            shows_links,
        }))
    }

    fn partition(&self, shape: Shape, first: &[NodeId]) -> Vec<Link> {
        let mut order = self.ensemble.ids();
        order.shuffle(&mut *self.rng.borrow_mut());
        order.sort_by_key(|id| !first.contains(id));
        shapes::partition(shape, &order)
    }

    pub(super) fn break_network(&self, fault: &Fault, cabling: Cabling) -> (Evidence, Undo) {
        let links = cabling.into_links();
        let (effect, what) = match *fault {
            Fault::Reset { .. } => {
                return (
                    Evidence::counted(self.network.reset(&links), "connections reset"),
                    Undo::Nothing,
                );
            }
            Fault::Flap { down, up, .. } => {
                let (stop, stopped) = oneshot::channel();
                let task = spawn_local(flap(self.network.clone(), links, [down.0, up.0], stopped));
                return (Evidence::Pending, Undo::StopFlapping(stop, task));
            }
            Fault::Slow {
                delay,
                jitter,
                loss,
                bandwidth,
                ..
            } => {
                let shaping = Shaping {
                    delay: delay.0,
                    jitter: jitter.0,
                    loss: loss.map_or(0.0, |loss| loss.0),
                    bits_per_second: bandwidth.map(|cap| cap.bits_per_second),
                };
                (Effect::Shape(shaping), self.network_kind.delayed())
            }
            Fault::HangConnects { .. } => (Effect::DropConnects, "SYNs dropped"),
            Fault::Silence { .. } => (Effect::DropEstablished, self.network_kind.dropped()),
            _ => (Effect::Drop, self.network_kind.dropped()),
        };
        (
            Evidence::Pending,
            Undo::RemoveRule(self.network.add_rule(Rule { links, effect }), what),
        )
    }
}

/// For the whole run, and no fault. Clients stand next to whichever server they use.
pub(super) fn set_distances(
    network: &dyn Network,
    sites: &Sites,
    nodes: impl Iterator<Item = NodeId> + Clone,
) {
    for (from, to) in nodes
        .clone()
        .cartesian_product(nodes)
        .filter(|(from, to)| from != to)
    {
        let links = Links {
            pairs: vec![(host(from), host(to))],
            ports: vec![ELECTION_PORT, QUORUM_PORT],
        };
        let shaping = Shaping {
            delay: sites.round_trip(from, to) / 2,
            jitter: sites.jitter.0,
            ..Shaping::default()
        };
        network.add_rule(Rule {
            links,
            effect: Effect::Shape(shaping),
        });
    }
}

async fn flap(
    network: Arc<dyn Network>,
    links: Links,
    [down, up]: [Duration; 2],
    mut stopped: oneshot::Receiver<()>,
) -> u64 {
    let mut dropped = 0;
    loop {
        let rule = network.add_rule(Rule {
            links: links.clone(),
            effect: Effect::Drop,
        });
        let stopped_while_down = timeout(down, &mut stopped).await.is_ok();
        dropped += network.remove_rule(rule);
        if stopped_while_down || timeout(up, &mut stopped).await.is_ok() {
            return dropped;
        }
    }
}
