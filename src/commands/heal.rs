use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_harness::Outside;

use crate::exit::bad_input;
use crate::progress::{say, stop_on_signal};
use crate::{connect, run_folder};

/// Undo what a run with --connect left on its cluster when it was killed
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak heal runs/latest")]
pub(crate) struct Heal {
    /// That run's folder
    dir: PathBuf,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

impl Heal {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let folder = run_folder::open(&self.dir)?;
        let outside = Outside::read(&folder)?
            .ok_or_else(|| bad_input("that run had nodes of its own, which ended with it"))?;
        // The run holds this lock for as long as it lives.
        let claim = File::open(folder.root())?;
        if let Err(TryLockError::WouldBlock) = claim.try_lock() {
            return Err(bad_input(
                "that run is still going, or another `heal` is at work on it. End the run with Ctrl-C or SIGTERM, and it heals the cluster by itself",
            ));
        }
        outside.owed(&folder)?.iter().for_each(say);
        if !self.yes {
            connect::confirm("Do this?")?;
        }
        stop_on_signal()?;
        outside.settle(&folder, say)?;
        writeln!(
            io::stdout(),
            "No heal is owed, and the run's znode is gone."
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
