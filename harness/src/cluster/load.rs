//! Time as an overloaded host delivers it, so that a starved ensemble is not called a stuck one.

use std::time::Duration;
use std::{fs, thread};

use tokio::time::{Instant, sleep};

const SAMPLE_EVERY: Duration = Duration::from_millis(100);
/// Threads that want to run, for each core, before anything is allowed for.
const NORMAL_CROWDING: f64 = 2.0;
const MOST_STRETCH: f64 = 4.0;
/// Beyond this, ZooKeeper's own timeouts may keep it from ever settling.
const FAIR_STRETCH: f64 = 2.0;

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
        let (began, mut counted) = (Instant::now(), Duration::ZERO);
        while counted < limit {
            let nap = Instant::now();
            sleep(SAMPLE_EVERY).await;
            counted += nap
                .elapsed()
                .div_f64((crowding() / NORMAL_CROWDING).clamp(1.0, MOST_STRETCH));
        }
        TimedOut {
            host_overloaded: began.elapsed() > counted.mul_f64(FAIR_STRETCH),
        }
    };
    tokio::select! {
        biased;
        done = work => Ok(done),
        timed_out = expiry => Err(timed_out),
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
