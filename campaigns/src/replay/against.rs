//! `--against`: playing a run on a second target too, until the two can be told apart.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use zoobreak_checkers::{Checker, Finds, Results, RunFinding, Verdict};
use zoobreak_harness::Spec;
use zoobreak_summaries::against::{Contrast, Side, SideBySide};
use zoobreak_summaries::replay::{Replay, ReplayedAgainst, ReplayedRun};

use super::{Original, publish};
use crate::pool::Agenda;
use crate::{CampaignFolder, Pool};

#[derive(Clone, Serialize, Deserialize)]
pub struct OtherTarget {
    pub target: String,
    pub version: String,
}

impl OtherTarget {
    /// Also checks that it can run what `spec` describes.
    pub fn beside(spec: &Spec, target: &str) -> Result<Self> {
        let named = Self {
            target: target.into(),
            version: String::new(),
        };
        let mut spec = named.spec_like(spec);
        spec.anchor_target();
        Ok(Self {
            version: spec.prepare()?.version,
            target: spec.target,
        })
    }

    /// A seeded defect belongs to the first target.
    pub(crate) fn spec_like(&self, spec: &Spec) -> Spec {
        let target = shlex::try_quote(&self.target).unwrap_or_default();
        Spec {
            target: self.target.clone(),
            defect: None,
            command: format!("zoobreak replay . --target {target}"),
            ..spec.clone()
        }
    }
}

/// A finding, whichever of its effects comes first in a run.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sought {
    pub signature: String,
    pub cause: Option<String>,
    pub bug: Option<String>,
}

impl Sought {
    pub(crate) fn of(found: &RunFinding) -> Self {
        Self {
            signature: found.signature.clone(),
            cause: Some(found.cause.clone()),
            bug: found.recognition.bug.clone(),
        }
    }

    /// Also under another name. From run to run, one bug changes which witness comes first, and
    /// whether the history shows enough to tell its cause.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        if self == other || self.bug.is_some() || other.bug.is_some() {
            return self.bug == other.bug;
        }
        let (Some(check), Some(other_check)) = (self.violated_check(), other.violated_check())
        else {
            return false;
        };
        match (self.told_cause(), other.told_cause()) {
            (None, None) => check == other_check,
            (Some(cause), Some(other_cause)) => cause == other_cause,
            _ => self.signature == other.signature,
        }
    }

    fn violated_check(&self) -> Option<&'static str> {
        let checker = Checker::named(self.signature.split('/').next()?)?;
        (Finds::of(checker.name) != Finds::Miss).then_some(checker.name)
    }

    fn told_cause(&self) -> Option<&str> {
        (self.cause.as_deref()).filter(|it| *it != RunFinding::NO_CAUSE)
    }

    pub(crate) fn is_in(&self, results: &Results) -> bool {
        (results.findings.iter()).any(|found| self.is_shown_by(&Self::of(found)))
    }

    pub(crate) fn is_shown_by(&self, found: &Self) -> bool {
        self.is_like(found) || self.has_cause_of(found)
    }

    /// Whichever known bug each is taken for.
    fn has_cause_of(&self, found: &Self) -> bool {
        let cause_tells = found.told_cause().and(found.violated_check()).is_some();
        let has_signature = self.signature == found.signature;
        match self.cause {
            Some(_) => self.cause == found.cause && (cause_tells || has_signature),
            None => has_signature,
        }
    }
}

