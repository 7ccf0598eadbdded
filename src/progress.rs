//! Showing a run as it goes: lines, and on a terminal a status line below them.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use itertools::Itertools;
use zoobreak_harness::{Progress, Stop};
use zoobreak_history::Micros;
use zoobreak_sandbox::signals::keeping_hangups_ignored;

/// A line on stderr. Where that is closed or full, `eprintln!` would panic and lose the results.
pub(crate) fn say(line: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", line.as_ref());
}

pub(crate) struct Display(ProgressBar);

impl Display {
    pub(crate) fn new() -> Self {
        let status = ProgressBar::new_spinner();
        status.enable_steady_tick(Duration::from_millis(120));
        Self(status)
    }

    pub(crate) fn show(&self, progress: Progress) {
        let seconds = |at: Micros| at as f64 / 1e6;
        match progress {
            Progress::Note { at, text } => self
                .0
                .suspend(|| say(format!("{:7.1}s  {text}", seconds(at)))),
            Progress::Status {
                at,
                roles,
                operations,
            } => {
                let roles = roles
                    .iter()
                    .map(|(node, role)| format!("{node}:{role:?}").to_lowercase())
                    .join(" ");
                self.0.set_message(format!(
                    "{:5.1}s  {roles}  {operations} operations",
                    seconds(at)
                ));
            }
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Ctrl-C, SIGTERM and SIGHUP ask runs to stop, so that their results can still be written.
pub(crate) fn stop_on_signal() -> Result<Stop> {
    let stop = Stop::default();
    let asked = stop.clone();
    match keeping_hangups_ignored(|| ctrlc::set_handler(move || asked.request())) {
        Err(ctrlc::Error::System(error)) => Err(zoobreak_harness::Error::of_launch(error).into()),
        handled => Ok(handled.map(|()| stop)?),
    }
}
