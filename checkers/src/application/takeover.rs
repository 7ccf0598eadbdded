//! Whether a name that a copy lost found another holder.

use itertools::Itertools;
use zoobreak_history::words::duration;
use zoobreak_history::{AppEvent, FaultSpan, Micros};

use super::overlaps::{SLACK, TO_WAKE, awake};
use super::{AppCopy, Findings, Hold, SessionState, time};

impl Findings<'_> {
    /// An application that held a name under the faults must hold one again after them.
    pub(super) fn vacancy(&mut self, copies: &[&AppCopy], faults: &[FaultSpan]) {
        let holds = (copies.iter()).flat_map(|copy| copy.holds.iter().map(move |it| (copy, it)));
        let Some((holder, last)) = holds.max_by_key(|(_, hold)| hold.span.end) else {
            return;
        };
        // A line's time is known only to a few milliseconds, and a kill follows its fault at once.
        let met_a_fault = faults.iter().any(|it| it.started <= last.span.end + SLACK);
        if !met_a_fault || !copies.iter().all(|copy| copy.is_reliable()) {
            return;
        }
        for &(at, event) in copies.iter().flat_map(|copy| &copy.events) {
            if let &AppEvent::NoHolder { limit } = event {
                let text = format!(
                    "No copy held a name within {} of the last heal. App {} had let go of `{}` at {}, and none took over.{}",
                    duration(limit),
                    holder.id,
                    last.name,
                    time(last.span.end),
                    copies.iter().map(|copy| copy.session_story(at)).join("")
                );
                self.witness(&[holder.id], "no-holder", at, text);
            }
        }
    }

    /// Two holders are what convicts a copy that holds on, so without a rival it was never tried.
    pub(super) fn unrivalled(&mut self, copy: &AppCopy, copies: &[AppCopy]) {
        for hold in (copy.holds.iter()).filter(|it| it.span.end - it.span.start > TO_WAKE) {
            let Some(expired) = outlived_sessions_at(copy, hold) else {
                continue;
            };
            let others = copies.iter().filter(|other| other.id != copy.id);
            let has_rival = others.flat_map(|other| &other.holds).any(|it| {
                it.name == hold.name && it.span.start < hold.span.end && it.span.end > expired
            });
            let held_on = awake(&(expired..hold.span.end), copy.pauses.iter());
            if !has_rival && held_on > TO_WAKE {
                self.doubt(&[copy.id], format!(
                    "app {} held `{}` for {} after its session had expired at {}, and no other copy acquired it, so nothing shows that two cannot hold it",
                    copy.id,
                    hold.name,
                    duration(hold.span.end - expired),
                    time(expired)
                ));
                return;
            }
        }
    }
}

/// When the last expired of the sessions that the hold can have rested on, if that was within it.
fn outlived_sessions_at(copy: &AppCopy, hold: &Hold) -> Option<Micros> {
    let alive = (copy.sessions.iter())
        .filter(|it| it.state != SessionState::Expired && it.span.contains(&hold.span.start));
    let expiries = alive.map(|alive| {
        let mut own = copy
            .sessions
            .iter()
            .filter(|it| it.session == alive.session);
        Some(own.find(|it| it.state == SessionState::Expired)?.span.start)
    });
    let last = expiries.collect::<Option<Vec<_>>>()?.into_iter().max()?;
    hold.span.contains(&last).then_some(last)
}
