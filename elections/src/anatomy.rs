//! An outage in its parts, each with the timeout that governed it.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_history::{Micros, RunInfo, words};

use crate::{Election, ElectionEnd, LookReason};

/// How long a voter with a quorum waits for a better vote. It is not a setting.
const FINALIZE_WAIT_MICROS: Micros = 200_000;
/// Votes that take longer than this were sent again, at doubling intervals.
const PROMPT_ELECTION_MICROS: Micros = 1_000_000;
const BACK_OFF: &str = "notification back-off";

/// The parts add up to the outage. One that was never reached lasts 0 ms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anatomy {
    /// Until the first node looks for a leader.
    pub detection: Part,
    /// Until the winner is approached, failed attempts included.
    pub election: Part,
    /// Until it has a quorum in step.
    pub sync: Part,
    /// Until a client has a write acknowledged.
    pub first_write: Part,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub duration_ms: f64,
    /// Such as `syncLimit × tickTime`. `None` where no timeout of the servers is at work.
    pub timeout: Option<String>,
    pub timeout_ms: Option<f64>,
}

/// An ensemble's timeouts, as far as they are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub tick_ms: Option<u32>,
    pub init_ticks: Option<u32>,
    pub sync_ticks: Option<u32>,
}

impl Limits {
    pub fn of(info: &RunInfo) -> Self {
        let setting = |key| info.settings.zoo_cfg.get(key)?.trim().parse().ok();
        Self {
            tick_ms: setting("tickTime"),
            init_ticks: setting("initLimit"),
            sync_ticks: setting("syncLimit"),
        }
    }

    pub fn init(self) -> Option<Micros> {
        self.ticks(self.init_ticks?)
    }

    pub fn sync(self) -> Option<Micros> {
        self.ticks(self.sync_ticks?)
    }

    fn ticks(self, ticks: u32) -> Option<Micros> {
        (Micros::from(self.tick_ms?) * 1000).checked_mul(ticks.into())
    }
}

impl Anatomy {
    /// The elections in which a new leader was sought meanwhile.
    pub fn attempts(
        outage: Range<Micros>,
        elections: &[Election],
    ) -> impl Iterator<Item = &Election> {
        let first = elections.partition_point(|election| election.ended <= outage.start);
        (elections[first..].iter())
            .take_while(move |election| election.started < outage.end)
            .filter(move |election| match election.outcome {
                ElectionEnd::Elected { .. } => election.established > Some(outage.start),
                ElectionEnd::Joined { .. } | ElectionEnd::NotJoined { .. } => false,
                ElectionEnd::Collapsed { .. } | ElectionEnd::NoQuorum | ElectionEnd::Unknown => {
                    true
                }
            })
    }

    /// `None` if the leader stayed throughout.
    pub fn of_outage(
        outage: Range<Micros>,
        elections: &[Election],
        limits: Limits,
    ) -> Option<Self> {
        let attempts = Vec::from_iter(Self::attempts(outage.clone(), elections));
        let opener = attempts.first()?;
        let winner = attempts.iter().rfind(|election| {
            matches!(election.outcome, ElectionEnd::Elected { .. })
                && election.established <= Some(outage.end)
        });
        let within = |at: Option<Micros>, from| at.unwrap_or(outage.end).clamp(from, outage.end);
        let looked = within(Some(opener.started), outage.start);
        let decided = within(winner.and_then(|winner| winner.decided), looked);
        let established = within(winner.and_then(|winner| winner.established), decided);

        let detection = looked - outage.start;
        let waited_out = |limit: Option<Micros>, took| limit.is_some_and(|limit| took >= limit / 2);
        let timed_out = match opener.trigger.cause {
            LookReason::LeaderTimedOut => true,
            LookReason::Started | LookReason::Retry | LookReason::StillLooking => false,
            _ => waited_out(limits.sync(), detection),
        };
        let ran_out = attempts.iter().any(|election| {
            let took = election.ended - election.quorum.unwrap_or(election.started);
            matches!(election.outcome, ElectionEnd::Collapsed { .. })
                // Logs may not give the limit, but nothing else ends a winner's long wait.
                && waited_out(limits.init().or(Some(2 * PROMPT_ELECTION_MICROS)), took)
        });
        let init_limit = Some(("initLimit × tickTime", limits.init()));
        let election_timeout = match decided - looked {
            _ if ran_out => init_limit,
            ..PROMPT_ELECTION_MICROS => Some(("finalizeWait", Some(FINALIZE_WAIT_MICROS))),
            _ => Some((BACK_OFF, None)),
        };
        let sync_limit = timed_out.then_some(("syncLimit × tickTime", limits.sync()));
        Some(Self {
            detection: Part::new(detection, sync_limit),
            election: Part::new(decided - looked, election_timeout),
            sync: Part::new(established - decided, init_limit),
            first_write: Part::new(outage.end - established, None),
        })
    }
}

impl Part {
    fn new(duration: Micros, timeout: Option<(&str, Option<Micros>)>) -> Self {
        Self {
            duration_ms: as_millis(duration),
            timeout: timeout.map(|(name, _)| name.to_owned()),
            timeout_ms: timeout.and_then(|(_, limit)| limit).map(as_millis),
        }
    }
}

fn as_millis(micros: Micros) -> f64 {
    micros as f64 / 1e3
}

impl Anatomy {
    /// In order, each with its name.
    pub fn parts(&self) -> [(&'static str, &Part); 4] {
        [
            ("detection", &self.detection),
            ("election", &self.election),
            ("sync", &self.sync),
            ("first write", &self.first_write),
        ]
    }
}

impl Part {
    /// Votes that were sent again to nodes that could not answer are not why it took so long.
    pub fn excuse_back_off(&mut self) {
        self.timeout.take_if(|it| it == BACK_OFF);
    }

    /// Such as `syncLimit × tickTime = 10.0 s`.
    pub fn governor(&self) -> Option<String> {
        let name = self.timeout.as_ref()?;
        Some(match self.timeout_ms {
            Some(limit) => format!("{name} = {}", words::millis(limit)),
            None => name.clone(),
        })
    }
}

impl fmt::Display for Anatomy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reached = (self.parts().into_iter()).filter(|(_, part)| part.duration_ms > 0.0);
        let told = reached.map(|(name, part)| {
            let ran_out = part
                .timeout_ms
                .is_none_or(|it| part.duration_ms >= it / 2.0);
            let governor = part.governor().filter(|_| ran_out);
            let governor = governor.map(|it| format!(" ({it})")).unwrap_or_default();
            format!("{name} {}{governor}", words::millis(part.duration_ms))
        });
        told.format(", ").fmt(f)
    }
}
