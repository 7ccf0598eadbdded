//! For each kind of diagnosis: its name, what to try, and the scenario that reproduces it.

use super::Kind;

impl Kind {
    pub fn name(self) -> &'static str {
        self.entry().0
    }

    pub fn title(self) -> &'static str {
        self.entry().1
    }

    /// A built-in scenario that leaves the same lines.
    pub fn scenario(self) -> &'static str {
        self.entry().2
    }

    pub fn command(self) -> String {
        format!("zoobreak run {} --target zookeeper", self.scenario())
    }

    #[rustfmt::skip]
    fn entry(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::EpochFiles => ("epoch-files", "A node refuses to start over its epoch files", "epoch-files"),
            Self::EpochTooHigh => ("epoch-too-high", "A node cannot join because of its epoch", "epoch-skew"),
            Self::InitLimit => ("init-limit", "A leader is elected, then dropped when initLimit runs out", "tight-init-limit"),
            Self::QuorumPort => ("quorum-port", "The leader's quorum port cannot be reached", "blocked-quorum-port"),
            Self::SlowFsync => ("slow-fsync", "Slow fsync", "slow-fsync"),
            Self::LeaderHung => ("leader-hung", "The leader hung or was paused", "leader-pause"),
            Self::Partition => ("partition", "A network partition isolated the leader", "leader-isolated"),
            Self::LeaderSilent => ("leader-silent", "The leader fell silent", "leader-isolated"),
            Self::SyncLimit => ("sync-limit", "syncLimit × tickTime is too small for passing stalls", "leader-pause"),
            Self::NoMajority => ("no-majority", "No leader, for want of a majority", "majority-down"),
            Self::NodeCutOff => ("node-cut-off", "A node lost touch with a leader that stayed", "hanging-connect"),
            Self::FrequentElections => ("frequent-elections", "Frequent re-election", "leader-kill"),
            Self::Truncation => ("truncation", "A node truncated its log", "lawful-truncation"),
            Self::ClientErrors => ("client-errors", "Client errors during elections", "leader-pause"),
            Self::OlderRound => ("older-round", "Votes from older rounds", "majority-down"),
        }
    }

    /// The setting or check to try.
    pub fn advice(self) -> &'static str {
        match self {
            Self::EpochFiles => {
                "Look at acceptedEpoch and currentEpoch in dataDir/version-2. Do not raise them by \
                 hand: a stale node with high epochs can win an election and erase committed \
                 writes. While the others have a leader, move this node's version-2 folders aside \
                 and start it; it gets a snapshot."
            }
            Self::EpochTooHigh => {
                "Find out where its acceptedEpoch came from: a restore, another ensemble's data or \
                 an edit. If the data is this ensemble's and currentEpoch is not above the \
                 leader's, restart the leader; the next epoch will pass it. Otherwise move the \
                 node's version-2 folders aside first, or it may win and erase committed writes."
            }
            Self::InitLimit => {
                "Raise initLimit until initLimit × tickTime covers several round trips and the \
                 transfer of a snapshot. Check that every node can reach the leader's quorum port, \
                 the first of the two in server.N."
            }
            Self::QuorumPort => {
                "Check firewalls and the server.N lines for the quorum port, the first of the two. \
                 It is open only while a node leads, so test it then."
            }
            Self::SlowFsync => {
                "Put dataLogDir on a device of its own and look for what else loads it. Raise \
                 syncLimit above the slowest fsync meanwhile. forceSync=no is no cure: it loses \
                 acknowledged writes when power fails."
            }
            Self::LeaderHung => {
                "Look at that node's GC log, swap, CPU throttling and VM stalls at these times. \
                 jvm.pause.monitor=true (3.6 and later) logs such pauses."
            }
            Self::Partition => {
                "Check the network between the leader and the others at these times. Raise \
                 syncLimit only if the cuts are shorter than the outage you can accept."
            }
            Self::LeaderSilent => {
                "Check that host's uptime, GC log and network at these times, and add its \
                 ZooKeeper log if it is missing."
            }
            Self::SyncLimit => {
                "Raise syncLimit until syncLimit × tickTime outlasts the stall. A real failure \
                 then takes that much longer to detect; zoobreak compare --vary syncLimit=A,B \
                 measures both sides."
            }
            Self::NoMajority => {
                "Start the missing nodes or open their election ports, the second of the two in \
                 server.N. Waiting nodes resend at intervals that double up to 60 s, so recovery \
                 may lag the repair by a minute."
            }
            Self::NodeCutOff => {
                "Check that node's network, GC log and disk at these times. Writes went on without \
                 it, but its clients had to move."
            }
            Self::FrequentElections => {
                "Treat the causes diagnosed with it. Votes that differ cannot unseat a leader, and \
                 a restart does not help rounds converge."
            }
            Self::Truncation => {
                "No action is needed if the node was a leader, or ahead of one, when that leader \
                 failed: the tail was never committed. If clients miss acknowledged writes, check \
                 for edited epoch files, wiped data, forceSync=no, and a release before 3.8.5 or \
                 3.9.2."
            }
            Self::ClientErrors => {
                "Clients must reconnect and treat a write in flight as of unknown outcome: a node \
                 closes its connections when it loses its role, whatever the session timeout. \
                 Against expiry, set session timeouts above syncLimit × tickTime plus an election."
            }
            Self::OlderRound => {
                "No action is needed. The receiver answers with its own round and the sender moves \
                 up to it. Do not restart nodes for this."
            }
        }
    }
}
