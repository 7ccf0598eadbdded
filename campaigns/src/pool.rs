//! Doing runs side by side.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Context, Result, bail};
use zoobreak_checkers::Verdict;
use zoobreak_harness::{Spec, Stop};
use zoobreak_history::{RunFolder, RunInfo};

use crate::conclusion::Checked;

pub(crate) const HUNG_AFTER: Duration = Duration::from_secs(15 * 60);
const STATUS_EVERY: Duration = Duration::from_secs(10);

/// How a campaign does its runs, and whom it tells.
pub struct Pool<'a> {
    pub jobs: usize,
    pub stop: &'a Stop,
    /// Gets a line for each run that ends.
    pub progress: &'a (dyn Fn(String) + Sync),
}

pub(crate) enum Attempt {
    /// Its `results.json` is written, and its report is not.
    Checked(Box<Checked>),
    /// Or hung, before any violation. It says nothing about the ensemble.
    Crashed(String),
    /// By the user, before any violation. Its folder is gone.
    Interrupted,
}

/// What a campaign decides, on one thread, while runs go on.
pub(crate) trait Agenda {
    type Job: Send;
    type Done: Send;

    /// `None` if there is nothing to start before another job is done.
    fn next(&mut self) -> Option<Self::Job>;

    fn record(&mut self, done: Self::Done) -> Result<()>;

    /// A line that shows that it is alive.
    fn status(&self) -> Option<String> {
        None
    }
}

impl Pool<'_> {
    /// Returns once no job is running and there is no next. The first error stops all runs.
    /// `work` gives `None` for a job that was interrupted.
    pub(crate) fn work_through<A: Agenda>(
        &self,
        agenda: &mut A,
        work: impl Fn(A::Job) -> Result<Option<A::Done>> + Sync,
    ) -> Result<()> {
        let (finished, outcomes) = mpsc::channel();
        thread::scope(|scope| {
            let (mut running, mut last_status) = (0, Instant::now());
            loop {
                if last_status.elapsed() >= STATUS_EVERY {
                    last_status = Instant::now();
                    agenda.status().into_iter().for_each(self.progress);
                }
                while running < self.jobs
                    && !self.stop.is_requested()
                    && let Some(job) = agenda.next()
                {
                    let (finished, work) = (finished.clone(), &work);
                    scope
                        .spawn(move || finished.send(catch_unwind(AssertUnwindSafe(|| work(job)))));
                    running += 1;
                }
                if running == 0 {
                    return Ok(());
                }
                // Time alone can make a job due.
                let Ok(done) = outcomes.recv_timeout(Duration::from_secs(1)) else {
                    continue;
                };
                running -= 1;
                let done = done.unwrap_or_else(|_| bail!("a worker crashed"));
                done.and_then(|done| done.map_or(Ok(()), |done| agenda.record(done)))
                    .inspect_err(|_| self.stop.request())?;
            }
        })
    }

    /// One run, into `path`. An error means that no further run can succeed either.
    pub(crate) fn attempt(&self, spec: &Spec, path: &Path, limit: Duration) -> Result<Attempt> {
        Self::attempt_by(spec, path, |folder, _| {
            zoobreak_harness::execute(folder, self.stop, limit, drop).map(|()| true)
        })
    }

    /// `execute` says whether it has left anything to check.
    pub(crate) fn attempt_by(
        spec: &Spec,
        path: &Path,
        execute: impl FnOnce(&RunFolder, &RunInfo) -> Result<bool, zoobreak_harness::Error>,
    ) -> Result<Attempt> {
        // What an interrupted campaign left of this very run.
        remove(path)?;
        let (info, folder) = (spec.prepare()?, RunFolder::create(path)?);
        folder.write_info(&info)?;
        let executed = execute(&folder, &info);
        let checked = catch_unwind(|| Checked::read(&folder));
        let checked = match (executed, checked) {
            (Ok(false), _) => return remove(path).map(|()| Attempt::Interrupted),
            (Ok(true), Ok(Ok(checked))) => checked,
            (Err(error), _) if error.is_exhaustion() => return Err(error.into()),
            // What was seen before the crash still happened.
            (Err(_), Ok(Ok(checked))) if checked.results.verdict == Verdict::Invalid => checked,
            (Err(error), _) => return Ok(Attempt::Crashed(error.to_string())),
            (_, Ok(Err(error))) => return Ok(Attempt::Crashed(format!("{error:#}"))),
            (_, Err(_)) => return Ok(Attempt::Crashed("reading the run crashed".into())),
        };
        if checked.was_interrupted() && checked.results.verdict != Verdict::Invalid {
            return remove(path).map(|()| Attempt::Interrupted);
        }
        folder.write_results(&checked.results)?;
        crate::shed_data(&folder, &checked.info, &checked.results)?;
        Ok(Attempt::Checked(Box::new(Checked {
            is_in_campaign: true,
            ..checked
        })))
    }
}

pub(crate) fn remove(run: &Path) -> Result<()> {
    match fs::remove_dir_all(run) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", run.display())),
    }
}

pub(crate) fn remove_data(folder: &RunFolder, info: &RunInfo) -> Result<()> {
    let mut dirs = info.nodes.iter().flat_map(|node| folder.data_dirs(node.id));
    dirs.try_for_each(|dir| remove(&dir))
}

/// Leaves a run what says how it went and how to do it again.
pub(crate) fn prune(run: &Path) -> Result<()> {
    let prune = || -> io::Result<()> {
        for entry in fs::read_dir(run)? {
            match entry?.path() {
                path if path.is_dir() => fs::remove_dir_all(path)?,
                path if path.extension().is_some_and(|kind| kind == "json") => {}
                path => fs::remove_file(path)?,
            }
        }
        Ok(())
    };
    prune().with_context(|| format!("cannot prune {}", run.display()))
}
