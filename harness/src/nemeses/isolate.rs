//! `isolate`: drops the traffic between some nodes and the rest.

use zoobreak_faults::{Direction, shapes};

use super::*;

pub(super) struct Isolate(pub Direction, pub Traffic);

impl Nemesis for Isolate {
    async fn aim(&self, aim: Aim<'_>, nodes: Vec<NodeId>) -> StepResult<Victims> {
        let mut others = victims::everyone(aim.cluster);
        // A group is cut off as a whole, and its members still reach each other.
        if nodes.len() < aim.cluster.ensemble.ids().len() {
            others.retain(|id| !nodes.contains(id));
        }
        let links = shapes::between(&nodes, &others, self.0);
        Ok(Victims::nodes(aim.cluster, nodes).only(links))
    }

    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        Ok(effects::drop_all(cluster, at.links(self.1)))
    }
}
