use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::campaign::CampaignOptions;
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
    #[command(flatten)]
    campaign: CampaignOptions,
}

impl Replay {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let original = self.stored.read()?;
        let (stop, folder) = (
            progress::stop_on_signal()?,
            self.campaign.create_unlinked_folder("replay")?,
        );
        let pool = self
            .campaign
            .pool(&stop, original.spec.capabilities().runs_per_core);
        print_tally(
            &original.replay(self.times.into(), &folder, &pool)?,
            &folder,
        )
    }
}
