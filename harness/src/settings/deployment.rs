//! What a run takes over from a user's zoo.cfg. No host or folder that it names is touched.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use zoobreak_faults::{DiskKind, OwnKey, ZooCfg};
use zoobreak_formats::config::{ConfigError, Review, Server};
use zoobreak_formats::properties::Properties;
use zoobreak_history::{Members, RunInfo};

use super::keys::{Key, misspelling, untested_feature};
use super::node_config::log_dir;
use super::{CONNECT_TIMEOUT, DEFAULTS, FIXED, SECURE_CLIENT_PORT, is_about_quorums};
use crate::{Error, NetworkKind, sasl, secrets};

const DEFAULT_TICK_MS: &str = "3000";
const LIMITS: [&str; 2] = ["initLimit", "syncLimit"];

#[derive(Clone, Debug)]
pub struct Deployment {
    pub settings: ZooCfg,
    /// Voters and observers, unless the file describes a single server.
    pub shape: Option<(u8, u8)>,
    /// What was not taken over, and why.
    pub warnings: Vec<String>,
    /// What it asks for that a run lacks, and without which it is another ensemble.
    pub doubts: Vec<String>,
}

impl Deployment {
    /// With `force_keys`, keys that ZooKeeper is not known to have are kept.
    pub fn read(file: &Path, network: NetworkKind, force_keys: bool) -> Result<Self, Error> {
        Self::of(file, network, force_keys).map_err(|error| Error::Input(error.to_string()))
    }

    fn of(file: &Path, network: NetworkKind, force_keys: bool) -> Result<Self, ConfigError> {
        let Review {
            properties,
            list,
            notes,
        } = &Review::read(file)?;
        let mut deployment = Self {
            settings: ZooCfg::from([("tickTime".into(), DEFAULT_TICK_MS.into())]),
            shape: None,
            warnings: Vec::from_iter(notes.iter().map(|note| note.remark.to_string())),
            doubts: doubts(properties),
        };
        match list {
            Ok((list, servers)) => deployment.take_shape(list, servers)?,
            Err(absent) => deployment.warnings.push(format!(
                "{absent}, so --nodes or the scenario gives the number of nodes"
            )),
        }
        let lacks = |key| properties.get(key).is_none();
        if deployment.shape.is_none() && lacks("tickTime") && lacks("dataDir") {
            let why = "this is no zoo.cfg: it has neither tickTime, dataDir nor server lines";
            return Err(properties.error(None, why));
        }
        deployment.take_settings(properties, network, force_keys);
        deployment.note_missing_limits(properties);
        Ok(deployment)
    }

    fn take_shape(&mut self, file: &Properties, servers: &[Server]) -> Result<(), ConfigError> {
        let count = |observer| {
            let servers = servers.iter().filter(|server| server.observer == observer);
            u8::try_from(servers.count()).unwrap_or(u8::MAX)
        };
        self.shape = (count(false) > 1).then(|| (count(false), count(true)));
        if self.shape.is_none() {
            let why = "it lists no ensemble, so the scenario's nodes are used";
            self.warn(file.error(None, why));
            return Ok(());
        }
        self.take_groups(file, servers)
    }

    /// A run numbers its voters from 1, in the order of their ids in the file.
    fn take_groups(&mut self, file: &Properties, servers: &[Server]) -> Result<(), ConfigError> {
        let lines = (file.entries.iter()).map(|entry| (entry.key.clone(), entry.value.clone()));
        let groups = Members::read_groups(&lines.collect()).map_err(|why| file.error(None, why))?;
        let voters = servers.iter().filter(|server| !server.observer);
        let renumbered = BTreeMap::from_iter(voters.map(|server| server.id).zip(1..));
        let mut members = Members::default();
        members.voters.extend(renumbered.values());
        let renumber = |(id, weight): (_, u32)| Some((*renumbered.get(&id)?, weight));
        let groups = groups
            .into_iter()
            .map(|group| group.into_iter().filter_map(renumber).collect());
        members.groups.extend(groups);
        self.settings.extend(members.group_lines());
        Ok(())
    }

    /// For a run that cannot have them.
    pub fn drop_groups(&mut self, why: &str) {
        if self
            .settings
            .extract_if(.., |key, _| is_about_quorums(key))
            .count()
            > 0
        {
            let note = format!("the zoo.cfg's `group` and `weight` lines are dropped, since {why}");
            self.warnings.push(note);
        }
    }

