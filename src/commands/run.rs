use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use zoobreak_campaigns::{conclude, shed_data};
use zoobreak_checkers::RunFinding;
use zoobreak_harness::Outside;
use zoobreak_history::RunFolder;

use crate::connect::{self, ConnectOptions};
use crate::options::RunOptions;
use crate::progress::{self, say};
use crate::scenarios::Source;
use crate::summary::print_summary;
use crate::{exit, out_folder};

/// Start an ensemble, break it under load, check what happened and write a report
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak run leader-pause --set syncLimit=10")]
pub(crate) struct RunCommand {
    /// A built-in scenario's name, or a TOML file [default: smoke, or with --connect watch]
    scenario: Option<String>,
    /// A new or empty folder [default: runs/<time>-<scenario>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the settings, zones, objectives and steps that the run would have, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    connect: ConnectOptions,
}

impl RunCommand {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        self.options.read_deployment()?;
        let mut outside = self.connect.outside(&self.options)?;
        let usual = if outside.is_some() { "watch" } else { "smoke" };
        let name = self.scenario.as_deref().unwrap_or(usual);
        let (source, seed) = (Source::find(name)?, self.options.seed());
        let info = if let Some(outside) = &mut outside {
            let spec = self.connect.spec(outside, &self.options, name, &source)?;
            let (info, plan) = outside.prepare(&spec.seeded(seed))?;
            plan.iter().for_each(say);
            info
        } else {
            self.options.warn(&source)?;
            let side_effects = self.options.side_effects()?;
            side_effects
                .iter()
                .for_each(|note| say(format!("note: {note}")));
            self.options.spec(name, &source)?.seeded(seed).prepare()?
        };
        self.options
            .cut_session(&info.settings.zoo_cfg)
            .into_iter()
            .for_each(|note| say(format!("note: {note}")));
        if self.dry_run {
            write!(io::stdout(), "{}", crate::plan::resolved(&info)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        if outside.as_ref().is_some_and(Outside::has_faults) && !self.connect.yes {
            connect::confirm(&format!(
                "Play {} on these servers, with these commands?",
                info.name
            ))?;
        }
        let stop = progress::stop_on_signal()?;
        let folder = RunFolder::create(
            &self
                .out
                .map_or_else(|| out_folder::make_default(&info.name), Ok)?,
        )?;
        folder.write_info(&info)?;
        outside.iter().try_for_each(|it| it.write(&folder))?;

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
        let settled = outside.map_or(Ok(()), |outside| {
            let settled = outside.settle(&folder, say);
            let failures = outside.fetch_logs(&folder)?;
            failures.iter().for_each(|why| say(format!("note: {why}")));
            settled
        });
        say("");

        // What was recorded before a failure is still worth a report.
        let concluded = conclude(&folder);
        let executed =
            executed.with_context(|| format!("the run in {} failed", folder.root().display()));
        if let (Err(failure), Err(_)) = (&executed, &settled) {
            say(format!("{failure:#}"));
        }
        settled.and(executed)?;
        let results = concluded?;
        shed_data(&folder, &info, &results)?;
        print_summary(&results)?;
        let texts =
            (1..=results.findings.len()).map(|it| folder.root().join(RunFinding::file_name(it)));
        for path in texts.filter(|path| path.exists()) {
            writeln!(io::stdout(), "The finding in full: {}", path.display())?;
        }
        writeln!(io::stdout(), "Report: {}", folder.report_path().display())?;
        Ok(exit::for_verdict(results.verdict))
    }
}
