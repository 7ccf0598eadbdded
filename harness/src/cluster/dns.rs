//! What the nodes' names resolve to. Each JVM reads a hosts file of its own, and asks no resolver.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::{fs, io};

use zoobreak_history::NodeId;

use super::Cluster;
use crate::settings::{HOSTS_FILE, host, host_name};

/// Empty unless the server lines have names.
#[derive(Default)]
pub(super) struct Dns {
    /// Where each node is, which its name may not say.
    addresses: RefCell<BTreeMap<NodeId, Ipv4Addr>>,
    records: RefCell<BTreeMap<NodeId, Ipv4Addr>>,
}

impl Cluster {
    /// Gives a node another address, and returns it. Its name stays as it is.
    pub(crate) async fn readdress(&self, node: NodeId) -> io::Result<Ipv4Addr> {
        let old = self.dns.addresses.borrow().get(&node).copied();
        let new = self.network.readdress(host(node), old).await?;
        self.dns.addresses.borrow_mut().insert(node, new);
        Ok(new)
    }

    /// Makes the names of `nodes` resolve to where they are now, or to nothing.
    pub(crate) fn publish_names(&self, nodes: &[NodeId], resolve: bool) -> io::Result<()> {
        let (addresses, mut records) = (self.dns.addresses.borrow(), self.dns.records.borrow_mut());
        records.retain(|node, _| !nodes.contains(node));
        records.extend((addresses.iter()).filter(|(node, _)| resolve && nodes.contains(node)));
        let lines = (records.iter()).map(|(&node, at)| format!("{at} {}\n", host_name(node)));
        let text = String::from_iter(["127.0.0.1 localhost\n".into()].into_iter().chain(lines));
        self.ensemble.machines().try_for_each(|node| {
            // Renamed into place, since a lookup may come at any time.
            let path = node.machine.folder.join(HOSTS_FILE);
            let draft = path.with_extension("tmp");
            fs::write(&draft, &text).and_then(|()| fs::rename(draft, path))
        })
    }
}
