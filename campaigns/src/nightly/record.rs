//! All that a search keeps of one run: a line of its journal.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_checkers::{Attainment, Exception, Finds, Recognition, Results, RunFinding, Verdict};
use zoobreak_faults::ZooCfg;
use zoobreak_search::schedules::Reached;
use zoobreak_summaries::nightly::{Finding, NightlyRun, RunStatus};

use super::failovers::Failovers;
use crate::CampaignFolder;
use crate::pool::Attempt;
use crate::replay::Sought;

/// What it showed, whether clients lost writes, and whether JVMs were reused.
pub(super) type Kind = (Option<String>, bool, bool);

/// Why a run is done.
#[derive(Clone)]
pub(super) enum Origin {
    /// With the settings that were drawn for it.
    Schedule(ZooCfg),
    /// By its description.
    Suspect(String),
    /// By the scenario's name.
    Suite(String),
    /// Beside a search, by the scenario's name.
    KnownBug(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub run: NightlyRun,
    /// The checks that it violated.
    pub checks: Vec<String>,
    /// The checks that came to a verdict, good or bad. A journal may lack the field.
    #[serde(default)]
    pub judged: Option<BTreeSet<String>>,
    pub witness: Option<String>,
    /// The description of the suspect that it was to confirm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirms: Option<String>,
    /// The known bug whose scenario it played beside a search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tries_bug: Option<String>,
    /// Of a schedule: the settings that the search drew.
    #[serde(default, skip_serializing_if = "ZooCfg::is_empty")]
    pub drawn: ZooCfg,
    /// What it shows is then only a suspect.
    #[serde(default)]
    pub reused_jvms: bool,
    /// Whether it ran code in which the targets differ. Only reused JVMs tell.
    #[serde(default)]
    pub ran_changes: bool,
    /// The run in reused JVMs that it played again on new processes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<usize>,
    /// Only with `--against`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mishaps: Vec<RunFinding>,
    /// Only in a suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub played: Option<Played>,
    pub states: BTreeSet<String>,
    pub meetings: BTreeSet<(String, String)>,
    /// Such a fault meets no node, so `meetings` lacks it.
    #[serde(default)]
    pub struck_an_app: bool,
    pub failovers: Failovers,
    /// A journal may lack the field, and have only `run.signature` and `witness`.
    #[serde(default)]
    findings: Vec<RunFinding>,
    #[serde(default)]
    pub exceptions: Vec<Exception>,
    /// In a suite, as [`zoobreak_checkers::Results::unreached`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreached: Vec<String>,
}

/// One of a run's findings.
#[derive(Clone, Copy)]
pub(super) struct Found<'r> {
    pub record: &'r Record,
    /// From 1.
    pub number: usize,
    pub signature: &'r str,
    pub check: &'r str,
    pub cause: Option<&'r str>,
    pub recognition: Option<&'r Recognition>,
    pub explanation: &'r str,
    pub witness: &'r str,
    pub miss: Option<Miss<'r>>,
}

/// Of an objective, in a suite.
#[derive(Clone, Copy)]
pub(super) struct Miss<'r> {
    pub scenario: &'r str,
    pub attainment: &'r Attainment,
}

impl Found<'_> {
    pub(super) fn name(&self) -> String {
        RunFinding::name(self.signature, self.distinction())
    }

    pub(super) fn bug(&self) -> Option<&str> {
        self.recognition?.bug.as_deref()
    }

    pub(super) fn is_mishap(&self) -> bool {
        self.check == Finding::MISHAP
    }

    pub(super) fn sought(&self) -> Sought {
        Sought {
            signature: self.signature.into(),
            cause: self.cause.map(String::from),
            bug: self.bug().map(String::from),
        }
    }

    pub(super) fn is(&self, sought: &Sought) -> bool {
        sought.is_like(&self.sought())
    }

    /// Two bugs can share a name.
    pub(super) fn identity(&self) -> (String, Option<String>) {
        (self.name(), self.bug().map(String::from))
    }

    /// What tells it from others of its signature: its cause, or the scenario of a miss.
    pub(super) fn distinction(&self) -> Option<&str> {
        self.miss.map(|miss| miss.scenario).or(self.cause)
    }
}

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

