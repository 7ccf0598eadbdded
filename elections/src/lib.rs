//! One model of an election, for runs and for production logs.
//!
//! Packets and log lines both become [`Sighting`]s. A [`Chronicler`] reads those in order of time
//! and hands back each [`Election`] as it ends.

mod anatomy;
mod ballot;
mod chronicler;
mod draft;
mod election;
mod from_history;
mod from_polls;
mod roles;
mod sighting;
#[cfg(test)]
mod tests;

pub use anatomy::{Anatomy, Limits, Part};
pub use chronicler::Chronicler;
pub use election::{
    Ballot, Election, ElectionEnd, LookReason, Step, StepKind, Sync, Trigger, fold_into,
};
pub use from_history::{elections_of, listed_elections};
pub use roles::{RoleSpan, Roles};
pub use sighting::{Handshake, Loss, Sighting, Sign};
