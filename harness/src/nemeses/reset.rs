//! `reset`: resets the connections that exist.

use super::*;

pub(super) struct Reset(pub Traffic);

impl Nemesis for Reset {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let count = cluster.network.reset(&at.links(self.0));
        Ok(Struck::once(Evidence::counted(count, "connections reset")))
    }
}
