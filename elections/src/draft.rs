//! The election in progress: its tally and its steps so far.

use std::collections::BTreeMap;

use zoobreak_history::{Epoch, Members, Micros, NodeId, PeerState, Vote};

use crate::{Ballot, Election, ElectionEnd, Handshake, Step, StepKind, Sync, Trigger};

/// Twice what seven nodes need for a contested election.
const MAX_STEPS: usize = 160;
/// Copies of one broadcast arrive within this of each other, unless the network held one up.
const BROADCAST_MICROS: Micros = 100_000;

/// How far a node that looked has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Looking,
    Syncing,
    Serving,
    Gone,
}

pub(super) struct Draft {
    election: Election,
    pub(super) members: BTreeMap<NodeId, Progress>,
    /// Whom the vote, or else the handshake, points to.
    pub(super) chosen: Option<NodeId>,
    /// Each node's latest ballot.
    tally: BTreeMap<NodeId, Ballot>,
    /// Whom a member has said that it follows or is, as leader.
    acclaimed: Option<NodeId>,
    epoch: Option<Epoch>,
}

impl Draft {
    pub(super) fn new(started: Micros, trigger: Trigger) -> Self {
        let election = Election {
            started,
            quorum: None,
            decided: None,
            established: None,
            ended: started,
            trigger,
            outcome: ElectionEnd::Unknown,
            nodes: Vec::new(),
            syncs: Vec::new(),
            steps: Vec::new(),
            steps_omitted: 0,
            times: 1,
        };
        Self {
            election,
            members: BTreeMap::from([(trigger.node, Progress::Looking)]),
            chosen: None,
            tally: BTreeMap::new(),
            acclaimed: None,
            epoch: None,
        }
    }

    pub(super) fn started(&self) -> Micros {
        self.election.started
    }

    pub(super) fn ballot(&self, node: NodeId) -> Option<Ballot> {
        self.tally.get(&node).copied()
    }

    /// The loss of the leader matters more than why some node was looking already.
    pub(super) fn is_overtaken_by(&self, trigger: Trigger) -> bool {
        trigger.is_a_loss() && !self.election.trigger.is_a_loss() && !self.is_contest()
    }

    pub(super) fn admit(&mut self, trigger: Trigger) {
        if self.is_overtaken_by(trigger) {
            self.election.trigger = trigger;
        }
        self.restart(trigger.node, Progress::Looking);
    }

    pub(super) fn established(&self) -> Option<Micros> {
        self.election.established
    }

    pub(super) fn last_step(&self) -> Micros {
        self.election.ended
    }

    pub(super) fn members_that_are(&self, progress: Progress) -> impl Iterator<Item = NodeId> {
        let members = self.members.iter();
        members.filter_map(move |(node, is)| (*is == progress).then_some(*node))
    }

    /// The members that are looking or syncing.
    pub(super) fn pending(&self) -> impl Iterator<Item = NodeId> {
        self.members_that_are(Progress::Looking)
            .chain(self.members_that_are(Progress::Syncing))
    }

    /// Whether the chosen node took part, rather than led all along.
    pub(super) fn is_contest(&self) -> bool {
        self.chosen
            .is_some_and(|leader| self.members.contains_key(&leader))
    }

    /// Whether the sender has voted here, and has since entered LOOKING again: it opens a round
    /// that nobody has used, or it had won and moves on to a later one.
    pub(super) fn is_new_round(&self, vote: &Vote) -> bool {
        let is_older = |ballot: &Ballot| ballot.round < vote.round;
        let had_won = [self.chosen, self.acclaimed] == [Some(vote.from); 2];
        self.tally.get(&vote.from).is_some_and(is_older)
            && (had_won || self.tally.values().all(is_older))
    }

    pub(super) fn note(&mut self, at: Micros, node: NodeId, to: Option<NodeId>, kind: StepKind) {
        self.election.ended = at;
        if self.election.steps.len() == MAX_STEPS {
            self.election.steps_omitted += 1;
            return;
        }
        let to = Vec::from_iter(to);
        self.election.steps.push(Step { at, node, to, kind });
    }

    /// A member starts over, so its ballot no longer counts.
    pub(super) fn restart(&mut self, node: NodeId, progress: Progress) {
        self.members.insert(node, progress);
        self.tally.remove(&node);
    }

    pub(super) fn vote(&mut self, at: Micros, vote: &Vote, members: &Members) {
        let ballot = Ballot::from(vote);
        let to = (vote.to != vote.from).then_some(vote.to);
        let ignorer = self.ignorer(vote);
        if vote.state != PeerState::Looking && self.members.contains_key(&vote.from) {
            self.acclaimed = Some(ballot.candidate);
        }
        let mut steps = self.election.steps.iter_mut().rev();
        let same = steps.find(|step| {
            step.node == vote.from
                && matches!(step.kind, StepKind::Vote { ballot: sent, .. } if sent == ballot)
        });
        let late = same.is_some();
        match (same, to) {
            (Some(step), Some(to)) if !step.to.contains(&to) => {
                if at.saturating_sub(step.at) <= BROADCAST_MICROS {
                    step.to.push(to);
                    step.to.sort_unstable();
                    if let StepKind::Vote { ignored_by, .. } = &mut step.kind {
                        ignored_by.extend(ignorer);
                    }
                } else if !self.was_delivered(vote) {
                    self.note_vote(at, vote, late);
                }
            }
            (Some(_), _) => {}
            (None, _) => self.note_vote(at, vote, late),
        }
        if !late || !self.tally.contains_key(&vote.from) {
            self.tally.insert(vote.from, ballot);
            self.count(at, ballot, members);
        }
    }

