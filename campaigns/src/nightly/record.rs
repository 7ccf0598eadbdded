//! All that a search keeps of one run: a line of its journal.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use zoobreak_checkers::{Finds, Verdict};
use zoobreak_reports::nightly::{NightlyRun, RunStatus};
use zoobreak_search::schedules::{Outline, Reached};

use super::baseline::Failovers;
use crate::CampaignFolder;
use crate::pool::Attempt;
use crate::signature::signature;

/// Why a run is done.
pub(super) enum Origin {
    Schedule(Outline),
    /// By its description.
    Suspect(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub run: NightlyRun,
    /// The checks that it violated.
    pub checks: Vec<String>,
    pub witness: Option<String>,
    #[serde(rename = "genome")]
    pub outline: Option<Outline>,
    /// The description of the suspect that it was to confirm, if it has no outline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirms: Option<String>,
    pub states: BTreeSet<String>,
    pub meetings: BTreeSet<(String, String)>,
    pub failovers: Failovers,
}

impl Record {
    /// `None` if it was interrupted.
    pub(super) fn of(number: usize, origin: Origin, attempt: &Attempt) -> Option<Self> {
        let (outline, confirms) = match origin {
            Origin::Schedule(outline) => (Some(outline), None),
            Origin::Suspect(description) => (None, Some(description)),
        };
        let mut record = Self {
            run: NightlyRun {
                number,
                folder: CampaignFolder::run_name(number),
                outcome: RunStatus::Crashed,
                signature: None,
                complaint: None,
                duration_s: 0.0,
                ended_s: 0.0,
                kept: false,
            },
            checks: Vec::new(),
            witness: None,
            outline,
            confirms,
            states: BTreeSet::new(),
            meetings: BTreeSet::new(),
            failovers: Failovers::default(),
        };
        match attempt {
            Attempt::Interrupted => return None,
            Attempt::Crashed(why) => record.run.complaint = Some(why.clone()),
            Attempt::Checked(checked) => {
                let (run, results) = (&mut record.run, &checked.results);
                run.outcome = match results.verdict {
                    Verdict::Valid => RunStatus::Passed,
                    Verdict::Unknown => RunStatus::Inconclusive,
                    Verdict::Invalid => RunStatus::Violation,
                };
                run.complaint = checked.complaint();
                run.duration_s = (checked.history.end() / 1000) as f64 / 1e3;
                (run.signature, record.witness) = signature(results)
                    .map(|(name, witness)| (name, witness.text.clone()))
                    .unzip();
                record.checks = results.violated().map(|check| check.name.clone()).collect();
                let reached = Reached::by(&checked.history);
                (record.states, record.meetings) = (reached.states, reached.meetings);
                record.failovers = Failovers::of(&results.metrics, &checked.history);
            }
        }
        Some(record)
    }

    /// Runs of one kind tell the same story, so a few of them are enough to keep. One in which
    /// clients lost writes tells more than one in which they did not.
    pub(super) fn kind(&self) -> (Option<String>, bool) {
        (self.run.signature.clone(), self.lost_writes())
    }

    pub(super) fn lost_writes(&self) -> bool {
        (self.checks.iter()).any(|check| Finds::of(check) == Finds::LostWrites)
    }
}
