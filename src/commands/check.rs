use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_checkers::check_run;
use zoobreak_history::RunFolder;

use crate::conclusion::print_summary;
use crate::exit;

/// Check a run folder again. Writes nothing
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak check runs/latest --json")]
pub(crate) struct Check {
    /// A run folder
    path: PathBuf,
    /// Print the results as in results.json
    #[arg(long)]
    json: bool,
}

impl Check {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let folder = RunFolder::open(&self.path)?;
        let results = check_run(&folder.read_info()?, &folder.read_history()?);
        if self.json {
            writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&results)?)?;
        } else {
            print_summary(&results)?;
        }
        Ok(exit::for_verdict(results.verdict))
    }
}
