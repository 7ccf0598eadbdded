//! The known bugs of ZooKeeper. Each is the table `[bug]` in the file of the scenario that shows it.

mod recognition;
mod upgrade;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::Deserialize;
use strum::Display;
use zoobreak_formats::Release;

use recognition::Signs;
pub use recognition::recognise;
pub use upgrade::best_upgrade;

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../scenarios");

/// Those that need least come first, and among them the most harmful.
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
    bugs.sorted_by_key(|bug| (bug.needs, bug.harm, bug.scenario.clone()))
        .collect()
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
    pub harm: Harm,
    pub needs: Needs,
    /// A key of zoo.cfg without which a server is safe from it.
    pub setting: Option<String>,
    /// A finding is this bug if it has all the signs of any one of these.
    signs: Vec<Signs>,
    /// The first release of each line with it, in order. Without any, it is in every line.
    #[serde(default)]
    since: Vec<Release>,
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

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    #[strum(to_string = "the ensemble loses writes")]
    LostWrites,
    #[strum(to_string = "a replica has wrong data")]
    WrongReplica,
    #[strum(to_string = "a client gets a wrong reply")]
    WrongReply,
    #[strum(to_string = "no write commits")]
    Outage,
    #[strum(to_string = "a node cannot start")]
    NoStart,
    #[strum(to_string = "a node cannot rejoin")]
    NoRejoin,
}

/// What must happen to the ensemble, the most common first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Needs {
    #[strum(to_string = "kills alone")]
    Kills,
    #[strum(to_string = "kills and a lost link")]
    LostLink,
    #[strum(to_string = "a certain set-up")]
    SetUp,
    #[strum(to_string = "a power loss")]
    PowerLoss,
    #[strum(to_string = "a disk error")]
    DiskError,
    #[strum(to_string = "a disk error and a power loss")]
    DiskErrorAndPowerLoss,
    #[strum(to_string = "a failed rename, which is rare")]
    FailedRename,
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
    pub fn named(scenario: &str) -> Option<&'static Self> {
        KNOWN_BUGS.iter().find(|bug| bug.scenario == scenario)
    }

    pub fn is_in(&self, release: Release) -> bool {
        !self.is_later_than(release) && !has_reached(release, &self.fixed)
    }

    /// Whether it came with code that this release does not have yet.
    pub fn is_later_than(&self, release: Release) -> bool {
        !self.since.is_empty() && !has_reached(release, &self.since)
    }

    /// The first release after this one that has the fix.
    pub fn next_fix(&self, release: Release) -> Option<Release> {
        self.fixed.iter().copied().find(|fix| *fix > release)
    }

    /// What goes wrong, to follow a colon.
    fn summary(&self) -> String {
        let prefix = format!("{}: ", self.ticket.as_deref().unwrap_or_default());
        let text = self.description.trim_start_matches(&prefix);
        let (first, rest) = text.split_at(1);
        match rest.starts_with(char::is_uppercase) {
            true => text.into(),
            false => first.to_lowercase() + rest,
        }
    }

    /// For logs that have one of its traces, from a node of this release.
    pub fn hint(&self, release: Option<Release>) -> String {
        let next_fix = release.and_then(|it| Some((it, self.next_fix(it)?)));
        let fix = match next_fix {
            Some((release, fix)) => format!("This node runs {release}, and {fix} has the fix."),
            None if self.fixed.is_empty() => "No release fixes it yet.".to_owned(),
            None => format!("It is fixed in {}.", self.fixed.iter().join(" and ")),
        };
        let unreported = || format!("The bug of the scenario {}", self.scenario);
        let name = self.ticket.clone().unwrap_or_else(unreported);
        format!("{name} can leave such lines: {}. {fix}", self.summary())
    }
}

/// Whether it has a change that came with these releases, one on each line.
fn has_reached(release: Release, firsts: &[Release]) -> bool {
    let on_its_line = firsts.iter().find(|it| it.line() == release.line());
    (on_its_line.or(firsts.last())).is_some_and(|first| release >= *first)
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
        assert_eq!(
            of_bugs.sorted().collect_vec(),
            recorded.sorted().collect_vec()
        );
        for bug in KNOWN_BUGS.iter() {
            let name = &bug.scenario;
            assert!(bug.is_in(bug.test.release), "{name}");
            assert!(
                bug.signs.iter().any(|it| it.slug() == bug.test.cause),
                "{name}"
            );
            assert_eq!(bug.advice.is_some(), bug.fixed.is_empty(), "{name}");
            let failed = bug.measured.iter().filter(|(_, it)| *it != "valid");
            for (release, _) in failed.filter(|_| bug.remark.is_none()) {
                assert!(bug.is_in(*release), "{name} failed on {release}");
            }
        }
    }
}
