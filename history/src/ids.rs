//! The numbers that name things in a history.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Microseconds since the run began, on the controller's monotonic clock.
pub type Micros = u64;
pub type Epoch = i64;
pub type SessionId = i64;
pub type ClientId = u32;
/// The clients that behave as Java's does are numbered from here, and all others from 0.
pub const FIRST_JAVA_CLIENT: ClientId = 1_000_000;
/// Operations are numbered from 0.
pub type OpId = u64;
pub type FaultId = u32;

/// A transaction id: the epoch in the high half, a counter in the low half.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Zxid(pub i64);

impl Zxid {
    /// A leader that has proposed this one gives up at the next, to begin another epoch.
    pub const LAST_COUNTER: u32 = u32::MAX - 1;

    pub const fn new(epoch: Epoch, counter: u32) -> Self {
        Self(epoch << 32 | counter as i64)
    }

    pub const fn epoch(self) -> Epoch {
        self.0 >> 32
    }

    pub const fn counter(self) -> u32 {
        self.0 as u32
    }
}

/// As ZooKeeper's logs print it, so that it can be searched for there.
impl fmt::Display for Zxid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl fmt::Debug for Zxid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
