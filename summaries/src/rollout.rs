//! How to roll out the change that `tune` or `compare` advises.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct RolloutAdvice {
    /// What each sets on top of the one before, if a timeout changes.
    pub stages: Vec<BTreeMap<String, String>>,
    /// The same in sentences.
    pub steps: Vec<String>,
}
