use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::conclude;
use zoobreak_history::RunFolder;

/// Write a run folder's results.json and report.html anew, from its history
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak report runs/latest")]
pub(crate) struct Report {
    /// A run folder
    dir: PathBuf,
}

impl Report {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let folder = RunFolder::open(&self.dir)?;
        conclude(&folder)?;
        writeln!(io::stdout(), "{}", folder.report_path().display())?;
        Ok(ExitCode::SUCCESS)
    }
}
