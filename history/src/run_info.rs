//! `run.json`: what was run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::NodeId;

/// The run folder format that this release writes.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    pub format: u32,
    pub tool_version: String,
    /// RFC 3339, UTC. Time 0 of the history is within a second of it.
    pub started: String,
    /// As given to `--target`.
    pub target: String,
    /// Such as `Apache ZooKeeper 3.8.0`; several, joined by commas, for a mixed ensemble.
    pub version: String,
    pub nodes: Vec<NodeInfo>,
    pub network: String,
    pub seed: u64,
    /// The built-in node's seeded defect.
    pub defect: Option<String>,
    /// A shell command that runs the same schedule again.
    pub command: String,
    /// The scenario's name.
    pub name: String,
    pub description: String,
    pub workload: String,
    /// Whether reads must be linearizable too, which ZooKeeper does not promise.
    pub strict_reads: bool,
    /// The zoo.cfg settings, less addresses and folders.
    pub settings: BTreeMap<String, String>,
    /// The scenario with its parameters and the command line's options applied.
    pub scenario: serde_json::Value,
    /// Its steps with every random one drawn.
    pub schedule: serde_json::Value,
    #[serde(default)]
    pub differences: Differences,
}

/// Where a run is not what the user's files and options describe.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Differences {
    pub notes: Vec<String>,
    /// Each makes it another ensemble than the user's, so that a pass would say too little.
    pub doubts: Vec<String>,
}

impl RunInfo {
    /// The setting, though no line of zoo.cfg, for how many requests a client sends at once.
    pub const IN_FLIGHT: &str = "in-flight";
    pub const LOCAL_SESSIONS: &str = "localSessionsEnabled";
    pub const QUORUM_TLS: &str = "sslQuorum";
    /// Any port but 0 asks for TLS between clients and servers.
    pub const CLIENT_TLS: &str = "secureClientPort";

    /// The `network` of a run on a cluster that zoobreak did not start.
    pub const DIRECT: &str = "direct";

    /// If so, no packet or file was seen, no node was restarted at the end, and `settings` has
    /// only what the user said of the cluster.
    pub fn is_outside(&self) -> bool {
        self.network == Self::DIRECT
    }

    /// If not, elections are known only by the answers to `srvr`.
    pub fn sees_quorum_traffic(&self) -> bool {
        !self.is_outside() && !self.has_quorum_tls()
    }

    /// If so, no vote or quorum packet can be seen.
    pub fn has_quorum_tls(&self) -> bool {
        self.is_on(Self::QUORUM_TLS)
    }

    pub fn has_client_tls(&self) -> bool {
        let port = self.settings.get(Self::CLIENT_TLS);
        port.is_some_and(|port| port.trim().parse() != Ok(0))
    }

    pub fn in_flight(&self) -> u32 {
        let setting = self.settings.get(Self::IN_FLIGHT);
        setting
            .and_then(|text| text.trim().parse().ok())
            .unwrap_or(1)
    }

    /// Whether a setting that is off by default is on.
    pub fn is_on(&self, key: &str) -> bool {
        let setting = self.settings.get(key);
        setting.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    /// With `leaderServes=no` the leader takes no client, and so cannot be read.
    pub fn leader_serves(&self) -> bool {
        let setting = self.settings.get("leaderServes");
        setting.is_none_or(|value| value.trim() != "no")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeInfo {
    pub id: NodeId,
    /// `builtin`, `zookeeper` or a path.
    pub target: String,
    pub version: String,
    pub observer: bool,
}
