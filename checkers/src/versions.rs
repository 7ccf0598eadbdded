//! Which version each node ran, over time.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_history::{Event, History, NodeId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeVersions {
    pub node: NodeId,
    /// In order. Each lasts until the next begins.
    pub versions: Vec<VersionFrom>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VersionFrom {
    pub version: String,
    pub from_ms: f64,
}

impl NodeVersions {
    pub(crate) fn of(history: &History) -> Vec<Self> {
        let mut nodes = BTreeMap::<NodeId, Vec<VersionFrom>>::new();
        for entry in &history.entries {
            if let Event::NodeStarted { node, target } = &entry.event {
                let versions = nodes.entry(*node).or_default();
                if versions.last().is_none_or(|last| last.version != *target) {
                    let (version, from_ms) = (target.clone(), entry.at as f64 / 1e3);
                    versions.push(VersionFrom { version, from_ms });
                }
            }
        }
        (nodes.into_iter())
            .map(|(node, versions)| Self { node, versions })
            .collect()
    }

    /// A sentence, if its version changed.
    pub fn story(&self) -> Option<String> {
        let (first, later) = self
            .versions
            .split_first()
            .filter(|(_, later)| !later.is_empty())?;
        let tell =
            |next: &VersionFrom| format!("{} from {:.2} s", next.version, next.from_ms / 1e3);
        let later = later.iter().map(tell).join(", then ");
        Some(format!(
            "Node {} ran {}, then {later}.",
            self.node, first.version
        ))
    }
}
