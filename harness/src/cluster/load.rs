//! Time as an overloaded or frozen host delivers it,
//! so that a starved ensemble is not called a stuck one.

use std::cell::Cell;
use std::time::Duration;
use std::{fs, thread};

use tokio::time::{Instant, sleep};

const SAMPLE_EVERY: Duration = Duration::from_millis(100);
/// Threads that want to run, for each core, before anything is allowed for.
const NORMAL_CROWDING: f64 = 2.0;
const MOST_STRETCH: f64 = 4.0;
/// Beyond this, ZooKeeper's own timeouts may keep it from ever settling.
const FAIR_STRETCH: f64 = 2.0;

/// A thread that did not look at the clock for this long was frozen.
const FROZEN_AFTER: Duration = Duration::from_secs(1);

/// A clock that stands still while the run is frozen, as by SIGSTOP or `docker pause`. Each thread
/// has its own, and must look at it several times a second.
pub(crate) fn awake() -> Duration {
    thread_local! {
        static LAST_LOOK: Cell<(Instant, Duration)> = Cell::new((Instant::now(), Duration::ZERO));
    }
    let (then, mut awake) = LAST_LOOK.get();
    let now = Instant::now();
    if now - then < FROZEN_AFTER {
        awake += now - then;
    }
    LAST_LOOK.set((now, awake));
    awake
}

pub(crate) struct TimedOut {
    /// So much that the wait says nothing about the ensemble.
    pub host_overloaded: bool,
}

/// As a timeout, whose clock runs slower while the host has far more threads to run than cores.
pub(crate) async fn fair_timeout<T>(
    limit: Duration,
    work: impl Future<Output = T>,
) -> Result<T, TimedOut> {
    let expiry = async {
        let (began, mut counted) = (awake(), Duration::ZERO);
        while counted < limit {
            let nap = awake();
            sleep(SAMPLE_EVERY).await;
            counted +=
                (awake() - nap).div_f64((crowding() / NORMAL_CROWDING).clamp(1.0, MOST_STRETCH));
        }
        TimedOut {
            host_overloaded: awake() - began > counted.mul_f64(FAIR_STRETCH),
        }
    };
    tokio::select! {
        biased;
        done = work => Ok(done),
        timed_out = expiry => Err(timed_out),
    }
}

/// How long something has been seen not to change.
#[derive(Default)]
pub(crate) struct Standstill<S>(Option<(S, Duration)>);

impl<S: PartialEq> Standstill<S> {
    /// `seen` is `None` if the host may have been too busy to show it.
    pub(crate) fn length(&mut self, seen: Option<S>, now: Duration) -> Duration {
        if self.0.as_ref().map(|it| &it.0) != seen.as_ref() {
            self.0 = seen.map(|state| (state, now));
        }
        self.0.as_ref().map_or(Duration::ZERO, |it| now - it.1)
    }
}

/// Also returns the mean number of threads that wanted to run meanwhile, for each core.
pub(crate) async fn measuring_load<T>(work: impl Future<Output = T>) -> (T, f64) {
    let (mut sum, mut samples) = (crowding(), 1.0);
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            biased;
            done = &mut work => return (done, (100.0 * sum / samples).round() / 100.0),
            () = sleep(SAMPLE_EVERY) => (sum, samples) = (sum + crowding(), samples + 1.0),
        }
    }
}

fn crowding() -> f64 {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let runnable = load
        .split([' ', '/'])
        .nth(3)
        .and_then(|count| count.parse().ok())
        .unwrap_or(0.0);
    runnable / thread::available_parallelism().map_or(1.0, |cores| cores.get() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standstill_begins_anew_at_a_change_and_after_a_missed_look() {
        let mut standstill = Standstill::default();
        let looks = [1, 1, 1, 2, 2, 0, 0, 2, 2].map(|it| (it > 0).then_some(it));
        let lengths = (0..)
            .zip(looks)
            .map(|(now, seen)| standstill.length(seen, Duration::from_secs(now)).as_secs());
        assert_eq!(Vec::from_iter(lengths), [0, 1, 2, 0, 1, 0, 0, 0, 1]);
    }
}
