//! The nodes and the links that a fault is on.

use itertools::Itertools;
use zoobreak_faults::shapes::{self, Link};
use zoobreak_faults::{Direction, Traffic};
use zoobreak_history::{AppId, NodeId};
use zoobreak_sandbox::{CLIENTS, Links};

use crate::apps::{Application, host_of};
use crate::cluster::Cluster;
use crate::settings::{
    CLIENT_PORT, ELECTION_PORT, MASTER_PORT, PORTS_OF_PEERS, QUORUM_PORT, SECURE_CLIENT_PORT, host,
};

const CLIENT_SIDE: NodeId = CLIENTS as NodeId;

pub(super) struct Victims {
    pub nodes: Vec<NodeId>,
    /// If there are any, there are no nodes.
    pub apps: Vec<AppId>,
    /// Such as `node 3 (leader)` or `1<->2, 3->1`.
    pub description: String,
    links: Vec<Link>,
}

/// The nodes, and the clients and each copy of an application as if they were more.
pub(super) fn everyone(cluster: &Cluster) -> Vec<NodeId> {
    let copies = cluster.copies().map(|copy| host_of(copy.id).into());
    [cluster.ensemble.ids(), vec![CLIENT_SIDE], copies.collect()].concat()
}

impl Victims {
    /// With all their links.
    pub(super) fn nodes(cluster: &Cluster, nodes: Vec<NodeId>) -> Self {
        Self {
            description: cluster.ensemble.describe(&nodes),
            links: shapes::between(&nodes, &everyone(cluster), Direction::Both),
            nodes,
            apps: Vec::new(),
        }
    }

    /// With their links to every node, and to the other copies that `traffic` takes in.
    pub(super) fn apps(
        cluster: &Cluster,
        apps: Vec<AppId>,
        direction: Direction,
        traffic: Traffic,
        description: String,
    ) -> Self {
        let is_struck = |id: &AppId| apps.contains(id);
        let fellows = cluster
            .apps
            .iter()
            .map(Application::ids)
            .filter(|ids| match traffic {
                Traffic::All => true,
                Traffic::Peers => ids.iter().any(is_struck),
                Traffic::Usual | Traffic::Clients | Traffic::Election | Traffic::Quorum => false,
            });
        let as_node = |id| NodeId::from(host_of(id));
        let nodes = cluster.ensemble.machines().map(|node| node.id);
        let others = nodes.chain(fellows.flatten().map(as_node)).collect_vec();
        let hosts = apps.iter().copied().map(as_node).collect_vec();
        Self {
            nodes: Vec::new(),
            links: shapes::between(&hosts, &others, direction),
            apps,
            description,
        }
    }

    pub(super) fn only(self, links: Vec<Link>) -> Self {
        Self { links, ..self }
    }

    /// For links between nodes that the step's `node` does not tell.
    pub(super) fn ends_of(links: Vec<Link>) -> Self {
        let ends = links.iter().flat_map(|&(from, to)| [from, to]);
        let arrow = |&(from, to): &Link| match links.contains(&(to, from)) {
            true => (from < to).then(|| format!("{from}<->{to}")),
            false => Some(format!("{from}->{to}")),
        };
        Self {
            nodes: ends.sorted().dedup().collect(),
            apps: Vec::new(),
            description: links.iter().sorted().filter_map(arrow).join(", "),
            links,
        }
    }

    pub(super) fn links(&self, traffic: Traffic) -> Links {
        let ports = match traffic {
            _ if !self.apps.is_empty() => Vec::new(),
            Traffic::Usual | Traffic::Peers => PORTS_OF_PEERS.into(),
            Traffic::Election => vec![ELECTION_PORT],
            Traffic::Quorum => vec![QUORUM_PORT, MASTER_PORT],
            Traffic::Clients => vec![CLIENT_PORT, SECURE_CLIENT_PORT],
            Traffic::All => [&PORTS_OF_PEERS[..], &[CLIENT_PORT, SECURE_CLIENT_PORT]].concat(),
        };
        let pairs = self.links.iter().map(|&(from, to)| (host(from), host(to)));
        let pairs = pairs.collect();
        Links { pairs, ports }
    }
}
