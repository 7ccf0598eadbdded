//! Jepsen's history files, and whether one is linearizable. No check of a run uses them.

pub mod files;
pub mod linearizability;
