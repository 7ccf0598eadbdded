//! Asking a node what it is, and which sessions it knows.

use std::net::SocketAddrV4;
use std::path::Path;
use std::time::Duration;

use tokio::time::timeout;
use zoobreak_formats::client::{Dump, Mode, NOT_SERVING, Srvr};
use zoobreak_formats::data_dir::{self, CURRENT_EPOCH};
use zoobreak_history::{NodeId, Role, RoleSample, Sessions, Zxid};
use zoobreak_workloads::Entrance;

const PATIENCE: Duration = Duration::from_secs(1);

/// `files` is the node's `version-2` folder.
pub(crate) async fn ask_role(node: NodeId, address: SocketAddrV4, files: &Path) -> RoleSample {
    let stored_epoch = || {
        data_dir::read_number(&files.join(CURRENT_EPOCH))
            .ok()
            .flatten()
    };
    let before = stored_epoch();
    let sample = ask_srvr(node, address, &Entrance::default()).await;
    let epoch = stored_epoch().filter(|after| before == Some(*after));
    RoleSample { epoch, ..sample }
}

/// The answer has no epoch.
pub(crate) async fn ask_srvr(
    node: NodeId,
    address: SocketAddrV4,
    entrance: &Entrance,
) -> RoleSample {
    let answer = ask(address, entrance, "srvr").await;
    let parsed = Srvr::parse(&answer);
    let role = match parsed.as_ref().map(|srvr| srvr.mode) {
        Some(Mode::Leader) => Role::Leader,
        Some(Mode::Follower) => Role::Follower,
        Some(Mode::Observer) => Role::Observer,
        Some(Mode::Standalone | Mode::ReadOnly) => Role::Looking,
        None if answer.contains(NOT_SERVING) => Role::Looking,
        None => Role::Unresponsive,
    };
    RoleSample {
        node,
        role,
        zxid: parsed.map(|srvr| Zxid(srvr.zxid)),
        epoch: None,
    }
}

pub(crate) async fn ask_sessions(address: SocketAddrV4) -> Option<Sessions> {
    let dump = Dump::parse(&ask(address, &Entrance::default(), "dump").await)?;
    Some(Sessions {
        ids: dump.sessions,
        of_leader: dump.is_leader,
    })
}

async fn ask(address: SocketAddrV4, entrance: &Entrance, word: &str) -> String {
    let mut answer = Vec::new();
    let _ = timeout(PATIENCE, entrance.ask(address, word, &mut answer)).await;
    String::from_utf8_lossy(&answer).into()
}
