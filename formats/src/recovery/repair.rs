//! Which replica should lead, what must be done to the others first, and whether that is safe.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Commitment, Ensemble, ServerId, Sync, sync};
use crate::replica::Flaw;
use crate::zxid;

/// Every replica that is not emptied gets its mends.
#[derive(Debug)]
pub struct Repair {
    pub leader: ServerId,
    /// The quorum that starts first, with the leader in it. No other node runs until it serves.
    pub first: Vec<ServerId>,
    pub emptied: BTreeMap<ServerId, WhyEmptied>,
    /// It is safe if there is none.
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyEmptied {
    Damaged,
    Outvotes,
    /// The DIFF or TRUNC that it would be sent might not make it like the leader.
    Differs,
    EpochAhead,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The leader lacks writes of this holder.
    Drops(ServerId, Commitment),
    /// These voters are a quorum, and each is absent or may have forgotten what it acknowledged.
    Forgetful(Vec<ServerId>),
    /// It is one of those, and has a log that cannot be read to its end.
    Unreadable(ServerId),
    /// As when each dataLogDir was left out.
    NoLogs,
    /// It is not among the members.
    Stranger(ServerId),
    Groups,
    GuessedMembers,
}

impl Repair {
    /// Whether it may give up something that another choice or a rescue could keep, so that only
    /// the data's owner can decide on it.
    pub fn needs_consent(&self) -> bool {
        let is_best_there_is = |it: &Doubt| {
            matches!(
                it,
                Doubt::Drops(_, Commitment::LeftOut) | Doubt::Forgetful(_) | Doubt::GuessedMembers
            )
        };
        !self.doubts.iter().all(is_best_there_is)
    }
}

impl Ensemble {
    /// The voters whose files are whole, the one with the best history first.
    pub fn candidates(&self) -> Vec<ServerId> {
        let cost = |&id: &ServerId| {
            let counts = |&holder: &ServerId| self.commitment(id, holder) != Commitment::LeftOut;
            let holders = self.holders(id).filter(counts).collect_vec();
            let znodes = holders.iter().map(|&holder| self.loss(id, holder).znodes);
            (holders.len(), znodes.max(), Reverse(self.vote(id)))
        };
        let whole = self.voters().filter(|id| self.replicas[id].is_whole());
        whole.sorted_by_cached_key(cost).collect()
    }

    /// `None` unless the leader is a candidate, and a quorum's replicas are here.
    pub fn repair(&self, leader: ServerId) -> Option<Repair> {
        if !self.candidates().contains(&leader) || self.voters().count() < self.members.majority() {
            return None;
        }
        let others = || self.replicas.keys().copied().filter(|&id| id != leader);
        let mut emptied =
            BTreeMap::from_iter(others().filter_map(|id| Some((id, self.why_empty(id, leader)?))));
        // With the highest accepted epochs among them, no later node refuses the leader.
        let fitness = |id: &ServerId| {
            let replica = &self.replicas[id];
            Reverse((
                !emptied.contains_key(id),
                replica.accepted_epoch,
                replica.last_zxid,
            ))
        };
        let partners = self
            .voters()
            .filter(|&id| id != leader)
            .sorted_by_key(fitness);
        let first = partners
            .take(self.members.majority() - 1)
            .chain([leader])
            .sorted()
            .collect_vec();
        let kept = first.iter().copied().filter(|id| !emptied.contains_key(id));
        let epoch = self.next_epoch(&kept.collect_vec());
        for id in others() {
            let replica = &self.replicas[&id];
            if replica.accepted_epoch > epoch || replica.current_epoch >= epoch {
                emptied.entry(id).or_insert(WhyEmptied::EpochAhead);
            }
        }
        Some(Repair {
            leader,
            first,
            emptied,
            doubts: self.doubts(leader),
        })
    }

    /// The voters that would win the vote in some quorum, with the files as they are.
    pub fn possible_winners(&self) -> impl Iterator<Item = ServerId> {
        self.voters().filter(|&id| {
            let loses = |&other: &ServerId| self.unmended_vote(other) <= self.unmended_vote(id);
            self.voters().filter(loses).count() >= self.members.majority()
        })
    }

