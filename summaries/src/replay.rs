//! The `results.json` of `replay` and `shrink`.

use serde::Serialize;
use zoobreak_checkers::{RunFinding, Verdict};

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
    pub shrunk: Option<Shrunk>,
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
    pub fn headline(&self) -> String {
        let name = |signature| RunFinding::name(signature, self.cause.as_deref());
        let what = (self.signature.as_deref()).map_or("a run without a violation".into(), name);
        format!("{what}: reproduced {} of {}", self.reproduced, self.of)
    }
}
