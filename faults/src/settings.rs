//! What a run is given besides its steps: the lines of zoo.cfg, and zoobreak's own keys.
//!
//! `--set`, a scenario's `[settings]` and every stored file spell all of them as keys with texts.
//! This module alone converts between that and the typed values.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::checked::{Checked, require};
use crate::units::plain_text;
use crate::{Apps, DiskKind, Objective, Span, StartFrom, Zones, parse_size};

/// Keys with their values, as in a zoo.cfg.
pub type ZooCfg = BTreeMap<String, String>;

/// A node's files are read whole each time that it stops.
const MOST_DATA: u64 = 512 << 20;
const MOST_IN_FLIGHT: u32 = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Table", into = "ZooCfg")]
pub struct Settings {
    pub zoo_cfg: ZooCfg,
    /// In place of the usual flags of Apache ZooKeeper's JVMs.
    pub jvm_flags: Option<String>,
    /// The Java packages and classes that log at DEBUG.
    pub debug: Vec<String>,
    pub start_from: StartFrom,
    /// How many requests a client sends before it reads a reply.
    pub in_flight: Option<u32>,
    pub apps: Apps,
    /// Of the tree that every node starts with.
    pub data_bytes: Option<u64>,
    pub session_timeout: Option<Span>,
    /// Each with its limit.
    pub objectives: BTreeMap<Objective, f64>,
    pub zones: Zones,
}

/// The keys that are no lines of zoo.cfg. `require` and `zones` are tables of further keys.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum OwnKey {
    JvmFlags,
    Debug,
    StartFrom,
    InFlight,
    App,
    Data,
    SessionTimeout,
    Require,
    Zones,
}

impl OwnKey {
    /// `None` for a key of ZooKeeper's.
    pub fn of(key: &str) -> Option<Self> {
        key.split('.').next()?.parse().ok()
    }

    /// Those that stand at the top of a scenario or a deployment file, as plain values or tables.
    pub(crate) fn at_top() -> impl Iterator<Item = &'static str> {
        let is_read_apart = |key: &&Self| {
            matches!(
                key,
                Self::JvmFlags | Self::Debug | Self::StartFrom | Self::InFlight | Self::App
            )
        };
        let keys = Self::VARIANTS.iter().filter(move |key| !is_read_apart(key));
        keys.map(Into::into)
    }
}

impl Settings {
    /// Several times what ZooKeeper has.
    pub const MAX_KEYS: usize = 1000;

    pub fn set(&mut self, key: &str, value: &str) -> Checked {
        let Some(own) = OwnKey::of(key) else {
            self.zoo_cfg.insert(key.into(), value.into());
            return Ok(());
        };
        match (own, key.split_once('.').map(|(_, inner)| inner)) {
            (OwnKey::JvmFlags, None) => self.jvm_flags = Some(value.into()),
            (OwnKey::Debug, None) => {
                self.debug = value.split(',').map(|it| it.trim().into()).collect();
            }
            (OwnKey::StartFrom, None) => self.start_from = value.parse()?,
            (OwnKey::InFlight, None) => {
                let count = value.trim().parse();
                self.in_flight = Some(count.map_err(|_| bad_in_flight(value))?);
            }
            (OwnKey::App, None) => self.apps = Apps::parse(value)?,
            (OwnKey::Data, None) => self.data_bytes = Some(parse_size(value)?),
            (OwnKey::SessionTimeout, None) => self.session_timeout = Some(value.parse()?),
            (OwnKey::Require, Some(objective)) => {
                let objective: Objective = objective.parse()?;
                (self.objectives).insert(objective, objective.parse_limit(value)?);
            }
            (OwnKey::Require, None) => {
                return Err(
                    "`require` is a table, with lines such as write-outage = \"10s\"".into(),
                );
            }
            (OwnKey::Zones, Some(name)) => self.zones.add(name, value)?,
            (OwnKey::Zones, None) => {
                return Err("`zones` is a table, such as { a = [1, 2], b = [3] }".into());
            }
            (_, Some(_)) => return Err(format!("`{own}` takes one value, and no table")),
        }
        self.check()
    }

    pub fn set_all(&mut self, entries: impl IntoIterator<Item = (String, String)>) -> Checked {
        (entries.into_iter()).try_for_each(|(key, value)| self.set(&key, &value))
    }

    /// What [`Self::set_all`] makes these settings from.
    pub fn entries(&self) -> ZooCfg {
        let mut entries = self.zoo_cfg.clone();
        entries.extend(
            OwnKey::VARIANTS
                .iter()
                .flat_map(|key| self.entries_of(*key)),
        );
        entries
    }

