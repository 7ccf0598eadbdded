//! The known bugs of ZooKeeper. Each is the table `[bug]` in the file of the scenario that shows it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::Deserialize;
use zoobreak_formats::Release;

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../scenarios");

/// In the order of their scenarios' names.
pub static KNOWN_BUGS: LazyLock<Vec<KnownBug>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct ScenarioFile {
        description: String,
        bug: Option<KnownBug>,
    }
    let bugs = SCENARIOS.files().filter_map(|file| {
        let ScenarioFile { description, bug } = toml::from_slice(file.contents())
            .unwrap_or_else(|why| panic!("{}: {why}", file.path().display()));
        let scenario = file.path().file_stem()?.display().to_string();
        Some(KnownBug {
            scenario,
            description,
            ..bug?
        })
    });
    bugs.sorted_by(|a, b| a.scenario.cmp(&b.scenario)).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownBug {
    #[serde(skip)]
    pub scenario: String,
    #[serde(skip)]
    description: String,
    /// `None` if no report was found.
    pub ticket: Option<String>,
    pub mechanism: String,
    /// The first release with it.
    #[serde(default)]
    since: Release,
    /// The first release of each line with the fix, in order. Later lines have it too.
    #[serde(default)]
    pub fixed: Vec<Release>,
    /// What an operator can do, where no release has a fix.
    pub advice: Option<String>,
    #[serde(default)]
    pub traces: Vec<Trace>,
    /// One run on each release: the first check that failed, or `valid`.
    pub measured: BTreeMap<Release, String>,
    /// On what was measured.
    pub remark: Option<String>,
    pub test: Expectation,
}

/// What it leaves in the servers' logs: a diagnosis of `explain` that quotes these words.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    pub diagnosis: String,
    #[serde(default)]
    pub quoting: String,
}

/// What the scenario must show on a release that has the bug.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub release: Release,
    /// It must take effect, with these words in its `evidence`.
    pub fault: Option<String>,
    #[serde(default)]
    pub evidence: String,
    /// Checks, each with words from its witnesses.
    pub violates: BTreeMap<String, String>,
    pub cause: String,
    /// By some node.
    pub logged: Option<String>,
    /// It is among the long tests.
    #[serde(default)]
    pub soak: bool,
}

impl KnownBug {
    pub fn is_in(&self, release: Release) -> bool {
        let on_its_line = self.fixed.iter().find(|fix| fix.line() == release.line());
        let fix = on_its_line.or(self.fixed.last());
        self.since <= release && fix.is_none_or(|fix| release < *fix)
    }

    /// For logs that have one of its traces, from a node of this release.
    pub fn hint(&self, release: Option<Release>) -> String {
        let next_fix = release.zip(self.fixed.iter().find(|fix| Some(**fix) > release));
        let fix = match next_fix {
            Some((release, fix)) => format!("This node runs {release}, and {fix} has the fix."),
            None if self.fixed.is_empty() => "No release fixes it yet.".to_owned(),
            None => format!("It is fixed in {}.", self.fixed.iter().join(" and ")),
        };
        let unreported = || format!("The bug of the scenario {}", self.scenario);
        let name = self.ticket.clone().unwrap_or_else(unreported);
        let what = self.description.trim_start_matches(&format!("{name}: "));
        let (first, rest) = what.split_at(1);
        format!(
            "{name} can leave such lines: {}{rest}. {fix}",
            first.to_lowercase()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scenario_of_a_bug_has_a_record_that_agrees_with_what_was_measured() {
        let names = SCENARIOS
            .files()
            .map(|file| file.path().display().to_string());
        let recorded = KNOWN_BUGS
            .iter()
            .map(|bug| format!("{}.toml", bug.scenario));
        let of_bugs = names.filter(|name| name.starts_with("zk-"));
        assert_eq!(of_bugs.sorted().collect_vec(), recorded.collect_vec());
        for bug in KNOWN_BUGS.iter() {
            let name = &bug.scenario;
            assert!(bug.is_in(bug.test.release), "{name}");
            assert_eq!(bug.advice.is_some(), bug.fixed.is_empty(), "{name}");
            let failed = bug.measured.iter().filter(|(_, it)| *it != "valid");
            for (release, _) in failed.filter(|_| bug.remark.is_none()) {
                assert!(bug.is_in(*release), "{name} failed on {release}");
            }
        }
    }
}
