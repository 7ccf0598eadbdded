//! What a search over crash states keeps: its options and results in the night's folder, and its
//! states there or in a folder that outlasts the night.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use zoobreak_history::Members;
use zoobreak_history::read_json;
use zoobreak_reports::nightly::CrashStates;
use zoobreak_search::crash_states::{Explorer, Scope};

use crate::CampaignFolder;
use crate::folder::refuse;
use crate::nightly::Plan;

const FILE: &str = "crash-states.json";

/// Makes a night search crash states. Without it, a [`Plan`] searches schedules alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StateSearch {
    /// Otherwise schedules get a third of the budget.
    pub alone: bool,
    /// Where the states are kept from night to night.
    pub corpus: Option<PathBuf>,
    /// Stops after so many.
    pub trials: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    options: StateSearch,
    results: CrashStates,
}

pub(super) fn read(folder: &CampaignFolder) -> Result<Option<(StateSearch, CrashStates)>> {
    let stored = folder.read_optional::<Stored>(FILE)?;
    Ok(stored.map(|stored| (stored.options, stored.results)))
}

pub(in crate::nightly) fn read_results(folder: &CampaignFolder) -> Result<Option<CrashStates>> {
    Ok(read(folder)?.map(|(_, results)| results))
}

impl StateSearch {
    /// Why this plan's night cannot search crash states.
    pub fn obstacle(plan: &Plan) -> Option<&'static str> {
        if scope(plan).is_none() {
            return Some("the faults include neither kill nor power-loss");
        }
        if plan.spec.prepare().is_ok_and(|info| !info.leader_serves()) {
            return Some("a trial reads the leader, and leaderServes is no");
        }
        let settings = &plan.spec.scenario.settings;
        if !zoobreak_faults::Apps::of(settings).is_empty() {
            return Some("an application takes no part in them");
        }
        if settings.contains_key(zoobreak_faults::Scenario::START_FROM) {
            return Some("they begin from an empty ensemble, and --start-from gives data");
        }
        if zoobreak_faults::OwnSettings::of(settings).data_bytes > 0 {
            return Some("they begin from an empty ensemble, and the deployment has `data`");
        }
        if Members::read_groups(settings).is_ok_and(|groups| !groups.is_empty()) {
            return Some("they count on majorities, and the ensemble has groups");
        }
        if plan.spec.prepare().is_ok_and(|info| info.has_quorum_tls()) {
            return Some("a trial traps messages, and the quorum traffic is inside TLS");
        }
        plan.spec
            .obstacle_to(zoobreak_faults::FaultKind::FreezeDisk)
    }

    /// Beside the plan.
    pub fn store(&self, folder: &CampaignFolder) -> Result<()> {
        self.write(folder, &CrashStates::default())
    }

    fn write(&self, folder: &CampaignFolder, results: &CrashStates) -> Result<()> {
        let (options, results) = (self.clone(), results.clone());
        folder.write_json(FILE, &Stored { options, results })
    }

    /// `trials` are those that are done, so that a resumed night does not draw the same again.
    /// The file keeps other nights from the same states while it is open.
    pub(super) fn explorer(
        &self,
        plan: &Plan,
        folder: &CampaignFolder,
        trials: usize,
    ) -> Result<(Explorer, File)> {
        let why = || {
            refuse(format!(
                "{}: there is no fault to crash a node with",
                folder.root().display()
            ))
        };
        let scope = scope(plan).ok_or_else(why)?;
        let seed = plan.seed_of(plan.shard.0) ^ (trials as u64).rotate_left(40);
        let (home, name) = self.corpus_file(plan, &scope, folder);
        let path = home.root().join(name);
        let lock = fs::create_dir_all(home.root())
            .and_then(|()| File::create(path.with_extension("lock")))
            .with_context(|| format!("cannot write in {}", home.root().display()))?;
        if lock.try_lock().is_err() {
            return Err(refuse(format!("another night is using {}", path.display())));
        }
        if !path.exists() {
            return Ok((Explorer::new(scope, seed), lock));
        }
        let why = || {
            refuse(format!(
                "{} is damaged; remove it to search afresh",
                path.display()
            ))
        };
        let explorer = Explorer::resume(scope, seed, read_json(&path)?);
        Ok((explorer.ok_or_else(why)?, lock))
    }

    pub(super) fn save(
        &self,
        plan: &Plan,
        folder: &CampaignFolder,
        explorer: &Explorer,
        results: &CrashStates,
    ) -> Result<()> {
        let (home, name) = self.corpus_file(plan, explorer.scope(), folder);
        home.write(&name, serde_json::to_vec(&explorer.corpus())?)?;
        self.write(folder, results)
    }

    /// A state is reachable only with the servers, settings and faults that reached it. So each
    /// such setup, and each shard, has a file of its own.
    fn corpus_file(
        &self,
        plan: &Plan,
        scope: &Scope,
        folder: &CampaignFolder,
    ) -> (CampaignFolder, String) {
        let setup = (
            &plan.version,
            &plan.spec.defect,
            &plan.overrides.settings,
            serde_json::json!(plan.overrides.profile).to_string(),
            scope,
        );
        let setup = BuildHasherDefault::<DefaultHasher>::default().hash_one(setup);
        let home = CampaignFolder::at(self.corpus.as_deref().unwrap_or(folder.root()));
        (home, format!("states-{setup:016x}-{}.json", plan.shard.0))
    }
}

fn scope(plan: &Plan) -> Option<Scope> {
    let (voters, observers) = (plan.overrides.nodes, plan.overrides.observers);
    Scope::new(voters.unwrap_or(3), observers.unwrap_or(0), &plan.faults)
}
