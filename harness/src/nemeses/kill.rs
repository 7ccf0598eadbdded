//! `kill`: SIGKILL. What the node wrote stays in the page cache.

use super::*;

pub(super) struct Kill;

impl Nemesis for Kill {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        Ok(effects::end(cluster, &at.nodes, Ending::Kill).await)
    }
}
