use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::CampaignFolder;
use zoobreak_campaigns::nightly::Shards;

use crate::findings::{Judging, print_findings};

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

impl Merge {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut shards = Shards::read(&self.shards)?;
        shards.judge_by(
            &self.judging.accepted()?,
            self.judging.baseline(shards.network())?,
        );
        let folder = CampaignFolder::create(&self.out)?;
        print_findings(&shards.merge_into(&folder)?, &folder)
    }
}