impl Record {
    /// `None` if it was interrupted.
    pub(super) fn of(number: usize, origin: Origin, attempt: &Attempt) -> Option<Self> {
        let (mut drawn, mut confirms, mut scenario, mut tries_bug) = Default::default();
        match origin {
            Origin::Schedule(settings) => drawn = settings,
            Origin::Suspect(description) => confirms = Some(description),
            Origin::Suite(name) => scenario = Some(name),
            Origin::KnownBug(name) => tries_bug = Some(name),
        }
        let mut record = Self {
            run: NightlyRun {
                number,
                folder: CampaignFolder::run_name(number),
                outcome: RunStatus::Crashed,
                signature: None,
                cause: None,
                complaint: None,
                duration_s: 0.0,
                ended_s: 0.0,
                kept: false,
                faults: Vec::new(),
            },
            checks: Vec::new(),
            judged: None,
            witness: None,
            confirms,
            tries_bug,
            drawn,
            reused_jvms: false,
            ran_changes: false,
            repeats: None,
            mishaps: Vec::new(),
            played: scenario.map(|scenario| Played {
                scenario,
                ..Played::default()
            }),
            states: BTreeSet::new(),
            meetings: BTreeSet::new(),
            struck_an_app: false,
            failovers: Failovers::default(),
            findings: Vec::new(),
            exceptions: Vec::new(),
            unreached: Vec::new(),
        };
        match attempt {
            Attempt::Interrupted => return None,
            Attempt::Crashed(why) => record.run.complaint = Some(why.clone()),
            Attempt::Checked(checked) => {
                let (run, results) = (&mut record.run, &checked.results);
                if let Some(played) = &mut record.played {
                    record.unreached = results.unreached.clone();
                    played.started = checked.info.started.clone();
                    played.objectives = results.objectives.clone();
                    played.doubt = Played::doubt_beside_misses(results);
                }
                // An objective that this scenario does not bear on is left to the suite's others.
                let judged = results.objectives.iter().filter_map(|it| it.verdict);
                let verdict = judged.fold(results.apart_from_objectives(), Verdict::max);
                run.outcome = match verdict {
                    Verdict::Valid => RunStatus::Passed,
                    Verdict::Unknown => RunStatus::Inconclusive,
                    Verdict::Invalid if checked.info.reused_jvms => RunStatus::Suspect,
                    Verdict::Invalid => RunStatus::Violation,
                };
                record.reused_jvms = checked.info.reused_jvms;
                run.complaint = checked.complaint().filter(|_| verdict != Verdict::Valid);
                run.duration_s = (checked.history.end() / 1000) as f64 / 1e3;
                (run.signature, run.cause) = (results.signature(), results.cause.clone());
                record.witness = results.findings.first().map(|it| it.witness.text.clone());
                record.findings = results.findings.clone();
                record.exceptions = results.exceptions.clone();
                record.checks = results.violated().map(|check| check.name.clone()).collect();
                let judged = results
                    .checks
                    .iter()
                    .filter(|it| it.verdict != Verdict::Unknown);
                record.judged = Some(judged.map(|check| check.name.clone()).collect());
                let reached = Reached::by(&checked.history);
                (record.states, record.meetings) = (reached.states, reached.meetings);
                record.struck_an_app = checked.history.faults().iter().any(|span| {
                    span.fault.nodes.is_empty() && matches!(span.effect, Some((true, _)))
                });
                record.failovers = Failovers::of(&results.metrics, &checked.history);
            }
        }
        Some(record)
    }

    pub(super) fn origin(&self) -> Origin {
        match (&self.confirms, &self.tries_bug, &self.played) {
            (Some(description), ..) => Origin::Suspect(description.clone()),
            (_, Some(name), _) => Origin::KnownBug(name.clone()),
            (.., Some(played)) => Origin::Suite(played.scenario.clone()),
            (None, None, None) => Origin::Schedule(self.drawn.clone()),
        }
    }

