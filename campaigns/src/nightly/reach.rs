//! How often a night runs the code in which the targets differ, and in which of its two searches.

use zoobreak_harness::coverage::Probes;
use zoobreak_search::Guide;

use super::record::Record;

/// At most one run in so many.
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

    pub(super) fn ran_changes(&self, probes: &Probes) -> bool {
        self.guide.has_wanted(probes)
    }

    pub(super) fn add_schedule(&mut self, probes: &Probes) {
        self.schedules += 1;
        self.by_schedules += usize::from(self.ran_changes(probes));
    }

    pub(super) fn add_trial(&mut self, probes: &Probes) {
        self.by_trials += usize::from(self.ran_changes(probes));
    }

    /// Schedules are never favoured, since they have most of the room anyway.
    pub(super) fn favours_trials(&self) -> bool {
        SELDOM * self.by_schedules <= self.schedules && self.by_trials > self.by_schedules
    }
}

/// Whether all of `runs` ran that code, though the night's other runs seldom did.
pub(super) fn singles_out(runs: &[usize], records: &[Record]) -> bool {
    let measured = records.iter().filter(|it| it.reused_jvms);
    let (own, others): (Vec<_>, Vec<_>) = measured.partition(|it| runs.contains(&it.run.number));
    let alike = others.iter().filter(|it| it.ran_changes).count();
    own.iter().all(|it| it.ran_changes) && SELDOM * alike <= others.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nightly::record::tests::record;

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

    #[test]
    fn the_changed_code_singles_out_a_run_only_if_few_others_ran_it() {
        let singles_out_first = |with_changes: &[usize]| {
            let records = Vec::from_iter((1..=21).map(|number| {
                let mut record = record(None, None);
                (record.run.number, record.reused_jvms) = (number, true);
                record.ran_changes = with_changes.contains(&number);
                record
            }));
            singles_out(&[1], &records)
        };
        assert!(singles_out_first(&[1]) && singles_out_first(&[1, 2, 3]));
        assert!(!singles_out_first(&[1, 2, 3, 4]));
        assert!(!singles_out_first(&[]) && !singles_out_first(&[2]));
    }
}
