//! What the commands that do many runs share.

use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::{CampaignFolder, Pool};
use zoobreak_harness::Stop;

use crate::out_folder;
use crate::progress::say;

#[derive(Args)]
pub(crate) struct CampaignOptions {
    /// Runs side by side [default: by the number of cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// A new or empty folder [default: runs/<time>-<command>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl CampaignOptions {
    pub(crate) fn create_folder(&self, name: &str) -> Result<CampaignFolder> {
        self.create(|| out_folder::make_default(name))
    }

    /// For a folder that is about a run, which `runs/latest` may well point at.
    pub(crate) fn create_unlinked_folder(&self, name: &str) -> Result<CampaignFolder> {
        self.create(|| out_folder::make_unlinked(name))
    }

    fn create(&self, default: impl FnOnce() -> Result<PathBuf>) -> Result<CampaignFolder> {
        let root = self.out.clone().map_or_else(default, Ok)?;
        Ok(CampaignFolder::create(&root)?)
    }

    /// `per_core` runs go side by side unless the user says otherwise.
    pub(crate) fn pool<'a>(&self, stop: &'a Stop, per_core: f64) -> Pool<'a> {
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get());
        Pool {
            jobs: self
                .jobs
                .map_or((cores as f64 * per_core).ceil() as usize, usize::from),
            stop,
            progress: &say,
        }
    }
}