    fn take_settings(&mut self, file: &Properties, network: NetworkKind, force_keys: bool) {
        let mut dropped = Vec::new();
        for entry in &file.entries {
            let key = entry.key.as_str();
            match Key::of_line(key, &entry.value) {
                _ if FIXED.iter().any(|(fixed, _)| *fixed == key) => {}
                _ if key == CONNECT_TIMEOUT && network == NetworkKind::Proxy => {
                    dropped.push(("on the proxy network no connect can hang", key));
                }
                // Its clients may use TLS on the plain port. A run's use it on a port of their own.
                _ if key == "client.portUnification"
                    && entry.value.eq_ignore_ascii_case("true") =>
                {
                    let port = SECURE_CLIENT_PORT.to_string();
                    self.settings.insert(RunInfo::CLIENT_TLS.into(), port);
                }
                _ if key.starts_with("enforce.auth.") && enforces_sasl(file) => {
                    (self.settings).insert(sasl::REQUIRED_OF_CLIENTS.into(), "true".into());
                }
                _ if key == DiskKind::SETTING => {
                    let folder = |key| file.get(key).map(|it| Path::new(&it.value));
                    if folder(key) != folder("dataDir") {
                        self.settings.insert(key.into(), log_dir());
                    }
                }
                _ if OwnKey::of(key).is_some() => dropped.push(("ZooKeeper would ignore it", key)),
                _ if is_about_quorums(key) => {}
                Key::Replaced => {}
                Key::Unsupported(why) => dropped.push((why, key)),
                _ if !force_keys && let Some(why) = misspelling(key) => {
                    self.warn(file.error(Some(entry), why + " It is left out."));
                }
                Key::Known | Key::Unknown => {
                    (self.settings).insert(key.into(), secrets::conceal(key, &entry.value));
                }
            }
        }
        self.note_dropped(file, dropped);
    }

    fn note_dropped<'k>(
        &mut self,
        file: &Properties,
        reasons_and_keys: impl IntoIterator<Item = (&'static str, &'k str)>,
    ) {
        let by_reason = BTreeMap::from_iter(reasons_and_keys.into_iter().into_group_map());
        for (why, keys) in by_reason {
            let keys = keys.into_iter().unique().join(", ");
            self.warn(file.error(None, format!("dropped, since {why}: {keys}")));
        }
    }

    /// A single server needs no limits, but the run's ensemble does.
    fn note_missing_limits(&mut self, file: &Properties) {
        let is_missing = |key: &str| LIMITS.contains(&key) && file.get(key).is_none();
        for (key, ticks) in DEFAULTS.into_iter().filter(|(key, _)| is_missing(key)) {
            let tick = &self.settings["tickTime"];
            let why = format!(
                "it has no {key}, so {ticks} ticks of {tick} ms are used, unless the scenario or --set says otherwise"
            );
            self.warn(file.error(None, why));
        }
    }

    fn warn(&mut self, warning: ConfigError) {
        self.warnings.push(warning.to_string());
    }
}

/// ZooKeeper takes that as it takes `sessionRequireClientSASLAuth`.
fn enforces_sasl(file: &Properties) -> bool {
    let has = |key, word| {
        file.get(key)
            .is_some_and(|it| it.value.to_lowercase().contains(word))
    };
    has("enforce.auth.enabled", "true") && has("enforce.auth.schemes", "sasl")
}

