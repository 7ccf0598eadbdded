//! `stop`: SIGTERM, and SIGKILL if the node takes too long.

use super::*;

pub(super) struct Stop;

impl Nemesis for Stop {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        Ok(effects::end(cluster, &at.nodes, Ending::Terminate).await)
    }
}
