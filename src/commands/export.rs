use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use zoobreak_jepsen::files;

use crate::run_folder;

/// Print a run's client history in a form that Jepsen's tools read
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak export runs/latest --format edn > history.edn")]
pub(crate) struct Export {
    /// A run folder
    dir: PathBuf,
    /// The notation to print in
    #[arg(long, value_enum, default_value = "edn")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One map a line
    Edn,
    /// One array of objects
    Json,
}

impl Export {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let folder = run_folder::open(&self.dir)?;
        let format = match self.format {
            Format::Edn => files::Format::Edn,
            Format::Json => files::Format::Json,
        };
        let out = BufWriter::new(io::stdout().lock());
        files::export(&folder.read_info()?, &folder.read_history()?, format, out)?;
        Ok(ExitCode::SUCCESS)
    }
}
