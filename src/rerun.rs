//! What `replay` and `shrink` share.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use console::Term;
use zoobreak_campaigns::CampaignFolder;
use zoobreak_campaigns::replay::Original;
use zoobreak_harness::secrets;
use zoobreak_summaries::replay::Replay;

use crate::options::Network;
use crate::progress::say;
use crate::{exit, run_folder};

#[derive(Args)]
pub(crate) struct StoredRun {
    /// A run folder
    dir: PathBuf,
    /// Which of the run's findings to look for, if not the first
    #[arg(long, value_name = "N")]
    finding: Option<usize>,
    /// Another target than the run's, such as a release with a fix
    #[arg(long, value_name = "T")]
    target: Option<String>,
    /// Another network than the run's
    #[arg(long, value_enum)]
    network: Option<Network>,
}

impl StoredRun {
    /// Also checks that it can be run here.
    pub(crate) fn read(&self) -> Result<Original> {
        let mut original = Original::read(&run_folder::open(&self.dir)?)?;
        if let Some(number) = self.finding {
            original.aim_at(number)?;
        }
        let spec = &mut original.spec;
        if let Some(target) = &self.target {
            spec.target = target.clone();
            spec.defect = spec
                .defect
                .take()
                .filter(|_| spec.capabilities().takes_defects);
        }
        spec.network = self.network.map_or(spec.network, Into::into);
        if self.target.is_some() || self.network.is_some() {
            let (dir, network) = (self.dir.display().to_string(), spec.network.name());
            let words = [
                "zoobreak",
                "replay",
                &dir,
                "--target",
                &spec.target,
                "--network",
                network,
            ];
            spec.command = shlex::try_join(words)?;
        }
        // They come from the folder, and not from the command line.
        for app in spec.scenario.settings.apps.0.clone() {
            for command in [Some(app.command), app.finally].into_iter().flatten() {
                say(format!(
                    "note: this runs `{command}` in {}",
                    app.dir.display()
                ));
            }
        }
        let terminal = Term::stderr();
        if spec.capabilities().takes_jvm_flags && terminal.is_term() && io::stdin().is_terminal() {
            for variable in secrets::missing(&spec.scenario) {
                terminal.write_str(&format!("The run's secret {variable}: "))?;
                secrets::supply(variable, terminal.read_secure_line()?);
            }
        }
        spec.prepare()?;
        Ok(original)
    }
}

pub(crate) fn print_tally(results: &Replay, folder: &CampaignFolder) -> Result<ExitCode> {
    let report = folder.report_path();
    let out = &mut io::stdout().lock();
    writeln!(out, "{} on {}", results.headline(), results.version)?;
    results
        .remarks()
        .iter()
        .try_for_each(|remark| writeln!(out, "{remark}"))?;
    writeln!(out, "Report: {}", report.display())?;
    Ok(exit::for_verdict(results.verdict))
}
