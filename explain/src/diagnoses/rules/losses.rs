//! Which transactions a node dropped for its leader, and whether they had been committed.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use itertools::Itertools;
use zoobreak_elections::Ballot;
use zoobreak_history::{Epoch, NodeId, PeerState, SyncKind, Zxid, words};

use super::Judge;
use super::commits::{Holdings, Mark, Marks};
use crate::diagnoses::{Clue, Kind, Note};

#[derive(Default)]
struct History {
    /// Its last zxid, from when it looks until it is in step again.
    end: Option<Mark>,
    current_epoch: Option<Epoch>,
    /// What established leaders had handed out, as far as this node may have it.
    committed: Marks,
    /// The best vote that it has heard in this search, and so its leader's.
    best: Option<(Ballot, Note)>,
    /// The nodes that have told it in this search that they have a leader.
    settled: BTreeMap<NodeId, (Ballot, Note)>,
    /// The sync that has not reached UPTODATE yet.
    sync: Option<Mark>,
    /// It has begun a sync, on either side, and not served since. What such a sync copies is not
    /// committed, however many nodes have it.
    is_between_epochs: bool,
    /// Only then is all in its tree committed. Between reigns it also holds its log's tail.
    serves: bool,
    leads: bool,
    /// It was leading when its process ended, so it may have logged more than it sent.
    died_leading: bool,
    /// A later vote may yet show that a majority had this.
    unproven: Option<Dropped>,
}

struct Dropped {
    how: SyncKind,
    kept: Zxid,
    end: Option<Mark>,
    leader: Option<(Ballot, Note)>,
    note: Note,
    was_between_epochs: bool,
    died_leading: bool,
}

/// That all up to `zxid` was committed.
struct Proof {
    zxid: Zxid,
    /// Empty if a leader's word is the proof.
    majority: Vec<NodeId>,
    notes: Vec<Note>,
}

#[derive(Default)]
pub(super) struct Losses {
    by_node: BTreeMap<NodeId, History>,
    /// From the nodes' own logs, and only what they had from an established leader.
    logged: Holdings,
    /// From any vote.
    voted: Holdings,
    last_commit: Option<Zxid>,
}

impl Losses {
    fn commit(&mut self, mark: &Mark) {
        if mark.zxid.counter() > 0 {
            self.last_commit = self.last_commit.max(Some(mark.zxid));
        }
        (self.by_node.values_mut()).for_each(|history| history.committed.raise(mark));
    }

    /// A proposal that a majority has logged in its own epoch must outlive every election.
    fn logged_by_a_majority(&self, dropped: &Dropped, voters: usize) -> Option<Proof> {
        let (node, end) = (dropped.note.quote.node, dropped.end.as_ref()?);
        let (epoch, majority) = (end.zxid.epoch(), voters / 2 + 1);
        let mut holders = self.logged.in_epoch(epoch);
        // Of three, another node has them from that epoch too, or from a node that does.
        if majority == 2 && !dropped.was_between_epochs {
            let mut others = self.voted.in_epoch(epoch).into_iter();
            holders = vec![(node, end), others.find(|(other, _)| *other != node)?];
        }
        let holders = holders.get(..majority).filter(|_| voters > 2)?;
        let zxids = holders.iter().map(|(_, mark)| mark.zxid);
        let zxid = zxids.fold(end.zxid, Zxid::min);
        (zxid > dropped.kept && zxid.counter() > 0).then(|| Proof {
            zxid,
            majority: holders.iter().map(|(node, _)| *node).sorted().collect(),
            notes: holders.iter().map(|(_, mark)| mark.note.clone()).collect(),
        })
    }
}

impl History {
    fn end_search(&mut self) {
        (self.best, self.settled) = Default::default();
    }

    fn handed_out(&self, dropped: &Dropped) -> Option<Proof> {
        let mut committed = self.committed.clone();
        let mark = match &dropped.end {
            Some(end) => {
                committed.cut_at(end.zxid);
                committed.last()
            }
            // It may never have had those of a later epoch.
            None => committed.of(dropped.kept.epoch()),
        };
        mark.filter(|mark| mark.zxid > dropped.kept)
            .map(|mark| Proof {
                zxid: mark.zxid,
                majority: Vec::new(),
                notes: vec![mark.note.clone()],
            })
    }

