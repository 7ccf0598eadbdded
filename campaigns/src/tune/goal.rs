//! What a deployment is to survive, and the scenarios that try it.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_faults::{Parameters, Scenario, Span, Step, ZooCfg};
use zoobreak_formats::timeouts::{self, TICK};
use zoobreak_summaries::tuning::{Purpose, Timeouts};

const LONGEST: Duration = Duration::from_secs(600);

/// A passing fault that must cause no election, as `pause=8s`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Disturbance {
    kind: Kind,
    lasts: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Pause,
    Fsync,
    Latency,
}

impl Disturbance {
    pub fn new(kind: &str, lasts: &str) -> Result<Self, String> {
        let kind = match kind.to_lowercase().as_str() {
            "pause" => Kind::Pause,
            "fsync" => Kind::Fsync,
            "latency" => Kind::Latency,
            _ => {
                return Err(format!(
                    "there is no disturbance `{kind}`; choose from pause, fsync, latency"
                ));
            }
        };
        let lasts: Span = lasts.parse()?;
        match (Duration::from_millis(100)..=LONGEST).contains(&lasts.0) {
            true => Ok(Self { kind, lasts }),
            false => Err("it must last from 100ms to 10m".into()),
        }
    }

    pub(super) fn millis(&self) -> u64 {
        self.lasts.0.as_millis() as u64
    }

    /// What it adds to a round trip.
    pub(super) fn delay_ms(&self) -> u64 {
        if self.kind == Kind::Latency {
            self.millis()
        } else {
            0
        }
    }

    fn steps(&self, tick_ms: u64) -> String {
        let lasts = self.lasts;
        // What was held up last arrives this long after the heal.
        let (fault, aftermath) = match self.kind {
            Kind::Pause => (r#"do = "pause", node = "leader""#.into(), 0),
            Kind::Fsync => (
                format!(r#"do = "slow-fsync", node = "all", delay = "{lasts}""#),
                0,
            ),
            Kind::Latency => (
                format!(
                    r#"do = "slow", node = "leader", direction = "out", traffic = "quorum", delay = "{lasts}""#
                ),
                self.millis(),
            ),
        };
        // A leader counts its quorum once a tick.
        let verdict = Span::millis(aftermath + 2 * tick_ms + 500);
        format!(
            r#"{{ {fault}, for = "{lasts}" }},
            {{ do = "wait", for = "{verdict}" }},
            {{ do = "wait", until = "healthy" }},
            {{ do = "wait", until = "clients-served", optional = true }},
            "#
        )
    }
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.serialize(&mut *f)?;
        write!(f, "={}", self.lasts)
    }
}

/// A follower that needs all the data, and then a leader that falls silent.
const FAILURES: &str = r#"
    { do = "wipe", node = "follower" },
    { do = "wait", until = "healthy" },
    { do = "wait", for = "1s" },
    { do = "isolate", node = "leader", traffic = "all" },
    { do = "wait", until = "new-leader" },
    { do = "wait", until = "clients-served", optional = true },
"#;

pub(super) fn steps(
    goal: &[Disturbance],
    purpose: Purpose,
    timeouts: Timeouts,
) -> Result<Vec<Step>> {
    let goal = goal.iter().filter(|_| purpose != Purpose::Failures);
    let passing = goal.map(|it| it.steps(timeouts.tick_ms)).join("");
    let failures = if purpose == Purpose::Survival {
        ""
    } else {
        FAILURES
    };
    parse(&format!(
        r#"{{ do = "wait", for = "1s" }}, {passing}{failures}"#
    ))
}

/// In each stage one follower goes first, and is watched beside the old leader for several of its pings.
pub(super) fn rollout(before: &ZooCfg, stages: &[ZooCfg]) -> Result<Vec<Step>> {
    let watch = |settings: &ZooCfg| {
        let lasts = Span::millis(1000 + 2 * timeouts::window(settings, TICK).unwrap_or(0));
        format!(
            r#"{{ do = "wait", until = "healthy" }},
            {{ do = "expect", that = "serving", node = "all", for = "{lasts}" }},"#
        )
    };
    let (mut now, mut steps) = (before.clone(), String::new());
    for stage in stages {
        let set = stage
            .iter()
            .map(|(key, value)| format!("{key} = {value:?}"));
        steps += &format!(
            r#"{{ do = "configure", node = "all", set = {{ {} }} }},
            {{ do = "restart", node = "follower" }},
            {}
            {{ do = "rolling-restart", order = "leader-last" }},"#,
            set.format(", "),
            watch(&now)
        );
        now.extend(stage.clone());
    }
    // Without a write, the checks would have nothing to judge.
    parse(&(steps + &watch(&now) + r#"{ do = "write", node = "leader" }"#))
}

fn parse(steps: &str) -> Result<Vec<Step>> {
    let text = format!("steps = [{steps}]");
    Ok(Scenario::parse(super::KIND, &text, &Parameters::default(), |_| {})?.steps)
}
