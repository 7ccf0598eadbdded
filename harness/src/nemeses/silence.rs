//! `silence`: drops the connections that exist, as a firewall that lost its state does.

use zoobreak_sandbox::Effect::DropEstablished;

use super::*;

pub(super) struct Silence(pub Traffic);

impl Nemesis for Silence {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (links, what) = (at.links(self.0), cluster.network_kind.dropped());
        Ok(effects::rule(cluster, links, DropEstablished, what))
    }
}