    fn dropped_in(&self, how: SyncKind, zxid: Zxid, note: &Note) -> Option<Dropped> {
        let end = self.end.as_ref().map(|end| end.zxid);
        // The leader of the node's own epoch still gives the zxid that it was elected with.
        let leader = self.best.clone().filter(|(ballot, _)| {
            end.is_some_and(|end| ballot.peer_epoch > end.epoch() && ballot.zxid < end)
        });
        let kept = match how {
            SyncKind::Diff => return None,
            SyncKind::Trunc => zxid,
            SyncKind::Snap => leader.as_ref()?.0.zxid,
        };
        Some(Dropped {
            how,
            kept,
            end: self.end.clone(),
            leader,
            note: note.clone(),
            was_between_epochs: self.is_between_epochs,
            died_leading: self.died_leading,
        })
    }
}

impl Judge {
    pub(super) fn history(&mut self, note: &Note) {
        let node = note.quote.node;
        let losses = &mut self.losses;
        if losses.by_node.is_empty() {
            let new = |node: &NodeId| (*node, History::default());
            losses.by_node.extend(self.logged.iter().map(new));
        }
        let history = losses.by_node.entry(node).or_default();
        let mark = |zxid| Mark {
            zxid,
            note: note.clone(),
        };
        history.serves = match note.clue {
            Clue::Established(_) | Clue::UpToDate => true,
            Clue::Started | Clue::Looking | Clue::LostLeader(_) | Clue::QuorumLost => false,
            _ => history.serves,
        };
        match note.clue {
            Clue::Started => {
                history.died_leading |= mem::take(&mut history.leads);
                (history.end, history.sync) = (None, None);
                history.end_search();
            }
            Clue::Looking => history.leads = false,
            Clue::LostLeader(_) | Clue::CannotReachLeader(_) => history.end_search(),
            Clue::LogEndsAt(zxid) => self.log_ends_at(mark(zxid)),
            Clue::Heard(from, ballot) => self.heard(from, ballot, note),
            Clue::Leading => {
                history.is_between_epochs = true;
                history.end_search();
            }
            Clue::Established(epoch) => {
                (history.leads, history.died_leading) = (true, false);
                history.is_between_epochs = false;
                let end = history.end.take();
                losses.logged.forget_from(epoch);
                losses.voted.forget_from(epoch);
                if let Some(end) = end {
                    let is_missing = |last: Zxid| last > end.zxid && last.epoch() != epoch;
                    self.facts.leader_lacked_data |= losses.last_commit.is_some_and(is_missing);
                    losses.commit(&end);
                }
            }
            Clue::HasApplied(zxid) if history.serves => losses.commit(&mark(zxid)),
            Clue::Sync(how, zxid) => {
                let dropped = history.dropped_in(how, zxid, note);
                (history.sync, history.end) = (Some(mark(zxid)), None);
                history.is_between_epochs = true;
                history.end_search();
                if let Some(dropped) = dropped {
                    self.dropped(dropped);
                }
            }
            Clue::UpToDate => {
                (history.died_leading, history.is_between_epochs) = (false, false);
                if let Some(sync) = history.sync.take() {
                    losses.commit(&sync);
                }
            }
            Clue::Truncated => {
                let finding = "dropped transactions that its new leader does not have.";
                self.truncation(false, finding, note);
            }
            Clue::EpochBelowAccepted { offered, accepted } => {
                self.refused_epoch(offered, accepted, note);
            }
            _ => {}
        }
    }

    /// No more votes will come.
    pub(super) fn end_histories(&mut self) {
        let histories = self.losses.by_node.values_mut();
        let unproven = histories.filter_map(|history| history.unproven.take());
        for dropped in unproven.collect_vec() {
            self.unproven(&dropped);
        }
    }

