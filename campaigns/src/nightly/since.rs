//! A night's shards as a baseline, and against one.

use std::path::Path;

use anyhow::Result;
use zoobreak_harness::NetworkKind;
use zoobreak_summaries::nightly::Changes;

use super::Shards;
use super::baseline::{Baseline, Target};
use super::circumstances::Effort;
use crate::folder::refuse;

impl Target {
    fn of(shards: &Shards) -> Self {
        let plan = &shards.shards[0].plan;
        Self {
            name: plan.spec.target.clone(),
            version: plan.version.clone(),
        }
    }
}

impl Baseline {
    pub fn read(folder: &Path, network: NetworkKind) -> Result<Self> {
        let shards = Shards::read(&[folder.into()])?;
        if shards.network() != network {
            return Err(refuse(format!(
                "the baseline {} ran on the {} network and this runs on the {}; their results cannot be compared",
                folder.display(),
                shards.network().name(),
                network.name()
            )));
        }
        let own = Self::of(
            folder.display().to_string(),
            Target::of(&shards),
            &shards.records,
        );
        let past = shards
            .shards
            .into_iter()
            .filter_map(|shard| shard.plan.baseline);
        Ok(past.fold(own, Self::after))
    }

    pub(super) fn changes(&self, night: &Shards, is_conclusive: bool) -> Changes {
        let mut states = night.shards.iter().flat_map(|shard| &shard.crash_states);
        let effort = Effort {
            records: &night.records,
            is_conclusive,
            has_judged_trials: states.any(|it| it.trials > it.inconclusive),
        };
        let now = Self::of(String::new(), Target::of(night), &night.records);
        self.changes_to(&now, &effort)
    }
}
