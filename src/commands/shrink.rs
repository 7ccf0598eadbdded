use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::replay::command_for;
use zoobreak_campaigns::shrink::SCENARIO_FILE;
use zoobreak_faults::Span;

use crate::campaign::CampaignOptions;
use crate::exit::bad_input;
use crate::progress::{self, say};
use crate::rerun::{StoredRun, print_tally};

/// Cut a failing run down to a short scenario that still shows its violation
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak shrink runs/latest/runs/0042")]
pub(crate) struct Shrink {
    #[command(flatten)]
    stored: StoredRun,
    /// No cut is tried after this long. The result is then run ten times
    #[arg(long, value_name = "D", default_value = "20m")]
    budget: Span,
    #[command(flatten)]
    campaign: CampaignOptions,
}

impl Shrink {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut original = self.stored.read()?;
        let Some(signature) = original.name() else {
            return Err(bad_input(
                "the run shows no violation, so there is nothing to shrink",
            ));
        };
        say(format!(
            "Shrinking {signature}, for at most {}",
            self.budget
        ));
        let (stop, folder) = (
            progress::stop_on_signal()?,
            self.campaign.create_unlinked_folder("shrink")?,
        );
        let file = folder.root().join(SCENARIO_FILE).display().to_string();
        original.spec.command = command_for(&file, &original.spec)?;
        let per_core = original.spec.capabilities().runs_per_core;
        let pool = self.campaign.pool(&stop, per_core);
        let results = original.shrink(self.budget.0, &folder, &pool)?;
        if let Some(shrunk) = &results.shrunk {
            let (toml, before, steps) = (&shrunk.toml, shrunk.steps_before, shrunk.steps);
            writeln!(
                io::stdout(),
                "\n{toml}\nFrom {before} steps to {steps}: {}",
                shrunk.command
            )?;
        }
        print_tally(&results, &folder)
    }
}
