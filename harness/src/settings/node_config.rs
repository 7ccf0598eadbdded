//! What one node's zoo.cfg says.

use zoobreak_faults::{DiskKind, Settings, ZooCfg};
use zoobreak_formats::properties;
use zoobreak_history::{Members, NodeId, RunFolder};
use zoobreak_sandbox::Network;

use super::{
    CLIENT_PORT, DYNAMIC_FILE, ELECTION_PORT, FIXED, MASTER_PORT, OBSERVER_MASTERS, QUORUM_PORT,
    RECONFIG, host, is_about_quorums,
};
use crate::secrets::has_placeholder;

#[derive(Clone, PartialEq)]
pub(crate) struct NodeConfig {
    pub settings: Settings,
    pub members: Members,
    /// Its own server line says 0.0.0.0.
    pub wildcard: bool,
    /// Server lines have names in place of addresses.
    pub by_name: bool,
    pub has_sasl: bool,
    /// For SASL between servers.
    pub has_wrong_secret: bool,
}

/// Under a top-level domain that is reserved for tests.
pub(crate) fn host_name(node: NodeId) -> String {
    format!("node{node}.zoobreak.test")
}

/// In place of whatever folder the user named.
pub(super) fn log_dir() -> String {
    format!("./{}", RunFolder::LOG_DIR)
}

impl NodeConfig {
    /// `dynamic_file` is where ZooKeeper has moved the members, if it has.
    pub(crate) fn zoo_cfg(
        &self,
        node: NodeId,
        dynamic_file: Option<String>,
        network: &dyn Network,
    ) -> String {
        let client = network.listen_address(host(node), CLIENT_PORT);
        let mut entries = self.settings.zoo_cfg.clone();
        entries.retain(|key, value| !is_about_quorums(key) && !has_placeholder(value));
        entries.extend(FIXED.map(|(key, value)| (key.into(), value.into())));
        entries.insert("dataDir".into(), format!("./{}", RunFolder::DATA_DIR));
        if let Some(folder) = entries.get_mut(DiskKind::SETTING) {
            *folder = log_dir();
        }
        if let Some(port) = entries.get_mut(OBSERVER_MASTERS) {
            *port = MASTER_PORT.to_string();
        }
        entries.insert("clientPort".into(), client.port().to_string());
        entries.insert("clientPortAddress".into(), client.ip().to_string());
        crate::tls::complete(&mut entries, node, network);
        match dynamic_file {
            Some(file) => entries.extend([(DYNAMIC_FILE.into(), file)]),
            None => entries.extend(self.member_lines(node, network)),
        }
        properties::write(entries)
    }

    /// With their placeholders. They stay out of the file.
    pub(crate) fn secret_settings(&self) -> impl Iterator<Item = (&String, &String)> {
        (self.settings.zoo_cfg.iter()).filter(|(_, value)| has_placeholder(value))
    }

    /// The `server`, `group` and `weight` entries.
    pub(crate) fn member_lines(&self, node: NodeId, network: &dyn Network) -> ZooCfg {
        let members = &self.members;
        let servers = members.all().into_iter();
        let servers = servers.map(|id| (format!("server.{id}"), self.server(node, id, network)));
        servers.chain(members.group_lines()).collect()
    }

    fn server(&self, reader: NodeId, id: NodeId, network: &dyn Network) -> String {
        let [quorum, election] = [QUORUM_PORT, ELECTION_PORT]
            .map(|port| network.dial_address(host(reader), host(id), port));
        let address = match () {
            () if self.wildcard && id == reader => "0.0.0.0".into(),
            () if self.by_name => host_name(id),
            () => quorum.ip().to_string(),
        };
        let role = match self.members.observers.contains(&id) {
            true => "observer",
            false => "participant",
        };
        let line = format!("{address}:{}:{}:{role}", quorum.port(), election.port());
        match self.settings.zoo_cfg.contains_key(RECONFIG) {
            true => format!("{line};{}", network.listen_address(host(id), CLIENT_PORT)),
            false => line,
        }
    }
}
