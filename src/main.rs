//! The command line. Results go to stdout, and progress to stderr.

mod apps;
mod campaign;
mod commands;
mod connect;
mod deployment;
mod exit;
mod findings;
mod grid;
mod known_bugs;
#[cfg(test)]
mod manual;
mod options;
mod out_folder;
mod plan;
mod progress;
mod rerun;
mod run_folder;
mod scenarios;
mod suite;
mod summary;

use std::process::ExitCode;

use clap::Parser;

/// Breaks a ZooKeeper ensemble under load, checks what happened, and writes a report.
#[derive(Parser)]
#[command(version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    zoobreak_sandbox::signals::survive_file_size_limit();
    zoobreak_harness::end_when_threads_run_out(exit::HOST_FAILED);
    Cli::parse()
        .command
        .run()
        .unwrap_or_else(|error| exit::for_error(&error))
}
