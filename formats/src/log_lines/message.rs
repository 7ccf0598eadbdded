//! The messages that tell of elections and their causes.

use crate::election::PeerState;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Starting {
        myid: Option<i64>,
    },
    Setting(Limit, u32),
    /// It enters this state. A leader or follower is not yet established.
    Role(PeerState),
    NewElection {
        myid: i64,
    },
    Notification(Notification),
    /// It heard nothing, and waits this long next.
    Backoff {
        millis: u32,
    },
    NoElectionChannel {
        peer: i64,
    },
    Established {
        zxid: i64,
    },
    Diff {
        zxid: Option<i64>,
    },
    Trunc {
        zxid: Option<i64>,
    },
    Snap {
        zxid: Option<i64>,
    },
    UpToDate,
    /// The first proposal that a follower got from this leader.
    FirstProposal {
        zxid: i64,
    },
    LostLeader(Failure),
    CannotReachLeader(Failure),
    EpochBelowAccepted {
        offered: i64,
        accepted: i64,
    },
    /// At the leader.
    LearnerTimedOut,
    LearnerGone,
    AckOverdue,
    QuorumLost,
    InitLimitExpired,
    EpochFilesRefused,
    SlowFsync {
        millis: u32,
    },
    Paused {
        millis: u32,
    },
    SessionExpired,
    ClientRefused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    TickTime,
    InitLimit,
    SyncLimit,
}

/// What became of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    TimedOut,
    Closed,
}

/// A vote as its receiver logged it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notification {
    pub sender: i64,
    pub state: PeerState,
    pub leader: i64,
    pub zxid: i64,
    pub round: i64,
    pub peer_epoch: i64,
    /// Whether the receiver was LOOKING.
    pub is_looking: bool,
    /// In the words of 3.4, whose learners do not log UPTODATE.
    pub is_3_4: bool,
}

/// An entry whose meaning is in the exception on the next line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Awaiting {
    Following,
    Connecting,
    Handling,
    Anything,
}

/// Reads one server's entries and exceptions, in order.
#[derive(Default)]
pub struct MessageReader {
    awaiting: Option<Awaiting>,
}

