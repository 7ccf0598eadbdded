//! What the search learns from one run.

use zoobreak_checkers::Verdict;
use zoobreak_elections::{ElectionEnd, elections_of};
use zoobreak_faults::FaultKind;
use zoobreak_summaries::tuning::{Purpose, TuningRun};

use crate::conclusion::Checked;

pub(super) fn observe(run: &mut TuningRun, checked: &Checked) {
    let (results, metrics) = (&checked.results, &checked.results.metrics);
    run.verdict = results.apart_from_objectives();
    run.complaint = checked
        .complaint()
        .filter(|_| run.verdict != Verdict::Valid);
    run.version = Some(results.version.clone());
    run.overloaded = metrics.host_was_overloaded();
    if run.purpose == Purpose::Rollout {
        // Its steps expect every server to go on serving. Other checks may lack evidence without clients.
        let evidence = results.checks.iter().find(|check| check.name == "evidence");
        let is_done = evidence.is_some_and(|check| check.verdict == Verdict::Valid);
        run.survived = (is_done && run.verdict != Verdict::Invalid).then_some(true);
        return;
    }
    run.objectives = results.objectives.clone();

    // A follower that was dropped has looked for a leader too, and has lost its clients.
    let passing = metrics.faults.iter().filter(|fault| fault.passing);
    let looked = passing.map(|fault| fault.elections.count).max();
    run.survived = match looked {
        Some(0) if run.verdict == Verdict::Unknown => None,
        looked => looked.map(|count| count == 0),
    };

    let mut faults = metrics.faults.iter();
    let silence = faults.find(|fault| fault.kind == FaultKind::Isolate.name());
    let outage = silence
        .and_then(|fault| fault.outage.as_ref())
        .filter(|it| !it.at_least);
    run.failover_ms = outage.map(|it| it.duration_ms);
    run.election_ms = outage.and_then(|it| Some(it.anatomy.as_ref()?.election.duration_ms));
    run.sync_ms = sync_ms(checked, run.timeouts.init_ms());
}

/// From the wiped follower's choice of a leader until it serves. `None` if a try ran out of time.
fn sync_ms(checked: &Checked, window_ms: u64) -> Option<f64> {
    let faults = checked.history.faults();
    let mut later = faults
        .iter()
        .skip_while(|span| span.fault.kind != FaultKind::Wipe.name());
    let (wipe, silence) = (later.next()?, later.next()?);
    let elections = elections_of(&checked.info, &checked.history);
    let mut longest = None;
    for election in elections
        .iter()
        .filter(|it| (wipe.started..silence.started).contains(&it.started))
    {
        let took = election
            .ended
            .saturating_sub(election.decided.unwrap_or(election.started));
        match election.outcome {
            ElectionEnd::Joined { .. } | ElectionEnd::Elected { .. } => {
                longest = longest.max(Some(took))
            }
            _ if took >= window_ms * 1000 / 2 => return None,
            _ => {}
        }
    }
    longest.map(|micros| micros as f64 / 1e3)
}
