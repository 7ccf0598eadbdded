//! Exit codes, which scripts rely on.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

use zoobreak_campaigns::CampaignError;
use zoobreak_checkers::Verdict;
use zoobreak_faults::ScenarioError;
use zoobreak_history::FolderError;

use crate::progress::say;

pub(crate) const HELP: &str = "Exit codes: 0 valid, 1 violation, 2 bad usage or input, 3 inconclusive, 4 the harness or host failed.";

pub(crate) const HOST_FAILED: u8 = 4;

/// An error that is the user's to fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadInput(String);

pub(crate) fn bad_input(message: impl Display) -> anyhow::Error {
    BadInput(message.to_string()).into()
}

pub(crate) fn for_verdict(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Valid => 0,
        Verdict::Invalid => 1,
        Verdict::Unknown => 3,
    })
}

/// Also prints it.
pub(crate) fn for_error(error: &anyhow::Error) -> ExitCode {
    // As when stdout goes to `head`.
    if error
        .downcast_ref::<io::Error>()
        .is_none_or(|error| error.kind() != ErrorKind::BrokenPipe)
    {
        say(format!("error: {error:#}"));
    }
    let is_input = error.is::<BadInput>()
        || error.is::<ScenarioError>()
        || error.is::<CampaignError>()
        || matches!(
            error.downcast_ref(),
            Some(zoobreak_harness::Error::Input(_))
        )
        || error
            .downcast_ref()
            .is_some_and(|error| !matches!(error, FolderError::Write { .. }));
    ExitCode::from(if is_input { 2 } else { HOST_FAILED })
}
