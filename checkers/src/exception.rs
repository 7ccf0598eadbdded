//! An exception in a server's log that no fault explains. It has no bearing on a verdict.

use std::fmt;

use serde::{Deserialize, Serialize};
use zoobreak_history::NodeId;

/// All of one class and frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exception {
    pub class: String,
    /// The topmost in ZooKeeper's own code. Empty if the log has no stack for it.
    pub frame: String,
    pub times: usize,
    /// Of the first, as are `node` and `line`.
    pub message: String,
    pub node: NodeId,
    /// In that node's log, from 1.
    pub line: u64,
}

impl Exception {
    pub fn new(class: String, frame: String, message: String, (node, line): (NodeId, u64)) -> Self {
        Self {
            class,
            frame,
            times: 1,
            message,
            node,
            line,
        }
    }

    /// Inside the run folder.
    pub fn place(&self) -> String {
        format!("nodes/{}/node.log:{}", self.node, self.line)
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class)?;
        [(" at ", &self.frame), (": ", &self.message)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(before, text)| write!(f, "{before}{text}"))
    }
}
