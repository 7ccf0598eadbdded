use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::CampaignFolder;
use zoobreak_campaigns::nightly::Shards;

use crate::findings::{Judging, print_findings};
use crate::progress::say;

/// Join the shards of a search. A missing one makes the result inconclusive
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak merge shard-* --out tonight --baseline last-night")]
pub(crate) struct Merge {
    /// Folders that `nightly --shard` wrote
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    judging: Judging,
}

/// As a shard leaves it whose host never came up.
fn holds_nothing(root: &Path) -> bool {
    !root.exists()
        || root
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
}

impl Merge {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let (absent, present): (Vec<_>, Vec<_>) = self
            .shards
            .into_iter()
            .partition(|root| holds_nothing(root));
        for root in absent {
            say(format!("note: there is nothing in {}", root.display()));
        }
        let mut shards = Shards::read(&present)?;
        shards.judge_by(
            &self.judging.accepted()?,
            self.judging.baseline(shards.network())?,
        );
        let folder = CampaignFolder::create(&self.out)?;
        print_findings(&shards.merge_into(&folder)?, &folder)
    }
}
