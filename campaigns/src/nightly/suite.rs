//! A night that plays the user's own scenarios, in place of a search.

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_checkers::{Attainment, Finds, Results, Verdict};
use zoobreak_harness::Spec;
use zoobreak_reports::nightly::RunStatus;

use super::Plan;
use super::record::Record;
use crate::CampaignFolder;
use crate::folder::refuse;

const FILE: &str = "suite.json";

/// Run numbers go round its scenarios, until the plan's `max_runs`.
#[derive(Serialize, Deserialize)]
pub struct Suite(Vec<Spec>);

/// What a record keeps of a suite's run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Played {
    pub scenario: String,
    /// As in `run.json`, and empty if the run crashed.
    pub started: String,
    pub objectives: Vec<Attainment>,
    /// What was left unjudged in a run that only missed an objective or failed its application.
    #[serde(default)]
    pub doubt: Option<String>,
}

impl Played {
    /// Accepting a miss must not accept what could not be judged beside it.
    pub(super) fn doubt_beside_misses(results: &Results) -> Option<String> {
        let only_misses = results
            .violated()
            .all(|it| Finds::of(&it.name) == Finds::Miss);
        if results.verdict != Verdict::Invalid || !only_misses {
            return None;
        }
        let checks = (results.checks.iter()).filter(|it| it.name != "objectives");
        let checks = checks.map(|it| (Some(it.verdict), &it.summary));
        let objectives = results.objectives.iter().map(|it| (it.verdict, &it.text));
        let mut all = checks.chain(objectives);
        let (_, why) = all.find(|(verdict, _)| *verdict == Some(Verdict::Unknown))?;
        Some(why.clone())
    }
}

impl Suite {
    /// The specs have no seeds.
    pub fn new(specs: Vec<Spec>) -> Self {
        Self(specs)
    }

    pub fn store(&self, folder: &CampaignFolder) -> Result<()> {
        folder.write_json(FILE, self)
    }

    pub fn read(folder: &CampaignFolder) -> Result<Option<Self>> {
        match folder.read_optional::<Self>(FILE)? {
            Some(Self(specs)) if specs.is_empty() => Err(refuse(format!(
                "{}: {FILE} names no scenario",
                folder.root().display()
            ))),
            suite => Ok(suite),
        }
    }

    pub(super) fn spec_of(&self, number: usize, plan: &Plan) -> Spec {
        self.0[(number - 1) % self.0.len()]
            .clone()
            .seeded(plan.seed_of(number))
    }
}

/// Each scenario was asked for by name, so none may go unjudged.
pub(super) fn doubts(plan: &Plan, records: &[&Record]) -> Vec<String> {
    let unsure = records.iter().filter_map(|record| {
        let (run, played) = (&record.run, record.played.as_ref()?);
        let why = match run.outcome {
            RunStatus::Inconclusive | RunStatus::Crashed => {
                run.complaint.as_deref().unwrap_or_default()
            }
            RunStatus::Passed | RunStatus::Violation => played.doubt.as_deref()?,
        };
        let (number, scenario) = (run.number, &played.scenario);
        Some(format!("run {number} of {scenario} was not judged ({why})"))
    });
    let planned = plan.max_runs.unwrap_or(0);
    let unplayed = (records.len() < planned)
        .then(|| format!("only {} of {planned} runs were done", records.len()));
    unsure.chain(unplayed).collect()
}

/// The objectives that no scenario bore on.
pub(super) fn unmeasured(records: &[Record]) -> Vec<String> {
    let all = records
        .iter()
        .flat_map(|record| &record.played)
        .flat_map(|played| &played.objectives);
    let best = all
        .into_grouping_map_by(|it| it.objective)
        .max_by_key(|_, it| it.verdict);
    let lacking = best
        .into_values()
        .filter(|it| it.verdict < Some(Verdict::Valid));
    lacking
        .map(|it| format!("no scenario measured {}", it.objective))
        .sorted()
        .collect()
}
