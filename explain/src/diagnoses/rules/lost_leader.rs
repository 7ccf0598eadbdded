//! Why a leader was lost. Its followers' logs show how; only its own shows why.

use itertools::Itertools;
use zoobreak_elections::{Election, ElectionEnd, Loss};
use zoobreak_history::{Micros, NodeId, words};

use super::{Context, HOUR, Judge, SECOND, limit};
use crate::diagnoses::{Clue, Kind, Note};

/// The lines about one loss come within this of each other.
const BURST: Micros = 3 * SECOND;
/// syncLimit × tickTime in the sample zoo.cfg. A longer stall is a failure, not a passing one.
const SAMPLE_SYNC_LIMIT: Micros = 10 * SECOND;
/// A node that has waited this long for votes is not being answered.
const UNANSWERED: Micros = 1_600_000;

impl Judge {
    pub(super) fn lost_leader(&mut self, election: &Election, context: &Context) {
        let at = election.started;
        let since = at.saturating_sub(BURST);
        let near = context.during(since..=election.ended.min(at + BURST));
        let leader = election.trigger.leader.or_else(|| {
            let mut later = context.during(since..=at + HOUR);
            let winner = election.outcome.leader();
            let note = later.find(|note| note.clue.is_a_leaders());
            note.map(|note| note.quote.node)
                .filter(|node| Some(*node) != winner)
        });
        let with = |clue| {
            near.clone()
                .filter(move |note| note.clue == clue)
                .collect_vec()
        };
        let timeouts = with(Clue::LostLeader(Loss::TimedOut));
        if !timeouts.is_empty() {
            return self.silent_leader(election, leader, &timeouts, context);
        }
        let (unheard, overdue) = (with(Clue::LearnerTimedOut), with(Clue::AckOverdue));
        let stepped_down = with(Clue::QuorumLost);
        let limit = limit("syncLimit", context.limits.sync());
        let mut later = context.during(since..=at + 60 * SECOND);
        let fsync = later.find(|note| {
            matches!(note.clue, Clue::SlowFsync(took) if note.quote.at <= at + took + SECOND)
        });
        let Some(sign) = overdue.first().or(unheard.first()) else {
            return;
        };
        let leader = sign.quote.node;
        let notes = overdue.iter().chain(&unheard).chain(&stepped_down).copied();
        if fsync.is_some() || !with(Clue::LostLeader(Loss::Closed)).is_empty() && unheard.is_empty()
        {
            let finding = format!(
                "Followers of node {leader} stayed connected but acknowledged no write within \
                 {limit}, so it dropped them and lost its quorum."
            );
            let doubt = fsync.is_none().then_some(
                "No log here warns of a slow fsync, as it would from 1 s on. A slow link is the likelier cause.",
            );
            self.report(Kind::LateAcks, None, finding, doubt, notes.chain(fsync));
            if let Some(note) = fsync
                && let Clue::SlowFsync(took) = note.clue
            {
                self.passing_stall(took, "about", note, context);
            }
        } else {
            let finding = format!("Leader {leader} heard nothing from a quorum for {limit}.");
            let doubt =
                "Its followers may have hung instead, or only their side of the link failed.";
            self.report(Kind::Partition, Some(leader), finding, Some(doubt), notes);
        }
    }

