use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_checkers::CHECKERS;
use zoobreak_faults::{FaultKind, Parameters, Scenario};
use zoobreak_harness::WorkloadKind;
use zoobreak_node::Defect;

use crate::scenarios::Source;

/// Show the scenarios, faults, workloads, checks and defects, or one built-in scenario's TOML
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak list leader-kill > my-scenario.toml")]
pub(crate) struct List {
    /// Print this scenario, to read or to start your own from
    scenario: Option<String>,
}

impl List {
    pub(crate) fn run(self) -> Result<ExitCode> {
        if let Some(name) = &self.scenario {
            write!(io::stdout(), "{}", Source::find(name)?.text)?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut scenarios = Vec::new();
        for source in Source::built_in() {
            let scenario =
                Scenario::parse(&source.file, &source.text, &Parameters::default(), |_| {})?;
            scenarios.push((source.name, scenario.description));
        }
        section("Scenarios", scenarios)?;
        let faults = FaultKind::ALL.iter().map(|kind| {
            let outside = if kind.is_outside_model() {
                " (outside ZooKeeper's fault model)"
            } else {
                ""
            };
            (kind.name(), format!("{}{outside}", kind.summary()))
        });
        section("Faults", faults)?;
        let workloads = WorkloadKind::ALL.iter().map(|it| (it.name(), it.summary()));
        section("Workloads", workloads)?;
        section("Checks", CHECKERS.iter().map(|it| (it.name, it.promise)))?;
        let defects = Defect::ALL.iter().map(|it| (it.name(), it.description()));
        section("Defects", defects)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn section(
    title: &str,
    rows: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    writeln!(out, "{title}")?;
    rows.into_iter().try_for_each(|(name, summary)| {
        writeln!(out, "  {:24} {}", name.as_ref(), summary.as_ref())
    })?;
    writeln!(out)
}
