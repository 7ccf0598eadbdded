//! What zoo.cfg and myid say, with ZooKeeper's defaults.

use std::collections::{BTreeMap, BTreeSet};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

use zoobreak_formats::config::{ConfigError, Server, ServerAddress, ZooCfg, host_and_port};
use zoobreak_formats::data_dir::{self, VERSION_FOLDER};
use zoobreak_formats::properties::Properties;

use crate::defect::Defect;
use crate::units::{Millis, Sid};

/// What the protocol needs to know.
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) id: Sid,
    pub(crate) voters: BTreeSet<Sid>,
    pub(crate) observers: BTreeSet<Sid>,
    /// The members, as votes and NEWLEADER carry them.
    pub(crate) membership: String,
    pub(crate) standalone: bool,
    pub(crate) leader_serves: bool,
    pub(crate) tick: Millis,
    pub(crate) init_limit: Millis,
    pub(crate) sync_limit: Millis,
    pub(crate) min_session_timeout: Millis,
    pub(crate) max_session_timeout: Millis,
    pub(crate) max_notification_interval: Millis,
    pub(crate) snap_count: u64,
    pub(crate) commit_log_count: usize,
    pub(crate) defect: Option<Defect>,
}

impl Settings {
    pub(crate) fn has(&self, defect: Defect) -> bool {
        self.defect == Some(defect)
    }

    pub(crate) fn is_observer(&self) -> bool {
        self.observers.contains(&self.id)
    }

    pub(crate) fn quorum(&self) -> usize {
        let half = self.voters.len() / 2;
        if self.has(Defect::MinorityQuorum) {
            half.max(1)
        } else {
            half + 1
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct StorageSettings {
    /// Also holds the epoch files.
    pub(crate) snapshot_dir: PathBuf,
    pub(crate) log_dir: PathBuf,
    pub(crate) sync_log: bool,
    /// Log files grow by this many bytes at a time.
    pub(crate) preallocation: u64,
    pub(crate) defect: Option<Defect>,
}

/// The settings, and where the node's sockets and files are.
#[derive(Debug)]
pub(crate) struct Deployment {
    pub(crate) settings: Settings,
    pub(crate) storage: StorageSettings,
    /// Empty for a standalone node.
    pub(crate) members: BTreeMap<Sid, ServerAddress>,
    pub(crate) client_address: String,
    pub(crate) cnx_timeout: Millis,
    /// The four-letter words that are answered.
    pub(crate) whitelist: Vec<String>,
}

impl Deployment {
    pub(crate) fn read(file: &Path, defect: Option<Defect>) -> Result<Self, ConfigError> {
        let ZooCfg {
            properties,
            servers,
        } = ZooCfg::read(file)?;
        let cfg = &properties;
        if let Some(entry) = cfg.get("electionAlg").filter(|entry| entry.value != "3") {
            let reason = "electionAlg must be 3: ZooKeeper 3.6 removed the other algorithms";
            return Err(cfg.error(Some(entry), reason));
        }
        let data_dir = PathBuf::from(text(cfg, "dataDir").ok_or_else(|| missing(cfg, "dataDir"))?);
        let log_dir = text(cfg, "dataLogDir").map_or(data_dir.clone(), PathBuf::from);
        let standalone = servers.is_empty()
            || servers.len() == 1 && text(cfg, "standaloneEnabled") != Some("false");
        let (own, ensemble) = match standalone {
            true => (servers.first(), &[][..]),
            false => (Some(own_line(cfg, &servers, &data_dir)?), &servers[..]),
        };
        let settings = protocol_settings(cfg, ensemble, own.map_or(0, |own| own.id), defect)?;
        let member = |server: &Server| (server.id, server.addresses[0].clone());
        let words = text(cfg, "4lw.commands.whitelist").unwrap_or_default();
        let whitelist = words.split(',').map(str::trim).chain(["srvr"]);
        Ok(Self {
            storage: StorageSettings {
                snapshot_dir: data_dir.join(VERSION_FOLDER),
                log_dir: log_dir.join(VERSION_FOLDER),
                sync_log: text(cfg, "forceSync") != Some("no") && !settings.has(Defect::SkipFsync),
                preallocation: positive(cfg, "preAllocSize")?.unwrap_or(64 << 10) << 10,
                defect: settings.defect,
            },
            settings,
            members: ensemble.iter().map(member).collect(),
            client_address: client_address(cfg, own)?,
            cnx_timeout: positive(cfg, "cnxTimeout")?.unwrap_or(5000),
            whitelist: whitelist.map(String::from).collect(),
        })
    }
}

/// A standalone node has no `ensemble`.
fn protocol_settings(
    cfg: &Properties,
    ensemble: &[Server],
    id: Sid,
    defect: Option<Defect>,
) -> Result<Settings, ConfigError> {
    let standalone = ensemble.is_empty();
    let tick = positive(cfg, "tickTime")?.unwrap_or(3000);
    let limit = |key| match positive(cfg, key)? {
        Some(ticks) => Ok(ticks * tick),
        None if standalone => Ok(Millis::from(u32::MAX)),
        None => Err(missing(cfg, key)),
    };
    let session_timeout = |key, default_ticks| match text(cfg, key) {
        None | Some("-1") => Ok(default_ticks * tick),
        Some(_) => positive(cfg, key).map(Option::unwrap_or_default),
    };
    let ids = |observer| {
        let servers = ensemble.iter().filter(|server| server.observer == observer);
        servers.map(|server| server.id).collect()
    };
    let line = |server: &Server| format!("server.{}={server}\n", server.id);
    let lines: String = ensemble.iter().map(line).collect();
    let (voters, membership) = match standalone {
        true => ([id].into(), String::new()),
        false => (ids(false), lines + "version=0"),
    };
    let settings = Settings {
        id,
        voters,
        observers: ids(true),
        membership,
        standalone,
        leader_serves: standalone || text(cfg, "leaderServes") != Some("no"),
        tick,
        init_limit: limit("initLimit")?,
        sync_limit: limit("syncLimit")?,
        min_session_timeout: session_timeout("minSessionTimeout", 2)?,
        max_session_timeout: session_timeout("maxSessionTimeout", 20)?,
        max_notification_interval: positive(cfg, "fastleader.maxNotificationInterval")?
            .unwrap_or(60_000),
        snap_count: positive(cfg, "snapCount")?.unwrap_or(100_000),
        commit_log_count: positive(cfg, "commitLogCount")?.unwrap_or(500) as usize,
        defect,
    };
    if settings.voters.is_empty() {
        return Err(cfg.error(None, "every server is an observer; at least one must vote"));
    }
    if settings.min_session_timeout > settings.max_session_timeout {
        let [least, most] = ["minSessionTimeout", "maxSessionTimeout"];
        let reason = format!("{least} must not be larger than {most}");
        return Err(cfg.error(cfg.get(least).or(cfg.get(most)), reason));
    }
    Ok(settings)
}

/// The server line that myid names.
fn own_line<'a>(
    cfg: &Properties,
    servers: &'a [Server],
    data_dir: &Path,
) -> Result<&'a Server, ConfigError> {
    let file = data_dir.join("myid");
    let error = |reason| ConfigError {
        file: file.clone(),
        line: None,
        reason,
    };
    let id = data_dir::read_number(&file).map_err(|cause| error(cause.to_string()))?;
    let id = id.ok_or_else(|| error("missing; it must hold this server's id".into()))?;
    let own = servers.iter().find(|server| server.id == id);
    let zoo_cfg = cfg.file.display();
    own.ok_or_else(|| error(format!("holds {id}, but {zoo_cfg} has no server.{id}")))
}

fn client_address(cfg: &Properties, own: Option<&Server>) -> Result<String, ConfigError> {
    let in_line = own.and_then(|server| server.client.as_ref());
    let in_setting = cfg.number("clientPort")?.map(NonZeroU16::get);
    let port = in_line.map(|line| line.port).or(in_setting);
    let port = port.ok_or_else(|| missing(cfg, "clientPort"))?;
    if in_setting.is_some_and(|other| other != port) {
        let reason = format!("clientPort differs from {port} in this server's line");
        return Err(cfg.error(cfg.get("clientPort"), reason));
    }
    let host = text(cfg, "clientPortAddress").or(in_line.and_then(|line| line.host.as_deref()));
    let host = host.unwrap_or("0.0.0.0").trim_matches(['[', ']']);
    Ok(host_and_port(host, port))
}

fn text<'a>(cfg: &'a Properties, key: &str) -> Option<&'a str> {
    cfg.get(key)
        .map(|entry| entry.value.as_str())
        .filter(|value| !value.is_empty())
}

