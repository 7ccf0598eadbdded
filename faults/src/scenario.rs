//! A whole scenario file.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::defaults::is_default;
use crate::{NodeId, OwnKey, Profile, Settings, Span, Step, WorkloadKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub description: String,
    /// Voters, numbered from 1.
    pub nodes: u8,
    /// Numbered after the voters.
    #[serde(skip_serializing_if = "is_default")]
    pub observers: u8,
    /// The nodes that run at first. Without it all do, and the steps wait until all serve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Vec<NodeId>>,
    /// Repeats the steps, or cuts them short, to take this long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<Span>,
    /// The distances between the nodes, for the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    #[serde(alias = "step")]
    pub steps: Vec<Step>,
    pub settings: Settings,
    pub workload: Workload,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Workload {
    pub kind: WorkloadKind,
    /// By default, two for each node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clients: Option<u32>,
    /// Operations a second, of all clients together. 0 is as fast as they can.
    pub rate: u32,
    pub keys: u32,
    #[serde(alias = "value_size", deserialize_with = "crate::units::size")]
    pub value_size: u32,
    /// The server may grant another.
    #[serde(alias = "session_timeout")]
    pub session_timeout: Span,
    /// If false, the clients wait for a `start-clients` step.
    pub start: bool,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            description: String::new(),
            nodes: 3,
            observers: 0,
            start: None,
            duration: None,
            profile: None,
            steps: Vec::new(),
            settings: Settings::default(),
            workload: Workload::default(),
        }
    }
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            kind: WorkloadKind::Register,
            clients: None,
            rate: 200,
            keys: 4,
            value_size: 0,
            session_timeout: Span::millis(10_000),
            start: true,
        }
    }
}

impl Scenario {
    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        1..=NodeId::from(self.nodes) + NodeId::from(self.observers)
    }

    pub fn is_observer(&self, node: NodeId) -> bool {
        node > self.nodes.into()
    }

    /// A file that reads back as this scenario, with one step on each line.
    pub fn to_toml(&self) -> String {
        let mut scenario = self.clone();
        let apps = std::mem::take(&mut scenario.settings.apps).to_toml();
        let apps = toml::Table::from_iter(apps.map(|list| (OwnKey::App.to_string(), list)));
        let mut table = toml::Table::try_from(&scenario).expect("a scenario is a table");
        table.remove("steps");
        if is_default(&scenario.settings) {
            table.remove("settings");
        }
        let (sections, keys): (toml::Table, toml::Table) =
            table.into_iter().partition(|(_, value)| value.is_table());
        let mut text = format!("{keys}\nsteps = [\n");
        for step in &self.steps {
            writeln!(text, "  {},", step.to_toml()).expect("a String takes any write");
        }
        let gap = if apps.is_empty() { "" } else { "\n" };
        format!("{text}]\n\n{sections}{gap}{apps}")
    }
}
