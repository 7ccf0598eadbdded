use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use zoobreak_campaigns::change::Spelling;
use zoobreak_campaigns::tune::{Disturbance, KEYS, KIND, Plan, TUNED};
use zoobreak_campaigns::{CampaignFolder, Pool};
use zoobreak_faults::{OwnKey, Span};
use zoobreak_formats::timeouts;

use crate::exit::{self, bad_input};
use crate::options::{RunOptions, key_and_value};
use crate::out_folder;
use crate::progress::{self, say};
use crate::scenarios::Source;

/// Find the timeouts with the shortest failover that sit out your pauses, and write your zoo.cfg with them
#[derive(Args)]
#[command(
    after_help = "Example:\n  zoobreak tune --deployment prod.toml --survive pause=8s --survive fsync=3s"
)]
pub(crate) struct Tune {
    /// What must cause no election: pause=D of the leader, fsync=D on every disk, or latency=D of
    /// what the leader sends
    #[arg(long, value_name = "KIND=D", value_delimiter = ',', value_parser = disturbance, required_unless_present = "resume")]
    survive: Vec<Disturbance>,
    /// Runs that confirm the tuned file
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=100))]
    repeat: u16,
    /// Go on with an interrupted tuning
    #[arg(long, value_name = "DIR", conflicts_with_all = ["survive", "repeat", "out", "RunOptions"])]
    resume: Option<PathBuf>,
    /// A new or empty folder [default: runs/<time>-tune]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: RunOptions,
}

fn disturbance(text: &str) -> Result<Disturbance, String> {
    let (kind, lasts) = key_and_value(text)?;
    Disturbance::new(&kind, &lasts)
}

impl Tune {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let (plan, folder) = match self.resume.as_deref().map(CampaignFolder::at) {
            Some(folder) => (Plan::read(&folder)?, folder),
            None => self.begin()?,
        };
        let stop = progress::stop_on_signal()?;
        if let (runs @ 1.., seconds) = plan.expected()? {
            let time = Span::millis((seconds as u64).next_multiple_of(5) * 1000);
            say(format!(
                "Tuning to survive {}, seed {}: about {runs} runs and {time}",
                plan.goal_in_words(),
                plan.spec.seed
            ));
        }
        // Runs side by side would disturb each other's timing.
        let results = plan.run(
            &folder,
            &Pool {
                jobs: 1,
                stop: &stop,
                progress: &say,
            },
        )?;
        let out = &mut io::stdout().lock();
        writeln!(out, "\n{}\n", zoobreak_reports::tuning::text(&results))?;
        if results.tuned.is_some() {
            writeln!(
                out,
                "Tuned file: {}\nOnly its owner can read it.",
                folder.root().join(TUNED).display()
            )?;
        }
        writeln!(out, "Report: {}", folder.report_path().display())?;
        Ok(exit::for_verdict(results.verdict))
    }

    fn begin(self) -> Result<(Plan, CampaignFolder)> {
        let (mut options, idle) = (self.options, Source::idle(KIND));
        options.resolve()?;
        options.is_measuring = true;
        if let Some((key, _)) = options
            .set
            .iter()
            .find(|(key, _)| KEYS.contains(&key.as_str()))
        {
            return Err(bad_input(format!(
                "tune chooses `{key}` itself, so --set cannot have it"
            )));
        }
        if options.duration.is_some() {
            return Err(bad_input(
                "tune's runs last as long as their steps, so it takes no --duration",
            ));
        }
        let mut given = BTreeMap::from_iter(options.set.clone());
        given.retain(|key, _| OwnKey::of(key).is_none());
        let mut warnings = options.warn(&idle)?;
        let present = match options.deployment()? {
            Some(file) => file.settings,
            None => {
                warnings.push("No zoo.cfg was given, so this starts from the timeouts of ZooKeeper's sample file.".into());
                options.set.extend(timeouts::sample());
                timeouts::sample()
            }
        };
        let mut spec = options.spec(KIND, &idle)?.seeded(options.seed());
        spec.anchor_target();
        warnings.extend(options.cut_session(&spec.zoo_cfg()));
        let mut plan = Plan::new(spec, self.survive);
        (plan.present, plan.given, plan.warnings) = (present, given, warnings);
        (plan.confirmations, plan.force_keys) = (self.repeat.into(), options.force_keys);
        if let Some(file) = &options.zoo_cfg {
            plan.source = Some(path::absolute(file)?);
            plan.spelling = Spelling::read(file, &plan.present)?;
        }
        plan.check()?;
        let folder = CampaignFolder::create(
            &self
                .out
                .map_or_else(|| out_folder::make_default(KIND), Ok)?,
        )?;
        plan.store(&folder)?;
        Ok((plan, folder))
    }
}
