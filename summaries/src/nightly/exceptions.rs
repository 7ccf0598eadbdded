//! The unexpected exceptions of a night.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use zoobreak_checkers::Exception;
use zoobreak_history::words;

use super::NightlyRun;

/// The runs whose logs have one class and frame.
#[derive(Clone, Debug, Serialize)]
pub struct NightlyException {
    /// As the example has it.
    #[serde(flatten)]
    pub exception: Exception,
    /// The folder of a run, which is a kept one if any is.
    pub example: String,
    pub runs: Vec<usize>,
}

impl NightlyException {
    pub fn group<'r>(runs: impl Iterator<Item = (&'r NightlyRun, &'r [Exception])>) -> Vec<Self> {
        let all = runs.flat_map(|(run, exceptions)| exceptions.iter().map(move |it| (run, it)));
        let groups = all.into_group_map_by(|(_, it)| (&it.class, &it.frame));
        let groups = groups.into_iter().sorted_by_key(|(key, _)| *key);
        let grouped = groups.filter_map(|(_, group)| {
            let (run, exception) = *group.iter().min_by_key(|(run, _)| !run.kept)?;
            Some(Self {
                exception: exception.clone(),
                example: run.folder.clone(),
                runs: group.iter().map(|(run, _)| run.number).collect(),
            })
        });
        grouped.collect()
    }
}

impl fmt::Display for NightlyException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (runs, example) = (words::count(self.runs.len(), "run"), &self.example);
        write!(
            f,
            "Unexpected exception in {runs}, such as {example}: {}",
            self.exception
        )
    }
}
