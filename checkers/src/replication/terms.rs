//! Who led in which epoch, what each leader started from, and what was committed.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use zoobreak_history::links::{Link, Links};
use zoobreak_history::{
    Entry, Epoch, Event, History, Micros, NodeId, Operation, QuorumEvent, QuorumMessage, Role,
    RoleSample, Zxid,
};

use crate::contract::Answer;

#[derive(Default)]
pub(crate) struct Terms {
    /// When each leader was first seen to be established.
    pub established: BTreeMap<(Epoch, NodeId), Micros>,
    /// When each first told a learner to serve, and who had acknowledged it by then, with itself.
    pub backers: BTreeMap<(Epoch, NodeId), (Micros, Vec<NodeId>)>,
    /// The last transaction that each would-be leader had from earlier epochs. Each lies in an
    /// epoch below its key's, so a walk back through them ends.
    bases: HashMap<(Epoch, NodeId), Zxid>,
    /// By established leaders, in the order seen.
    pub commits: Vec<Commit>,
    /// The first epoch in which each zxid is known to have been committed: by a COMMIT, by an
    /// answer to a client, or by a leader that started from its proposal.
    pub committed: BTreeMap<Zxid, Epoch>,
    /// The links whose learner acknowledged its sync.
    pub syncs: Vec<Link>,
}

#[derive(Clone, Copy)]
pub(crate) struct Commit {
    pub zxid: Zxid,
    pub fingerprint: Option<u64>,
    pub leader: NodeId,
    pub epoch: Epoch,
    pub at: Micros,
}

/// The ranges of zxids that a history skips, ends excluded.
pub(super) struct Gaps(pub Vec<(Zxid, Zxid)>);

impl Gaps {
    pub(super) fn contain(&self, zxid: Zxid) -> bool {
        self.0
            .iter()
            .any(|&(after, before)| after < zxid && zxid < before)
    }
}

impl Terms {
    pub(crate) fn read(history: &History, operations: &[Operation]) -> Self {
        let mut terms = Self::default();
        let (mut links, mut proposed) = (Links::default(), Vec::new());
        for Entry { at, event } in &history.entries {
            let link = links.follow(*at, event);
            match *event {
                Event::Quorum(QuorumEvent {
                    message: QuorumMessage::Proposal { zxid, .. },
                    ..
                }) => proposed.push(zxid),
                Event::Quorum(ref event) => link
                    .into_iter()
                    .for_each(|link| terms.follow(link, event, *at)),
                // For an instant a new leader shows its predecessor's zxid, but not its epoch file.
                Event::Role(RoleSample {
                    node,
                    role: Role::Leader,
                    zxid: Some(zxid),
                    epoch: Some(epoch),
                }) if zxid.epoch() == epoch => {
                    terms.established.entry((epoch, node)).or_insert(*at);
                }
                _ => {}
            }
        }
        let established = &terms.established;
        terms
            .commits
            .retain(|commit| established.contains_key(&(commit.epoch, commit.leader)));
        let on_the_wire = terms
            .commits
            .iter()
            .map(|commit| (commit.zxid, commit.epoch));
        let told_to_clients = operations
            .iter()
            .filter_map(Answer::own_zxid)
            .map(|zxid| (zxid, zxid.epoch()));
        let inherited = (proposed.into_iter().dedup())
            .filter_map(|zxid| Some((zxid, terms.inherited_in(zxid)?)));
        let mut committed = (on_the_wire.chain(told_to_clients).chain(inherited)).collect_vec();
        committed.sort();
        committed.dedup_by_key(|(zxid, _)| *zxid);
        terms.committed = committed.into_iter().collect();
        terms
    }

