//! `zxid-rollover`: restarts nodes so that, as leaders, they begin near the end of the zxid counter.

use zoobreak_history::Zxid;

use super::*;

/// ZooKeeper reads it each time that it begins to lead.
const INITIAL_ZXID: &str = "testingonly.initialZxid";

/// How many transactions an epoch has room for.
pub(super) struct ZxidRollover(pub u32);

impl Nemesis for ZxidRollover {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (nodes, before) = (at.nodes.clone(), cluster.rollovers());
        start_counters_at(cluster, &nodes, Zxid::LAST_COUNTER - self.0).await?;
        let heal = async move |cluster: &Cluster| {
            let epochs = cluster.rollovers() - before;
            start_counters_at(cluster, &nodes, 0).await?;
            Ok(Evidence::counted(epochs, "leaders ran out of zxids"))
        };
        Ok(Struck::until(Evidence::Elsewhere, heal))
    }
}

async fn start_counters_at(cluster: &Cluster, nodes: &[NodeId], counter: u32) -> Result<()> {
    let set = || {
        for node in cluster.ensemble.each(nodes) {
            let setting = [(INITIAL_ZXID.into(), counter.to_string())];
            (node.machine.config).edit(|config| config.settings.zoo_cfg.extend(setting));
        }
        Ok(())
    };
    cluster.ensemble.while_stopped(nodes, set).await
}
