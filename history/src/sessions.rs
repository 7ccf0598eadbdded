//! The sessions that each node knows, and those that the nodes disagree about.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{NodeId, SessionId};

/// Without local sessions, which only one node knows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sessions {
    pub ids: BTreeSet<SessionId>,
    /// A leader also lists a session that was asked for and never proposed.
    pub of_leader: bool,
}

/// A session that a learner knows, and another node does not.
pub struct Dispute {
    pub session: SessionId,
    pub known_to: Vec<NodeId>,
    pub unknown_to: Vec<NodeId>,
}

impl Dispute {
    /// Of nodes that have applied the same transactions.
    pub fn among(nodes: &[(NodeId, &Sessions)]) -> Vec<Self> {
        let learners = nodes.iter().filter(|(_, own)| !own.of_leader);
        let applied: BTreeSet<_> = learners.flat_map(|(_, own)| &own.ids).collect();
        let disputes = applied.into_iter().map(|&session| {
            let those = |knows| {
                let found = (nodes.iter()).filter(|(_, own)| own.ids.contains(&session) == knows);
                found.map(|(id, _)| *id).collect()
            };
            Self {
                session,
                known_to: those(true),
                unknown_to: those(false),
            }
        });
        disputes.filter(|it| !it.unknown_to.is_empty()).collect()
    }

    /// The smaller side, and then the larger.
    pub fn sides(&self) -> [&[NodeId]; 2] {
        let mut sides = [&self.unknown_to[..], &self.known_to];
        sides.sort_by_key(|side| side.len());
        sides
    }
}
