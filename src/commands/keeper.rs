use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

/// What stands above a copy of an application, which zoobreak starts by itself
#[derive(Args)]
pub(crate) struct Keeper {
    command: String,
}

impl Keeper {
    pub(crate) fn run(self) -> Result<ExitCode> {
        Ok(zoobreak_sandbox::keep(&self.command)?.into())
    }
}
