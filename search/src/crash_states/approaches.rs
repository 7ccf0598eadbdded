//! Which meetings of a leader and a learner are likely to run the wanted code.

use super::familiarity::Familiarity;

/// What is left of a trial's worth if it is unlike all that ran the code.
const LEAST: f32 = 0.02;

/// It is forgotten with the night, since the next one wants other code.
#[derive(Default)]
pub(super) struct Approaches {
    /// Here a meeting has failed if its trial ran the code.
    meetings: Familiarity,
    /// Trials that ran the code.
    arrivals: usize,
}

impl Approaches {
    pub(super) fn learn(&mut self, meetings: impl Iterator<Item = Vec<u8>>, has_arrived: bool) {
        self.arrivals += usize::from(has_arrived);
        for meeting in meetings {
            self.meetings.tried(&meeting, 1);
            if has_arrived {
                self.meetings.failed(&meeting);
            }
        }
    }

    /// A factor of a trial's worth, at most 1. One arrival makes no pattern.
    pub(super) fn promise(&self, meetings: impl Iterator<Item = Vec<u8>>) -> f32 {
        if self.arrivals < 2 {
            return 1.0;
        }
        let chances = meetings.map(|it| self.meetings.outlook(&it).resemblance);
        chances.fold(0.0, f32::max).powi(3).max(LEAST)
    }
}
