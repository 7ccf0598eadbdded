//! One of a night's runs played again, to see whether a finding shows on a target or with fewer settings.

use anyhow::{Context, Result};
use zoobreak_checkers::{Finds, Verdict};
use zoobreak_faults::Settings;
use zoobreak_harness::Spec;
use zoobreak_history::RunFolder;
use zoobreak_summaries::against::Side;

use super::job::Workplace;
use super::mishaps;
use super::rigs::Rigs;
use crate::CampaignFolder;
use crate::pool::{self, Attempt, HUNG_AFTER};
use crate::replay::Sought;

pub(super) enum Purpose {
    Rematch(Side),
    /// Its place among the needs, and the keys of the settings that it goes without.
    Needs(usize, Vec<String>),
}

pub(super) struct Turn {
    pub run: usize,
    pub sought: Sought,
    pub purpose: Purpose,
    pub in_reused_jvms: bool,
    /// Its findings and mishaps.
    pub found: Vec<Sought>,
    pub is_judged: bool,
}

pub(super) fn stored_spec(folder: &CampaignFolder, run: usize) -> Result<Spec> {
    Ok(Spec::of_run(
        &RunFolder::open(&folder.run_path(run))?.read_info()?,
    )?)
}

impl Turn {
    pub(super) fn new(run: usize, sought: Sought, purpose: Purpose, in_reused_jvms: bool) -> Self {
        Self {
            run,
            sought,
            purpose,
            in_reused_jvms,
            found: Vec::new(),
            is_judged: false,
        }
    }

    /// `None` if it came to no verdict.
    pub(super) fn shows(&self, sought: &Sought) -> Option<bool> {
        let is_shown = self.found.iter().any(|it| sought.is_shown_by(it));
        (is_shown || self.is_judged).then_some(is_shown)
    }

    /// Such a run mostly waits for the node.
    pub(super) fn seeks_a_stuck_node(&self) -> bool {
        let check = self.sought.signature.split('/').next();
        check.is_some_and(|it| Finds::of(it) == Finds::NoRecovery)
    }

    /// `number` tells it from the turns beside it. `None` if it was interrupted.
    pub(super) fn play(mut self, number: usize, at: &Workplace) -> Result<Option<Self>> {
        let spec = self.spec(at)?;
        // An older release may lack what the run needs.
        if spec.prepare().is_err() {
            return Ok(Some(self));
        }
        let path = (at.folder.root()).join(format!("against/{:04}-{number}", self.run));
        let side = match self.purpose {
            Purpose::Rematch(side) => side,
            Purpose::Needs(..) => Side::Target,
        };
        let attempt = match at
            .rigs
            .filter(|_| self.in_reused_jvms && Rigs::can_run(&spec))
        {
            Some(rigs) => rigs.attempt(&spec, &path, side, at.pool.stop)?.0,
            None => (at.pool).attempt(&spec, &path, HUNG_AFTER + spec.expected_time()? * 4)?,
        };
        match attempt {
            Attempt::Interrupted => return Ok(None),
            Attempt::Crashed(_) => {}
            Attempt::Checked(checked) => {
                let (results, mishaps) = (&checked.results, mishaps::of(&checked));
                self.found =
                    Vec::from_iter(results.findings.iter().chain(&mishaps).map(Sought::of));
                self.is_judged = results.verdict != Verdict::Unknown && !checked.was_interrupted();
            }
        }
        pool::prune(&path).map(|()| Some(self))
    }

    fn spec(&self, at: &Workplace) -> Result<Spec> {
        let mut spec = stored_spec(at.folder, self.run)?;
        match &self.purpose {
            Purpose::Rematch(Side::Target) => {}
            Purpose::Rematch(Side::Other) => {
                let against = at
                    .plan
                    .against
                    .as_ref()
                    .context("there is no other target")?;
                spec = against.other.spec_like(&spec);
            }
            Purpose::Needs(_, without) => {
                let mut entries = spec.scenario.settings.entries();
                entries.retain(|key, _| !without.contains(key));
                spec.scenario.settings = Settings::default();
                (spec.scenario.settings.set_all(entries)).map_err(anyhow::Error::msg)?;
            }
        }
        Ok(spec)
    }
}
