//! `clock-rate`: restarts a node with a fast or a slow clock.

use super::*;

pub(super) struct ClockRate(pub f64);

impl Nemesis for ClockRate {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let nodes = at.nodes.clone();
        set_rate(cluster, &nodes, Some(self.0)).await?;
        cluster.start(&nodes).await?;
        let evidence = effects::confirm_fake_clock(cluster, &nodes).await;
        let restore = async move |cluster: &Cluster| set_rate(cluster, &nodes, None).await;
        Ok(Struck::until(evidence, restore))
    }
}

async fn set_rate(cluster: &Cluster, nodes: &[NodeId], rate: Option<f64>) -> Result<()> {
    let set = || {
        for node in cluster.ensemble.each(nodes) {
            node.machine.clock.borrow_mut().rate = rate;
        }
        Ok(())
    };
    cluster.ensemble.while_stopped(nodes, set).await
}
