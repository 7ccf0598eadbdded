use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use crate::progress::say;

/// The inside of a run, which zoobreak starts by itself
#[derive(Args)]
pub(crate) struct Controller {
    folder: Option<PathBuf>,
}

impl Controller {
    pub(crate) fn run(self) -> ExitCode {
        match zoobreak_harness::control(self.folder.as_deref()) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                // The launcher puts this in a message of its own.
                say(format!("{error:#}"));
                ExitCode::from(crate::exit::HOST_FAILED)
            }
        }
    }
}
