//! Reading one or more shards of a search, and making one folder of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_harness::NetworkKind;
use zoobreak_reports::nightly::{self, CrashStates, Nightly};

use super::record::Record;
use super::write_up::write_up;
use super::{Baseline, Plan, summary, tally};
use crate::CampaignFolder;
use crate::folder::{RESULTS, refuse};

const MERGED: &str = "merge";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shard {
    pub plan: Plan,
    pub started: Option<String>,
    pub finished: bool,
    /// The least number of runs that it has done, once it is finished.
    #[serde(default)]
    pub runs: Option<usize>,
    pub crash_states: Option<CrashStates>,
}

pub struct Shards {
    /// By number, and never empty.
    pub(super) shards: Vec<Shard>,
    /// By number, each once.
    pub(super) records: Vec<Record>,
    /// The campaign folder that has each run's folder.
    homes: BTreeMap<usize, PathBuf>,
}

impl Shards {
    /// Each folder is a search's or an earlier merge's. A shard may be among them twice.
    pub fn read(roots: &[PathBuf]) -> Result<Self> {
        let mut shards: BTreeMap<usize, (Shard, &Path)> = BTreeMap::new();
        let (mut records, mut homes) = (BTreeMap::new(), BTreeMap::new());
        for root in roots {
            let folder = CampaignFolder::at(root);
            let found = match folder.kind().as_deref() {
                Some(MERGED) => folder.read_plan(MERGED)?,
                _ => vec![Shard {
                    plan: Plan::read(&folder)?,
                    started: tally::started(&folder),
                    finished: tally::is_finished(&folder),
                    runs: tally::stated(&folder),
                    crash_states: super::states::read_results(&folder)?,
                }],
            };
            let journal = folder.read_runs(|record: &Record| record.run.number)?;
            for mut shard in found {
                shard.runs = (shard.finished)
                    .then(|| tally::at_least(&shard.plan, shard.runs, &folder, &journal));
                if let Some((why, other)) = shards
                    .values()
                    .find_map(|(known, path)| Some((mismatch(&known.plan, &shard.plan)?, path)))
                {
                    return Err(refuse(format!(
                        "{} and {} cannot be merged: {why}",
                        other.display(),
                        root.display()
                    )));
                }
                let (finished, runs) = (shard.finished, shard.runs);
                let (known, _) = shards.entry(shard.plan.shard.0).or_insert((shard, root));
                known.finished |= finished;
                known.runs = known.runs.max(runs);
            }
            for record in journal {
                homes.entry(record.run.number).or_insert(root.clone());
                records.entry(record.run.number).or_insert(record);
            }
        }
        if shards.is_empty() {
            return Err(refuse("there is no shard to read".into()));
        }
        let shards = shards.into_values().map(|(shard, _)| shard).collect();
        Ok(Self {
            shards,
            records: records.into_values().collect(),
            homes,
        })
    }

    pub fn network(&self) -> NetworkKind {
        self.shards[0].plan.spec.network
    }

    /// Besides those that the shards ran with.
    pub fn judge_by(&mut self, accepted: &BTreeSet<String>, baseline: Option<Baseline>) {
        let plan = &mut self.shards[0].plan;
        plan.accepted.extend(accepted.iter().cloned());
        plan.baseline = baseline.or(plan.baseline.take());
    }

    /// Copies the runs, so that the folder stands by itself.
    pub fn merge_into(&self, out: &CampaignFolder) -> Result<Nightly> {
        out.write_plan(MERGED, &self.shards)?;
        let mut journal = out.open_journal()?;
        for record in &self.records {
            let number = record.run.number;
            let from = CampaignFolder::at(&self.homes[&number]).run_path(number);
            copy(&from, &out.run_path(number))
                .with_context(|| format!("cannot copy {}", from.display()))?;
            journal.add(record)?;
        }
        self.conclude(out)
    }

    /// Writes the results and the pages.
    pub fn conclude(&self, folder: &CampaignFolder) -> Result<Nightly> {
        let mut results = summary::summarise(self, folder.kind().as_deref() == Some(MERGED));
        for finding in results.findings.iter_mut().filter(|it| !it.is_a_miss()) {
            finding.write_up = write_up(finding, folder)?;
        }
        folder.write_json(RESULTS, &results)?;
        folder.write("junit.xml", nightly::junit(&results))?;
        folder.write("summary.md", nightly::markdown(&results))?;
        folder.write_report(|| nightly::report(&results))?;
        Ok(results)
    }
}

fn mismatch(a: &Plan, b: &Plan) -> Option<String> {
    let differ = |what: &str, of: fn(&Plan) -> String| {
        let (a, b) = (of(a), of(b));
        (a != b).then(|| format!("{what} is {a} in one and {b} in the other"))
    };
    let reasons = [
        differ("the network", |plan| plan.spec.network.name().into()),
        differ("the version", |plan| plan.version.clone()),
        differ("the defect", |plan| {
            plan.spec.defect.clone().unwrap_or("none".into())
        }),
        differ("--jvm-flags", |plan| {
            let flags = plan.spec.scenario.jvm_flags();
            flags.map_or("not given".into(), |flags| format!("`{flags}`"))
        }),
        differ("the number of shards", |plan| plan.shard.1.to_string()),
        (a.shard == b.shard && a.id != b.id).then(|| {
            format!(
                "they are two different searches as shard {}/{}; give each its own --shard",
                a.shard.0, a.shard.1
            )
        }),
    ];
    reasons.into_iter().flatten().next()
}

/// Links are left out, and so is a folder that did not survive the way here.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    if !from.exists() {
        return Ok(());
    }
    // A folder of the user's own data stays as closed as it was.
    fs::set_permissions(
        to,
        Permissions::from_mode(fs::metadata(from)?.mode() | 0o700),
    )?;
    let entries: Vec<_> = fs::read_dir(from)?.try_collect()?;
    entries
        .iter()
        .try_for_each(|entry| match entry.file_type()? {
            kind if kind.is_dir() => copy(&entry.path(), &to.join(entry.file_name())),
            kind if kind.is_file() => fs::copy(entry.path(), to.join(entry.file_name())).map(drop),
            _ => Ok(()),
        })
}
