//! A tuning's `results.json`.

use std::fmt;

use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};
use zoobreak_checkers::{Attainment, Verdict};
use zoobreak_history::{FORMAT, words};

use crate::rollout::RolloutAdvice;

#[derive(Clone, Debug, Serialize)]
pub struct Tuning {
    pub format: u32,
    /// Of the runs that confirm the tuned file, with their objectives. Goals that conflict are invalid.
    pub verdict: Verdict,
    pub headline: String,
    pub goal: String,
    pub version: String,
    pub network: String,
    /// If there is one, the folder has the file.
    pub tuned: Option<Timeouts>,
    pub diff: Vec<String>,
    pub rollout: RolloutAdvice,
    pub remarks: Vec<String>,
    pub caveats: Vec<String>,
    /// As stated before the first run.
    pub expected_s: f64,
    pub took_s: f64,
    pub runs: Vec<TuningRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeouts {
    pub tick_ms: u64,
    pub sync_ticks: u64,
    pub init_ticks: u64,
    /// `None` on a network that cannot test it.
    pub connect_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// The disturbances and the failures, with the user's file.
    Present,
    /// An empty follower and a silent leader.
    Failures,
    /// The disturbances alone.
    Survival,
    /// All of it, with the tuned file.
    Confirmation,
    /// From the user's file to the tuned one, stage by stage, with no clients.
    Rollout,
}

/// A figure is `None` if the run was not about it, or did not get so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TuningRun {
    pub number: usize,
    pub folder: String,
    pub purpose: Purpose,
    pub timeouts: Timeouts,
    /// Of all checks but `objectives`.
    pub verdict: Verdict,
    /// `None` if the harness failed, which leaves no report.
    pub version: Option<String>,
    pub complaint: Option<String>,
    pub overloaded: bool,
    /// No node looked for a leader after any disturbance, or while a rollout was watched.
    pub survived: Option<bool>,
    pub sync_ms: Option<f64>,
    pub failover_ms: Option<f64>,
    /// The election's part of the failover.
    pub election_ms: Option<f64>,
    pub objectives: Vec<Attainment>,
    pub took_s: f64,
}

impl Tuning {
    /// Inconclusive, until more is known.
    pub fn new(goal: String, network: String) -> Self {
        Self {
            format: FORMAT,
            verdict: Verdict::Unknown,
            headline: String::new(),
            goal,
            version: String::new(),
            network,
            tuned: None,
            diff: Vec::new(),
            rollout: RolloutAdvice::default(),
            remarks: Vec::new(),
            caveats: Vec::new(),
            expected_s: 0.0,
            took_s: 0.0,
            runs: Vec::new(),
        }
    }
}

impl Timeouts {
    pub fn new(tick_ms: u64, sync_ticks: u64, init_ticks: u64, connect_ms: Option<u64>) -> Self {
        Self {
            tick_ms,
            sync_ticks,
            init_ticks,
            connect_ms,
        }
    }

    pub fn sync_ms(self) -> u64 {
        self.sync_ticks.saturating_mul(self.tick_ms)
    }

    pub fn init_ms(self) -> u64 {
        self.init_ticks.saturating_mul(self.tick_ms)
    }
}

impl TuningRun {
    /// Nothing is known of it yet.
    pub fn new(number: usize, folder: String, purpose: Purpose, timeouts: Timeouts) -> Self {
        Self {
            number,
            folder,
            purpose,
            timeouts,
            verdict: Verdict::Unknown,
            version: None,
            complaint: None,
            overloaded: false,
            survived: None,
            sync_ms: None,
            failover_ms: None,
            election_ms: None,
            objectives: Vec::new(),
            took_s: 0.0,
        }
    }

    pub fn outcome(&self) -> String {
        let survival = self.survived.map(|it| match (self.purpose, it) {
            (Purpose::Rollout, true) => "held while idle".to_owned(),
            (_, true) => "survived".to_owned(),
            (_, false) => "had an election".to_owned(),
        });
        let time = |what: &str, millis: Option<f64>| {
            millis.map(|it| format!("{what} {}", words::millis(it)))
        };
        let verdict = (self.verdict != Verdict::Valid).then(|| format!("checks {}", self.verdict));
        let load = self.overloaded.then(|| "on an overloaded host".to_owned());
        chain!(
            survival,
            time("sync", self.sync_ms),
            time("failover", self.failover_ms),
            verdict,
            load
        )
        .join(", ")
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Timeouts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "tickTime={} syncLimit={} initLimit={}",
            self.tick_ms, self.sync_ticks, self.init_ticks
        )?;
        self.connect_ms
            .map_or(Ok(()), |limit| write!(f, " cnxTimeout={limit}"))
    }
}

impl fmt::Display for TuningRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}: {}", self.purpose, self.timeouts, self.outcome())
    }
}
