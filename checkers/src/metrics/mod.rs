//! What is lawful but worth knowing.

use serde::{Deserialize, Serialize};
use zoobreak_history::{History, Operation, RunInfo};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub operations: usize,
}

impl Metrics {
    pub(crate) fn measure(_info: &RunInfo, _history: &History, operations: &[Operation]) -> Self {
        Self {
            operations: operations.len(),
        }
    }
}
