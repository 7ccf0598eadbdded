//! Scenarios, faults and traps as plain data, the planner that draws them from a seed, and the
//! edits that faults make to a stopped node's files. `docs/scenarios.md` is the user's view.

mod action;
mod app_steps;
mod apps;
mod catalogue;
mod change;
mod checked;
mod commands;
mod defaults;
pub mod edits;
mod fault;
pub mod knobs;
mod objective;
mod overrides;
mod patterns;
mod planner;
mod profile;
mod reading;
mod scenario;
mod selector;
mod settings;
pub mod shapes;
mod start_from;
mod step;
mod trap;
mod units;
mod workload_kind;
mod zones;

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

pub use action::{Action, Condition, DiskError, Order, WriteKind};
pub use apps::{App, Apps};
pub use catalogue::{Fault, FaultKind};
pub use change::{Configure, Procedure};
pub use commands::{CommandKind, Commands};
pub use fault::{Damage, Direction, DiskKind, NameChange, Need, Shape, Traffic};
pub use objective::Objective;
pub use overrides::Overrides;
pub use patterns::{Pattern, Patterns};
pub use planner::{Planner, Reach, schedule};
pub use profile::{Profile, Sites};
pub use reading::{DeploymentFile, Parameters, RoundTrip, ScenarioError};
pub use scenario::{Scenario, Workload};
pub use selector::{AppId, AppPick, NodeId, Pick, Selector};
pub use settings::{OwnKey, Settings, ZooCfg};
pub use start_from::StartFrom;
pub use step::{FaultStep, Step};
pub use trap::{Call, FileKind, FileTrap, Message, MessageTrap, Moment};
pub use units::{Bandwidth, Offset, Share, Span, parse_size};
pub use workload_kind::WorkloadKind;
pub use zones::Zones;

/// What chance is needed for. Each has its own stream, so that a draw more for one leaves the
/// others as they were.
#[derive(Clone, Copy)]
pub enum Concern {
    Schedule,
    Aim,
    Clients,
    Network,
    Search,
    Apps,
}

pub fn rng(seed: u64, concern: Concern) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(concern as u64);
    rng
}

pub fn one_of<T: Clone>(rng: &mut impl rand::Rng, choices: &[T]) -> T {
    choices.choose(rng).expect("there are choices").clone()
}
