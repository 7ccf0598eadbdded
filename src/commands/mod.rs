//! One file for each command.

mod check;
mod compare;
mod completions;
mod controller;
mod doctor;
mod explain;
mod export;
mod heal;
mod keeper;
mod list;
mod merge;
mod nightly;
mod node;
mod replay;
mod report;
mod run;
mod shrink;
mod tune;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Run(run::RunCommand),
    Compare(compare::Compare),
    Tune(tune::Tune),
    Nightly(nightly::Nightly),
    Replay(replay::Replay),
    Shrink(shrink::Shrink),
    Heal(heal::Heal),
    Merge(merge::Merge),
    Check(check::Check),
    Report(report::Report),
    Export(export::Export),
    Explain(explain::Explain),
    List(list::List),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    Node(node::Node),
    #[command(name = zoobreak_harness::CONTROLLER_COMMAND, hide = true)]
    Controller(controller::Controller),
    #[command(name = zoobreak_harness::KEEPER_COMMAND, hide = true)]
    Keeper(keeper::Keeper),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Nightly(command) => command.run(),
            Self::Replay(command) => command.run(),
            Self::Shrink(command) => command.run(),
            Self::Heal(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Node(command) => command.run(),
            Self::Keeper(command) => command.run(),
            Self::Controller(command) => Ok(command.run()),
        }
    }
}
