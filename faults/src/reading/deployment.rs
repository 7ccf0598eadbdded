//! The file that `--deployment` names.

use std::path::PathBuf;

use serde::Deserialize;
use toml::{Table, Value};

use super::location::{Place, Problem};
use super::{ScenarioError, read, read_table, take_own_settings};
use crate::{Commands, OwnKey, Settings, Span};

/// Its paths are as they were written.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DeploymentFile {
    pub target: Option<String>,
    #[serde(alias = "zoo_cfg")]
    pub zoo_cfg: Option<PathBuf>,
    #[serde(alias = "jvm_flags")]
    jvm_flags: Option<String>,
    #[serde(alias = "round_trip")]
    pub round_trip: Option<RoundTrip>,
    /// The connect string of a cluster that already runs. The keys down to `commands` are for that.
    pub connect: Option<String>,
    #[serde(alias = "digest_file")]
    pub digest_file: Option<PathBuf>,
    #[serde(alias = "tls_ca")]
    pub tls_ca: Option<PathBuf>,
    #[serde(alias = "tls_cert")]
    pub tls_cert: Option<PathBuf>,
    pub commands: Commands,
    /// It has no line of zoo.cfg.
    #[serde(skip)]
    pub settings: Settings,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoundTrip {
    /// Of two nodes in one zone.
    pub inside: Span,
    pub between: Span,
}

impl DeploymentFile {
    pub fn parse(file: &str, text: &str) -> Result<Self, ScenarioError> {
        Self::of(read_table(file, text)?).map_err(|problem| ScenarioError::of(file, text, problem))
    }

    fn of(mut table: Table) -> Result<Self, Problem> {
        let (top, mut settings) = (Place::default(), take_own_settings(&mut table)?);
        for (key, value) in &table {
            if let ("round-trip", Value::Table(trips)) = (key.as_str(), value) {
                read::<RoundTrip>(trips, &top.key(key), &[])?;
            }
            let alone = Table::from_iter([(key.clone(), value.clone())]);
            read::<Self>(&alone, &top, &Vec::from_iter(OwnKey::at_top()))
                .map_err(|problem| top.key(key).problem(problem.message))?;
        }
        let zones = &settings.zones;
        (zones.check(zones.node_count())).map_err(|why| top.key("zones").problem(why))?;
        let file: Self = read(&table, &top, &[])?;
        settings.jvm_flags = file.jvm_flags.clone();
        Ok(Self { settings, ..file })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Objective;

    #[test]
    fn a_file_as_editors_save_it_gives_every_key() {
        let text = "\u{feff}target = \"3.9.5\"\r\nzoo_cfg = \"zoo.cfg\"\r\njvm-flags = \"-Xmx4g\"\r\n\
            data = \" 200 MB\"\r\nsession-timeout = \"30 seconds\"\r\nzones = { a = [1, 2], b = [3] }\r\n\
            round-trip = { between = \"30ms\" }\r\n\r\n[require]\r\nrejoin = \"1m\"\r\nexpired_sessions = 0\r\n";
        let file = DeploymentFile::parse("prod.toml", text).unwrap();
        let own = &file.settings;
        let objectives = [
            (Objective::RejoinTime, 60e3),
            (Objective::ExpiredSessions, 0.0),
        ];
        assert_eq!(own.objectives, objectives.into());
        assert_eq!(own.zones.to_string(), "a = [1, 2], b = [3]");
        assert_eq!(own.data_bytes, Some(200_000_000));
        assert_eq!(own.session_timeout, Some(Span::millis(30_000)));
        assert_eq!(own.entries()["require.rejoin-time"], "1m");
        assert_eq!(own.jvm_flags.as_deref(), Some("-Xmx4g"));
        assert_eq!(file.round_trip.unwrap().between, Span::millis(30));
        assert!(file.target.is_some() && file.zoo_cfg.is_some());
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, words) in [
            ("zone = 1", "2: unknown `zone`; did you mean `zones`?"),
            ("target = 3.9", "2: `target` has `3.9` where"),
            ("data = \"2TB\"", "2: `data` may be at most 512 MiB"),
            ("session-timeout = 30", "2: `30` needs a unit"),
            ("zones = [1, 2]", "2: `zones` is a table"),
            ("zones = { a = 1 }", "2: the zone `a` needs a list"),
            ("[zones]\na = [1]\nb = [1]", "4: the zone `b` lists node 1"),
            ("zones = { a = [1], b = [7] }", "2: the `zones` must hold"),
            ("round-trip = { across = \"1ms\" }", "2: unknown `across`"),
            ("[require]\nfailovr = \"1s\"", "3: there is no objective"),
            ("[require]\nfailover = 10", "3: `10` needs a unit"),
            ("[require]\nexpired-sessions = -1", "3: `expired-sessions`"),
        ] {
            let error = DeploymentFile::parse("p", &format!("# prod\n{text}")).unwrap_err();
            let error = error.to_string();
            assert!(error.starts_with(&format!("p:{words}")), "{error}");
        }
    }
}