/// Each start of a message, and how to read the rest of it.
type Rule = (&'static str, fn(&str) -> Option<Message>);

#[rustfmt::skip]
const RULES: &[Rule] = &[
    ("Notification: ", |rest| notification(rest).map(Message::Notification)),
    ("Notification time out: ", |rest| Some(Message::Backoff { millis: decimal(rest)? })),
    ("New election. My id =", |rest| Some(Message::NewElection { myid: decimal(rest)? })),
    ("Starting quorum peer", |rest| Some(Message::Starting { myid: after(rest, "myid=").and_then(decimal) })),
    ("tickTime set to ", |rest| Some(Message::Setting(Limit::TickTime, decimal(rest)?))),
    ("Created server with tickTime ", |rest| Some(Message::Setting(Limit::TickTime, decimal(rest)?))),
    ("initLimit set to ", |rest| Some(Message::Setting(Limit::InitLimit, decimal(rest)?))),
    ("syncLimit set to ", |rest| Some(Message::Setting(Limit::SyncLimit, decimal(rest)?))),
    ("LOOKING", |rest| role(PeerState::Looking, rest)),
    ("LEADING", |rest| role(PeerState::Leading, rest)),
    ("FOLLOWING", |rest| role(PeerState::Following, rest)),
    ("OBSERVING", |rest| role(PeerState::Observing, rest)),
    ("Cannot open channel to ", |rest| Some(Message::NoElectionChannel { peer: decimal(rest)? })),
    ("Have quorum of supporters", |rest| Some(Message::Established { zxid: hex(after(rest, "zxid: ")?)? })),
    ("Getting a diff from the leader", |rest| Some(Message::Diff { zxid: hex(rest) })),
    ("Truncating log to get in sync with the leader", |rest| Some(Message::Trunc { zxid: hex(rest) })),
    ("Getting a snapshot from leader", |rest| Some(Message::Snap { zxid: hex(rest) })),
    ("Learner received UPTODATE message", |_| Some(Message::UpToDate)),
    ("Got zxid ", first_proposal),
    ("******* GOODBYE", |_| Some(Message::LearnerGone)),
    ("Closing connection to peer due to transaction timeout", |_| Some(Message::AckOverdue)),
    ("Shutdown called. For the reason ", telltale),
    ("Exception causing close of session", telltale),
    ("fsync-ing the write ahead log", |rest| Some(Message::SlowFsync { millis: decimal(after(rest, " took ")?)? })),
    ("Detected pause in JVM", |rest| Some(Message::Paused { millis: decimal(after(rest, "approximately ")?)? })),
    ("Expiring session 0x", |_| Some(Message::SessionExpired)),
];

/// The first match counts.
#[rustfmt::skip]
const AWAITING: &[(&str, Awaiting)] = &[
    ("Exception when following the leader", Awaiting::Following),
    ("Exception when observing the leader", Awaiting::Following),
    ("Unexpected exception, connectToLeader exceeded", Awaiting::Connecting),
    ("Unexpected exception, initLimit exceeded", Awaiting::Connecting),
    ("Unexpected exception, retries exceeded", Awaiting::Connecting),
    ("Unexpected exception in LearnerHandler", Awaiting::Handling),
    ("Unexpected exception causing shutdown while sock", Awaiting::Handling),
    ("Unexpected exception", Awaiting::Anything),
    ("Shutdown called", Awaiting::Anything),
    ("Close of session", Awaiting::Anything),
    ("Unable to load database on disk", Awaiting::Anything),
];

/// Words that mean the same in a message and in an exception.
const TELLTALES: &[(&str, Message)] = &[
    ("Not sufficient followers synced", Message::QuorumLost),
    ("Timeout while waiting for epoch", Message::InitLimitExpired),
    (
        "Waiting for a quorum of followers",
        Message::InitLimitExpired,
    ),
    ("ZooKeeperServer not running", Message::ClientRefused),
    ("The current epoch, ", Message::EpochFilesRefused),
    ("The accepted epoch, ", Message::EpochFilesRefused),
];

impl MessageReader {
    pub fn entry(&mut self, message: &[u8]) -> Option<Message> {
        // The first byte settles nearly every comparison, and is far cheaper than a call.
        let rest = |start: &str| {
            let start = start.as_bytes();
            (message.first() == start.first()).then(|| message.strip_prefix(start))?
        };
        self.awaiting = None;
        if let Some((rest, read)) = RULES
            .iter()
            .find_map(|(start, read)| Some((rest(start)?, read)))
        {
            return read(valid_start(rest));
        }
        let (rest, awaiting) = AWAITING
            .iter()
            .find_map(|(start, awaiting)| Some((rest(start)?, *awaiting)))?;
        self.awaiting = Some(awaiting);
        // The built-in node gives the cause on the same line.
        let cause = rest
            .strip_prefix(b": ")
            .filter(|cause| !cause.trim_ascii().is_empty());
        self.exception(cause?)
    }

    /// Whether the last entry means something only with its exception.
    pub fn awaits_exception(&self) -> bool {
        self.awaiting.is_some()
    }

    pub fn exception(&mut self, text: &[u8]) -> Option<Message> {
        let awaiting = self.awaiting.take()?;
        let text = valid_start(text);
        let failure = match text.contains("timed out") {
            true => Failure::TimedOut,
            false => Failure::Closed,
        };
        match awaiting {
            Awaiting::Following if text.contains("Leaders epoch, ") => {
                Some(Message::EpochBelowAccepted {
                    offered: decimal(after(text, "Leaders epoch, ")?)?,
                    accepted: decimal(after(text, "accepted epoch, ")?)?,
                })
            }
            Awaiting::Following
                if text.contains("onnect timed out") || text.contains("ConnectException") =>
            {
                Some(Message::CannotReachLeader(failure))
            }
            Awaiting::Following => Some(Message::LostLeader(failure)),
            Awaiting::Connecting => Some(Message::CannotReachLeader(failure)),
            Awaiting::Handling => {
                (failure == Failure::TimedOut).then_some(Message::LearnerTimedOut)
            }
            Awaiting::Anything => telltale(text),
        }
    }
}

/// The text up to the first byte that is not UTF-8.
fn valid_start(bytes: &[u8]) -> &str {
    str::from_utf8(bytes)
        .unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}

fn telltale(text: &str) -> Option<Message> {
    let (_, message) = TELLTALES.iter().find(|(words, _)| text.contains(words))?;
    Some(*message)
}

/// The word stands alone, but for the class that Kafka's layout puts after it.
fn role(state: PeerState, rest: &str) -> Option<Message> {
    (rest.is_empty() || rest.starts_with(" (")).then_some(Message::Role(state))
}

fn first_proposal(rest: &str) -> Option<Message> {
    let zxid = hex(rest)?;
    (hex(after(rest, "expected ")?)? == 1).then_some(Message::FirstProposal { zxid })
}

fn notification(text: &str) -> Option<Notification> {
    let is_3_4 = !text.starts_with("my state:") && text.contains("(n.peerEpoch)");
    let [sender, state, leader, zxid, round, peer_epoch] = if text.starts_with("my state:") {
        // `my state:LOOKING; n.sid:1, n.state:LOOKING, n.leader:1, ...`
        let mut values = text.split(':').skip(2);
        let [sender, state, leader, round, epoch, zxid] = [(); 6].map(|()| values.next());
        [sender, state, leader, zxid, round, epoch]
    } else {
        // `2 (message format version), 1 (n.leader), 0x0 (n.zxid), ...`
        let mut values = text
            .split(", ")
            .skip_while(|value| !value.ends_with("(n.leader)"));
        let [leader, zxid, round, state, sender, epoch] = [(); 6].map(|()| values.next());
        [sender, state, leader, zxid, round, epoch]
    };
    let state = match state?.get(..4)? {
        "LOOK" => PeerState::Looking,
        "FOLL" => PeerState::Following,
        "LEAD" => PeerState::Leading,
        "OBSE" => PeerState::Observing,
        _ => return None,
    };
    Some(Notification {
        sender: decimal(sender?)?,
        state,
        leader: decimal(leader?)?,
        zxid: hex(zxid?)?,
        round: hex(round?)?,
        peer_epoch: hex(peer_epoch?)?,
        is_looking: text.starts_with("my state:LOOKING") || text.contains("LOOKING (my state)"),
        is_3_4,
    })
}

fn after<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    Some(text.split_once(words)?.1)
}

/// The number that `text` starts with.
fn decimal<T: std::str::FromStr>(text: &str) -> Option<T> {
    let text = text.trim_start();
    let length = text
        .bytes()
        .take_while(|byte| byte.is_ascii_digit() || *byte == b'-')
        .count();
    text[..length].parse().ok()
}

/// Java prints a negative number as its 64 bits.
fn hex(text: &str) -> Option<i64> {
    let text = text.trim_start().strip_prefix("0x")?;
    let length = text.bytes().take_while(u8::is_ascii_hexdigit).count();
    u64::from_str_radix(&text[..length], 16)
        .ok()
        .map(u64::cast_signed)
}
