//! `partition`: splits the ensemble into halves, a bridge or a ring.

use rand::seq::SliceRandom;
use zoobreak_faults::{Shape, shapes};

use super::*;

pub(super) struct Partition(pub Shape, pub Traffic);

impl Nemesis for Partition {
    async fn aim(&self, aim: Aim<'_>, nodes: Vec<NodeId>) -> StepResult<Victims> {
        let mut order = aim.cluster.ensemble.ids();
        order.shuffle(&mut *aim.cluster.rng.borrow_mut());
        order.sort_by_key(|id| !nodes.contains(id));
        Ok(Victims::ends_of(shapes::partition(self.0, &order)))
    }

    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        Ok(effects::drop_all(cluster, at.links(self.1)))
    }
}
