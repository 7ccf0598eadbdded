//! Finds logs whose clocks disagree, from the votes that two of them both received.

use std::collections::BTreeMap;

use zoobreak_history::{Epoch, Micros, NodeId, PeerState, Vote, Zxid};

/// More than the network would put between two copies of one vote.
const SUSPECT_MICROS: i64 = 5_000_000;
const MAX_VOTES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockGap {
    pub node: NodeId,
    pub ahead_of: NodeId,
    pub by: Micros,
}

/// Sender, candidate, zxid, round and peerEpoch.
type Tuple = (NodeId, NodeId, Zxid, i64, Epoch);

#[derive(Default)]
pub(super) struct Clocks {
    /// For each sender's tuple, when each receiver first logged it.
    receipts: BTreeMap<Tuple, BTreeMap<NodeId, Micros>>,
}

impl Clocks {
    pub(super) fn observe(&mut self, at: Micros, vote: &Vote) {
        if vote.state == PeerState::Looking && self.receipts.len() < MAX_VOTES {
            let tuple = (
                vote.from,
                vote.candidate,
                vote.zxid,
                vote.round,
                vote.peer_epoch,
            );
            self.receipts
                .entry(tuple)
                .or_default()
                .entry(vote.to)
                .or_insert(at);
        }
    }

    pub(super) fn gaps(&self) -> Vec<ClockGap> {
        // By sender and receiver. A node logs its own vote as it sends it.
        let mut least: BTreeMap<(NodeId, NodeId), i64> = BTreeMap::new();
        for (&(sender, ..), receipts) in &self.receipts {
            let Some(&sent) = receipts.get(&sender) else {
                continue;
            };
            for (&receiver, &received) in receipts {
                let delay = received.cast_signed() - sent.cast_signed();
                let known = least.entry((sender, receiver)).or_insert(delay);
                *known = delay.min(*known);
            }
        }
        // Only a clock can make a vote arrive before it was sent.
        let early = least
            .into_iter()
            .filter(|(_, delay)| *delay < -SUSPECT_MICROS);
        early
            .map(|((node, ahead_of), delay)| ClockGap {
                node,
                ahead_of,
                by: delay.unsigned_abs(),
            })
            .collect()
    }
}
