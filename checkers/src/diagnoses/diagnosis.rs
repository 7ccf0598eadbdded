//! A cause, with the lines that show it.

use std::collections::BTreeMap;

use itertools::Itertools;
use zoobreak_history::NodeId;

use super::{Note, Quote};

const MAX_QUOTES: usize = 8;

/// In the order that they are reported: causes before their symptoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    EpochFiles,
    EpochTooHigh,
    InitLimit,
    QuorumPort,
    SlowFsync,
    LeaderHung,
    Partition,
    LeaderSilent,
    SyncLimit,
    NoMajority,
    NodeCutOff,
    FrequentElections,
    Truncation,
    ClientErrors,
    OlderRound,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    pub kind: Kind,
    /// The node at fault, if one is.
    pub node: Option<NodeId>,
    pub times: usize,
    /// What happened the first time.
    pub finding: String,
    /// What the logs cannot tell apart.
    pub doubt: Option<String>,
    pub quotes: Vec<Quote>,
}

impl Diagnosis {
    pub fn heading(&self) -> String {
        let node = self.node.map(|node| format!("node {node}"));
        let times = (self.times > 1).then(|| format!("{} times", self.times));
        match node.into_iter().chain(times).join(", ") {
            details if details.is_empty() => self.kind.title().to_owned(),
            details => format!("{} ({details})", self.kind.title()),
        }
    }
}

/// One diagnosis for each kind and node, however often it is found.
#[derive(Default)]
pub(super) struct Diagnoses(BTreeMap<(Kind, Option<NodeId>), Diagnosis>);

impl Diagnoses {
    pub(super) fn add<'n>(
        &mut self,
        kind: Kind,
        node: Option<NodeId>,
        finding: String,
        doubt: Option<&str>,
        notes: impl IntoIterator<Item = &'n Note>,
    ) {
        let diagnosis = self.0.entry((kind, node)).or_insert_with(|| Diagnosis {
            kind,
            node,
            times: 0,
            finding,
            doubt: doubt.map(str::to_owned),
            quotes: Vec::new(),
        });
        diagnosis.times += 1;
        // The lines of the first few times show it as well as all would.
        if diagnosis.times > 3 {
            return;
        }
        for note in notes {
            if diagnosis.quotes.len() < MAX_QUOTES && !diagnosis.quotes.contains(&note.quote) {
                diagnosis.quotes.push(note.quote.clone());
            }
        }
        diagnosis.quotes.sort_by_key(|quote| quote.at);
    }

    pub(super) fn into_vec(self) -> Vec<Diagnosis> {
        self.0.into_values().collect()
    }
}
