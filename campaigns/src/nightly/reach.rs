//! Which of a night's two searches runs the code in which the targets differ.

use zoobreak_harness::coverage::Probes;
use zoobreak_search::Guide;

/// The schedules keep their room if more than one in so many runs that code.
const SELDOM: usize = 10;

pub(super) struct Reach {
    guide: Guide,
    schedules: usize,
    /// Those that ran it.
    by_schedules: usize,
    by_trials: usize,
}

impl Reach {
    pub(super) fn new(guide: Guide) -> Self {
        Self {
            guide,
            schedules: 0,
            by_schedules: 0,
            by_trials: 0,
        }
    }

    pub(super) fn add_schedule(&mut self, probes: &Probes) {
        self.schedules += 1;
        self.by_schedules += usize::from(self.guide.has_wanted(probes));
    }

    pub(super) fn add_trial(&mut self, probes: &Probes) {
        self.by_trials += usize::from(self.guide.has_wanted(probes));
    }

    /// Schedules are never favoured, since they have most of the room anyway.
    pub(super) fn favours_trials(&self) -> bool {
        SELDOM * self.by_schedules <= self.schedules && self.by_trials > self.by_schedules
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After 20 of each, of which so many ran the changed code.
    fn favours_trials(by_trials: usize, by_schedules: usize) -> bool {
        let mut reach = Reach::new(Guide::towards(vec![1]));
        let probes = |is_changed| Probes(vec![if is_changed { 0b11 } else { 0b01 }]);
        for nth in 0..20 {
            reach.add_trial(&probes(nth < by_trials));
            reach.add_schedule(&probes(nth < by_schedules));
        }
        reach.favours_trials()
    }

    #[test]
    fn trials_are_favoured_only_where_they_run_the_changed_code_and_schedules_seldom_do() {
        assert!(favours_trials(1, 0) && favours_trials(5, 2));
        assert!(!favours_trials(0, 0) && !favours_trials(1, 1) && !favours_trials(20, 3));
    }
}
