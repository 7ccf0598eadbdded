//! `evidence`: whether the run did what its scenario says. It is never invalid.

use itertools::Itertools;
use zoobreak_history::words::count;
use zoobreak_history::{Doubt, Event, History, Phase, RunInfo};

use super::examples;
use crate::gaps::scheduled_faults;
use crate::verdict::Judgement;

pub(crate) fn check(info: &RunInfo, history: &History) -> Judgement {
    let doubts = history
        .entries
        .iter()
        .filter_map(|entry| match &entry.event {
            Event::Doubt(Doubt::Observer(why) | Doubt::Scenario(why)) => Some(why.as_str()),
            Event::Doubt(Doubt::Interrupted) => Some("the run was interrupted"),
            _ => None,
        });
    let cut_short = history
        .phase_start(Phase::Finished)
        .is_none()
        .then_some("the history ends before the run did");
    let faults = history.faults();
    let effective = faults
        .iter()
        .filter(|span| span.effect.is_some_and(|(took_effect, _)| took_effect))
        .count();
    let differences = info.differences.doubts.iter().map(String::as_str);
    let doubts: Vec<&str> = (doubts.chain(cut_short).chain(differences).unique()).collect();
    match (doubts.len(), faults.len()) {
        (0, 0) if scheduled_faults(info).is_some_and(|faults| !faults.is_empty()) => {
            Judgement::Valid("the duration ended before the scenario's first fault".into())
        }
        (0, 0) => Judgement::Valid("every step was done; the scenario has no faults".into()),
        (0, _) if effective == 0 => Judgement::Unknown("no fault had any effect".into()),
        (0, all) => Judgement::Valid(format!(
            "every step was done, and {effective} of {} took effect",
            count(all, "fault")
        )),
        (total, _) => Judgement::Unknown(examples(doubts.into_iter().map(String::from), total)),
    }
}
