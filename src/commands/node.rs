use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_node::{Defect, NodeError};

use crate::exit::bad_input;

/// Run one built-in node in the foreground, as a run does for each of its nodes
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak node zoo.cfg")]
pub(crate) struct Node {
    /// ZooKeeper's configuration file. The node writes to its dataDir and dials its servers
    zoo_cfg: PathBuf,
    /// Give the node one of the bugs that `zoobreak list` shows
    #[arg(long, value_name = "NAME")]
    defect: Option<Defect>,
}

impl Node {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let Err(error) = zoobreak_node::run(&self.zoo_cfg, self.defect);
        Err(match error {
            NodeError::Config(error) => bad_input(error),
            error => error.into(),
        })
    }
}
