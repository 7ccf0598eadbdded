//! The four-letter words.

use zoobreak_formats::client::{Mode, NOT_SERVING};
use zoobreak_formats::election::PeerState;

use super::leader::Leader;
use super::peer::Peer;

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "-zoobreak, built-in node");

/// `None` while the node elects or synchronises, and on a leader that takes no clients.
pub(super) fn mode(peer: &Peer, leader: Option<&Leader>) -> Option<Mode> {
    peer.clients.are_welcome().then(|| match leader {
        _ if peer.settings.standalone => Mode::Standalone,
        _ if peer.settings.is_observer() => Mode::Observer,
        Some(_) => Mode::Leader,
        None => Mode::Follower,
    })
}

pub(super) fn answer(word: &str, peer: &Peer, leader: Option<&Leader>) -> String {
    match (word, mode(peer, leader)) {
        ("ruok", _) => "imok".to_owned(),
        ("srvr", Some(mode)) => srvr(mode, peer),
        ("mntr", Some(mode)) => mntr(mode, peer, leader),
        ("dump", Some(_)) => dump(peer),
        ("srvr" | "mntr" | "dump", None) => format!("{NOT_SERVING}\n"),
        _ => format!("{word} is not implemented by the built-in node.\n"),
    }
}

/// ZooKeeper counts the root twice.
fn node_count(peer: &Peer) -> usize {
    peer.db.tree.znode_count() + 1
}

fn srvr(mode: Mode, peer: &Peer) -> String {
    format!(
        "Zookeeper version: {VERSION}\nConnections: {}\nOutstanding: {}\nZxid: {:#x}\nMode: {}\nNode count: {}\n",
        peer.clients.count(),
        peer.clients.outstanding(),
        peer.clients.visible_zxid(&peer.db),
        mode,
        node_count(peer),
    )
}

fn mntr(mode: Mode, peer: &Peer, leader: Option<&Leader>) -> String {
    let (clients, tree) = (&peer.clients, &peer.db.tree);
    let state = leader.map_or(peer.learner_state(), |_| PeerState::Leading);
    let mut text = format!(
        "zk_version\t{VERSION}\nzk_server_state\t{}\nzk_peer_state\t{} - broadcast\n",
        mode,
        state.name().to_lowercase()
    );
    let ephemerals = tree.sessions().flat_map(|(id, _)| tree.ephemerals(id));
    let mut add = |key, count| text += &format!("zk_{key}\t{count}\n");
    add("num_alive_connections", clients.count());
    add("outstanding_requests", clients.outstanding());
    add("znode_count", node_count(peer));
    add("ephemerals_count", ephemerals.count());
    add("global_sessions", tree.sessions().count());
    if let Some(leader) = leader {
        add("learners", leader.learners());
        add("synced_followers", leader.synced_followers());
    }
    text
}

/// As a learner of ZooKeeper's lists its sessions, and without the znodes and connections.
fn dump(peer: &Peer) -> String {
    let sessions = peer.db.tree.sessions();
    let lines =
        Vec::from_iter(sessions.map(|(id, timeout_ms)| format!("{id:#x}\t{timeout_ms}ms\n")));
    format!(
        "SessionTracker dump:\nGlobal Sessions({}):\n{}ephemeral nodes dump:\n",
        lines.len(),
        lines.concat()
    )
}
