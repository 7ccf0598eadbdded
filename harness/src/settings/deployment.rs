//! What a run takes over from a user's zoo.cfg. No host or folder that it names is touched.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use zoobreak_formats::config::{ConfigError, ZooCfg};
use zoobreak_formats::properties::Properties;

use super::keys::Key;
use super::{CONNECT_TIMEOUT, FIXED, Settings};
use crate::{Error, NetworkKind};

const DEFAULT_TICK_MS: &str = "3000";

#[derive(Clone, Debug)]
pub struct Deployment {
    pub settings: Settings,
    /// Voters and observers, unless the file describes a single server.
    pub shape: Option<(u8, u8)>,
    /// What was not taken over, and why.
    pub warnings: Vec<String>,
}

impl Deployment {
    /// With `force_keys`, keys that ZooKeeper is not known to have are kept.
    pub fn read(file: &Path, network: NetworkKind, force_keys: bool) -> Result<Self, Error> {
        let read = ZooCfg::read(file).and_then(|config| Self::of(&config, network, force_keys));
        read.map_err(|error| Error::Input(error.to_string()))
    }

    fn of(config: &ZooCfg, network: NetworkKind, force_keys: bool) -> Result<Self, ConfigError> {
        let properties = &config.properties;
        let count = |observer| {
            let servers = config
                .servers
                .iter()
                .filter(|server| server.observer == observer);
            u8::try_from(servers.count()).unwrap_or(u8::MAX)
        };
        let shape = (count(false) > 1).then(|| (count(false), count(true)));
        check_timeouts(properties, shape.is_some())?;

        let mut settings = Settings::from([("tickTime".into(), DEFAULT_TICK_MS.into())]);
        let (mut warnings, mut dropped) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for entry in &properties.entries {
            let key = entry.key.as_str();
            let mut drop_since = |why| dropped.entry(why).or_default().push(key);
            match Key::of(key) {
                _ if FIXED.iter().any(|(fixed, _)| *fixed == key) => {}
                _ if key == CONNECT_TIMEOUT && network == NetworkKind::Proxy => {
                    drop_since("on the proxy network no connect can hang");
                }
                Key::Replaced => {}
                Key::Unsupported(why) => drop_since(why),
                Key::Unknown { nearest } if !force_keys => {
                    let why = format!(
                        "ZooKeeper has no setting `{key}`, so it is left out; did you mean `{nearest}`?"
                    );
                    warnings.push(properties.error(Some(entry), why).to_string());
                }
                Key::Known | Key::Unknown { .. } => {
                    settings.insert(key.into(), entry.value.clone());
                }
            }
        }
        let about_file = |text: String| properties.error(None, text).to_string();
        for (why, keys) in dropped {
            let keys = keys.into_iter().unique().join(", ");
            warnings.push(about_file(format!("dropped, since {why}: {keys}")));
        }
        if shape.is_none() {
            warnings.push(about_file(
                "it lists no ensemble, so the scenario's nodes are used".into(),
            ));
        }
        Ok(Self {
            settings,
            shape,
            warnings,
        })
    }
}

fn check_timeouts(properties: &Properties, is_ensemble: bool) -> Result<(), ConfigError> {
    for key in ["tickTime", "initLimit", "syncLimit", CONNECT_TIMEOUT] {
        match properties.number::<i32>(key)? {
            Some(..=0) => {
                return Err(properties.error(properties.get(key), format!("{key} must be above 0")));
            }
            None if key.ends_with("Limit") && is_ensemble => {
                let why = format!(
                    "{key} is missing; it has no default, and ZooKeeper would refuse to start"
                );
                return Err(properties.error(None, why));
            }
            None if key == "tickTime" && !is_ensemble && properties.get("dataDir").is_none() => {
                let why = "this is no zoo.cfg: it has neither tickTime, dataDir nor server lines";
                return Err(properties.error(None, why));
            }
            _ => {}
        }
    }
    Ok(())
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
            "\u{feff}initLimit 7\r\nsyncLimit=1\r\nsyncLimit : 4 \r\ndataDir=/srv/zk\r\nmaxClientCnxns=60\r\n\
             dynamicConfigFile=/etc/zk/zoo.cfg.dynamic\r\nsslQuorum=true\r\nssl.keyStore.location=/k\r\n\
             metricsProvider.httpPort=7000\r\nsnapcount=5\r\n",
        )
        .unwrap();
        let kept = deployment
            .settings
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .join(" ");
        assert_eq!(kept, "initLimit=7 syncLimit=4 tickTime=3000");
        assert_eq!(deployment.shape, Some((3, 1)));
        let warnings = deployment.warnings.join("\n");
        assert!(
            warnings.contains("zoo.cfg:10: ZooKeeper has no setting `snapcount`"),
            "{warnings}"
        );
        assert!(warnings.contains("did you mean `snapCount`?"));
        assert!(warnings.contains("TLS is not tested: sslQuorum, ssl.keyStore.location"));
        assert!(warnings.contains("metricsProvider.httpPort"));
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
            (String::new(), "this is no zoo.cfg"),
        ] {
            let error = read(&text).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}
