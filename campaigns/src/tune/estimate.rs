//! How long a tuning takes, if the limit that the source implies holds.

use anyhow::Result;
use zoobreak_faults::{Action, Step};
use zoobreak_summaries::tuning::{Purpose, Timeouts, TuningRun};

use super::Plan;

/// For clients to be served again after a fault.
const RECONNECTING_S: f64 = 1.0;

impl Plan {
    /// The number of runs and the seconds that they take on an idle host.
    pub fn expected(&self) -> Result<(usize, f64)> {
        Ok((self.ahead(&[])?.len(), self.time_left(&[])?))
    }

    /// In seconds. The runs that are `done` tell how fast this host starts and stops nodes.
    pub(super) fn time_left(&self, done: &[TuningRun]) -> Result<f64> {
        let mut overhead = if done.is_empty() {
            self.usual_overhead()
        } else {
            0.0
        };
        for run in done {
            overhead += (run.took_s - self.scripted(run.purpose, run.timeouts)?).max(0.0)
                / done.len() as f64;
        }
        let ahead = self.ahead(done)?.into_iter();
        ahead
            .map(|(purpose, timeouts)| Ok(overhead + self.scripted(purpose, timeouts)?))
            .sum()
    }

    fn ahead(&self, done: &[TuningRun]) -> Result<Vec<(Purpose, Timeouts)>> {
        if self.conflict().is_some() {
            return Ok(Vec::new());
        }
        // The search itself says what is to come, if every run that is not yet done goes well.
        let (mut done, mut ahead) = (done.iter().cloned(), Vec::new());
        let _ = self.problem()?.solve(&mut |purpose, timeouts| {
            Ok(done.next().unwrap_or_else(|| {
                ahead.push((purpose, timeouts));
                let mut run = TuningRun::new(0, String::new(), purpose, timeouts);
                (run.survived, run.sync_ms) = (Some(true), Some(0.0));
                run
            }))
        });
        Ok(ahead)
    }

    /// What the steps and the timeouts take, however fast the host is.
    fn scripted(&self, purpose: Purpose, timeouts: Timeouts) -> Result<f64> {
        let steps = self.steps(purpose, timeouts)?;
        let waits: f64 = steps
            .iter()
            .map(|step| step.least_time().as_secs_f64())
            .sum();
        let faults = steps.iter().filter_map(Step::fault_kind).count() as f64;
        // The silent leader is noticed after one window, and backs off for part of that again.
        let silence = if matches!(purpose, Purpose::Survival | Purpose::Rollout) {
            0.0
        } else {
            1.3 * timeouts.sync_ms() as f64 / 1e3
        };
        let is_rolling = |step: &&Step| matches!(step, Step::Action(Action::RollingRestart { .. }));
        let restarts = steps.iter().filter(is_rolling).count() as f64 * self.usual_overhead() / 2.0;
        Ok(waits + faults * RECONNECTING_S + silence + restarts)
    }

    /// Each node starts twice, and its data is written, loaded and read.
    fn usual_overhead(&self) -> f64 {
        let megabytes = self.spec.scenario.settings.data_bytes.unwrap_or(0) as f64 / 1e6;
        let each = 1.65 * self.spec.capabilities().start_time.as_secs_f64() + 0.02 * megabytes;
        each * self.spec.scenario.node_ids().count() as f64
    }
}
