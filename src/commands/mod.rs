//! One file for each command.

mod check;
mod controller;
mod export;
mod explain;
mod list;
mod node;
mod report;
mod run;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Run(run::Run),
    Check(check::Check),
    Report(report::Report),
    Export(export::Export),
    Explain(explain::Explain),
    List(list::List),
    Node(node::Node),
    #[command(name = zoobreak_harness::CONTROLLER_COMMAND, hide = true)]
    Controller(controller::Controller),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Node(command) => command.run(),
            Self::Controller(command) => Ok(command.run()),
        }
    }
}