    fn log_ends_at(&mut self, end: Mark) {
        let node = end.note.quote.node;
        let history = self.losses.by_node.entry(node).or_default();
        history.committed.cut_at(end.zxid);
        if !history.is_between_epochs || end.zxid == Zxid(0) {
            self.losses.logged.record(node, &end);
        }
        history.end = Some(end.clone());
        self.voted_with(node, &end);
    }

    fn heard(&mut self, from: NodeId, ballot: Ballot, note: &Note) {
        let node = note.quote.node;
        let history = self.losses.by_node.entry(node).or_default();
        let rank = |ballot: &Ballot| (ballot.peer_epoch, ballot.zxid, ballot.candidate);
        if (history.best.as_ref()).is_none_or(|(best, _)| rank(best) < rank(&ballot)) {
            history.best = Some((ballot, note.clone()));
        }
        let mark = Mark {
            zxid: ballot.zxid,
            note: note.clone(),
        };
        if ballot.state != PeerState::Looking {
            history.settled.insert(from, (ballot, mark.note));
        } else if [from, ballot.candidate] == [node; 2] {
            history.current_epoch = Some(ballot.peer_epoch);
            history.end.get_or_insert(mark);
        } else if from == ballot.candidate {
            self.voted_with(from, &mark);
        }
    }

    fn voted_with(&mut self, node: NodeId, mark: &Mark) {
        self.losses.voted.record(node, mark);
        let histories = self.losses.by_node.values_mut();
        let unproven = histories.filter_map(|history| history.unproven.take());
        for dropped in unproven.collect_vec() {
            self.weigh(dropped, None);
        }
    }

    fn dropped(&mut self, dropped: Dropped) {
        let node = dropped.note.quote.node;
        let history = self.losses.by_node.entry(node).or_default();
        // Only now: a later leader may lawfully commit what this node has dropped.
        let handed_out = history.handed_out(&dropped);
        if let Some(earlier) = history.unproven.take() {
            self.unproven(&earlier);
        }
        self.weigh(dropped, handed_out);
    }

    fn weigh(&mut self, dropped: Dropped, handed_out: Option<Proof>) {
        let logged = (self.losses).logged_by_a_majority(&dropped, self.voters.len());
        let proofs = logged.into_iter().chain(handed_out);
        match proofs.max_by_key(|proof| proof.zxid) {
            Some(proof) => self.lost(&dropped, &proof),
            None => {
                let history = self.losses.by_node.entry(dropped.note.quote.node);
                history.or_default().unproven = Some(dropped);
            }
        }
    }

    fn lost(&mut self, dropped: &Dropped, proof: &Proof) {
        let (at, node) = (dropped.note.quote.at, dropped.note.quote.node);
        let lost = transactions(dropped.kept, proof.zxid);
        let (why, doubt) = match proof.majority.as_slice() {
            [] => ("an established leader had handed out".to_owned(), None),
            nodes => (
                format!("{} had logged", words::nodes(nodes.iter().copied())),
                Some(format!(
                    "That is a quorum, unless the ensemble has weights, or more voters than the {} \
                     that these logs name.",
                    self.voters.len()
                )),
            ),
        };
        let finding = format!(
            "{} lost {lost}, which {why}. {}",
            self.who(node),
            dropped.manner()
        );
        let key = (Kind::CommittedTruncation, Some(node), lost);
        let found = self.findings.count(key, || (finding, doubt));
        found.happened(at..at);
        (dropped.notes().chain(&proof.notes)).for_each(|note| found.quote(&note.quote));
    }

    fn unproven(&mut self, dropped: &Dropped) {
        // With every voter's log, a majority that had them would have shown.
        let is_whole = self.logged.len() > 1 && self.voters.is_subset(&self.logged);
        if is_whole && dropped.how == SyncKind::Snap {
            return;
        }
        let what = match &dropped.end {
            Some(end) if end.zxid > dropped.kept => transactions(dropped.kept, end.zxid),
            _ => format!("its transactions after {}", dropped.kept),
        };
        let finding = format!("dropped {what}. {}", dropped.manner());
        self.truncation(is_whole && dropped.died_leading, &finding, &dropped.note);
    }

