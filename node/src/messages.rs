//! Everything that goes into the state machine, and everything that comes out.

use std::panic::Location;

use zoobreak_formats::election::Notification;
use zoobreak_formats::quorum::Packet;
use zoobreak_formats::snapshot::Snapshot;

use crate::database::{Entry, Image};
use crate::units::Sid;

/// A connection between a leader and a learner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Link {
    /// Numbered by the server.
    Dialled(u64),
    /// Numbered by the driver.
    Accepted(u64),
}

/// A client's connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Conn(pub(crate) u64);

/// Numbers a [`DiskOp`]. The disk works in order, so a stored ticket vouches for all before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

#[derive(Debug)]
pub(crate) enum Input {
    Vote(Sid, Notification),
    Link(Link, LinkEvent),
    /// A frame from a client, without its length.
    Frame(Conn, Vec<u8>),
    ClientLeft(Conn),
    Stored(Ticket),
    /// Answers [`DiskOp::Rewind`], before its ticket is stored. `None` if nothing was changed.
    Rewound(Option<Image>),
}

#[derive(Debug, Clone)]
pub(crate) enum LinkEvent {
    Opened,
    Packet(Packet),
    /// A SNAP packet's zxid and the snapshot behind it.
    Snap(i64, Snapshot),
    /// Bytes arrived that complete no packet yet.
    Progress,
    /// Also the outcome of a failed dial.
    Closed,
}

#[derive(Debug)]
pub(crate) enum Effect {
    /// Replaces any vote that has not yet left for that peer.
    Vote(Sid, Notification),
    /// Opens or closes the quorum port.
    Listen(bool),
    Dial(Link, Sid),
    Send(Link, Packet),
    SendSnap(Link, i64, Snapshot),
    Close(Link),
    /// A whole frame.
    Reply(Conn, Vec<u8>),
    /// Closes the connection once its replies are out.
    Disconnect(Conn),
    Store(Ticket, DiskOp),
    Log(LogLine),
}

#[derive(Debug, Clone)]
pub(crate) enum DiskOp {
    Append(Entry),
    /// Drops the log's entries after a zxid that no snapshot has passed.
    Truncate(i64),
    /// Goes back to a zxid that may precede snapshots, if the files can rebuild that state.
    Rewind(i64),
    /// Adds a snapshot of the tree, and starts a new log file.
    Checkpoint(i64, Snapshot),
    /// Makes a leader's snapshot the newest state.
    Install(i64, Snapshot),
    AcceptEpoch(i64),
    /// Marks the start of a synchronisation, during which the log may outrun `currentEpoch`.
    StageEpoch(i64),
    /// Makes the staged epoch current.
    EnterEpoch,
}

#[derive(Debug)]
pub(crate) struct LogLine {
    pub(crate) level: &'static str,
    pub(crate) origin: &'static Location<'static>,
    pub(crate) message: String,
}

impl LogLine {
    #[track_caller]
    pub(crate) fn new(level: &'static str, message: impl Into<String>) -> Self {
        Self {
            level,
            origin: Location::caller(),
            message: message.into(),
        }
    }
}

/// Collects effects, and knows how far the disk has got.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    pub(crate) effects: Vec<Effect>,
    pub(crate) stored: Ticket,
    issued: Ticket,
    dials: u64,
}

impl Outbox {
    pub(crate) fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(crate) fn send(&mut self, link: Link, packet: Packet) {
        self.push(Effect::Send(link, packet));
    }

    pub(crate) fn dial(&mut self, leader: Sid) -> Link {
        self.dials += 1;
        let link = Link::Dialled(self.dials);
        self.push(Effect::Dial(link, leader));
        link
    }

    pub(crate) fn store(&mut self, op: DiskOp) {
        self.issued.0 += 1;
        self.push(Effect::Store(self.issued, op));
    }

    /// Stands for everything given to the disk so far.
    pub(crate) fn ticket(&self) -> Ticket {
        self.issued
    }

    pub(crate) fn disk_is_idle(&self) -> bool {
        self.stored == self.issued
    }

    #[track_caller]
    pub(crate) fn info(&mut self, message: impl Into<String>) {
        self.push(Effect::Log(LogLine::new("INFO", message)));
    }

    #[track_caller]
    pub(crate) fn warn(&mut self, message: impl Into<String>) {
        self.push(Effect::Log(LogLine::new("WARN", message)));
    }
}
