//! Which transaction a node holds under a zxid that was given out more than once.
//!
//! A reading of a disk has only zxids, so this follows the wire back to the leader that proposed it.

use std::collections::{BTreeMap, HashMap};

use zoobreak_history::{Entry, Event, History, Micros, NodeId, QuorumMessage, SyncKind, Txn, Zxid};

#[derive(Clone, Copy)]
pub(super) struct Proposal<'h> {
    at: Micros,
    pub leader: NodeId,
    pub txn: &'h Txn,
}

/// From `at` on, the learner takes what follows `kept` from this leader.
struct Feed {
    at: Micros,
    learner: NodeId,
    leader: NodeId,
    kept: Zxid,
}

#[derive(Default)]
pub(super) struct Origins<'h> {
    /// The different transactions under each zxid of the range.
    pub proposals: BTreeMap<Zxid, Vec<Proposal<'h>>>,
    feeds: Vec<Feed>,
}

impl<'h> Origins<'h> {
    pub(super) fn new(history: &'h History, (first, last): (Zxid, Zxid)) -> Self {
        let (mut origins, mut had) = (Self::default(), HashMap::new());
        for &Entry { at, ref event } in &history.entries {
            let Event::Quorum(event) = event else {
                continue;
            };
            let (leader, learner) = (event.leader, event.learner);
            match event.message {
                QuorumMessage::AckEpoch { last_zxid, .. } => {
                    had.insert(event.link, last_zxid);
                }
                QuorumMessage::Sync { kind, zxid } => origins.feeds.push(Feed {
                    at,
                    learner,
                    leader,
                    kept: match kind {
                        SyncKind::Diff => had.get(&event.link).copied().unwrap_or_default(),
                        // Nothing of a snapshot goes into the log.
                        SyncKind::Trunc | SyncKind::Snap => zxid,
                    },
                }),
                QuorumMessage::Proposal { zxid, ref txn } if (first..=last).contains(&zxid) => {
                    let known = origins.proposals.entry(zxid).or_default();
                    if known.iter().all(|it| it.txn.fingerprint != txn.fingerprint) {
                        known.push(Proposal { at, leader, txn });
                    }
                }
                _ => {}
            }
        }
        origins
    }

    pub(super) fn reused(&self) -> impl Iterator<Item = Zxid> {
        let reused = self.proposals.iter().filter(|(_, all)| all.len() > 1);
        reused.map(|(zxid, _)| *zxid)
    }

    /// `None` if only one transaction had this zxid, or if the wire does not tell.
    pub(super) fn of(&self, node: NodeId, zxid: Zxid, at: Micros) -> Option<Proposal<'h>> {
        let proposals = self.proposals.get(&zxid).filter(|all| all.len() > 1)?;
        // A leader may propose it only after the learner has joined, so `at` stays as it is.
        let (mut node, mut feeds) = (node, &self.feeds[..]);
        loop {
            let own = (proposals.iter()).rfind(|it| it.leader == node && it.at <= at);
            let fed =
                (feeds.iter()).rposition(|it| it.learner == node && it.at <= at && it.kept < zxid);
            match fed.filter(|&index| own.is_none_or(|own| own.at < feeds[index].at)) {
                Some(index) => (node, feeds) = (feeds[index].leader, &feeds[..index]),
                None => return own.copied(),
            }
        }
    }
}
