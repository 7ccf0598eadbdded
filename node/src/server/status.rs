//! The four-letter words.

use zoobreak_formats::client::{Mode, NOT_SERVING};

use super::{Role, Server};

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "-zoobreak, built-in node");

impl Server {
    /// `None` while the node elects or synchronises.
    pub(crate) fn mode(&self) -> Option<Mode> {
        self.peer.clients.are_served().then(|| match self.role {
            _ if self.peer.settings.standalone => Mode::Standalone,
            _ if self.peer.settings.is_observer() => Mode::Observer,
            Role::Leading(..) => Mode::Leader,
            _ => Mode::Follower,
        })
    }

    pub(crate) fn answer_word(&self, word: &str) -> String {
        match (word, self.mode()) {
            ("ruok", _) => "imok".to_owned(),
            ("srvr", Some(mode)) => self.srvr(mode),
            ("mntr", Some(mode)) => self.mntr(mode),
            ("srvr" | "mntr", None) => format!("{NOT_SERVING}\n"),
            _ => format!("{word} is not implemented by the built-in node.\n"),
        }
    }

    /// ZooKeeper counts the root twice.
    fn node_count(&self) -> usize {
        self.peer.db.tree.znode_count() + 1
    }

    fn srvr(&self, mode: Mode) -> String {
        let clients = &self.peer.clients;
        format!(
            "Zookeeper version: {VERSION}\nConnections: {}\nOutstanding: {}\nZxid: {:#x}\nMode: {}\nNode count: {}\n",
            clients.count(),
            clients.outstanding(),
            clients.visible_zxid(&self.peer.db),
            mode.name(),
            self.node_count(),
        )
    }

    fn mntr(&self, mode: Mode) -> String {
        let (clients, tree) = (&self.peer.clients, &self.peer.db.tree);
        let mut text = format!("zk_version\t{VERSION}\nzk_server_state\t{}\n", mode.name());
        if let Some((state, _)) = self.settled() {
            text += &format!(
                "zk_peer_state\t{} - broadcast\n",
                state.name().to_lowercase()
            );
        }
        let mut counts = vec![
            ("num_alive_connections", clients.count()),
            ("outstanding_requests", clients.outstanding()),
            ("znode_count", self.node_count()),
            (
                "ephemerals_count",
                tree.sessions()
                    .map(|(id, _)| tree.ephemerals(id).count())
                    .sum(),
            ),
            ("global_sessions", tree.sessions().count()),
        ];
        if let Role::Leading(_, leader) = &self.role {
            counts.extend([
                ("learners", leader.learners()),
                ("synced_followers", leader.synced_followers()),
            ]);
        }
        text.extend(
            counts
                .iter()
                .map(|(key, count)| format!("zk_{key}\t{count}\n")),
        );
        text
    }
}

/// The simulation's view into a node.
#[cfg(test)]
impl Server {
    pub(crate) fn applied_zxid(&self) -> i64 {
        self.peer.db.applied_zxid()
    }

    pub(crate) fn tree(&self) -> zoobreak_formats::snapshot::Snapshot {
        self.peer.db.tree.to_snapshot()
    }

    /// What precedes a proposal that this node has just made.
    pub(crate) fn zxid_before(&self, proposal: i64) -> i64 {
        let earlier = self
            .peer
            .db
            .recent()
            .map(|entry| entry.zxid)
            .filter(|zxid| *zxid < proposal);
        earlier.fold(self.applied_zxid(), i64::max)
    }
}
