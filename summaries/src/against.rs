//! One finding, played on two targets.

use std::fmt;

use serde::{Deserialize, Serialize};

/// That a difference arose by chance, by Fisher's exact test. Five of five against none of five is enough.
const MOST_CHANCE: f64 = 0.01;
/// The same for a bug that both are known to have. A night compares many of those.
const MOST_CHANCE_IF_EXPECTED: f64 = 0.0005;
/// On each target.
const MOST_RUNS: usize = 12;
const MOST_RUNS_IN_REUSED_JVMS: usize = 30;
/// After so many on each without a showing, more would hardly tell.
const HOPELESS: usize = 3;
const HOPELESS_IN_REUSED_JVMS: usize = 6;
/// At most, for a run that is promising.
const RUNS_PER_SHOWING: usize = 3;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Showings {
    pub shown: usize,
    /// The runs that came to a verdict.
    pub of: usize,
    pub tried: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SideBySide {
    pub target: Showings,
    pub other: Showings,
    /// The target showed it in the run that is played again, which the counts leave out.
    pub was_found: bool,
    /// Both are known to have it.
    #[serde(default)]
    pub is_expected: bool,
    #[serde(default)]
    pub in_reused_jvms: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Target,
    Other,
}

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contrast {
    Regression,
    Fixed,
    Shared,
    Unsettled,
}

impl Contrast {
    pub fn is_regression(self) -> Option<bool> {
        (self != Self::Unsettled).then_some(self == Self::Regression)
    }
}

impl SideBySide {
    /// `shown` is `None` for a run that came to no verdict.
    pub fn add(&mut self, side: Side, shown: Option<bool>) {
        let counts = match side {
            Side::Target => &mut self.target,
            Side::Other => &mut self.other,
        };
        counts.tried += 1;
        counts.of += usize::from(shown.is_some());
        counts.shown += usize::from(shown == Some(true));
    }

    pub fn contrast(&self) -> Contrast {
        let most = if self.is_expected {
            MOST_CHANCE_IF_EXPECTED
        } else {
            MOST_CHANCE
        };
        match (
            self.was_found || self.target.shown > 0,
            self.other.shown > 0,
        ) {
            (true, true) => Contrast::Shared,
            (true, false) if chance(self.target, self.other) <= most => Contrast::Regression,
            (false, true) if chance(self.other, self.target) <= MOST_CHANCE => Contrast::Fixed,
            _ => Contrast::Unsettled,
        }
    }

    /// So far it has shown again on the target alone. What both are known to have must do so twice.
    pub fn seems_to_differ(&self) -> bool {
        self.target.shown > usize::from(self.is_expected)
            && self.other.shown == 0
            && self.other.of > usize::from(self.is_expected)
    }

    /// One that shows less often takes so many runs that a search may find a better one meanwhile.
    pub fn is_promising(&self) -> bool {
        self.target.tried < RUNS_PER_SHOWING * (self.target.shown + 1)
    }

    /// On either target, in the runs that were played again.
    pub fn has_shown(&self) -> bool {
        self.target.shown + self.other.shown > 0
    }

    /// Whether one more run could help.
    pub fn is_open(&self) -> bool {
        self.next(&[], 1).is_some()
    }

    /// Where to play it next, given the runs that are under way. `None` if more would not help.
    pub fn next(&self, running: &[Side], at_least: usize) -> Option<Side> {
        let on = |side| running.iter().filter(|it| **it == side).count();
        let (target, other) = (
            self.target.tried + on(Side::Target),
            self.other.tried + on(Side::Other),
        );
        let mut hoped = *self;
        (running.iter()).for_each(|&side| hoped.add(side, Some(side == Side::Target)));
        if target.min(other) >= at_least
            && self.target.shown > 0
            && hoped.contrast() == Contrast::Regression
        {
            return None;
        }
        // Until it has shown again, runs on the other target can say little.
        if self.in_reused_jvms && self.was_found && !self.is_expected && !self.has_shown() {
            let first = (other < at_least && target > 0).then_some(Side::Other);
            return first.or((target < HOPELESS_IN_REUSED_JVMS).then_some(Side::Target));
        }
        let most = match self.contrast() {
            Contrast::Unsettled if self.has_shown() => match self.in_reused_jvms {
                true => MOST_RUNS_IN_REUSED_JVMS,
                false => MOST_RUNS,
            },
            Contrast::Unsettled => HOPELESS,
            _ => 0,
        };
        let side = if other <= target {
            Side::Other
        } else {
            Side::Target
        };
        (target.min(other) < most.max(at_least)).then_some(side)
    }

    pub fn sentence(&self, target: &str, other: &str) -> String {
        // As with a folder of jars that was copied from a release.
        let (target, other) = match target == other {
            true => ("the target", "the other target"),
            false => (target, other),
        };
        if self.target.tried + self.other.tried == 0 {
            return format!("The time was too short to play it on {other}.");
        }
        let meaning = match self.contrast() {
            Contrast::Regression => "A regression",
            Contrast::Fixed => "Fixed",
            Contrast::Shared => "Both have it",
            Contrast::Unsettled => "Too few showings to tell the targets apart",
        };
        let (here, there) = (self.target, self.other);
        let how = if self.in_reused_jvms {
            " in reused JVMs"
        } else {
            ""
        };
        format!(
            "{meaning}: played again{how}, it showed in {here} on {target}, and in {there} on {other}."
        )
    }
}

impl fmt::Display for Showings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} of {}",
            self.shown,
            zoobreak_history::words::count(self.of, "run")
        )?;
        match self.tried.saturating_sub(self.of) {
            0 => Ok(()),
            more => write!(f, " ({more} more had no verdict)"),
        }
    }
}

