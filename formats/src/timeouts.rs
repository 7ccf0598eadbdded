//! The timeouts that follow from a zoo.cfg, and what a change of its settings does to them.
//!
//! Most are counted in ticks, so another `tickTime` changes all that nobody changed along with it.

use std::collections::BTreeMap;

use crate::properties;

type Settings = BTreeMap<String, String>;

pub const TICK: &str = "tickTime";
pub const SYNC: &str = "syncLimit";
pub const INIT: &str = "initLimit";
pub const CONNECT: &str = "cnxTimeout";
pub const MIN_SESSION: &str = "minSessionTimeout";
pub const MAX_SESSION: &str = "maxSessionTimeout";
const TO_LEADER: &str = "connectToLearnerMasterLimit";
/// Of reads on an election connection. Unless it is set, it is as long as `syncLimit` × `tickTime`.
const ELECTION: &str = "quorumCnxnTimeoutMs";

/// The timeouts of ZooKeeper's zoo_sample.cfg.
pub const SAMPLE: [(&str, &str); 3] = [(TICK, "2000"), (INIT, "10"), (SYNC, "5")];

const IN_TICKS: [&str; 3] = [SYNC, INIT, TO_LEADER];
const ALL: [&str; 7] = [
    SYNC,
    INIT,
    TO_LEADER,
    CONNECT,
    ELECTION,
    MIN_SESSION,
    MAX_SESSION,
];

pub fn sample() -> Settings {
    SAMPLE.map(|(key, value)| (key.into(), value.into())).into()
}

pub fn is_timeout(key: &str) -> bool {
    key == TICK || ALL.contains(&key)
}

/// In milliseconds, with ZooKeeper's defaults. `None` for a key that sets no timeout.
pub fn window(settings: &Settings, key: &str) -> Option<u64> {
    let number = |key| settings.get(key)?.trim().parse::<u32>().ok().map(u64::from);
    let tick = number(TICK).unwrap_or(3000);
    match key {
        TICK => Some(tick),
        CONNECT => number(key).or(Some(5000)),
        ELECTION => (number(key).filter(|millis| *millis > 0)).or_else(|| window(settings, SYNC)),
        MIN_SESSION => number(key).or(Some(2 * tick)),
        MAX_SESSION => number(key).or(Some(20 * tick)),
        SYNC | INIT | TO_LEADER => number(key)
            .filter(|ticks| *ticks > 0)
            .map(|ticks| ticks * tick),
        _ => None,
    }
}

pub fn seconds(millis: u64) -> String {
    format!("{} s", millis as f64 / 1e3)
}

/// A sentence for each timeout, such as `syncLimit × tickTime = 10 s`.
pub fn windows(settings: &Settings) -> Vec<String> {
    ALL.iter()
        .filter_map(|key| describe(settings, key))
        .collect()
}

pub fn describe(settings: &Settings, key: &str) -> Option<String> {
    let length = seconds(window(settings, key).filter(|_| key != TICK)?);
    let unit = match key {
        ELECTION => " (read since 3.6)",
        _ if IN_TICKS.contains(&key) => " × tickTime",
        _ => "",
    };
    Some(format!("{key}{unit} = {length}"))
}

pub fn changed(before: &Settings, changes: &Settings) -> Settings {
    before.clone().into_iter().chain(changes.clone()).collect()
}

/// The timeouts that `changes` move without naming them, each with its length until now.
fn moved(before: &Settings, changes: &Settings) -> Vec<(&'static str, u64)> {
    let after = changed(before, changes);
    let unnamed = ALL.into_iter().filter(|key| !changes.contains_key(*key));
    let lengths = unnamed.filter_map(|key| Some((key, window(before, key)?)));
    lengths
        .filter(|(key, was)| window(&after, key) != Some(*was))
        .collect()
}

/// Such as `maxSessionTimeout = 10 s, was 40 s`.
pub fn side_effects(before: &Settings, changes: &Settings) -> Vec<String> {
    let (after, moved) = (changed(before, changes), moved(before, changes).into_iter());
    moved
        .filter_map(|(key, _)| comparison(before, &after, key))
        .collect()
}

/// The further changes with which no timeout has a side effect. Ticks are rounded up.
pub fn keeping_windows(before: &Settings, changes: &Settings) -> Settings {
    let tick = window(&changed(before, changes), TICK).unwrap_or(1).max(1);
    let mut kept = Settings::new();
    // One at a time, since keeping syncLimit's window may keep the election's too.
    for key in ALL {
        let mut moved = moved(before, &changed(changes, &kept)).into_iter();
        let was = moved.find(|(it, _)| *it == key);
        kept.extend(was.map(|(_, was)| lasting(key, was, tick)));
    }
    kept
}

/// The setting with which `key` lasts at least `millis`.
pub(crate) fn lasting(key: &str, millis: u64, tick: u64) -> (String, String) {
    let unit = if IN_TICKS.contains(&key) { tick } else { 1 };
    (key.to_owned(), millis.div_ceil(unit.max(1)).to_string())
}

