//! What showed in reused JVMs, and on no new process.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use zoobreak_checkers::Recognition;
use zoobreak_history::words::count;

use crate::against::SideBySide;

/// It is no finding.
#[derive(Clone, Debug, Serialize)]
pub struct Suspect {
    /// As a finding's.
    pub name: String,
    #[serde(flatten)]
    pub recognition: Recognition,
    /// It is accepted, or a known bug of both targets.
    pub expected: bool,
    pub against: Option<SideBySide>,
    /// The folder of one of its runs.
    pub example: String,
    pub runs: Vec<usize>,
    /// The runs that played those again on new processes.
    pub tried: Vec<usize>,
    /// It showed only in runs of code in which the targets differ, and few others ran that.
    pub follows_changes: bool,
}

impl Suspect {
    /// One for each that was not expected, and one for all the others.
    pub fn remarks(all: &[Self]) -> Vec<String> {
        let (expected, others): (Vec<&Self>, Vec<_>) = all.iter().partition(|it| it.expected);
        let names = expected
            .iter()
            .map(|it| it.recognition.bug.as_ref().unwrap_or(&it.name));
        let expected = (!expected.is_empty()).then(|| {
            let names = names.unique().join(", ");
            format!("As expected, these showed in reused JVMs, and were not confirmed on new processes: {names}.")
        });
        others
            .iter()
            .map(ToString::to_string)
            .chain(expected)
            .collect()
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, runs, example) = (&self.name, count(self.runs.len(), "run"), &self.example);
        let label = self.recognition.label().map(|it| format!(" ({it})"));
        let label = label.unwrap_or_default();
        write!(
            f,
            "Unconfirmed: {name}{label} showed in {runs} in reused JVMs, such as {example}. "
        )?;
        match &self.tried[..] {
            [] => f.write_str("The night ended before it was tried on new processes."),
            [run] => write!(f, "Run {run} did not show it on new processes."),
            runs => write!(
                f,
                "Runs {} did not show it on new processes.",
                runs.iter().format(", ")
            ),
        }
    }
}
