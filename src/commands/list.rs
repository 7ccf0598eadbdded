use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use strum::{EnumMessage, VariantArray};
use zoobreak_checkers::CHECKERS;
use zoobreak_faults::{FaultKind, Scenario, Step, WorkloadKind};
use zoobreak_node::Defect;

use crate::progress::say;
use crate::scenarios::Source;

/// Show the scenarios, faults, workloads, checks and defects, a built-in scenario's TOML, or a step's keys
#[derive(Args)]
#[command(after_help = "Example:\n  zoobreak list leader-kill > my-scenario.toml")]
pub(crate) struct List {
    /// Print this scenario, to read or to start your own from; or this step's keys
    #[arg(value_name = "NAME")]
    scenario: Option<String>,
}

impl List {
    pub(crate) fn run(self) -> Result<ExitCode> {
        if let Some(name) = &self.scenario {
            let is_scenario = Source::built_in().any(|source| source.name == *name);
            match Step::keys_of(name) {
                Some(keys) if !is_scenario => section(&format!("Keys of the step {name}"), keys)?,
                keys => {
                    write!(io::stdout(), "{}", Source::find(name)?.text)?;
                    // Apart from the scenario of the same name, which may be going to a file.
                    for (key, takes) in keys.into_iter().flatten() {
                        say(format!("# The step {name} takes `{key}`: {takes}"));
                    }
                }
            }
            return Ok(ExitCode::SUCCESS);
        }
        let mut scenarios = Vec::new();
        for source in Source::built_in() {
            let description = Scenario::description_in(&source.file, &source.text)?;
            scenarios.push((source.name, description));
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
        let workloads = described::<WorkloadKind>();
        section("Workloads", workloads)?;
        section("Checks", CHECKERS.iter().map(|it| (it.name, it.promise)))?;
        let defects = described::<Defect>();
        section("Defects", defects)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Each by its name and its comment.
fn described<T: VariantArray + EnumMessage + ToString>()
-> impl Iterator<Item = (String, &'static str)> {
    T::VARIANTS
        .iter()
        .map(|it| (it.to_string(), it.get_documentation().unwrap_or_default()))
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
