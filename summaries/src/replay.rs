//! The `results.json` of `replay` and `shrink`.

use serde::Serialize;
use zoobreak_checkers::{RunFinding, Verdict};

use crate::against::SideBySide;

#[derive(Clone, Debug, Serialize)]
pub struct Replay {
    pub format: u32,
    /// Over these runs, whatever the original's was.
    pub verdict: Verdict,
    pub scenario: String,
    pub version: String,
    pub network: String,
    /// The original's. `None` if it had no violation; a valid run reproduces it then.
    pub signature: Option<String>,
    pub cause: Option<String>,
    pub reproduced: usize,
    pub of: usize,
    /// `None` without `--against`, and where the runs could not tell.
    pub regression: Option<bool>,
    pub against: Option<ReplayedAgainst>,
    pub shrunk: Option<Shrunk>,
    pub runs: Vec<ReplayedRun>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReplayedAgainst {
    pub version: String,
    #[serde(flatten)]
    pub counts: SideBySide,
    pub runs: Vec<ReplayedRun>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Shrunk {
    pub steps_before: usize,
    pub steps: usize,
    pub toml: String,
    pub command: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReplayedRun {
    pub number: usize,
    pub folder: String,
    pub verdict: Verdict,
    pub signature: Option<String>,
    pub cause: Option<String>,
    pub complaint: Option<String>,
    pub lost_writes: bool,
    pub reproduced: bool,
    pub crashed: bool,
}

impl Replay {
    pub fn remarks(&self) -> Vec<String> {
        let Some(other) = &self.against else {
            return Vec::new();
        };
        let mut remarks = vec![other.counts.sentence(&self.version, &other.version)];
        if let Some(run) = self.runs.iter().find(|it| it.shows_another()) {
            remarks.push(format!(
                "Run {} has another violation, which was not compared.",
                run.number
            ));
        }
        remarks
    }

    pub fn headline(&self) -> String {
        let name = |signature| RunFinding::name(signature, self.cause.as_deref());
        let what = (self.signature.as_deref()).map_or("a run without a violation".into(), name);
        format!("{what}: reproduced {} of {}", self.reproduced, self.of)
    }
}

impl ReplayedRun {
    pub fn shows_another(&self) -> bool {
        self.verdict == Verdict::Invalid && !self.reproduced
    }

    /// `None` if it came to no verdict.
    pub fn showing(&self) -> Option<bool> {
        (self.verdict != Verdict::Unknown).then_some(self.reproduced)
    }
}
