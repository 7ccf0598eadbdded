//! Where the logs contradict the precondition of a repair.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use zoobreak_elections::{Election, ElectionEnd, Roles};
use zoobreak_formats::Release;
use zoobreak_history::{NodeId, Role, words};

use super::{Diagnosis, Kind};

/// What must be so for a repair to be safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Need {
    /// The other nodes can have a leader without this one.
    OthersLead,
    /// No other node can give this one its data.
    NoOtherCopy,
    /// The leader has all that was ever committed.
    NothingLost,
    /// No other node's digest differs from the leader's.
    OnlyOneDiffers,
    /// The node has not served since.
    StillDown,
    /// Its logs go back to the first transaction, as only 3.4 leaves them.
    NeverHadASnapshot,
    /// Its currentEpoch is not above the leader's epoch.
    CannotOutvote,
    /// The leader is not that of an ensemble which began with no data.
    NotBegunAnew,
}

/// What the logs showed as they streamed by.
#[derive(Default)]
pub(super) struct Facts {
    /// Whether each node serves, as far as its last lines tell.
    pub(super) serves: BTreeMap<NodeId, bool>,
    pub(super) standalone: BTreeSet<NodeId>,
    pub(super) had_a_snapshot: BTreeSet<NodeId>,
    /// The nodes whose currentEpoch was above their leader's epoch.
    pub(super) outranking: BTreeSet<NodeId>,
    /// One was established without transactions that the ensemble, or it, had had.
    pub(super) leader_lacked_data: bool,
    /// A node refused a leader of epoch 1, and no line shows what data that node has.
    pub(super) has_begun_anew: bool,
}

pub(super) struct Circumstances<'a> {
    pub(super) facts: &'a Facts,
    pub(super) diagnoses: &'a [Diagnosis],
    pub(super) elections: &'a [Election],
    pub(super) roles: &'a Roles,
    pub(super) voters: &'a BTreeSet<NodeId>,
    /// The nodes whose numbers were made up.
    pub(super) unnamed: &'a BTreeSet<NodeId>,
    /// The last that each node logged.
    pub(super) releases: Vec<Release>,
}

impl Circumstances<'_> {
    /// Why `need` does not hold for the node of this diagnosis, if the logs show that.
    pub(super) fn against(&self, need: Need, diagnosis: &Diagnosis) -> Option<String> {
        let Facts {
            serves,
            had_a_snapshot,
            outranking,
            leader_lacked_data,
            has_begun_anew,
            ..
        } = self.facts;
        let is_among =
            |nodes: &BTreeSet<NodeId>| diagnosis.node.is_some_and(|it| nodes.contains(&it));
        let (is_contradicted, reason) = match need {
            Need::OthersLead => return self.others_cannot_lead(diagnosis),
            Need::NoOtherCopy => (
                self.others(diagnosis, true).next().is_some()
                    && self.others_cannot_lead(diagnosis).is_none(),
                "the other nodes have a leader",
            ),
            Need::NothingLost => (
                *leader_lacked_data
                    || (self.diagnoses.iter())
                        .any(|it| it.kind.is_a_loss() || it.kind == Kind::ClientAhead),
                "these logs show that the ensemble has lost data, which this node's files may still hold",
            ),
            Need::OnlyOneDiffers => (
                (self.diagnoses.iter())
                    .any(|it| it.kind == diagnosis.kind && it.node != diagnosis.node),
                "another node differs from the leader too, so the leader's data may be what is wrong",
            ),
            Need::StillDown => (
                diagnosis.node.and_then(|node| serves.get(&node)) == Some(&true),
                "the node has served since",
            ),
            Need::NeverHadASnapshot => (
                is_among(had_a_snapshot),
                "the node has had a snapshot, so its logs may hold only a part of the data",
            ),
            Need::CannotOutvote => (
                is_among(outranking),
                "this node's currentEpoch is above the leader's, so it would win and could erase committed writes",
            ),
            Need::NotBegunAnew => (
                *has_begun_anew,
                "the leader is in epoch 1, as when its nodes have lost their data, so this node may have the only copy",
            ),
        };
        is_contradicted.then(|| reason.to_owned())
    }

    /// The other nodes that are known to serve, or known not to, when the logs end.
    fn others(&self, diagnosis: &Diagnosis, serving: bool) -> impl Iterator<Item = NodeId> {
        let is_down = |node: &NodeId| {
            let last = self.roles.by_node.get(node).and_then(|spans| spans.last());
            last.is_some_and(|span| span.role == Role::Down)
        };
        let nodes = self.facts.serves.iter();
        nodes
            .filter(move |(node, serves)| (**serves && !is_down(node)) == serving)
            .map(|(node, _)| *node)
            .filter(|node| Some(*node) != diagnosis.node)
    }

    fn others_cannot_lead(&self, diagnosis: &Diagnosis) -> Option<String> {
        let mut quotes = diagnosis.quotes.iter();
        if quotes.any(|quote| {
            self.facts.standalone.contains(&quote.node)
                || quote.text.contains("ZooKeeperServerMain")
        }) {
            return Some("it is a lone server, and has the only copy".to_owned());
        }
        // An excerpt may name fewer voters than there are.
        let voters = self.voters.len().max(3);
        let out = Vec::from_iter(self.others(diagnosis, false));
        if 1 + out.len() > (voters - 1) / 2 {
            let out = match out.iter().any(|node| self.unnamed.contains(node)) {
                true => "another node".to_owned(),
                false => words::nodes(out),
            };
            return Some(format!(
                "these logs end with {out} not serving, so the others have no quorum without this node"
            ));
        }
        let is_leaderless = |last: &Election| last.outcome == ElectionEnd::NoQuorum;
        (self.elections.last().is_some_and(is_leaderless)
            && self.others(diagnosis, true).next().is_none())
        .then(|| "these logs end without a leader".to_owned())
    }
}
