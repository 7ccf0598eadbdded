use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  source <(zoobreak completions bash)")]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<ExitCode> {
        // Through a buffer, since the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut offered(), "zoobreak", &mut script);
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The command line without its hidden commands, which the generator would offer too.
fn offered() -> Command {
    let all = crate::Cli::command();
    let shown = all
        .get_subcommands()
        .filter(|command| !command.is_hide_set());
    Command::new("zoobreak")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(shown.cloned())
}