    /// Every voter's files are here and have no flaw. Whoever wins has every write, and the others can join it.
    pub fn is_any_order_safe(&self) -> bool {
        let can_join = |id: ServerId, leader: ServerId| {
            self.replicas[&id].accepted_epoch <= self.replicas[&leader].accepted_epoch
                && self.would_converge(id, leader)
        };
        let can_lead = |leader| {
            let mut others = self.replicas.keys().filter(|&&id| id != leader);
            self.doubts(leader).is_empty() && others.all(|&id| can_join(id, leader))
        };
        self.voters().count() == self.members.voters.len()
            && self.replicas.values().all(|it| it.flaws.is_empty())
            && self.possible_winners().all(can_lead)
    }

    fn why_empty(&self, id: ServerId, leader: ServerId) -> Option<WhyEmptied> {
        if !self.replicas[&id].is_whole() {
            Some(WhyEmptied::Damaged)
        } else if self.members.voters.contains(&id) && self.vote(id) > self.vote(leader) {
            Some(WhyEmptied::Outvotes)
        } else {
            (!self.would_converge(id, leader)).then_some(WhyEmptied::Differs)
        }
    }

    /// Whether it joins in the first quorum or later, its tree and its files become the leader's.
    fn would_converge(&self, id: ServerId, leader: ServerId) -> bool {
        let (replica, dropped) = (&self.replicas[&id], self.loss(leader, id));
        let in_common = (dropped.transactions.first()).map_or(replica.last_zxid, |first| first - 1);
        let lasts = |sync| match sync {
            Sync::Diff => in_common == replica.last_zxid && !dropped.has_writes(),
            // ZooKeeper cuts after the first record that is not older, and never cuts a snapshot.
            Sync::Trunc(kept) => {
                replica.logged.contains(kept)
                    && (replica.snapshot_zxid()..=in_common).contains(&kept)
            }
            // Its own files must not be taken for newer ones at the next start.
            Sync::Snap => replica.last_zxid <= self.replicas[&leader].last_zxid,
        };
        let serving = [None, Some(self.next_epoch(&[leader, id]))];
        (!dropped.has_writes() || self.commitment(leader, id) == Commitment::LeftOut)
            && self.lacks_only_after(id, leader, in_common)
            && serving
                .into_iter()
                .all(|epoch| lasts(self.sync(leader, id, epoch)))
            && !sync::may_send_a_hole(&self.replicas[&leader], replica.last_zxid)
    }

    fn doubts(&self, leader: ServerId) -> Vec<Doubt> {
        let drops = |holder| Doubt::Drops(holder, self.commitment(leader, holder));
        let mut doubts = self.holders(leader).map(drops).collect_vec();
        // A committed write was on a quorum's disks. If that may be these alone, no file need show it.
        let voters = self.members.voters.iter().copied();
        let forgetful = voters
            .filter(|&id| !self.remembers(id, leader))
            .collect_vec();
        if forgetful.len() >= self.members.majority() {
            let hiding = self
                .replicas
                .iter()
                .filter(|(_, it)| it.flaws.iter().any(Flaw::hides_transactions));
            doubts.extend(hiding.map(|(&id, _)| Doubt::Unreadable(id)));
            doubts.push(Doubt::Forgetful(forgetful));
        }
        doubts.extend((!self.replicas.values().any(|it| it.has_logs())).then_some(Doubt::NoLogs));
        let strangers = self
            .replicas
            .keys()
            .filter(|&&id| !self.members.contains(id));
        doubts.extend(strangers.map(|&id| Doubt::Stranger(id)));
        doubts.extend(self.members.has_groups.then_some(Doubt::Groups));
        doubts.extend(self.members.are_guessed.then_some(Doubt::GuessedMembers));
        doubts
    }

    /// Nothing suggests that it ever had more than its files hold.
    fn remembers(&self, id: ServerId, leader: ServerId) -> bool {
        self.replicas.get(&id).is_some_and(|replica| {
            let joined = zxid::new(replica.current_epoch, 0);
            replica.is_whole()
                && replica.has_logs()
                && self.lacks_only_after(id, leader, replica.last_zxid.max(joined))
        })
    }
}
