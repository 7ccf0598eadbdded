//! What a user can require of a run, besides ZooKeeper's own promises.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Span;
use crate::reading::advice;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Objective {
    WriteOutage,
    Failover,
    RejoinTime,
    ExpiredSessions,
    NeedlessElections,
    WriteLatency,
}

impl Objective {
    pub const ALL: &[Self] = &[
        Self::WriteOutage,
        Self::Failover,
        Self::RejoinTime,
        Self::ExpiredSessions,
        Self::NeedlessElections,
        Self::WriteLatency,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::WriteOutage => "write-outage",
            Self::Failover => "failover",
            Self::RejoinTime => "rejoin-time",
            Self::ExpiredSessions => "expired-sessions",
            Self::NeedlessElections => "needless-elections",
            Self::WriteLatency => "write-latency",
        }
    }

    /// If not, its figure and its limit are in milliseconds.
    pub fn is_count(self) -> bool {
        matches!(self, Self::ExpiredSessions | Self::NeedlessElections)
    }

    pub fn parse_limit(self, text: &str) -> Result<f64, String> {
        if !self.is_count() {
            return text.parse().map(|Span(time)| time.as_secs_f64() * 1e3);
        }
        let count = text.trim().parse::<u32>().map(f64::from);
        count.map_err(|_| format!("`{self}` takes a whole number, such as 0, and not `{text}`"))
    }
}

impl FromStr for Objective {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelling = text.trim().to_lowercase().replace([' ', '_'], "-");
        let stem = |name: &str| name.trim_end_matches("-time").to_owned();
        let mut all = Self::ALL.iter().copied();
        let found = all.find(|known| stem(known.name()) == stem(&spelling));
        found.ok_or_else(|| {
            let names = Self::ALL.iter().map(|known| known.name() as &str);
            format!("there is no objective `{text}`; {}", advice(text, names))
        })
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
