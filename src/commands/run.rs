use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use zoobreak_campaigns::{conclude, shed_data};
use zoobreak_history::RunFolder;

use crate::options::RunOptions;
use crate::progress::{self, say};
use crate::scenarios::Source;
use crate::summary::print_summary;
use crate::{exit, out_folder};

/// Start an ensemble, break it under load, check what happened and write a report
#[derive(Args)]
#[command(
    after_help = "Example:\n  zoobreak run leader-pause --target zookeeper --set syncLimit=10"
)]
pub(crate) struct RunCommand {
    /// A built-in scenario's name, or a TOML file
    #[arg(default_value = "smoke")]
    scenario: String,
    /// A new or empty folder [default: runs/<time>-<scenario>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the settings, zones, objectives and steps that the run would have, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl RunCommand {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        self.options.resolve()?;
        let source = Source::find(&self.scenario)?;
        self.options.warn(&source)?;
        self.options
            .side_effects()?
            .iter()
            .for_each(|note| say(format!("note: {note}")));
        let spec = self.options.spec(&self.scenario, &source)?;
        let info = spec.seeded(self.options.seed()).prepare()?;
        self.options
            .cut_session(&info.settings)
            .into_iter()
            .for_each(|note| say(format!("note: {note}")));
        if self.dry_run {
            write!(io::stdout(), "{}", crate::plan::resolved(&info)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let stop = progress::stop_on_signal()?;
        let folder = RunFolder::create(
            &self
                .out
                .map_or_else(|| out_folder::make_default(&info.name), Ok)?,
        )?;
        folder.write_info(&info)?;

        say(format!(
            "Running {} on {}, {} nodes, seed {}",
            info.name,
            info.version,
            info.nodes.len(),
            info.seed
        ));
        let display = progress::Display::new();
        let executed = zoobreak_harness::execute(&folder, &stop, Duration::MAX, |progress| {
            display.show(progress)
        });
        drop(display);
        say("");

        // What was recorded before a failure is still worth a report.
        let concluded = conclude(&folder);
        executed.with_context(|| format!("the run in {} failed", folder.root().display()))?;
        let results = concluded?;
        shed_data(&folder, &info, &results)?;
        print_summary(&results)?;
        writeln!(io::stdout(), "Report: {}", folder.report_path().display())?;
        Ok(exit::for_verdict(results.verdict))
    }
}
