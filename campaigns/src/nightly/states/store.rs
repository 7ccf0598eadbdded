//! What a search over crash states keeps: its options and results in the night's folder, and its
//! states there or in a folder that outlasts the night.

use std::fs::{self, File};

use anyhow::{Context, Result};
use zoobreak_history::{FolderError, Members, read_json};
use zoobreak_search::crash_states::{Explorer, Scope, hash};
use zoobreak_summaries::nightly::CrashStates;

use crate::CampaignFolder;
use crate::folder::refuse;
use crate::nightly::Plan;
use crate::nightly::plan::{STATES_FILE, StateSearch, StoredStates};

pub(in crate::nightly) fn read_results(folder: &CampaignFolder) -> Result<Option<CrashStates>> {
    Ok(folder
        .read_optional::<StoredStates>(STATES_FILE)?
        .map(|stored| stored.results))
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
        if !settings.apps.is_empty() {
            return Some("an application takes no part in them");
        }
        if !settings.start_from.is_empty() {
            return Some("they begin from an empty ensemble, and --start-from gives data");
        }
        if settings.has_data() {
            return Some("they begin from an empty ensemble, and the deployment has `data`");
        }
        if Members::read_groups(&settings.zoo_cfg).is_ok_and(|groups| !groups.is_empty()) {
            return Some("they count on majorities, and the ensemble has groups");
        }
        if plan.spec.prepare().is_ok_and(|info| info.has_quorum_tls()) {
            return Some("a trial traps messages, and the quorum traffic is inside TLS");
        }
        plan.spec
            .obstacle_to(zoobreak_faults::FaultKind::FreezeDisk)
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
        let damaged = |place| refuse(format!("{place} is damaged; remove it to search afresh"));
        let corpus = match read_json(&path) {
            Err(FolderError::Malformed { line, .. }) => {
                return Err(damaged(format!("{}:{line}: the corpus", path.display())));
            }
            corpus => corpus?,
        };
        let explorer = Explorer::resume(scope, seed, corpus);
        Ok((
            explorer.ok_or_else(|| damaged(path.display().to_string()))?,
            lock,
        ))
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
        let (options, results) = (self.clone(), results.clone());
        folder.write_json(STATES_FILE, &StoredStates { options, results })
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
            plan.overrides.settings.entries(),
            serde_json::json!(plan.overrides.profile).to_string(),
            scope,
        );
        let setup = hash(setup);
        let home = CampaignFolder::at(self.corpus.as_deref().unwrap_or(folder.root()));
        (home, format!("states-{setup:016x}-{}.json", plan.shard.0))
    }
}

fn scope(plan: &Plan) -> Option<Scope> {
    let (voters, observers) = (plan.overrides.nodes, plan.overrides.observers);
    let mut scope = Scope::new(voters.unwrap_or(3), observers.unwrap_or(0), &plan.faults)?;
    scope.has_log_disk = plan.overrides.settings.has_log_disk();
    Some(scope)
}
