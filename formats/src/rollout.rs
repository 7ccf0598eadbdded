//! The stages in which timeouts can change while old and new servers run side by side.
//!
//! Each server holds the others to its own `initLimit`, `cnxTimeout` and `quorumCnxnTimeoutMs`, so
//! any mix of those is as good as the shorter one. But idle followers hear from the leader, and
//! report their sessions to it, only every half of the *leader's* tick. So a short window must
//! never meet a tick that is longer than the one it was chosen for.

use std::collections::BTreeMap;

use crate::timeouts::{self, MAX_SESSION, MIN_SESSION, SYNC, TICK, changed};

type Settings = BTreeMap<String, String>;

/// The windows that a leader's ping must fit into.
const PACED_BY_PINGS: [&str; 3] = [SYNC, MIN_SESSION, MAX_SESSION];

/// The servers in between have the shorter tick and the longer windows.
#[derive(Debug, PartialEq, Eq)]
pub enum Rollout {
    AtOnce,
    /// All the changes but with these values, and then the windows shrink.
    TickFirst(Settings),
    /// These values alone, and then all the changes.
    WindowsFirst(Settings),
}

impl Rollout {
    pub fn of(before: &Settings, changes: &Settings) -> Self {
        let after = changed(before, changes);
        let tick = |settings| timeouts::window(settings, TICK).unwrap_or(1);
        let shrinks = tick(&after) < tick(before);
        let (quick, slow) = if shrinks {
            (&after, before)
        } else {
            (before, &after)
        };
        let hold = |key| {
            let long = timeouts::window(slow, key)?;
            (timeouts::window(quick, key)? < long)
                .then(|| timeouts::lasting(key, long, tick(quick)))
        };
        let held: Settings = PACED_BY_PINGS.into_iter().filter_map(hold).collect();
        match held {
            _ if held.is_empty() || tick(quick) == tick(slow) => Self::AtOnce,
            _ if shrinks => Self::TickFirst(held),
            _ => Self::WindowsFirst(held),
        }
    }

    /// What each stage sets on top of the one before.
    pub fn stages(&self, before: &Settings, changes: &Settings) -> Vec<Settings> {
        let after = changed(before, changes);
        let tick = timeouts::window(&after, TICK).unwrap_or(1);
        let released = |held: &Settings| -> Settings {
            let at_last = |key| Some(timeouts::lasting(key, timeouts::window(&after, key)?, tick));
            held.keys()
                .map(String::as_str)
                .filter_map(at_last)
                .collect()
        };
        match self {
            Self::AtOnce => vec![changes.clone()],
            Self::TickFirst(held) => vec![changed(changes, held), released(held)],
            Self::WindowsFirst(held) => vec![held.clone(), changed(changes, &released(held))],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(tick: u64, limit: u64) -> Settings {
        [
            (TICK.into(), tick.to_string()),
            (SYNC.into(), limit.to_string()),
        ]
        .into()
    }

    /// The silence that an idle pair is sure to sit out.
    fn margin(leader: &Settings, follower: &Settings) -> i64 {
        let window = |settings, key| timeouts::window(settings, key).unwrap() as i64;
        window(leader, SYNC).min(window(follower, SYNC)) - window(leader, TICK) / 2
    }

    #[test]
    fn no_pair_of_servers_ever_bears_less_than_the_old_or_the_new_ensemble() {
        let ticks = [50, 300, 500, 2000, 3000].into_iter();
        let all = ticks.flat_map(|tick| [1, 2, 5, 15, 40].map(|limit| settings(tick, limit)));
        for before in all.clone() {
            for after in all.clone() {
                let least = margin(&before, &before).min(margin(&after, &after));
                let mut now = before.clone();
                for stage in Rollout::of(&before, &after).stages(&before, &after) {
                    let next = changed(&now, &stage);
                    let worst = margin(&now, &next).min(margin(&next, &now));
                    assert!(worst >= least, "{before:?} to {after:?} at {stage:?}");
                    now = next;
                }
                assert_eq!(timeouts::windows(&now), timeouts::windows(&after));
            }
        }
    }

    #[test]
    fn a_second_stage_is_only_for_a_window_that_moves_with_the_tick() {
        let of = |before: Settings, changes: Settings| {
            let kept = timeouts::keeping_windows(&before, &changes);
            Rollout::of(&before, &changed(&changes, &kept))
        };
        let limit = |ticks: &str| Settings::from([(SYNC.into(), ticks.into())]);
        let (slow, quick) = (|| settings(2000, 5), || settings(50, 15));
        assert_eq!(of(slow(), quick()), Rollout::TickFirst(limit("200")));
        assert_eq!(of(quick(), slow()), Rollout::WindowsFirst(limit("200")));
        assert_eq!(of(slow(), settings(2000, 2)), Rollout::AtOnce);
        assert_eq!(of(slow(), settings(500, 30)), Rollout::AtOnce);
    }
}
