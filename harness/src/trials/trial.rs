//! What the search asks of a cluster, and what it hears back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zoobreak_faults::{Message, Step};
use zoobreak_history::NodeId;
use zoobreak_workloads::Write;

use super::folder::{Change, Folder};

/// Put these folders in place, play these steps, and then judge all nodes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// Node 1's first.
    pub folders: Vec<Arc<Folder>>,
    pub acknowledged: Vec<Write>,
    /// The traps to set first.
    pub traps: Vec<Step>,
    pub steps: Vec<Step>,
    /// For the names of new znodes, so that none is named like an earlier one.
    pub label: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// In the order in which the controller saw them, up to the judging.
    pub trace: Vec<Happening>,
    /// Fewer than all if a node ended, or could not join.
    pub steps_done: usize,
    pub judgement: Judgement,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Happening {
    /// The next of the trial's steps began.
    Step,
    Call(NodeId, Change),
    /// Before it was delivered.
    Message(NodeId, NodeId, Message),
    Acknowledged(Write),
    /// This one of the trial's traps.
    Trapped(usize),
}

impl Report {
    pub fn inconclusive(why: String) -> Self {
        Self {
            trace: Vec::new(),
            steps_done: 0,
            judgement: Judgement::Inconclusive(why),
        }
    }
}

impl Happening {
    pub fn write(&self) -> Option<&Write> {
        match self {
            Self::Acknowledged(write) => Some(write),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Judgement {
    Sound,
    Inconclusive(String),
    Suspect {
        symptom: Symptom,
        nodes: Vec<NodeId>,
        /// The last error in the log of the first of them.
        error: Option<String>,
    },
}

/// The least harmful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Symptom {
    DoesNotJoin,
    DoesNotStart,
    SessionsDiffer,
    ReplicasDiffer,
    ReplicaLostWrite,
    EnsembleLostWrite,
}

impl Symptom {
    pub fn is_in_the_data(self) -> bool {
        self >= Self::SessionsDiffer
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::DoesNotJoin => "a node did not join",
            Self::DoesNotStart => "a node did not start",
            Self::SessionsDiffer => "the replicas knew different sessions",
            Self::ReplicasDiffer => "the replicas differed",
            Self::ReplicaLostWrite => "a replica lacked an acknowledged write",
            Self::EnsembleLostWrite => "every node lacked an acknowledged write",
        }
    }
}
