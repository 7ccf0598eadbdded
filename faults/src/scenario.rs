//! A whole scenario file.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Deserializer, Serialize};
use zoobreak_history::NodeId;

use crate::step::is_default;
use crate::units::plain_text;
use crate::{OwnSettings, Profile, Span, Step};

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
    /// For zoo.cfg, but for the [`crate::OwnSettings`].
    #[serde(deserialize_with = "settings")]
    pub settings: BTreeMap<String, String>,
    pub workload: Workload,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Workload {
    pub kind: String,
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
            settings: BTreeMap::new(),
            workload: Workload::default(),
        }
    }
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            kind: "register".into(),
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
    /// Several times what ZooKeeper has.
    pub const MAX_SETTINGS: usize = 1000;
    /// The setting that replaces the default flags of Apache ZooKeeper's JVMs.
    pub const JVM_FLAGS: &str = "jvm-flags";
    /// The setting that names the folders whose snapshots and logs every node starts from.
    pub const START_FROM: &str = "start-from";

    pub fn jvm_flags(&self) -> Option<&str> {
        self.settings.get(Self::JVM_FLAGS).map(String::as_str)
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        1..=NodeId::from(self.nodes) + NodeId::from(self.observers)
    }

    pub fn is_observer(&self, node: NodeId) -> bool {
        node > self.nodes.into()
    }

    /// A file that reads back as this scenario, with one step on each line.
    pub fn to_toml(&self) -> String {
        let mut scenario = self.clone();
        let apps = scenario.settings.remove(OwnSettings::APP);
        let apps = apps.and_then(|list| Some((OwnSettings::APP.into(), list.parse().ok()?)));
        let apps = toml::Table::from_iter::<Option<(String, toml::Value)>>(apps);
        let mut table = toml::Table::try_from(&scenario).expect("a scenario is a table");
        table.remove("steps");
        if scenario.settings.is_empty() {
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

/// TOML reads `admin.enableServer = false` as a table in a table; ZooKeeper reads one key.
pub(crate) fn settings<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let mut settings = BTreeMap::new();
    flatten("", toml::Table::deserialize(deserializer)?, &mut settings)
        .map_err(serde::de::Error::custom)?;
    Ok(settings)
}

pub(crate) fn flatten(
    prefix: &str,
    table: toml::Table,
    settings: &mut BTreeMap<String, String>,
) -> Result<(), String> {
    const MAX_KEY_BYTES: usize = 1000;
    for (key, value) in table {
        let key = format!("{prefix}{key}");
        if key.len() > MAX_KEY_BYTES {
            return Err(format!(
                "a setting's key is over {MAX_KEY_BYTES} bytes long"
            ));
        }
        match value {
            toml::Value::Table(inner) => flatten(&format!("{key}."), inner, settings)?,
            value => drop(settings.insert(key, plain_text(&value))),
        }
        if settings.len() > Scenario::MAX_SETTINGS {
            return Err(format!(
                "there are more than {} settings",
                Scenario::MAX_SETTINGS
            ));
        }
    }
    Ok(())
}
