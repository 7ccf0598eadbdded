use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

/// Try what runs need of this host, and give the remedy for what is missing. Changes nothing
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak doctor")]
pub(crate) struct Doctor;

impl Doctor {
    /// Succeeds whatever it finds: the built-in node on the proxy network needs none of this.
    pub(crate) fn run(self) -> Result<ExitCode> {
        let out = &mut io::stdout().lock();
        for ability in zoobreak_harness::examine_host() {
            let (name, needed_for) = (ability.name, ability.needed_for);
            match ability.state {
                Ok(found) => writeln!(out, "works    {name:12} {found}")?,
                Err(remedy) => writeln!(
                    out,
                    "missing  {name:12} needed for {needed_for}\n{:22}{remedy}",
                    ""
                )?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
