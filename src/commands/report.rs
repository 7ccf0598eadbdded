use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::nightly::Shards;
use zoobreak_campaigns::{CampaignFolder, compare, conclude, tune};

use crate::run_folder;

/// Write a folder's results.json and report.html anew, from what its runs recorded
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak report runs/latest")]
pub(crate) struct Report {
    /// The folder of a run, a comparison, a tuning or a search
    dir: PathBuf,
}

impl Report {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let folder = CampaignFolder::at(&self.dir);
        match folder.kind().as_deref() {
            None if !folder.has_plan() => drop(conclude(&run_folder::open(&self.dir)?)?),
            Some(compare::KIND) => drop(compare::Plan::read(&folder)?.conclude(&folder)?),
            Some(tune::KIND) => drop(tune::Plan::read(&folder)?.conclude(&folder)?),
            _ => drop(Shards::read(std::slice::from_ref(&self.dir))?.conclude(&folder)?),
        }
        writeln!(io::stdout(), "{}", folder.report_path().display())?;
        Ok(ExitCode::SUCCESS)
    }
}
