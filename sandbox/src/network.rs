//! What the harness needs of a network, whichever way it is built.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::ops::RangeInclusive;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use futures_util::future::BoxFuture;

/// Servers are numbered from 1.
pub type Host = u8;
/// Where the workload's connections come from.
pub const CLIENTS: Host = 254;
/// Where the harness's own questions come from. No rule touches them.
pub const MONITOR: Host = 253;
/// Hosts of the user's own. The tap and the gate see all their connections to servers, whatever
/// the port, and none of their others.
pub const GUESTS: RangeInclusive<Host> = 201..=240;

/// What a network is built from.
pub struct Plan {
    /// Servers 1 to this.
    pub servers: Host,
    /// The servers' ports whose connections go to `tap` and `gate`.
    pub observed_ports: Vec<u16>,
    /// Gets what was delivered, after it was delivered.
    pub tap: SyncSender<Traffic>,
    pub gate: Option<Box<dyn Gate>>,
    /// For loss and jitter.
    pub seed: u64,
}

pub trait Network: Send + Sync {
    /// Where `host` must listen to be reached on `port`.
    fn listen_address(&self, host: Host, port: u16) -> SocketAddrV4;

    /// What `from` must dial to reach `port` on `to`.
    fn dial_address(&self, from: Host, to: Host, port: u16) -> SocketAddrV4;

    /// Where a guest may listen on any port, and be reached by the others.
    fn guest_address(&self, guest: Host) -> Ipv4Addr;

    /// Puts the calling thread, and so what it spawns, on `host`.
    fn enter(&self, host: Host) -> io::Result<()>;

    /// Gives a server a further address in place of `old`, which an earlier call returned. What
    /// is sent to `old` then goes unanswered.
    fn readdress(
        &self,
        _host: Host,
        _old: Option<Ipv4Addr>,
    ) -> BoxFuture<'_, io::Result<Ipv4Addr>> {
        Box::pin(async { Err(io::ErrorKind::Unsupported.into()) })
    }

    fn add_rule(&self, rule: Rule) -> RuleId;

    /// How many frames the rule has dropped or delayed.
    fn frames_hit(&self, rule: RuleId) -> u64;

    /// Returns its last [`Self::frames_hit`].
    fn remove_rule(&self, rule: RuleId) -> u64;

    /// Resets the established connections on `links` at both ends, and returns their number.
    fn reset(&self, links: &Links) -> u64;

    /// Ends a hold that the gate began.
    fn release(&self, flow: Flow, how: Release);

    /// What went wrong in the network itself, as opposed to by a rule.
    fn mishaps(&self) -> Mishaps;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Mishaps {
    /// Lost for want of buffer space. TCP sends them again.
    pub frames_lost: u64,
    /// The tap was full, so its streams have holes.
    pub tap_overflowed: bool,
}

#[derive(Clone, Debug)]
pub struct Links {
    /// Directed: sender, receiver.
    pub pairs: Vec<(Host, Host)>,
    /// The listening ports of the connections concerned. An empty list stands for all.
    pub ports: Vec<u16>,
}

impl Links {
    pub(crate) fn carries(&self, flow: Flow) -> bool {
        self.pairs.contains(&(flow.from, flow.to))
            && (self.ports.is_empty() || self.ports.contains(&flow.port))
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub links: Links,
    pub effect: Effect,
}

pub type RuleId = u64;

#[derive(Clone, Copy, Debug)]
pub enum Effect {
    Drop,
    /// Leaves SYNs unanswered; established connections work.
    DropConnects,
    /// Drops the connections that exist now; new ones work.
    DropEstablished,
    Shape(Shaping),
}

/// Frames stay in order. Several shapings of one link add up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shaping {
    pub delay: Duration,
    /// Up to this much more delay, uniformly.
    pub jitter: Duration,
    /// From 0 to 1.
    pub loss: f64,
    pub bits_per_second: Option<u64>,
}

/// One direction of one TCP connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    /// Rises with each connection opened.
    pub connection: u64,
    pub from: Host,
    pub to: Host,
    /// The listening port.
    pub port: u16,
    /// Whether `from` opened the connection.
    pub from_dialler: bool,
}

impl Flow {
    /// The end that is one of the [`GUESTS`].
    pub fn guest(self) -> Option<Host> {
        [self.from, self.to]
            .into_iter()
            .find(|host| GUESTS.contains(host))
    }

    pub(crate) fn is_to_a_server(self) -> bool {
        let listener = if self.from_dialler {
            self.to
        } else {
            self.from
        };
        listener < *GUESTS.start()
    }

    pub(crate) fn reversed(self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            from_dialler: !self.from_dialler,
            ..self
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Traffic {
    /// An Ethernet frame, for a capture file.
    Frame {
        port: u16,
        bytes: Vec<u8>,
    },
    /// The flow's next bytes: in order, and each once.
    Data {
        flow: Flow,
        bytes: Vec<u8>,
    },
    Closed {
        flow: Flow,
    },
}

/// Sees observed flows before they are delivered, and can stop one between any two bytes.
pub trait Gate: Send {
    /// Whether it might hold anything now.
    fn is_armed(&self) -> bool;

    /// Returns how many of the flow's next `bytes` may pass. If not all, the flow is held until
    /// [`Network::release`], and the rest is offered again then. Without `may_hold` all must pass.
    fn admit(&mut self, flow: Flow, bytes: &[u8], may_hold: bool) -> usize;

    fn closed(&mut self, flow: Flow);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Deliver,
    /// Resets the connection, so that what was held never arrives.
    Cut,
}
