//! What a user can require of a run, besides ZooKeeper's own promises.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::Span;
use crate::checked::advice;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Objective {
    WriteOutage,
    Failover,
    RejoinTime,
    ExpiredSessions,
    NeedlessElections,
    WriteLatency,
    AppOutage,
}

impl Objective {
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
        let mut all = Self::VARIANTS.iter().copied();
        let found = all.find(|known| stem(known.into()) == stem(&spelling));
        found.ok_or_else(|| {
            let names = Self::VARIANTS
                .iter()
                .map(|known| <&'static str>::from(known) as &str);
            format!("there is no objective `{text}`; {}", advice(text, names))
        })
    }
}
