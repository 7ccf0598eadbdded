//! The controllers whose JVMs a search reuses from run to run.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use zoobreak_faults::ZooCfg;
use zoobreak_harness::coverage::{Instrumented, Probes};
use zoobreak_harness::{Error, Reuse, Rig, Spec, Stop};
use zoobreak_history::{RunFolder, RunInfo};
use zoobreak_summaries::against::Side;

use crate::pool::Attempt;
use crate::{CampaignFolder, Pool};

/// Inside the night's folder, until the night ends.
pub(super) const FOLDER: &str = "trials";
/// Each start leaves a reused JVM a thread or two.
const RUNS_PER_RIG: usize = 40;
/// For each of the pool's places. Each holds a few hundred MiB.
const IDLE_RIGS: usize = 6;

pub(super) struct Rigs {
    root: PathBuf,
    reuse: Reuse,
    /// For the runs on the other target.
    other: Option<Instrumented>,
    made: AtomicUsize,
    most_idle: usize,
    /// The longest idle first.
    idle: Mutex<VecDeque<Warm>>,
}

struct Warm {
    rig: Rig,
    side: Side,
    /// Of its runs so far. Its JVMs have ZooKeeper's classes ready for the latest of them.
    settings: Vec<ZooCfg>,
}

/// Side by side, since each waits for its JVMs to end.
impl Drop for Rigs {
    fn drop(&mut self) {
        std::thread::scope(|scope| {
            for warm in self.idle.get_mut().unwrap().drain(..) {
                // One that gets no thread is dropped here.
                let _ = std::thread::Builder::new().spawn_scoped(scope, || drop(warm));
            }
        });
    }
}

impl Rigs {
    pub(super) fn new(
        reuse: Reuse,
        other: Option<Instrumented>,
        folder: &CampaignFolder,
        pool: &Pool,
    ) -> Self {
        Self {
            root: folder.root().join(FOLDER),
            reuse,
            other,
            made: AtomicUsize::new(0),
            most_idle: IDLE_RIGS * pool.jobs,
            idle: Mutex::default(),
        }
    }

    pub(super) fn can_run(spec: &Spec) -> bool {
        spec.prepare().is_ok_and(|info| Rig::can_run(&info))
    }

    /// As [`Pool::attempt`].
    pub(super) fn attempt(
        &self,
        spec: &Spec,
        path: &Path,
        side: Side,
        stop: &Stop,
    ) -> Result<(Attempt, Probes)> {
        let mut used = None;
        let attempt = Pool::attempt_by(spec, path, |folder, info| {
            let warm = used.insert(self.take(info, side)?);
            warm.settings.push(info.settings.zoo_cfg.clone());
            warm.rig.run(folder, info, stop)
        })?;
        let probes = used.as_ref().map(|it| it.rig.take_probes());
        // One that went astray may have left a fault in force.
        let is_fit = matches!(&attempt, Attempt::Checked(it) if !it.has_doubt());
        if let Some(warm) = used.filter(|it| is_fit && it.settings.len() < RUNS_PER_RIG) {
            let mut idle = self.idle.lock().unwrap();
            idle.push_back(warm);
            let oldest = (idle.len() > self.most_idle).then(|| idle.pop_front());
            drop((idle, oldest));
        }
        Ok((attempt, probes.unwrap_or_default()))
    }

    fn take(&self, info: &RunInfo, side: Side) -> Result<Warm, Error> {
        let mut idle = self.idle.lock().unwrap();
        let since_like_run = |it: &Warm| {
            let runs = it
                .settings
                .iter()
                .rev()
                .position(|it| *it == info.settings.zoo_cfg);
            // Of the rest, the one that has gone unused longest is the least likely to be missed.
            runs.unwrap_or(RUNS_PER_RIG)
        };
        let own = idle.iter().enumerate().filter(|(_, it)| it.side == side);
        let place = own.min_by_key(|(_, it)| since_like_run(it)).map(|it| it.0);
        if let Some(warm) = place.and_then(|place| idle.remove(place)) {
            return Ok(warm);
        }
        drop(idle);
        let number = self.made.fetch_add(1, Ordering::Relaxed);
        let folder = RunFolder::create(&self.root.join(format!("runs-{number}")))
            .and_then(|folder| folder.write_info(info).map(|()| folder))
            .map_err(|error| Error::Host(error.to_string()))?;
        let mut reuse = self.reuse.clone();
        if side == Side::Other {
            reuse.instrumented = self.other.clone();
        }
        let rig = Rig::for_runs(folder, reuse)?;
        Ok(Warm {
            rig,
            side,
            settings: Vec::new(),
        })
    }
}