impl Original {
    /// At least `times` on each. Writes the results and the page.
    pub fn replay_against(
        &self,
        other: &OtherTarget,
        times: usize,
        folder: &CampaignFolder,
        pool: &Pool,
    ) -> Result<Replay> {
        let mut findings = self.findings.iter();
        let aim = findings.find(|it| {
            Some(&it.signature) == self.signature.as_ref() && Some(&it.cause) == self.cause.as_ref()
        });
        let sought = Sought {
            signature: self.signature.clone().unwrap_or_default(),
            cause: self.cause.clone(),
            bug: aim.and_then(|it| it.recognition.bug.clone()),
        };
        let (other_spec, counts) = (other.spec_like(&self.spec), SideBySide::default());
        let mut turns = Turns {
            counts,
            times,
            pool,
            running: Vec::new(),
            runs: Vec::new(),
        };
        pool.work_through(&mut turns, |(number, side)| {
            let spec = if side == Side::Target {
                &self.spec
            } else {
                &other_spec
            };
            let run = self.play(spec, number, (folder, pool), true, |it| sought.is_in(it))?;
            Ok(run.map(|run| (side, run)))
        })?;
        let Turns {
            counts, mut runs, ..
        } = turns;
        runs.sort_by_key(|(_, run)| run.number);
        let on =
            |side| Vec::from_iter(runs.iter().filter(|it| it.0 == side).map(|it| it.1.clone()));
        let results = self.results(on(Side::Target), times, None)?;
        let verdict = match counts.contrast() {
            Contrast::Regression => Verdict::Invalid,
            Contrast::Unsettled => Verdict::Unknown,
            _ if results.runs.iter().any(ReplayedRun::shows_another) => Verdict::Unknown,
            Contrast::Fixed | Contrast::Shared => Verdict::Valid,
        };
        let against = ReplayedAgainst {
            version: other.version.clone(),
            counts,
            runs: on(Side::Other),
        };
        let regression = counts.contrast().is_regression();
        publish(
            Replay {
                verdict,
                regression,
                against: Some(against),
                ..results
            },
            folder,
        )
    }
}

struct Turns<'a> {
    counts: SideBySide,
    times: usize,
    pool: &'a Pool<'a>,
    running: Vec<Side>,
    runs: Vec<(Side, ReplayedRun)>,
}

impl Agenda for Turns<'_> {
    type Job = (usize, Side);
    type Done = (Side, ReplayedRun);

    fn next(&mut self) -> Option<Self::Job> {
        let side = self.counts.next(&self.running, self.times)?;
        self.running.push(side);
        Some((self.runs.len() + self.running.len(), side))
    }

    fn record(&mut self, (side, run): Self::Done) -> Result<()> {
        if let Some(place) = self.running.iter().position(|it| *it == side) {
            self.running.remove(place);
        }
        self.counts.add(side, run.showing());
        let on = if side == Side::Target {
            "target"
        } else {
            "other"
        };
        let why = run.complaint.as_deref().unwrap_or_default();
        (self.pool.progress)(format!("run {}  {on}  {}  {why}", run.number, run.verdict));
        self.runs.push((side, run));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a signature, a cause and perhaps a known bug.
    fn are_alike(one: &str, other: &str) -> bool {
        let [one, other] = [one, other].map(|text| {
            let mut words = text.split(' ').map(String::from);
            Sought {
                signature: words.next().unwrap(),
                cause: words.next(),
                bug: words.next(),
            }
        });
        assert_eq!(one.is_like(&other), other.is_like(&one));
        one.is_like(&other)
    }

    #[test]
    fn a_finding_is_itself_under_another_witness_or_without_its_cause() {
        for (one, other) in [
            ("acl/open unknown", "acl/diverged unknown"),
            ("acl/open unknown", "acl/open early"),
            ("acl/open early", "watches/late early"),
            ("acl/open early zk-1", "watches/late unknown zk-1"),
            ("server/ends unknown", "server/ends unknown"),
        ] {
            assert!(are_alike(one, other), "{one}, {other}");
        }
    }

    #[test]
    fn another_check_cause_or_known_bug_is_another_finding() {
        for (one, other) in [
            ("acl/open unknown", "watches/late unknown"),
            ("acl/open unknown", "acl/diverged early"),
            ("acl/open early", "acl/open late"),
            ("acl/open unknown", "acl/open unknown zk-1"),
            ("acl/open early zk-1", "acl/open early zk-2"),
            ("server/ends unknown", "server/throws unknown"),
            ("objectives/failover unknown", "objectives/outage unknown"),
        ] {
            assert!(!are_alike(one, other), "{one}, {other}");
        }
    }
}
