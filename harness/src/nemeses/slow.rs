//! `slow`: delay, jitter, loss and a cap on bandwidth.

use zoobreak_faults::{Bandwidth, Direction, Selector, Share, Span, shapes};
use zoobreak_sandbox::{Effect, Shaping};

use super::*;

pub(super) struct Slow {
    pub peer: Option<Selector>,
    pub direction: Direction,
    pub traffic: Traffic,
    pub shaping: Shaping,
}

impl Nemesis for Slow {
    async fn aim(&self, aim: Aim<'_>, nodes: Vec<NodeId>) -> StepResult<Victims> {
        let links = |peers: &[NodeId]| shapes::between(&nodes, peers, self.direction);
        Ok(match &self.peer {
            Some(peer) => Victims::ends_of(links(&aim.beside(&nodes, Some(peer)).await?)),
            None => Victims::nodes(aim.cluster, nodes.clone())
                .only(links(&victims::everyone(aim.cluster))),
        })
    }

    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (links, effect) = (at.links(self.traffic), Effect::Shape(self.shaping));
        Ok(effects::rule(
            cluster,
            links,
            effect,
            cluster.network_kind.delayed(),
        ))
    }
}

pub(super) fn shaping(
    delay: Span,
    jitter: Span,
    loss: Option<Share>,
    cap: Option<Bandwidth>,
) -> Shaping {
    Shaping {
        delay: delay.0,
        jitter: jitter.0,
        loss: loss.map_or(0.0, |loss| loss.0),
        bits_per_second: cap.map(|cap| cap.bits_per_second),
    }
}
