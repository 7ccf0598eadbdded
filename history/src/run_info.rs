//! `run.json`: what was run.

use serde::{Deserialize, Serialize};
use zoobreak_faults::{Configure, Scenario, Settings, Step, WorkloadKind};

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
    pub workload: WorkloadKind,
    /// Whether reads must be linearizable too, which ZooKeeper does not promise.
    pub strict_reads: bool,
    /// The scenario's, with zoobreak's defaults. The zoo.cfg lacks addresses and folders.
    pub settings: Settings,
    /// The scenario with its parameters and the command line's options applied.
    pub scenario: Scenario,
    /// Its steps with every random one drawn.
    pub schedule: Vec<Step>,
    #[serde(default)]
    pub differences: Differences,
    /// The servers were restarted inside JVMs that stayed up, so a violation is only a suspect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused_jvms: bool,
}

/// Where a run is not what the user's files and options describe.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Differences {
    pub notes: Vec<String>,
    /// Each makes it another ensemble than the user's, so that a pass would say too little.
    pub doubts: Vec<String>,
}

/// What zoobreak can do to the servers of a run, and see of them.
#[derive(Clone, Copy)]
pub struct Control {
    /// It makes their folders, reads their files, and restarts them at the end. Otherwise `settings`
    /// has only what the user said of them.
    pub starts_nodes: bool,
    pub taps_network: bool,
    /// The times in their logs are the history's.
    pub shares_clock: bool,
}

impl RunInfo {
    pub const LOCAL_SESSIONS: &str = "localSessionsEnabled";
    pub const QUORUM_TLS: &str = "sslQuorum";
    /// Any port but 0 asks for TLS between clients and servers.
    pub const CLIENT_TLS: &str = "secureClientPort";

    /// The `network` of a run on a cluster that zoobreak did not start.
    pub const DIRECT: &str = "direct";

    pub fn control(&self) -> Control {
        let is_ours = self.network != Self::DIRECT;
        Control {
            starts_nodes: is_ours,
            taps_network: is_ours,
            shares_clock: is_ours,
        }
    }

    /// If not, elections are known only by the answers to `srvr`.
    pub fn sees_quorum_traffic(&self) -> bool {
        self.control().taps_network && !self.has_quorum_tls()
    }

    /// At any time. If so, no vote or quorum packet can be seen.
    pub fn has_quorum_tls(&self) -> bool {
        self.is_ever_on(Self::QUORUM_TLS)
    }

    /// From the start, or by a step.
    pub fn is_ever_on(&self, key: &str) -> bool {
        let mut edits = Configure::all_in(&self.schedule).filter_map(|edit| edit.set.get(key));
        self.is_on(key) || edits.any(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn has_client_tls(&self) -> bool {
        let port = self.settings.zoo_cfg.get(Self::CLIENT_TLS);
        port.is_some_and(|port| port.trim().parse() != Ok(0))
    }

    pub fn in_flight(&self) -> u32 {
        self.settings.in_flight.unwrap_or(1)
    }

    /// Whether a setting that is off by default is on.
    pub fn is_on(&self, key: &str) -> bool {
        let setting = self.settings.zoo_cfg.get(key);
        setting.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    /// With `leaderServes=no` the leader takes no client, and so cannot be read.
    pub fn leader_serves(&self) -> bool {
        let setting = self.settings.zoo_cfg.get("leaderServes");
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