fn doubts(file: &Properties) -> Vec<String> {
    let in_force =
        (file.entries.iter().map(|entry| &entry.key).unique()).flat_map(|key| file.get(key));
    let in_force =
        in_force.filter(|it| !(it.key.starts_with("enforce.auth.") && enforces_sasl(file)));
    let asked = in_force.filter_map(|it| Some((untested_feature(&it.key, &it.value)?, &it.key)));
    let doubt = |(feature, keys): (&str, Vec<&String>)| {
        let keys = keys.iter().join(", ");
        let why = format!(
            "it asks for {feature} ({keys}), which the run went without. To test the rest, give a copy without those lines"
        );
        file.error(None, why).to_string()
    };
    let by_feature = BTreeMap::from_iter(asked.into_group_map());
    by_feature.into_iter().map(doubt).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const SERVERS: &str = "server.0=0.0.0.0:2888:3888\nserver.7=[::1]:2888:3888;2181\n\
        server.8=zk8.example:2888:3888:participant\nserver.9=zk9.example:2888:3888:observer\n";

    fn read(text: &str) -> Result<Deployment, String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("zoo.cfg"), text).unwrap();
        fs::write(folder.path().join("zoo.cfg.dynamic"), SERVERS).unwrap();
        Deployment::read(&folder.path().join("zoo.cfg"), NetworkKind::Switch, false)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn settings_and_shape_are_kept_and_places_are_not() {
        let deployment = read(
            "initLimit 7\r\nsyncLimit=1\r\nsyncLimit : 4 \r\ndataDir=/srv/zk\r\nmaxClientCnxns=60\r\n\
             dynamicConfigFile=/etc/zk/zoo.cfg.dynamic\r\nsslQuorum=true\r\nssl.keyStore.location=/k\r\n\
             metricsProvider.httpPort=7000\r\nsnapcount=5\r\n",
        )
        .unwrap();
        let kept = deployment
            .settings
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .join(" ");
        assert_eq!(kept, "initLimit=7 sslQuorum=true syncLimit=4 tickTime=3000");
        assert_eq!(deployment.shape, Some((3, 1)));
        let warnings = deployment.warnings.join("\n");
        assert!(
            warnings.contains("zoo.cfg:10: ZooKeeper has no setting `snapcount`"),
            "{warnings}"
        );
        assert!(warnings.contains("did you mean `snapCount`?"));
        assert!(warnings.contains("ports for TLS: ssl.keyStore.location"));
        assert!(warnings.contains("metricsProvider.httpPort"));
    }

    #[test]
    fn what_a_run_does_otherwise_than_the_file_is_noted() {
        let limits = "tickTime=200\ninitLimit=10\nsyncLimit=5\n";
        let rest = format!(
            "dataDir=/srv/zk\nautopurge.purgeInterval=1\n{}",
            SERVERS.replace("::1", "2001:db8::1")
        );
        let netty = "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory";
        for (lines, kept, note) in [
            (netty, true, None),
            ("leader.maxConcurrentSnapshots=5", true, None),
            (
                "forceSync=no # fast",
                true,
                Some("zoo.cfg:4: forceSync: ZooKeeper takes the comment for a part of the value"),
            ),
            ("secureClientPort=2281", true, None),
            ("dataLogDir=/srv/log", true, None),
            ("dataLogDir=/srv/zk/", false, None),
            ("client.portUnification=true", true, None),
            (
                "jute.maxbuffer=8388608",
                false,
                Some("--jvm-flags takes as -Djute.maxbuffer=VALUE. It is left out."),
            ),
            (
                "maxHeap=1g",
                false,
                Some("zoo.cfg:4: ZooKeeper has no setting `maxHeap`. It is left out."),
            ),
        ] {
            let deployment = read(&format!("{limits}{lines}\n{rest}")).unwrap();
            assert_eq!(deployment.settings.len(), 4 + usize::from(kept), "{lines}");
            let warnings = deployment.warnings.join("\n");
            assert!(
                note.map_or(warnings.is_empty(), |note| warnings.ends_with(note)),
                "{warnings}"
            );
        }
    }

    #[test]
    fn only_a_feature_that_is_asked_for_and_left_out_is_a_doubt() {
        for (lines, feature) in [
            ("quorum.auth.enableSasl=true", None),
            (
                "enforce.auth.enabled=true\nenforce.auth.schemes=digest,sasl",
                None,
            ),
            (
                "enforce.auth.enabled=true\nenforce.auth.schemes=x509",
                Some("a login from every client"),
            ),
            (
                "authProvider.1=a.SASLAuthenticationProvider",
                Some("a SASL provider of your own"),
            ),
            ("observerMasterPort=2191", None),
            (
                "multiAddress.enabled=true\nmultiAddress.enabled=false",
                None,
            ),
            ("DigestAuthenticationProvider.superDigest=super:x", None),
            ("metricsProvider.httpPort=7000", None),
        ] {
            let file = read(&format!("initLimit=10\nsyncLimit=5\n{lines}\n{SERVERS}"));
            let doubts = file.unwrap().doubts.concat();
            let is_right = feature.map_or(doubts.is_empty(), |it| doubts.contains(it));
            assert!(is_right, "{lines}: {doubts}");
        }
    }

    #[test]
    fn what_zookeeper_would_refuse_is_refused() {
        for (text, words) in [
            (
                format!("tickTime={{{{ tick }}}}\n{SERVERS}"),
                "zoo.cfg:1: tickTime must be a whole number",
            ),
            (format!("initLimit=5\n{SERVERS}"), "syncLimit is missing"),
            (
                format!("initLimit=5\nsyncLimit=0\n{SERVERS}"),
                "zoo.cfg:2: syncLimit must be above 0",
            ),
            (
                "tickTime=200\nmaxClientCnxns=200 # per host".into(),
                "zoo.cfg:2: maxClientCnxns: a comment cannot follow a value",
            ),
            (
                "tickTime=200\nminSessionTimeout=4s".into(),
                "zoo.cfg:2: minSessionTimeout must be a whole number",
            ),
            (
                format!("dynamicConfigFile=absent\n{SERVERS}"),
                "zoo.cfg:2: with a dynamicConfigFile, server lines belong in that file",
            ),
            (
                format!("\u{feff}initLimit=5\nsyncLimit=2\n{SERVERS}"),
                "zoo.cfg:1: the file's byte-order mark hides initLimit",
            ),
            (String::new(), "this is no zoo.cfg"),
        ] {
            let error = read(&text).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}
