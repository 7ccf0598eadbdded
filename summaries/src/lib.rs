//! What each kind of campaign concludes: its `results.json`, and the sentences that every output shares.

pub mod against;
pub mod comparison;
pub mod nightly;
pub mod replay;
pub mod rollout;
pub mod tuning;
