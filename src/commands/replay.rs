use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::replay::OtherTarget;

use crate::campaign::CampaignOptions;
use crate::exit::bad_input;
use crate::progress;
use crate::rerun::{StoredRun, print_tally};

/// Run a stored schedule again, and say how often it shows the same
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak replay runs/latest --times 10")]
pub(crate) struct Replay {
    #[command(flatten)]
    stored: StoredRun,
    /// How many runs
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    times: u16,
    /// Play it on this target too, more often if need be, and fail only if this one lacks what the first has
    #[arg(long, value_name = "T")]
    against: Option<String>,
    #[command(flatten)]
    campaign: CampaignOptions,
}

impl Replay {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let original = self.stored.read()?;
        if self.against.is_some() && original.signature.is_none() {
            return Err(bad_input(
                "that run has no finding for --against to compare",
            ));
        }
        let other = self
            .against
            .map(|it| OtherTarget::beside(&original.spec, &it))
            .transpose()?;
        let (stop, folder) = (
            progress::stop_on_signal()?,
            self.campaign.create_unlinked_folder("replay")?,
        );
        let pool = self
            .campaign
            .pool(&stop, original.spec.capabilities().runs_per_core);
        let results = match &other {
            Some(other) => original.replay_against(other, self.times.into(), &folder, &pool),
            None => original.replay(self.times.into(), &folder, &pool),
        };
        print_tally(&results?, &folder)
    }
}
