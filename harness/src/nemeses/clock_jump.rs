//! `clock-jump`: moves a node's wall clock.

use zoobreak_faults::Offset;

use super::*;

pub(super) struct ClockJump(pub Offset);

impl Nemesis for ClockJump {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (nodes, millis) = (at.nodes.clone(), self.0.millis);
        shift(cluster, &nodes, millis)?;
        let evidence = effects::confirm_fake_clock(cluster, &nodes).await;
        let jump_back = async move |cluster: &Cluster| shift(cluster, &nodes, -millis);
        Ok(Struck::until(evidence, jump_back))
    }
}

fn shift(cluster: &Cluster, nodes: &[NodeId], millis: i64) -> Result<()> {
    for node in cluster.ensemble.each(nodes) {
        let mut clock = node.machine.clock.borrow_mut();
        clock.offset_millis += millis;
        clock.write(&node.machine.folder)?;
    }
    Ok(())
}
