//! Chooses what to try next, by what has been reached so far. It starts no process.

pub mod crash_states;
mod guide;
pub mod schedules;

pub use guide::Guide;

/// For a power loss's `forget`. A server makes fewer between two syncs.
const ALL_CHANGES: u32 = 99;