    fn silent_leader(
        &mut self,
        election: &Election,
        leader: Option<NodeId>,
        timeouts: &[&Note],
        context: &Context,
    ) {
        let at = timeouts[0].quote.at;
        let name = leader.map_or("the leader".to_owned(), |id| format!("leader {id}"));
        let followers = words::nodes(timeouts.iter().map(|note| note.quote.node).sorted().dedup());
        let limit = limit("syncLimit", context.limits.sync());
        let silence = format!("For {limit}, {followers} heard nothing from {name}.");

        let own = context.during(at.saturating_sub(BURST)..=at + HOUR);
        let mut own = own.filter(|note| Some(note.quote.node) == leader);
        let is_reaction = |note: &&Note| {
            note.clue.is_a_leaders()
                || matches!(note.clue, Clue::Started | Clue::Paused(_)) && note.quote.at >= at
        };
        let Some(reaction) = own
            .find(is_reaction)
            .filter(|note| note.clue != Clue::Started)
        else {
            let alone = election.outcome == ElectionEnd::NoQuorum && timeouts.len() == 1;
            let doubt = match leader.is_some_and(|id| context.logged.contains(&id)) {
                true => {
                    "Its log says nothing until it ends or restarts, so a hung process, a failed host and a kill during a partition look the same."
                }
                false if alone => {
                    "With no other log, this node may as well have been cut off from a leader that stayed."
                }
                false => {
                    "Without its log, a partition, a hung process and a failed host look the same."
                }
            };
            let notes = timeouts.iter().copied();
            return self.report(Kind::LeaderSilent, leader, silence, Some(doubt), notes);
        };
        let (node, woke) = (reaction.quote.node, reaction.quote.at);
        let burst = [reaction]
            .into_iter()
            .chain(own.take_while(|note| note.quote.at <= woke + BURST))
            .collect_vec();
        let has = |wanted: fn(Clue) -> bool| burst.iter().copied().find(|note| wanted(note.clue));
        let stepped_down = has(|clue| clue == Clue::QuorumLost);
        let unanswered = has(|clue| matches!(clue, Clue::Backoff(wait) if wait >= UNANSWERED));
        let in_time = woke <= at + BURST + context.limits.sync().unwrap_or(SAMPLE_SYNC_LIMIT) / 2;
        // A process that wakes finds its followers' farewells waiting, so its reads do not time out.
        let unheard = has(|clue| clue == Clue::LearnerTimedOut);
        let cut_off = unheard.or(unanswered).filter(|_| in_time);
        let sign = cut_off.unwrap_or(reaction);
        let notes = timeouts.iter().copied().chain([sign]).chain(stepped_down);
        if cut_off.is_some() {
            let finding = format!("{silence} It was running, and heard nothing from them either.");
            if election.outcome != ElectionEnd::NoQuorum || stepped_down.is_some() {
                self.report(Kind::Partition, leader, finding, None, notes);
            }
            return;
        }
        let late = woke.saturating_sub(at);
        let finding = format!(
            "{silence} It noticed nothing until {} later, so the process itself stood still.",
            words::duration(late)
        );
        let doubt = "Logs do not tell a GC pause from a stopped process or a frozen VM.";
        let notes = notes.chain(has(|clue| matches!(clue, Clue::Paused(_))));
        self.report(Kind::LeaderHung, leader, finding, Some(doubt), notes);
        self.hangs.push_back((node, at..=woke + BURST));
        let paused = burst.iter().find_map(|note| match note.clue {
            Clue::Paused(took) => Some(took),
            _ => None,
        });
        // 3.4 and 3.5 do not log syncLimit, which is rarely above initLimit.
        match paused.or(context.limits.sync().map(|limit| limit + late)) {
            Some(stall) => self.passing_stall(stall, "about", reaction, context),
            None => {
                if let Some(limit) = context.limits.init() {
                    self.passing_stall(limit + late, "at most", reaction, context);
                }
            }
        }
    }

    fn passing_stall(&mut self, stall: Micros, about: &str, note: &Note, context: &Context) {
        if context.limits.sync().is_none_or(|limit| limit <= stall) && stall < SAMPLE_SYNC_LIMIT {
            let finding = format!(
                "A stall of {about} {} outlasted {} and cost an election. The sample zoo.cfg's 10 s \
                 would have waited it out.",
                words::duration(stall),
                limit("syncLimit", context.limits.sync()),
            );
            self.report(Kind::SyncLimit, None, finding, None, [note]);
        }
    }
}