    fn was_delivered(&self, vote: &Vote) -> bool {
        self.election.steps.iter().any(|step| {
            step.node == vote.from
                && step.to.contains(&vote.to)
                && matches!(step.kind, StepKind::Vote { ballot, .. } if ballot == vote.into())
        })
    }

    fn note_vote(&mut self, at: Micros, vote: &Vote, late: bool) {
        let kind = StepKind::Vote {
            ballot: vote.into(),
            previous: self.tally.get(&vote.from).copied(),
            ignored_by: Vec::from_iter(self.ignorer(vote)),
            late,
        };
        let to = (vote.to != vote.from).then_some(vote.to);
        self.note(at, vote.from, to, kind);
    }

    /// The receiver and its round, if it drops the vote for being from an older one.
    fn ignorer(&self, vote: &Vote) -> Option<(NodeId, i64)> {
        let own = self.tally.get(&vote.to)?;
        let both_look = vote.state == PeerState::Looking
            && self.members.get(&vote.to) == Some(&Progress::Looking);
        (both_look && vote.round < own.round).then_some((vote.to, own.round))
    }

    fn count(&mut self, at: Micros, ballot: Ballot, members: &Members) {
        let open = self.election.decided.is_none() && self.chosen != Some(ballot.candidate);
        if !open || ballot.names_nobody() {
            return;
        }
        let agreeing: Vec<NodeId> = (self.tally.iter())
            .filter(|(node, theirs)| {
                members.voters.contains(node)
                    && theirs.candidate == ballot.candidate
                    && theirs.round == ballot.round
            })
            .map(|(node, _)| *node)
            .collect();
        // Logs may not have named every voter yet, and only a weight makes one vote a quorum.
        if members.is_quorum(&agreeing) && (agreeing.len() > 1 || !members.groups.is_empty()) {
            self.chosen = Some(ballot.candidate);
            self.election.quorum = Some(at);
            let voters = agreeing;
            let quorum = StepKind::Quorum { ballot, voters };
            self.note(at, ballot.candidate, None, quorum);
        }
    }

    /// `node` stops voting. Without a `leader`, it goes to the one it last voted for.
    pub(super) fn decide(&mut self, at: Micros, node: NodeId, leader: Option<NodeId>) {
        if let Some(progress @ Progress::Looking) = self.members.get_mut(&node) {
            *progress = Progress::Syncing;
        }
        if self.established().is_some() {
            return;
        }
        let answer = || {
            let mut ballots = self.tally.values();
            let leading = ballots.find(|ballot| ballot.state == PeerState::Leading);
            Some(leading.or(self.tally.get(&node))?.candidate).filter(|id| *id != NodeId::MIN)
        };
        let leader = leader.or(self.chosen).or_else(answer);
        if leader != self.chosen || self.election.decided.is_none() {
            self.election.decided = Some(at);
        }
        self.chosen = leader;
    }

    pub(super) fn handshake(
        &mut self,
        at: Micros,
        node: NodeId,
        leader: Option<NodeId>,
        message: Handshake,
    ) {
        if let Handshake::Sync { kind, zxid } = message {
            self.election.syncs.retain(|sync| sync.node != node);
            self.election.syncs.push(Sync { node, kind, zxid });
        }
        let from_leader = matches!(
            message,
            Handshake::LeaderInfo { .. } | Handshake::Sync { .. }
        );
        let (from, to) = match leader.or(self.chosen) {
            Some(leader) if from_leader => (leader, Some(node)),
            leader => (node, leader),
        };
        self.note(at, from, to, StepKind::Handshake(message));
    }

    pub(super) fn establish(&mut self, at: Micros, leader: NodeId, epoch: Option<Epoch>) {
        self.decide(at, leader, Some(leader));
        self.chosen = Some(leader);
        self.members.insert(leader, Progress::Serving);
        self.election.established.get_or_insert(at);
        self.epoch = epoch;
        self.note(at, leader, None, StepKind::Established(epoch));
    }

    pub(super) fn serve(&mut self, at: Micros, node: NodeId) {
        self.members.insert(node, Progress::Serving);
        if !self.is_contest() {
            self.election.established.get_or_insert(at);
        }
        self.note(at, node, None, StepKind::Serving);
    }

    /// `failed` says that a member was seen to give up, rather than that the evidence ended.
    pub(super) fn finish(self, at: Micros, failed: bool) -> Election {
        let established = self.established().is_some();
        let outcome = match (self.chosen, self.is_contest()) {
            (Some(leader), true) if established => ElectionEnd::Elected {
                leader,
                epoch: self.epoch,
            },
            (Some(leader), false) if established => ElectionEnd::Joined { leader },
            (Some(leader), true) if failed => ElectionEnd::Collapsed { leader },
            (Some(leader), false) if failed => ElectionEnd::NotJoined { leader },
            (Some(_), _) => ElectionEnd::Unknown,
            (None, _) if established => ElectionEnd::Unknown,
            (None, _) => ElectionEnd::NoQuorum,
        };
        let took_part = |(node, progress): (&NodeId, &Progress)| {
            let joined = matches!(outcome, ElectionEnd::Joined { .. });
            (!joined || *progress == Progress::Serving).then_some(*node)
        };
        Election {
            ended: if established { self.last_step() } else { at },
            outcome,
            nodes: self.members.iter().filter_map(took_part).collect(),
            ..self.election
        }
    }
}