    fn entries_of(&self, key: OwnKey) -> Vec<(String, String)> {
        let one = |value: Option<String>| Vec::from_iter(value.map(|it| (key.to_string(), it)));
        match key {
            OwnKey::JvmFlags => one(self.jvm_flags.clone()),
            OwnKey::Debug => one(Some(self.debug.join(",")).filter(|it| !it.is_empty())),
            OwnKey::StartFrom => one(Some(self.start_from.to_string()).filter(|it| !it.is_empty())),
            OwnKey::InFlight => one(self.in_flight.map(|it| it.to_string())),
            OwnKey::App => one(self.apps.to_toml().map(|list| list.to_string())),
            OwnKey::Data => one(self.data_bytes.map(|it| it.to_string())),
            OwnKey::SessionTimeout => one(self.session_timeout.map(|it| it.to_string())),
            OwnKey::Require => (self.objectives.iter())
                .map(|(objective, limit)| {
                    (format!("{key}.{objective}"), limit_text(*objective, *limit))
                })
                .collect(),
            OwnKey::Zones => (self.zones.0.iter())
                .map(|(name, nodes)| (format!("{key}.{name}"), format!("{nodes:?}")))
                .collect(),
        }
    }

    /// Takes whatever `other` has. Its zones replace all of these, since a node is in only one.
    pub fn overlay(&mut self, other: &Self) {
        let Self {
            zoo_cfg,
            jvm_flags,
            debug,
            start_from,
            in_flight,
            apps,
            data_bytes,
            session_timeout,
            objectives,
            zones,
        } = other.clone();
        self.zoo_cfg.extend(zoo_cfg);
        self.objectives.extend(objectives);
        replace_if_given(&mut self.jvm_flags, jvm_flags);
        replace_if_given(&mut self.debug, debug);
        replace_if_given(&mut self.start_from, start_from);
        replace_if_given(&mut self.in_flight, in_flight);
        replace_if_given(&mut self.apps, apps);
        replace_if_given(&mut self.data_bytes, data_bytes);
        replace_if_given(&mut self.session_timeout, session_timeout);
        replace_if_given(&mut self.zones, zones);
    }

    pub fn has_log_disk(&self) -> bool {
        self.zoo_cfg.contains_key(DiskKind::SETTING)
    }

    pub fn has_data(&self) -> bool {
        self.data_bytes > Some(0)
    }

    pub(crate) fn check(&self) -> Checked {
        if let Some(count) = self
            .in_flight
            .filter(|it| !(1..=MOST_IN_FLIGHT).contains(it))
        {
            return Err(bad_in_flight(&count.to_string()));
        }
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        require(
            self.debug
                .iter()
                .all(|name| name.split(['.', '$']).all(is_word)),
            "`debug` takes Java packages or classes, such as org.apache.zookeeper.server.quorum",
        )?;
        require(
            self.data_bytes <= Some(MOST_DATA),
            "`data` may be at most 512 MiB",
        )
    }
}

fn replace_if_given<T: Default + PartialEq>(own: &mut T, given: T) {
    if given != T::default() {
        *own = given;
    }
}

fn bad_in_flight(value: &str) -> String {
    format!("in-flight is `{value}`, and must be from 1 to {MOST_IN_FLIGHT}")
}

fn limit_text(objective: Objective, limit: f64) -> String {
    match objective.is_count() {
        true => limit.to_string(),
        false => Span(Duration::from_micros((limit * 1e3).round() as u64)).to_string(),
    }
}

impl From<ZooCfg> for Settings {
    fn from(zoo_cfg: ZooCfg) -> Self {
        Self {
            zoo_cfg,
            ..Self::default()
        }
    }
}

impl From<Settings> for ZooCfg {
    fn from(settings: Settings) -> Self {
        settings.entries()
    }
}

impl TryFrom<toml::Table> for Settings {
    type Error = String;

    fn try_from(table: toml::Table) -> Result<Self, String> {
        let mut settings = Self::default();
        settings.set_all(flattened(table)?).map(|()| settings)
    }
}

/// TOML reads `admin.enableServer = false` as a table in a table; ZooKeeper reads one key.
pub(crate) fn flattened(table: toml::Table) -> Result<ZooCfg, String> {
    let mut entries = ZooCfg::new();
    flatten("", table, &mut entries).map(|()| entries)
}

fn flatten(prefix: &str, table: toml::Table, settings: &mut ZooCfg) -> Result<(), String> {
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
        if settings.len() > Settings::MAX_KEYS {
            return Err(format!(
                "there are more than {} settings",
                Settings::MAX_KEYS
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_own_key_is_stored_and_read_back_and_stays_out_of_zoo_cfg() {
        let text = r#"tickTime = 50
            jvm-flags = "-Xmx1g"
            start-from = "/a,/b"
            debug = "a.b,c.D"
            in-flight = 2
            app = '[{ command = "w" }]'
            data = "1kB"
            session-timeout = "90 seconds"
            require = { failover = "1100ms", expired-sessions = 0 }
            zones = { a = [1, 2] }"#;
        let settings: Settings = toml::from_str(text).unwrap();
        assert_eq!(settings.zoo_cfg.keys().collect_vec(), ["tickTime"]);
        for key in OwnKey::VARIANTS {
            assert!(!settings.entries_of(*key).is_empty(), "add `{key}` above");
        }
        let stored = serde_json::to_value(&settings).unwrap();
        assert_eq!(stored["require.failover"], "1.1s");
        assert_eq!(
            serde_json::from_value::<Settings>(stored).unwrap(),
            settings
        );
    }
}
