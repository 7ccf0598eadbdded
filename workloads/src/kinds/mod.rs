//! The workloads. Each is a loop that one client runs until it is stopped.

mod register;
mod set;

use std::convert::Infallible;
use std::str::FromStr;

use crate::Stopped;
use crate::crowd::Worker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Register,
    Set,
}

impl Kind {
    pub const ALL: &[Self] = &[Self::Register, Self::Set];

    pub fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Set => "set",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Register => "reads, writes and versioned writes of unique values",
            Self::Set => "creates znodes, each of which must stay",
        }
    }

    pub(crate) async fn run(self, worker: &mut Worker) -> Result<Infallible, Stopped> {
        match self {
            Self::Register => register::run(worker).await,
            Self::Set => set::run(worker).await,
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL
            .iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| {
            let known: Vec<&str> = Self::ALL.iter().map(|kind| kind.name()).collect();
            format!(
                "there is no workload `{name}`; there are: {}",
                known.join(", ")
            )
        })
    }
}