/// Whether `changes` only say the same windows in other numbers, as nearly as whole ticks can.
pub fn changes_no_window(before: &Settings, changes: &Settings) -> bool {
    let after = changed(before, changes);
    let tick = window(&after, TICK).unwrap_or(1).max(1);
    let stays = |key: &&str| match (window(before, key), window(&after, key)) {
        (Some(was), Some(now)) if IN_TICKS.contains(key) && now == was.next_multiple_of(tick) => {
            now - was <= was / 20
        }
        (was, now) => was == now,
    };
    ALL.iter().all(stays) && effective(before, changes).keys().all(|key| is_timeout(key))
}

/// Those of `changes` that make a difference.
pub fn effective(before: &Settings, changes: &Settings) -> Settings {
    let after = changed(before, changes);
    let matters = |(key, value): &(String, String)| {
        let mut without = after.clone();
        without.remove(key);
        match before.get(key) {
            Some(present) => present != value,
            None => window(&after, key).is_none() || window(&after, key) != window(&without, key),
        }
    };
    changes.clone().into_iter().filter(matters).collect()
}

/// Lines with `-` and `+`. Seconds stand in comments of their own, since none may follow a value.
///
/// `written` has the values of the keys that the file has not exactly once.
pub fn diff(
    before: &Settings,
    written: &BTreeMap<String, Vec<String>>,
    changes: &Settings,
) -> Vec<String> {
    let (after, changes) = (changed(before, changes), effective(before, changes));
    let others = changes.keys().map(String::as_str);
    let others = others.filter(|key| !is_timeout(key));
    let mut lines = Vec::new();
    for key in [TICK].into_iter().chain(ALL).chain(others) {
        let new = changes.get(key);
        if new.is_none() && window(before, key) == window(&after, key) {
            continue;
        }
        lines.extend(comparison(before, &after, key).map(|it| format!(" # {it}")));
        let sign = if new.is_some() { '-' } else { ' ' };
        let line = |sign, value| format!("{sign}{}", properties::write([(key, value)]).trim_end());
        let old =
            (written.get(key)).map_or_else(|| Vec::from_iter(before.get(key)), Vec::from_iter);
        lines.extend(old.into_iter().map(|old| line(sign, old)));
        lines.extend(new.map(|new| line('+', new)));
    }
    lines
}

fn comparison(before: &Settings, after: &Settings, key: &str) -> Option<String> {
    let now = describe(after, key)?;
    Some(match window(before, key) {
        None => now,
        was if was == window(after, key) => format!("{now}, as before"),
        Some(was) => format!("{now}, was {}", seconds(was)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(text: &str) -> Settings {
        let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
        pairs
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    }

    #[test]
    fn a_shorter_tick_keeps_the_windows_that_nobody_named() {
        let file = settings("tickTime=2000 initLimit=10 syncLimit=5 minSessionTimeout=3000");
        let mut changes = settings("tickTime=500 syncLimit=18 cnxTimeout=5000");
        assert_eq!(
            side_effects(&file, &changes),
            [
                "initLimit × tickTime = 5 s, was 20 s",
                "quorumCnxnTimeoutMs (read since 3.6) = 9 s, was 10 s",
                "maxSessionTimeout = 10 s, was 40 s"
            ]
        );
        changes.extend(keeping_windows(&file, &changes));
        assert_eq!(
            diff(&file, &BTreeMap::new(), &changes).join("\n"),
            "-tickTime=2000\n+tickTime=500\n \
             # syncLimit × tickTime = 9 s, was 10 s\n-syncLimit=5\n+syncLimit=18\n \
             # initLimit × tickTime = 20 s, as before\n-initLimit=10\n+initLimit=40\n \
             # quorumCnxnTimeoutMs (read since 3.6) = 10 s, as before\n+quorumCnxnTimeoutMs=10000\n \
             # maxSessionTimeout = 40 s, as before\n+maxSessionTimeout=40000"
        );
    }

    #[test]
    fn another_tick_alone_changes_no_window() {
        let file = sample();
        for (text, is_same) in [
            ("tickTime=500", true),
            ("tickTime=300", true),
            ("tickTime=500 syncLimit=20 cnxTimeout=5000", true),
            ("tickTime=500 syncLimit=21", false),
            ("tickTime=8000", false),
            ("tickTime=500 snapCount=7", false),
        ] {
            let changes = changed(&settings(text), &keeping_windows(&file, &settings(text)));
            assert_eq!(changes_no_window(&file, &changes), is_same, "{text}");
        }
        assert!(!keeping_windows(&file, &settings("tickTime=500")).contains_key(ELECTION));
    }

    #[test]
    fn a_limit_that_keeps_its_number_under_another_tick_is_shown_as_changed() {
        let file = settings("tickTime=2000 syncLimit=5 maxSessionTimeout=-1");
        let changes = settings("tickTime=1000 syncLimit=5");
        let lines = diff(&file, &BTreeMap::new(), &changes);
        assert_eq!(
            lines[2..4],
            [" # syncLimit × tickTime = 5 s, was 10 s", " syncLimit=5"]
        );
        assert_eq!(keeping_windows(&file, &changes)[MAX_SESSION], "40000");
        assert!(diff(&file, &BTreeMap::new(), &file).is_empty());
    }
}
