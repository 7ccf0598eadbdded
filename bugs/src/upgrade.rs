//! Which release is rid of the most bugs.

use std::cmp::Reverse;

use itertools::Itertools;
use zoobreak_formats::Release;

use crate::{KNOWN_BUGS, KnownBug};

/// A sentence on the later release that removes the most of `bugs`, among those that every scenario
/// was measured on. Of equals, it takes the one that brings the fewest others, and then the nearest.
pub fn best_upgrade(from: Release, bugs: &[&KnownBug]) -> String {
    let is_measured = |it: &Release| KNOWN_BUGS.iter().all(|bug| bug.measured.contains_key(it));
    let later = KNOWN_BUGS[0].measured.keys().copied();
    let upgrades = later.filter(|to| *to > from && is_measured(to)).map(|to| {
        let removed = bugs.iter().filter(|bug| bug.is_in(from) && !bug.is_in(to));
        let brought = KNOWN_BUGS
            .iter()
            .filter(|bug| bug.is_in(to) && !bug.is_in(from));
        (to, names(removed.copied()), names(brought))
    });
    let best =
        upgrades.min_by_key(|(to, removed, brought)| (Reverse(removed.len()), brought.len(), *to));
    let Some((to, removed, brought)) = best.filter(|(_, removed, _)| !removed.is_empty()) else {
        return "No upgrade that zoobreak knows removes any of them.".into();
    };
    let (count, all, removed) = (removed.len(), bugs.len(), removed.join(", "));
    let cost = match &brought[..] {
        [] => String::new(),
        names => format!(" It has {}, which {from} does not.", names.join(" and ")),
    };
    format!("An upgrade to {to} removes the most, {count} of {all}: {removed}.{cost}")
}

fn names<'b>(bugs: impl Iterator<Item = &'b KnownBug>) -> Vec<&'b str> {
    bugs.map(|bug| bug.scenario.as_str()).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_release_that_removes_the_most_is_chosen_and_its_own_bugs_are_told() {
        let advise = |from: &str, names: &[&str]| {
            let bugs = names.iter().map(|it| KnownBug::named(it).unwrap());
            best_upgrade(from.parse().unwrap(), &bugs.collect_vec())
        };
        let far = advise("3.8.4", &["zk-4643", "zk-4712", "zk-4837"]);
        assert!(
            far.starts_with("An upgrade to 3.9.6 removes the most, 2 of 3"),
            "{far}"
        );
        assert!(
            far.contains("zk-open-log-deleted, which 3.8.4 does not"),
            "{far}"
        );
        assert!(advise("3.8.4", &["zk-4643"]).starts_with("An upgrade to 3.8.6 "));
        assert!(advise("3.9.6", &["zk-4837"]).starts_with("No upgrade"));
    }
}
