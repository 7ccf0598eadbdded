//! Asking a node what it is.

use std::io;
use std::net::SocketAddrV4;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use zoobreak_formats::client::{Mode, NOT_SERVING, Srvr};
use zoobreak_formats::data_dir::{self, CURRENT_EPOCH};
use zoobreak_history::{NodeId, Role, RoleSample, Zxid};

const PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_ANSWER: u64 = 1 << 16;

/// `files` is the node's `version-2` folder.
pub(crate) async fn ask_role(node: NodeId, address: SocketAddrV4, files: &Path) -> RoleSample {
    let stored_epoch = || {
        data_dir::read_number(&files.join(CURRENT_EPOCH))
            .ok()
            .flatten()
    };
    let before = stored_epoch();
    let mut answer = Vec::new();
    // A server may reset the connection after answering, so only the answer counts.
    let _ = timeout(PATIENCE, srvr(address, &mut answer)).await;
    let answer = String::from_utf8_lossy(&answer);
    let parsed = Srvr::parse(&answer);
    let role = match parsed.as_ref().map(|srvr| srvr.mode) {
        Some(Mode::Leader) => Role::Leader,
        Some(Mode::Follower) => Role::Follower,
        Some(Mode::Observer) => Role::Observer,
        Some(Mode::Standalone | Mode::ReadOnly) => Role::Looking,
        None if answer.contains(NOT_SERVING) => Role::Looking,
        None => Role::Unresponsive,
    };
    let epoch = stored_epoch().filter(|after| before == Some(*after));
    RoleSample {
        node,
        role,
        zxid: parsed.map(|srvr| Zxid(srvr.zxid)),
        epoch,
    }
}

async fn srvr(address: SocketAddrV4, answer: &mut Vec<u8>) -> io::Result<usize> {
    let mut stream = TcpStream::connect(address).await?;
    stream.write_all(b"srvr").await?;
    stream.take(LONGEST_ANSWER).read_to_end(answer).await
}