/// A number from 1 to Java's largest int.
fn positive(cfg: &Properties, key: &str) -> Result<Option<u64>, ConfigError> {
    cfg.number::<i32>(key)?;
    Ok(cfg
        .number::<NonZeroU32>(key)?
        .map(|number| number.get().into()))
}

fn missing(cfg: &Properties, key: &str) -> ConfigError {
    cfg.error(None, format!("{key} is not set"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const ENSEMBLE: &str =
        "clientPort=2181\ninitLimit=10\nsyncLimit=5\nserver.1=a:1:2\nserver.2=b:1:2\n";

    fn read(text: &str, myid: &str) -> Result<Deployment, ConfigError> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("zoo.cfg");
        fs::write(
            &file,
            format!("dataDir={}\n{text}", folder.path().display()),
        )
        .unwrap();
        fs::write(folder.path().join("myid"), myid).unwrap();
        Deployment::read(&file, None)
    }

    #[test]
    fn limits_count_ticks() {
        let Deployment {
            settings,
            cnx_timeout,
            ..
        } = read(ENSEMBLE, "2\r\n").unwrap();
        assert_eq!(
            (settings.id, settings.init_limit, settings.sync_limit),
            (2, 30_000, 15_000)
        );
        assert_eq!(
            (settings.min_session_timeout, settings.max_session_timeout),
            (6000, 60_000)
        );
        assert_eq!(cnx_timeout, 5000);
    }

    #[test]
    fn without_servers_the_node_is_standalone() {
        assert!(read("clientPort=2181", "").unwrap().settings.standalone);
    }

    #[test]
    fn mistakes_are_refused_with_their_cause() {
        for (extra, myid, cause) in [
            ("electionAlg=1", "1", "zoo.cfg:7: electionAlg must be 3"),
            (
                "tickTime=0",
                "1",
                "zoo.cfg:7: tickTime must be a whole number",
            ),
            (
                "tickTime=2s",
                "1",
                "zoo.cfg:7: tickTime must be a whole number",
            ),
            ("minSessionTimeout=99999", "1", "must not be larger"),
            ("server.1=a:1:2;99", "1", "clientPort differs"),
            ("", "3", "has no server.3"),
            ("", "one", "myid: expected one decimal number"),
        ] {
            let error = read(&format!("{ENSEMBLE}{extra}"), myid)
                .unwrap_err()
                .to_string();
            assert!(error.contains(cause), "{error}");
        }
        let error = read(&ENSEMBLE.replace("syncLimit", "#"), "1").unwrap_err();
        assert_eq!(error.reason, "syncLimit is not set");
    }
}