    pub(super) fn is_schedule(&self) -> bool {
        self.confirms.is_none() && self.scenario().is_none()
    }

    /// Its name, unless a search made it.
    pub(super) fn scenario(&self) -> Option<&str> {
        let played = self.played.as_ref().map(|it| &it.scenario);
        played.or(self.tries_bug.as_ref()).map(String::as_str)
    }

    pub(super) fn shows_bug(&self, bug: &str) -> bool {
        self.found().iter().any(|it| it.bug() == Some(bug))
    }

    /// Runs of one kind tell the same story, so a few of them are enough to keep. One in which
    /// clients lost writes tells more than one in which they did not.
    pub(super) fn kind(&self) -> Kind {
        let names = self
            .sighted()
            .iter()
            .map(|it| it.name() + it.bug().unwrap_or_default())
            .join(", ");
        (
            (!names.is_empty()).then_some(names),
            self.lost_writes(),
            self.reused_jvms,
        )
    }

    /// On new processes.
    pub(super) fn found(&self) -> Vec<Found<'_>> {
        match self.reused_jvms {
            true => Vec::new(),
            false => self.sighted(),
        }
    }

    pub(super) fn sighted(&self) -> Vec<Found<'_>> {
        let stored = self
            .findings
            .iter()
            .chain(&self.mishaps)
            .zip(1..)
            .map(|(finding, number)| Found {
                record: self,
                number,
                signature: &finding.signature,
                check: &finding.check,
                cause: Some(&finding.cause),
                recognition: Some(&finding.recognition),
                explanation: &finding.explanation,
                witness: &finding.witness.text,
                miss: self.miss(finding),
            });
        let by_signature = self.run.signature.as_deref().map(|signature| Found {
            record: self,
            number: 1,
            signature,
            check: self.checks.first().map_or("", String::as_str),
            cause: None,
            recognition: None,
            explanation: "",
            witness: self.witness.as_deref().unwrap_or_default(),
            miss: None,
        });
        stored
            .chain(by_signature.filter(|_| self.findings.is_empty()))
            .collect()
    }

    fn miss(&self, finding: &RunFinding) -> Option<Miss<'_>> {
        let played = self.played.as_ref()?;
        let attainment = played.objectives.iter().find(|it| {
            finding.check == "objectives" && it.objective.to_string() == finding.witness.kind
        })?;
        Some(Miss {
            scenario: &played.scenario,
            attainment,
        })
    }

    pub(super) fn lost_writes(&self) -> bool {
        (self.checks.iter()).any(|check| Finds::of(check) == Finds::LostWrites)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::{from_value, json};
    use zoobreak_checkers::Witness;

    use super::*;

    /// A run that killed a node, in which `recovers` and `objectives` came to a verdict.
    pub(in crate::nightly) fn record(scenario: Option<&str>, signature: Option<&str>) -> Record {
        let origin = scenario.map_or(Origin::Schedule(ZooCfg::new()), |name| {
            Origin::Suite(name.into())
        });
        let mut record = Record::of(1, origin, &Attempt::Crashed(String::new())).unwrap();
        record.run.outcome = signature.map_or(RunStatus::Passed, |_| RunStatus::Violation);
        record.judged = Some(["recovers", "objectives"].map(String::from).into());
        record.meetings.insert(("kill".into(), "leading".into()));
        if let Some((check, kind)) = signature.and_then(|it| it.split_once('/')) {
            let witness = Witness {
                kind: kind.into(),
                ..Witness::default()
            };
            let finding = json!({
                "signature": signature, "cause": "unknown", "explanation": "",
                "check": check, "witness": witness,
            });
            record.findings.push(from_value(finding).unwrap());
        }
        record
    }

    /// Gives it a failover that is over its limit of 10 s.
    pub(in crate::nightly) fn missing(record: &mut Record, figure: f64) -> &mut Attainment {
        let attainment = json!({
            "objective": "failover", "limit": 10e3, "figure": figure, "verdict": "invalid", "text": "",
        });
        let objectives = &mut record.played.as_mut().unwrap().objectives;
        objectives.push(from_value(attainment).unwrap());
        &mut objectives[0]
    }
}
