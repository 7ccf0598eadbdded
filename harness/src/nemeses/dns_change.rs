//! `dns-change`: a node's name stops resolving, or the node comes back at another address.

use std::fs;

use zoobreak_faults::NameChange;

use super::*;
use crate::cluster::Node;
use crate::settings::host_name;

pub(super) struct DnsChange(pub NameChange);

impl Nemesis for DnsChange {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        match self.0 {
            NameChange::Unresolvable => withdraw_names(cluster, at.nodes.clone()),
            how @ (NameChange::Moved | NameChange::Stale) => {
                relocate(cluster, at.nodes.clone(), how == NameChange::Stale).await
            }
        }
    }
}

fn withdraw_names(cluster: &Cluster, nodes: Vec<NodeId>) -> Result<Struck> {
    let before = failed_lookups(cluster, &nodes);
    cluster.publish_names(&nodes, false)?;
    let heal = async move |cluster: &Cluster| {
        let failed = failed_lookups(cluster, &nodes).saturating_sub(before);
        cluster.publish_names(&nodes, true)?;
        effects::start_quitters(cluster, &nodes).await?;
        Ok(Evidence::counted(failed, "failed lookups in the logs"))
    };
    Ok(Struck::until(Evidence::Elsewhere, heal))
}

/// The names follow at the heal. With `start_at_once`, the nodes do not wait for that.
async fn relocate(cluster: &Cluster, nodes: Vec<NodeId>, start_at_once: bool) -> Result<Struck> {
    cluster.ensemble.end(&nodes, Ending::Kill).await;
    let mut moves = Vec::new();
    for &id in &nodes {
        moves.push(format!(
            "node {id} moved to {}",
            cluster.readdress(id).await?
        ));
    }
    if start_at_once {
        cluster.start(&nodes).await?;
    }
    let heal = async move |cluster: &Cluster| {
        cluster.publish_names(&nodes, true)?;
        cluster.start(&nodes).await
    };
    Ok(Struck::until(Evidence::of(moves, "no node moved"), heal))
}

/// A lookup is the reading of a file, so only the servers' logs show one.
fn failed_lookups(cluster: &Cluster, nodes: &[NodeId]) -> u64 {
    let names = Vec::from_iter(nodes.iter().map(|&id| host_name(id)));
    let is_failure = |line: &&str| {
        let words = ["UnknownHostException", "Failed to resolve", "<unresolved>"];
        words.iter().any(|word| line.contains(word)) && names.iter().any(|name| line.contains(name))
    };
    let count = |node: &Rc<Node>| {
        let log = fs::read(&node.machine.log).unwrap_or_default();
        String::from_utf8_lossy(&log)
            .lines()
            .filter(is_failure)
            .count() as u64
    };
    cluster.ensemble.machines().map(count).sum()
}
