//! What an application's commands are told of the run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, io};

use itertools::Itertools;
use zoobreak_history::{AppId, NodeId, RunInfo};
use zoobreak_sandbox::{Host, Network};

use super::hosts_of;
use crate::sasl::{self, Sasl};
use crate::settings::{CLIENT_PORT, host};

/// Every JVM takes flags from it.
const JAVA_FLAGS: &str = "JAVA_TOOL_OPTIONS";

pub(super) struct Environment {
    servers: Vec<NodeId>,
    network: Arc<dyn Network>,
    /// The same for every command.
    common: Vec<(&'static str, OsString)>,
}

impl Environment {
    /// Makes in `folder` what the variables name.
    pub(super) fn prepare(
        info: &RunInfo,
        folder: PathBuf,
        servers: &[NodeId],
        network: &Arc<dyn Network>,
    ) -> io::Result<Self> {
        let shared = folder.join("shared");
        fs::create_dir_all(&shared)?;
        let hosts = hosts_of(&info.settings.apps).into_iter();
        let hosts = hosts.map(|it| network.guest_address(it)).join(",");
        let session = info.scenario.workload.session_timeout.0.as_millis();
        let mut common = vec![
            ("ZOOBREAK_SHARED", shared.into()),
            ("ZOOBREAK_HOSTS", hosts.into()),
            ("ZOOBREAK_SESSION_MS", session.to_string().into()),
        ];
        if Sasl::of(&info.scenario).is_some_and(|it| it.from_clients) {
            sasl::write_for_client(&folder)?;
            let file = folder.join(sasl::JAAS_FILE);
            let ours = sasl::java_flags(&file).map(|flag| format!("\"{flag}\""));
            let flags = env::var(JAVA_FLAGS).into_iter().chain(ours).join(" ");
            common.extend([("ZOOBREAK_JAAS", file.into()), (JAVA_FLAGS, flags.into())]);
        }
        Ok(Self {
            servers: servers.into(),
            network: network.clone(),
            common,
        })
    }

    pub(super) fn of(&self, id: AppId, from: Host) -> Vec<(&'static str, OsString)> {
        let address = |&node| self.network.dial_address(from, host(node), CLIENT_PORT);
        let own = [
            (
                "ZOOBREAK_CONNECT",
                self.servers.iter().map(address).join(","),
            ),
            ("ZOOBREAK_APP", id.to_string()),
            (
                "ZOOBREAK_HOST",
                self.network.guest_address(from).to_string(),
            ),
        ];
        let own = own.map(|(name, value)| (name, value.into()));
        self.common.iter().cloned().chain(own).collect()
    }
}