    fn follow(&mut self, link: &Link, event: &QuorumEvent, at: Micros) {
        let (leader, epoch) = (link.leader, link.epoch.unwrap_or(0));
        match event.message {
            QuorumMessage::AckNewLeader { .. } => self.syncs.push(link.clone()),
            _ if link.relayed => {}
            QuorumMessage::Commit { zxid, fingerprint } => self.commits.push(Commit {
                zxid,
                fingerprint,
                leader,
                epoch,
                at,
            }),
            QuorumMessage::NewLeader { .. }
                if link.sync.is_some() && link.reached.epoch() < epoch =>
            {
                let base = self.bases.entry((epoch, leader)).or_insert(link.reached);
                *base = link.reached.max(*base);
            }
            QuorumMessage::UpToDate => {
                self.established.entry((epoch, leader)).or_insert(at);
                self.backers.entry((epoch, leader)).or_insert_with(|| {
                    let own = (self.syncs.iter())
                        .filter(|it| (it.epoch, it.leader) == (link.epoch, leader));
                    (
                        at,
                        own.map(|it| it.learner)
                            .chain([leader])
                            .sorted()
                            .dedup()
                            .collect(),
                    )
                });
            }
            _ => {}
        }
    }

    /// As `committed`, and also for an inherited transaction whose proposal was not seen.
    pub(crate) fn committed_in(&self, zxid: Zxid) -> Option<Epoch> {
        (self.committed.get(&zxid).copied()).or_else(|| self.inherited_in(zxid))
    }

    /// The epoch of the next leader, if that committed it without a COMMIT, by starting from it.
    fn inherited_in(&self, zxid: Zxid) -> Option<Epoch> {
        let later = (zxid.epoch().checked_add(1)?, NodeId::MIN)..;
        let (next, _) = self.established.range(later).next()?;
        let base = self.bases.get(next)?;
        (base.epoch() == zxid.epoch() && *base >= zxid).then_some(next.0)
    }

    /// What `leader` lacked in `epoch`. Its history is its predecessor's up to its base, and so on
    /// back; where a base is unknown, nothing earlier is taken to be missing.
    pub(super) fn gaps_of_leader(&self, mut epoch: Epoch, leader: NodeId) -> Gaps {
        let (mut gaps, mut leader) = (Vec::new(), Some(leader));
        while let Some(&base) = leader.and_then(|leader| self.bases.get(&(epoch, leader))) {
            gaps.push((base, Zxid::new(epoch, 0)));
            epoch = base.epoch();
            leader = self.leader_of(epoch);
        }
        Gaps(gaps)
    }

    /// What a sound history that ends in `last` lacks.
    pub(super) fn gaps_before(&self, last: Zxid) -> Gaps {
        self.leader_of(last.epoch())
            .map_or(Gaps(Vec::new()), |leader| {
                self.gaps_of_leader(last.epoch(), leader)
            })
    }

    fn leader_of(&self, epoch: Epoch) -> Option<NodeId> {
        let mut leaders = self
            .established
            .range((epoch, NodeId::MIN)..=(epoch, NodeId::MAX));
        leaders.next().map(|((_, leader), _)| *leader)
    }

    /// Ends excluded.
    pub(super) fn committed_between(
        &self,
        after: Zxid,
        before: Zxid,
    ) -> impl Iterator<Item = (Zxid, Epoch)> {
        let later = self
            .committed
            .range(after..)
            .map(|(zxid, epoch)| (*zxid, *epoch));
        later
            .skip_while(move |(zxid, _)| *zxid == after)
            .take_while(move |(zxid, _)| *zxid < before)
    }
}

/// What a transaction did, as far as the history tells. Slow: it is for witnesses.
pub(super) fn describe(
    history: &History,
    operations: &[Operation],
    zxid: Zxid,
    fingerprint: Option<u64>,
) -> String {
    let proposed = history.entries.iter().find_map(|entry| match &entry.event {
        Event::Quorum(QuorumEvent {
            message:
                QuorumMessage::Proposal {
                    zxid: proposed,
                    txn,
                },
            ..
        }) if *proposed == zxid && fingerprint.is_none_or(|wanted| wanted == txn.fingerprint) => {
            Some(txn.summary.to_string())
        }
        _ => None,
    });
    let requested = || {
        let write = operations.iter().find(|it| it.own_zxid() == Some(zxid))?;
        Some(write.call.request.to_string())
    };
    proposed
        .or_else(requested)
        .unwrap_or_else(|| "a transaction".into())
}