/// That all showings fell to `with`, if both are alike.
fn chance(with: Showings, without: Showings) -> f64 {
    let share = |taken| {
        with.of.saturating_sub(taken) as f64 / (with.of + without.of).saturating_sub(taken) as f64
    };
    (0..with.shown).map(share).product()
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn play(mut shows: impl FnMut(Side, usize) -> Option<bool>) -> (Contrast, usize) {
        let (mut both, mut runs) = (SideBySide::default(), 0);
        while let Some(side) = both.next(&[], 1) {
            both.add(side, shows(side, runs));
            runs += 1;
        }
        (both.contrast(), runs)
    }

    #[test]
    fn only_a_difference_that_chance_does_not_explain_is_a_regression_or_a_fix() {
        assert_eq!(
            play(|side, _| Some(side == Side::Target)),
            (Contrast::Regression, 9)
        );
        assert_eq!(
            play(|side, _| Some(side == Side::Other)),
            (Contrast::Fixed, 9)
        );
        assert_eq!(play(|_, _| Some(true)), (Contrast::Shared, 2));
        assert_eq!(play(|_, _| Some(false)), (Contrast::Unsettled, 6));
        assert_eq!(play(|_, run| Some(run == 1)).0, Contrast::Unsettled);
    }

    #[test]
    fn runs_without_a_verdict_do_not_show_that_a_target_lacks_a_bug() {
        let (contrast, _) = play(|side, _| (side == Side::Target).then_some(true));
        assert_eq!(contrast, Contrast::Unsettled);
    }

    #[test]
    fn like_targets_are_told_apart_in_under_one_finding_of_a_hundred() {
        type Known = HashMap<[usize; 3], f64>;
        fn false_alarms(both: SideBySide, rate: f64, known: &mut Known) -> f64 {
            let Some(side) = both.next(&[], 1) else {
                return f64::from(both.contrast() == Contrast::Regression);
            };
            let key = [both.target.shown, both.target.of, both.other.of];
            if both.other.shown > 0 || known.contains_key(&key) {
                return if both.other.shown > 0 {
                    0.0
                } else {
                    known[&key]
                };
            }
            let mut after = |shown| {
                let mut both = both;
                both.add(side, Some(shown));
                false_alarms(both, rate, known)
            };
            let chance = rate * after(true) + (1.0 - rate) * after(false);
            *known.entry(key).or_insert(chance)
        }
        for (in_reused_jvms, is_expected, most) in [
            (false, false, 0.01),
            (true, false, 0.01),
            (true, true, 0.001),
        ] {
            let found = SideBySide {
                was_found: true,
                in_reused_jvms,
                is_expected,
                ..SideBySide::default()
            };
            let chances =
                (1..20).map(|part| false_alarms(found, f64::from(part) / 20.0, &mut Known::new()));
            let worst = chances.fold(0.0, f64::max);
            assert!(0.0 < worst && worst < most, "{worst} for {found:?}");
        }
    }

    #[test]
    fn a_run_that_seldom_shows_its_finding_is_not_promising() {
        let is_promising = |shown, tried| {
            let mut both = SideBySide::default();
            (0..tried).for_each(|run| both.add(Side::Target, Some(run < shown)));
            both.is_promising()
        };
        assert!(is_promising(0, 0) && is_promising(1, 4) && is_promising(4, 8));
        assert!(!is_promising(0, 3) && !is_promising(1, 6) && !is_promising(3, 30));
    }

    #[test]
    fn no_run_starts_while_those_under_way_may_settle_it() {
        let mut both = SideBySide::default();
        for side in [Side::Target, Side::Other].repeat(4) {
            both.add(side, Some(side == Side::Target));
        }
        assert_eq!(both.next(&[], 1), Some(Side::Other));
        assert_eq!(both.next(&[Side::Other], 1), None);
    }
}
