//! How an instant reads.

use std::time::{Duration, UNIX_EPOCH};

use zoobreak_history::Micros;

/// The last instant that RFC 3339 can write.
const LAST_INSTANT: Micros = 253_402_300_799_999_999;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Time since the run began.
    Run,
    /// Time since 1970, in the logs' own zone.
    Wall,
}

impl Clock {
    /// Such as `12.345 s` or `2026-03-01 09:30:12.345`.
    pub fn instant(self, at: Micros) -> String {
        match self {
            Self::Run => format!("{:.3} s", at as f64 / 1e6),
            Self::Wall => {
                let time = UNIX_EPOCH + Duration::from_micros(at.min(LAST_INSTANT));
                let text = humantime::format_rfc3339_millis(time).to_string();
                text.trim_end_matches('Z').replace('T', " ")
            }
        }
    }

    /// For an axis whose ticks are `step` apart.
    pub(crate) fn tick(self, at: Micros, step: Micros) -> String {
        match (self, step) {
            (Self::Run, _) => format!("{} s", at as f64 / 1e6),
            (Self::Wall, ..1_000_000) => self.instant(at)[11..].to_owned(),
            (Self::Wall, ..3_600_000_000) => self.instant(at)[11..19].to_owned(),
            (Self::Wall, _) => self.instant(at)[5..16].to_owned(),
        }
    }
}
