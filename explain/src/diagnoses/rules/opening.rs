//! The line that shows what set an election off.

use zoobreak_elections::Election;

use super::{Context, SECOND};
use crate::diagnoses::{Clue, Note, Opening};

/// A node may load its data for this long before it looks.
const LOOK_BACK: u64 = 60 * SECOND;
/// A failure ends a node's role within this.
const PROMPTLY: u64 = 3 * SECOND;

pub(super) fn opening(election: &Election, context: &Context) -> Opening {
    let Election {
        started,
        ended,
        trigger,
        ..
    } = *election;
    let is_its_look = |note: &&Note| match note.clue {
        Clue::Looking => note.quote.node == trigger.node,
        clue => clue == Clue::AskedBy(trigger.node),
    };
    let mut during = context.during(started..=ended);
    let look = during.clone().take(1000).find(is_its_look);
    let at = look.map_or(started, |look| look.quote.at);
    let before = context.during(at.saturating_sub(LOOK_BACK)..=at).rev();
    let reason = (before.clone())
        .filter(|note| note.quote.node == trigger.node && Some(*note) != look)
        .take_while(|note| !matches!(note.clue, Clue::Looking | Clue::Leading | Clue::UpToDate))
        .find(|note| is_a_reason(note.clue));
    let has_started = reason.is_some_and(|note| note.clue == Clue::Started);
    let is_involved = |note: &&Note| {
        let node = note.quote.node;
        node == trigger.node || trigger.is_a_loss() && Some(node) == trigger.leader
    };
    let failure = before
        .take_while(|note| !has_started && note.quote.at + PROMPTLY >= at)
        .filter(is_involved)
        .find(|note| matches!(note.clue, Clue::Failed(_) | Clue::LearnerFailed));
    let last_look = || context.during(0..=at).rev().take(1000).find(is_its_look);
    let note = (failure.or(reason).or(look))
        .or_else(last_look)
        .or_else(|| during.next());
    let cause = note.and_then(|note| {
        let node = note.quote.node;
        match note.clue {
            Clue::Failed(_) | Clue::LearnerFailed => {
                let exception = note.quote.text.lines().nth(1);
                Some(match (note.clue, exception) {
                    (_, Some(exception)) => format!("node {node} failed with {exception}"),
                    (Clue::Failed(kind), None) => {
                        format!("node {node} gave up its role: {}", kind.name())
                    }
                    _ => format!("node {node} failed"),
                })
            }
            Clue::InitLimitExpired => Some(format!("initLimit ran out for node {node}")),
            Clue::QuorumLost => Some(format!("leader {node} lost its quorum")),
            Clue::CannotReachLeader(_) => {
                Some(format!("node {node} could not connect to its leader"))
            }
            Clue::EpochBelowAccepted { .. } => {
                Some(format!("node {node} refused its leader's epoch"))
            }
            _ => None,
        }
    });
    Opening {
        cause: cause.unwrap_or_else(|| trigger.to_string()),
        quote: note.map(|note| note.quote.clone()),
        diagnoses: Vec::new(),
    }
}

fn is_a_reason(clue: Clue) -> bool {
    matches!(
        clue,
        Clue::Started
            | Clue::LostLeader(_)
            | Clue::CannotReachLeader(_)
            | Clue::EpochBelowAccepted { .. }
            | Clue::QuorumLost
            | Clue::InitLimitExpired
    )
}
