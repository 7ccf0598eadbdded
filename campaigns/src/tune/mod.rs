//! `tune`: the timeouts with the shortest failover that sit out the user's disturbances.

mod estimate;
mod file;
mod goal;
mod observation;
mod search;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_faults::{Step, ZooCfg};
use zoobreak_formats::timeouts::{self, CONNECT, INIT, SYNC, TICK};
use zoobreak_harness::{NetworkKind, Spec};
use zoobreak_reports::tuning;
use zoobreak_summaries::tuning::{Purpose, Timeouts, Tuning, TuningRun};

use crate::change::{self, Spelling};
use crate::folder::{Journal, RESULTS, refuse};
use crate::pool::{Attempt, HUNG_AFTER};
use crate::{CampaignFolder, Pool};
use file::Original;
pub use file::TUNED;
pub use goal::Disturbance;
use search::{Halt, Problem};

pub const KIND: &str = "tune";
/// The settings that it chooses.
pub const KEYS: [&str; 4] = [TICK, SYNC, INIT, CONNECT];

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The deployment as it is, with a seed. Its steps are not used.
    pub spec: Spec,
    pub goal: Vec<Disturbance>,
    pub confirmations: usize,
    /// What a run takes over from the user's file.
    pub present: ZooCfg,
    /// What the user sets besides, which the tuned file must therefore have.
    pub given: ZooCfg,
    pub force_keys: bool,
    pub warnings: Vec<String>,
    /// The user's zoo.cfg, of which no copy is stored, since it may hold secrets.
    #[serde(default)]
    pub source: Option<PathBuf>,
    #[serde(default)]
    pub spelling: Spelling,
    #[serde(default)]
    rehearses_rollout: bool,
}

impl Plan {
    pub fn new(spec: Spec, goal: Vec<Disturbance>) -> Self {
        Self {
            spec,
            goal,
            confirmations: 1,
            present: ZooCfg::new(),
            given: ZooCfg::new(),
            force_keys: false,
            warnings: Vec::new(),
            source: None,
            spelling: Spelling::default(),
            rehearses_rollout: true,
        }
    }

    /// Whether its runs can be done here, and the user's file be edited.
    pub fn check(&self) -> Result<()> {
        let start = self.problem()?.start();
        for purpose in [Purpose::Confirmation, Purpose::Rollout] {
            self.spec_of(purpose, start)?.prepare()?;
        }
        let edit = |path: &Path| Original::at(path)?.edited(&self.edits(start)).map(drop);
        self.source.as_deref().map_or(Ok(()), edit)
    }

    pub fn store(&self, folder: &CampaignFolder) -> Result<()> {
        Original::store_stand_in(self, folder)?;
        folder.write_plan(KIND, self)
    }

    pub fn read(folder: &CampaignFolder) -> Result<Self> {
        folder.read_plan(KIND)
    }

    /// Does the runs that the folder lacks, one at a time, and writes the results, also if it is stopped.
    pub fn run(&self, folder: &CampaignFolder, pool: &Pool) -> Result<Tuning> {
        self.search(folder, Some((pool, folder.open_journal()?)))
    }

    /// Writes the results of the runs that are done.
    pub fn conclude(&self, folder: &CampaignFolder) -> Result<Tuning> {
        self.search(folder, None)
    }

    /// The journal answers for as long as it can, so a search goes on where it was stopped.
    fn search(
        &self,
        folder: &CampaignFolder,
        mut live: Option<(&Pool, Journal)>,
    ) -> Result<Tuning> {
        let mut stored = folder.read_runs(|run: &TuningRun| run.number)?.into_iter();
        // Read once, so that an edit meanwhile changes nothing. Only a run and the tuned file need it.
        let original = Original::read(self, folder);
        let original = || original.as_ref().map_err(|why| refuse(why.to_string()));
        let mut runs = Vec::new();
        let mut next = |purpose, timeouts| -> Result<Option<TuningRun>> {
            let run = match (stored.next(), &mut live) {
                (Some(run), _) if (run.purpose, run.timeouts) == (purpose, timeouts) => run,
                (Some(_), _) => {
                    return Err(refuse(
                        "campaign.json and journal.jsonl do not belong together".into(),
                    ));
                }
                (None, Some((pool, journal))) if !pool.stop.is_requested() => {
                    let number = runs.len() + 1;
                    let run =
                        TuningRun::new(number, CampaignFolder::run_name(number), purpose, timeouts);
                    let Some(run) = self.measure(run, original()?, folder, pool)? else {
                        return Ok(None);
                    };
                    journal.add(&run)?;
                    let left = self.time_left(&[&runs[..], std::slice::from_ref(&run)].concat())?;
                    let left = (left > 0.0).then(|| format!("; about {left:.0} s to go"));
                    (pool.progress)(format!("run {number}  {run}{}", left.unwrap_or_default()));
                    run
                }
                (None, _) => return Ok(None),
            };
            runs.push(run.clone());
            Ok(Some(run))
        };
        let found = match self.conflict() {
            Some(_) => Err(Halt::Stopped),
            None => self.problem()?.solve(&mut |purpose, timeouts| {
                next(purpose, timeouts)
                    .map_err(Halt::Failed)?
                    .ok_or(Halt::Stopped)
            }),
        };
        let results = self.summarise(found, runs)?;
        let is_written = self.source.is_some() && folder.root().join(TUNED).exists();
        if let Some(tuned) = results.tuned.filter(|_| !is_written) {
            original()?.write_tuned(&self.edits(tuned), folder)?;
        }
        folder.write_json(RESULTS, &results)?;
        folder.write_report(|| tuning::report(&results))?;
        Ok(results)
    }

