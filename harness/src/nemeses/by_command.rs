//! Faults on a cluster that already runs: the user's command, and `srvr` to show that it worked.

use futures_util::future::join_all;
use tokio::time::timeout;
use zoobreak_faults::CommandKind;
use zoobreak_history::Micros;

use super::*;
use crate::cluster::poll;
use crate::outside::Operator;

pub(super) struct ByCommand {
    pub operator: Rc<Operator>,
    pub fault: CommandKind,
    /// It is healed at once.
    pub is_restart: bool,
}

impl Nemesis for ByCommand {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (operator, fault, began) = (self.operator.clone(), self.fault, cluster.narrator.now());
        let mut nodes = at.nodes.clone();
        let heal = fault.undone_by().expect("it is a fault");
        nodes.retain(|&node| !operator.owes((node, heal)));
        let strikes = nodes.iter().map(|&node| operator.strike(node, fault));
        join_all(strikes)
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        // An isolated node serves on until a limit runs out, so only its heal can tell.
        if fault != CommandKind::Isolate {
            let all_stopped = || stopped_since(cluster, &nodes, began).len() == nodes.len();
            let _ = timeout(effects::TO_SHOW, poll(all_stopped)).await;
        }
        let undo = async move |cluster: &Cluster| {
            let stopped = stopped_since(cluster, &nodes, began).into_iter();
            let findings = stopped.map(|node| format!("node {node} stopped serving"));
            let evidence = Evidence::of(findings, "no node stopped serving");
            let heals = nodes.iter().map(|&node| operator.heal((node, heal)));
            join_all(heals).await.into_iter().collect::<Result<()>>()?;
            Ok(evidence)
        };
        Ok(match self.is_restart {
            true => Struck::once(undo(cluster).await?),
            false => Struck::until(Evidence::Elsewhere, undo),
        })
    }
}

fn stopped_since(cluster: &Cluster, nodes: &[NodeId], time: Micros) -> Vec<NodeId> {
    let stopped = cluster
        .ensemble
        .each(nodes)
        .filter(|node| node.last_out_of_service() >= time);
    stopped.map(|node| node.id).collect()
}
