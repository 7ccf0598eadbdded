//! `block`: drops the traffic of any set of directed links.

use zoobreak_faults::{Direction, Selector, shapes};

use super::*;

pub(super) struct Block(pub Vec<(Selector, Selector)>, pub Traffic);

impl Nemesis for Block {
    async fn aim(&self, aim: Aim<'_>, _: Vec<NodeId>) -> StepResult<Victims> {
        let mut links = Vec::new();
        for (from, to) in &self.0 {
            let from = aim.at(from).await?;
            let to = aim.beside(&from, Some(to)).await?;
            links.extend(shapes::between(&from, &to, Direction::Out));
        }
        Ok(Victims::ends_of(links))
    }

    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        Ok(effects::drop_all(cluster, at.links(self.1)))
    }
}