    /// `None` if it was interrupted.
    fn measure(
        &self,
        mut run: TuningRun,
        original: &Original,
        folder: &CampaignFolder,
        pool: &Pool,
    ) -> Result<Option<TuningRun>> {
        let (began, path) = (Instant::now(), folder.run_path(run.number));
        let mut spec = self.spec_of(run.purpose, run.timeouts)?;
        spec.seed = spec.seed.wrapping_add(run.number as u64);
        spec.command = shlex::try_join(["zoobreak", "replay", &path.display().to_string()])?;
        match run.purpose {
            Purpose::Present | Purpose::Rollout => {}
            Purpose::Failures | Purpose::Survival => spec
                .scenario
                .settings
                .zoo_cfg
                .extend(self.edits(run.timeouts)),
            Purpose::Confirmation => {
                let settings = original.read_back(self, &self.edits(run.timeouts), folder)?;
                spec.scenario.settings.zoo_cfg.extend(settings);
            }
        }
        match pool.attempt(&spec, &path, HUNG_AFTER + spec.expected_time()? * 4)? {
            Attempt::Interrupted => return Ok(None),
            Attempt::Crashed(why) => run.complaint = Some(why),
            Attempt::Checked(checked) => {
                checked.write_report()?;
                observation::observe(&mut run, &checked);
            }
        }
        run.took_s = began.elapsed().as_millis() as f64 / 1e3;
        Ok(Some(run))
    }

    /// With the present settings.
    fn spec_of(&self, purpose: Purpose, timeouts: Timeouts) -> Result<Spec> {
        let mut spec = self.spec.clone();
        spec.name = format!("{KIND}-{purpose}");
        spec.scenario.steps = self.steps(purpose, timeouts)?;
        if purpose == Purpose::Rollout {
            spec.scenario.workload.start = false;
            spec.scenario.settings.apps.0.clear();
        }
        Ok(spec)
    }

    fn steps(&self, purpose: Purpose, timeouts: Timeouts) -> Result<Vec<Step>> {
        if purpose != Purpose::Rollout {
            return goal::steps(&self.goal, purpose, timeouts);
        }
        let mut stages = change::rollout(&self.present, &self.edits(timeouts)).stages;
        for stage in &mut stages {
            stage.retain(|key, _| timeouts::is_timeout(key));
        }
        goal::rollout(&self.spec.zoo_cfg(), &stages)
    }

    fn problem(&self) -> Result<Problem> {
        let settings = self.spec.zoo_cfg();
        let window = |key| {
            let length = timeouts::window(&settings, key).filter(|length| *length > 0);
            length.ok_or_else(|| refuse(format!("{key} must be above 0 to be tuned")))
        };
        let tick = window(TICK)?;
        // On the proxy network every connect succeeds at once.
        let connect = (self.spec.network != NetworkKind::Proxy).then(|| window(CONNECT));
        let sites = self
            .spec
            .scenario
            .profile
            .iter()
            .map(|profile| profile.sites());
        let trips = sites.flat_map(|sites| {
            let trips = sites.round_trips.into_iter().flatten();
            trips.map(move |trip| (trip.0 + 2 * sites.jitter.0).as_millis() as u64)
        });
        let trip = trips.max().unwrap_or(0);
        let longest = |of: fn(&Disturbance) -> u64| self.goal.iter().map(of).max().unwrap_or(0);
        Ok(Problem {
            present: Timeouts::new(
                tick,
                window(SYNC)? / tick,
                window(INIT)? / tick,
                connect.transpose()?,
            ),
            silence_ms: longest(Disturbance::millis) + trip,
            slowest_trip_ms: longest(Disturbance::delay_ms) + trip,
            confirmations: self.confirmations.max(1),
            rehearses_rollout: self.rehearses_rollout,
        })
    }

    /// All that the file must say, with what keeps its other windows as they are.
    fn changes(&self, tuned: Timeouts) -> ZooCfg {
        let values = [
            Some(tuned.tick_ms),
            Some(tuned.sync_ticks),
            Some(tuned.init_ticks),
            tuned.connect_ms,
        ];
        let tuned = KEYS
            .iter()
            .zip(values)
            .filter_map(|(key, value)| Some((key.to_string(), value?.to_string())));
        let mut changes: ZooCfg = self.given.clone().into_iter().chain(tuned).collect();
        changes.extend(timeouts::keeping_windows(&self.present, &changes));
        changes
    }

    fn edits(&self, tuned: Timeouts) -> ZooCfg {
        timeouts::effective(&self.present, &self.changes(tuned))
    }

    /// Such as `pause=8s and fsync=2s`.
    pub fn goal_in_words(&self) -> String {
        self.goal.iter().join(" and ")
    }
}