    fn truncation(&mut self, is_slight: bool, finding: &str, note: &Note) {
        let node = note.quote.node;
        let finding = format!("{} {finding}", self.who(node));
        let doubt = Some("These logs do not show whether any of them had been committed.");
        self.report_if_caused(
            is_slight,
            Kind::Truncation,
            Some(node),
            (finding, doubt),
            [note],
        );
    }

    fn refused_epoch(&mut self, offered: Epoch, accepted: Epoch, note: &Note) {
        let node = note.quote.node;
        let who = self.who(node);
        let history = self.losses.by_node.entry(node).or_default();
        let (end, settled) = (history.end.clone(), mem::take(&mut history.settled));
        history.end_search();
        if history.current_epoch > Some(offered) {
            self.facts.outranking.insert(node);
        }
        // A quorum had accepted the epoch of any transaction, so a lower one needs lost files.
        let Some(end) = end.as_ref().filter(|end| end.zxid.epoch() > offered) else {
            self.facts.has_begun_anew |= offered == 1 && end.is_none();
            let finding = format!(
                "{who} has acceptedEpoch {accepted}, above the leader's epoch {offered}, so it hangs \
                 up and looks again at once. It is ahead, not behind, and its votes do not unseat \
                 the leader."
            );
            return self.report(Kind::EpochTooHigh, Some(node), finding, None, [note]);
        };
        let vote = (settled.values()).find(|(ballot, _)| ballot.state == PeerState::Leading);
        let others = match vote {
            Some((ballot, _)) => {
                let camp = settled
                    .iter()
                    .filter(|(_, (it, _))| it.candidate == ballot.candidate);
                let camp: BTreeSet<NodeId> = camp.map(|(node, _)| *node).collect();
                format!(
                    "But {} elected node {} with zxid {}, and are in epoch {offered}",
                    words::nodes(camp),
                    ballot.candidate,
                    ballot.zxid
                )
            }
            None => format!("But the leader and its followers are in epoch {offered}"),
        };
        let finding = format!(
            "{who} has transactions up to {}, of epoch {}. {others}: they have lost their data, and \
             node {node} may have the only copy.",
            end.zxid,
            end.zxid.epoch()
        );
        let doubt = "It looks the same if this node's files come from another ensemble, or if the \
                     others were emptied or restored on purpose.";
        let notes = [&end.note, note]
            .into_iter()
            .chain(vote.map(|(_, note)| note));
        self.report(
            Kind::OthersLostData,
            Some(node),
            finding,
            Some(doubt),
            notes,
        );
    }
}

impl Dropped {
    fn manner(&self) -> String {
        let how = match self.how {
            SyncKind::Snap => "It took a snapshot from".to_owned(),
            _ => format!("It cut its log back to {} for", self.kept),
        };
        match &self.leader {
            Some((
                Ballot {
                    candidate, zxid, ..
                },
                _,
            )) => {
                format!("{how} node {candidate}, which was elected with only {zxid}.")
            }
            None => format!("{how} its leader."),
        }
    }

    fn notes(&self) -> impl Iterator<Item = &Note> {
        let end = self.end.iter().map(|end| &end.note);
        let vote = self.leader.iter().filter(|_| self.how == SyncKind::Snap);
        (end.chain(vote.map(|(_, note)| note))).chain([&self.note])
    }
}

/// Those after `kept`, in the form that the logs and zkTxnLogToolkit.sh print.
fn transactions(kept: Zxid, last: Zxid) -> String {
    // Epoch 0 has none.
    let first = Zxid(kept.max(Zxid::new(1, 0)).0.saturating_add(1));
    match first {
        first if first == last => format!("the transaction {last}"),
        first if first.epoch() == last.epoch() => format!("the transactions {first} to {last}"),
        _ => format!("the transactions after {kept}, up to {last}"),
    }
}
