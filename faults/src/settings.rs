//! The settings that are no lines of zoo.cfg: objectives, zones, data and the JVM's flags.
//!
//! They are kept among a scenario's settings, so they reach every stored, replayed or shrunk run.

use std::collections::BTreeMap;

use zoobreak_history::RunInfo;

use crate::reading::{Checked, require};
use crate::{Objective, Scenario, Span, Zones, parse_size};

type Settings = BTreeMap<String, String>;

/// A node's files are read whole each time that it stops.
const MOST_DATA: u64 = 512 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct OwnSettings {
    /// Each with its limit.
    pub objectives: BTreeMap<Objective, f64>,
    pub zones: Zones,
    /// Of the tree that every node starts with.
    pub data_bytes: u64,
    pub session_timeout: Option<Span>,
}

impl OwnSettings {
    pub const APP: &str = "app";
    pub const DATA: &str = "data";
    pub const SESSION_TIMEOUT: &str = "session-timeout";
    pub const REQUIRE: &str = "require";
    pub const ZONES: &str = "zones";
    /// Each is a key, or a table of keys.
    pub(crate) const NAMES: [&str; 4] = [
        Self::DATA,
        Self::SESSION_TIMEOUT,
        Self::REQUIRE,
        Self::ZONES,
    ];

    /// Whether it must stay out of zoo.cfg.
    pub fn has_key(key: &str) -> bool {
        [
            Scenario::JVM_FLAGS,
            Scenario::START_FROM,
            RunInfo::IN_FLIGHT,
            Self::APP,
        ]
        .contains(&key)
            || Self::NAMES.contains(&Self::table_of(key))
    }

    pub(crate) fn table_of(key: &str) -> &str {
        key.split_once('.').map_or(key, |(table, _)| table)
    }

    /// Leaves out what is not valid, which a scenario that was read has none of.
    pub fn of(settings: &Settings) -> Self {
        let mut own = Self::default();
        for (key, value) in settings {
            let _ = own.take(key, value);
        }
        own
    }

    /// The setting for one objective, under its one spelling.
    pub fn requirement(objective: &str, limit: &str) -> Result<(String, String), String> {
        let objective: Objective = objective.parse()?;
        objective.parse_limit(limit)?;
        Ok((format!("{}.{objective}", Self::REQUIRE), limit.into()))
    }

    /// Returns whether there were any.
    pub fn drop_objectives(settings: &mut Settings) -> bool {
        let objectives = settings.extract_if(.., |key, _| Self::table_of(key) == Self::REQUIRE);
        objectives.count() > 0
    }

    /// In place of those that `settings` has.
    pub fn set_zones(settings: &mut Settings, zones: &Zones) {
        settings.retain(|key, _| Self::table_of(key) != Self::ZONES);
        for (name, nodes) in &zones.0 {
            settings.insert(format!("{}.{name}", Self::ZONES), format!("{nodes:?}"));
        }
    }

    /// Passes over a setting that is ZooKeeper's.
    pub(crate) fn take(&mut self, key: &str, value: &str) -> Checked {
        match key.split_once('.').unwrap_or((key, "")) {
            (Self::REQUIRE, "") => {
                return Err(
                    "`require` is a table, with lines such as write-outage = \"10s\"".into(),
                );
            }
            (Self::REQUIRE, objective) => {
                let objective: Objective = objective.parse()?;
                (self.objectives).insert(objective, objective.parse_limit(value)?);
            }
            (Self::ZONES, "") => {
                return Err("`zones` is a table, such as { a = [1, 2], b = [3] }".into());
            }
            (Self::ZONES, name) => self.zones.add(name, value)?,
            (Self::APP, "") => drop(crate::Apps::parse(value)?),
            (Self::DATA, "") => {
                self.data_bytes = parse_size(value)?;
                require(
                    self.data_bytes <= MOST_DATA,
                    "`data` may be at most 512 MiB",
                )?;
            }
            (Self::SESSION_TIMEOUT, "") => self.session_timeout = Some(value.parse()?),
            (name @ (Self::DATA | Self::SESSION_TIMEOUT), _) => {
                return Err(format!("`{name}` takes one value, and no table"));
            }
            _ => {}
        }
        Ok(())
    }
}
