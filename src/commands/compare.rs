use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use zoobreak_campaigns::CampaignFolder;
use zoobreak_campaigns::compare::{KIND, Plan};
use zoobreak_checkers::Verdict;

use crate::campaign::CampaignOptions;
use crate::options::{RunOptions, key_and_value};
use crate::progress::{self, say};
use crate::scenarios::Source;
use crate::{exit, grid};

const EXAMPLES: &str = "Examples:
  zoobreak compare --zoo-cfg ./zoo.cfg --vary syncLimit=2,5,10 --vary initLimit=10,20
  zoobreak compare brief-pause --param pause=12s --vary syncLimit=5,10";

/// Measure what settings, versions or ensemble sizes change, and recommend one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Compare {
    /// A built-in scenario's name, or a TOML file
    #[arg(default_value = "tuning")]
    scenario: String,
    /// A zoo.cfg setting, a parameter of the scenario, or one of target, jvm-flags, nodes, profile,
    /// workload, clients, rate, in-flight, tls, value-size, session-timeout, data and app. Several make a grid
    #[arg(long, value_name = "KEY=A,B,...", value_parser = key_and_value, required_unless_present = "resume")]
    vary: Vec<(String, String)>,
    /// Runs of each variant
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// Go on with an interrupted comparison, as it was planned
    #[arg(long, value_name = "DIR", conflicts_with_all = ["scenario", "vary", "repeat", "out", "RunOptions"])]
    resume: Option<PathBuf>,
    #[command(flatten)]
    campaign: CampaignOptions,
    #[command(flatten)]
    options: RunOptions,
}

impl Compare {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        self.options.resolve()?;
        self.options.is_measuring = true;
        let (plan, folder) = match self.resume.as_deref().map(CampaignFolder::at) {
            Some(folder) => (Plan::read(&folder)?, folder),
            None => self.begin()?,
        };
        let stop = progress::stop_on_signal()?;
        let specs = plan.variants.iter().map(|variant| &variant.spec);
        let per_core = specs.map(|spec| spec.capabilities().runs_per_core);
        // Its answer is a time, so even cheap runs leave room.
        let pool = self.campaign.pool(&stop, per_core.fold(2.0, f64::min));
        let (runs, time) = plan.remaining(&folder)?;
        let expected = Duration::from_secs(
            (time.as_secs() / pool.jobs.min(runs.max(1)) as u64).next_multiple_of(10),
        );
        say(format!(
            "Comparing {} variants in {runs} runs, {} at a time, seed {}: about {}",
            plan.variants.len(),
            pool.jobs,
            plan.seed,
            humantime::format_duration(expected)
        ));
        let results = plan.run(&folder, &pool)?;
        let table = zoobreak_reports::comparison::text(&results);
        let report = folder.report_path();
        writeln!(io::stdout(), "\n{table}\nReport: {}", report.display())?;
        Ok(exit::for_verdict(match results.misses_objectives() {
            true => Verdict::Invalid,
            false => results.verdict,
        }))
    }

    fn begin(&self) -> Result<(Plan, CampaignFolder)> {
        let mut warnings = self.options.warn(&Source::find(&self.scenario)?)?;
        let grid = grid::build(&self.scenario, &self.vary, &self.options)?;
        let specs = grid.variants.iter().map(|variant| variant.spec.zoo_cfg());
        let cuts = specs.filter_map(|settings| self.options.cut_session(&settings));
        for note in grid.notes.into_iter().chain(cuts.unique()) {
            say(format!("note: {note}"));
            warnings.push(note);
        }
        let plan = Plan {
            axes: grid.axes,
            variants: grid.variants,
            repeat: self.repeat.into(),
            seed: self.options.seed(),
            warnings,
        };
        let folder = self.campaign.create_folder(KIND)?;
        grid.present
            .iter()
            .try_for_each(|present| present.store(&folder))?;
        plan.store(&folder)?;
        Ok((plan, folder))
    }
}
