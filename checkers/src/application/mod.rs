//! `application`: what a user's own program reported, held to what it must not do.

mod copies;
mod overlaps;
mod takeover;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use zoobreak_faults::App;
use zoobreak_history::words::{count, duration};
use zoobreak_history::{AppEvent, FaultSpan, Micros, SessionChange};

use crate::Witness;
use crate::observed::Observed;
use crate::verdict::Judgement;
pub use copies::{AppCopy, Hold, SessionState, Stretch};
use overlaps::Overlap;

/// How long after a heal, and beyond a session's timeout, an exit may still be the fault's doing.
const AFTERMATH: Micros = 5_000_000;
/// On an overloaded host, a copy may have been starved for this long as if it were frozen.
const STARVED_FOR: Micros = 2_000_000;

#[derive(Default)]
struct Findings {
    witnesses: Vec<Witness>,
    doubts: Vec<String>,
    remarks: Vec<String>,
}

pub(crate) fn check(run: &Observed) -> Option<Judgement> {
    let apps = &run.info.settings.apps;
    if apps.is_empty() {
        return None;
    }
    let (copies, faults) = (AppCopy::all(run.history), run.history.faults());
    let mut found = Findings::default();
    found.overlaps(&copies, run.metrics().host_was_overloaded());
    for copy in &copies {
        found.conduct(copy, &faults);
        found.unrivalled(copy, &copies);
    }
    for (app, ids) in apps.numbered() {
        let own = copies.iter().filter(|copy| ids.contains(&copy.id));
        let own = own.collect_vec();
        found.ending(app, &own);
        found.vacancy(app, &own, &faults);
    }
    found.witnesses.sort_by_key(|witness| witness.at);
    // One of each kind comes first, so that a flood of one hides no other.
    let mut kinds = std::collections::BTreeSet::new();
    let (mut witnesses, more): (Vec<_>, Vec<_>) =
        (found.witnesses.into_iter()).partition(|witness| kinds.insert(witness.kind.clone()));
    let kinds = witnesses
        .iter()
        .map(|it| it.kind.replace('-', " "))
        .join(", ");
    witnesses.extend(more);
    Some(match (witnesses.is_empty(), found.doubts.is_empty()) {
        (false, _) => {
            let summary = [kinds].into_iter().chain(found.remarks).join("; ");
            Judgement::Invalid(summary, witnesses)
        }
        (true, false) => Judgement::Unknown(found.doubts.into_iter().take(3).join("\n")),
        (true, true) => Judgement::Valid(found.remarks.join("; ")),
    })
}

impl Findings {
    fn witness(&mut self, kind: &str, at: Micros, text: String) {
        self.witnesses.push(Witness {
            kind: kind.into(),
            text,
            at: Some(at),
            ..Witness::default()
        });
    }

    fn overlaps(&mut self, copies: &[AppCopy], overloaded: bool) {
        let overlaps = Overlap::all(copies);
        let (wrong, excused): (Vec<_>, Vec<_>) = overlaps.iter().partition(|it| it.is_wrong());
        let holds = copies.iter().map(|copy| copy.holds.len()).sum();
        if wrong.is_empty() && holds > 0 {
            let holds = count(holds, "hold");
            (self.remarks).push(format!("{holds}, and never two by copies that could know"));
        }
        let frozen = excused.iter().filter(|it| it.is_frozen());
        if let Some(longest) = frozen.max_by_key(|it| it.length()) {
            self.remarks.push(longest.excuse());
        }
        for overlap in wrong {
            match overloaded && overlap.knowingly < STARVED_FOR {
                true => (self.doubts).push(format!("The host was overloaded. {}", overlap.story())),
                false if overlap.is_reliable() => {
                    self.witness("two-holders", overlap.span.start, overlap.story());
                }
                // That copy's doubt says why.
                false => {}
            }
        }
    }

    fn conduct(&mut self, copy: &AppCopy, faults: &[FaultSpan]) {
        let (id, mut is_ending, mut restarts) = (copy.id, false, 0);
        for &(at, event) in &copy.events {
            match event {
                AppEvent::Started => is_ending = false,
                AppEvent::Ending => is_ending = true,
                AppEvent::Unclear(why) => self.doubts.push(format!("app {id}: {why}")),
                AppEvent::Violation(text) => {
                    let (time, session) = (time(at), copy.session_story(at));
                    let text = format!("At {time}, app {id} reported: {text}{session}");
                    self.witness("violation-reported", at, text);
                }
                AppEvent::Exited { .. } if is_ending || copy.connected_at.is_none() => {}
                AppEvent::Exited { .. } if is_provoked(copy, at, faults) => restarts += 1,
                AppEvent::Exited {
                    code, last_output, ..
                } => {
                    let text = format!(
                        "At {}, app {id} exited with code {code}, and no fault caused it.{}",
                        time(at),
                        quote(last_output)
                    );
                    self.witness("unprovoked-exit", at, text);
                }
                _ => {}
            }
        }
        if copy.connected_at.is_none() {
            let output = quote(copy.last_output());
            (self.doubts).push(format!("app {id} never connected.{output}"));
        }
        if restarts > 0 {
            let exits = count(restarts, "exit");
            (self.remarks).push(format!(
                "app {id} was started again after {exits} under a fault"
            ));
        }
    }

    /// What the harness asked of one application after the last heal.
    fn ending(&mut self, app: &App, copies: &[&AppCopy]) {
        let events = || copies.iter().flat_map(|copy| &copy.events);
        let progress = events().filter(|(_, event)| **event == AppEvent::Progress);
        let last_progress = progress.map(|(at, _)| *at).max();
        let (mut is_awaited, mut is_judged, command) = (false, false, &app.command);
        let finally = app.finally.as_deref().unwrap_or_default();
        for &(at, event) in events() {
            match event {
                AppEvent::Awaited { limit, progressed } => {
                    is_awaited = true;
                    if *progressed {
                        self.remarks.push("progress after the last heal".into());
                        continue;
                    }
                    let sessions = copies.iter().map(|copy| copy.session_story(at)).join("");
                    let text = format!(
                        "`{command}` made no progress within {} of the last heal. Its last was at {}.{sessions}",
                        duration(*limit),
                        time(last_progress.unwrap_or_default())
                    );
                    self.witness("no-progress", at, text);
                }
                AppEvent::Judged { code, last_output } => {
                    is_judged = true;
                    let told = |what: &str| {
                        format!(
                            "The final command `{finally}` {what}.{}",
                            quote(last_output)
                        )
                    };
                    match code {
                        Some(0) => self.remarks.push("the final command passed".into()),
                        // As the shell says that it found no such program, or could not run it.
                        Some(126 | 127) => self.doubts.push(told("could not be run")),
                        Some(code) => {
                            let text = told(&format!("exited with code {code}"));
                            self.witness("final-command-failed", at, text);
                        }
                        None => self.doubts.push(told("did not end in time")),
                    }
                }
                _ => {}
            }
        }
        let has_holds = copies.iter().any(|copy| !copy.holds.is_empty());
        let is_cut_short = copies.is_empty()
            || (last_progress.is_some() && !is_awaited)
            || (app.finally.is_some() && !is_judged);
        if is_cut_short {
            (self.doubts).push(format!("the run ended before `{command}` was judged"));
        } else if last_progress.is_none() && !has_holds {
            // A final command also passes over an application that did nothing.
            let output = quote(copies[0].last_output());
            self.doubts.push(format!(
                "`{command}` printed no line `zoobreak: acquired NAME` or `zoobreak: progress`, so nothing shows that it was at work.{output}"
            ));
        } else if last_progress.is_none() {
            (self.remarks).push("progress was never reported, and so is not checked".into());
        }
    }
}

/// Giving up when its session is in trouble is a way to be correct.
fn is_provoked(copy: &AppCopy, exit: Micros, faults: &[FaultSpan]) -> bool {
    let since = exit.saturating_sub(copy.longest_timeout + AFTERMATH);
    let is_near =
        |span: &FaultSpan| span.started <= exit && span.healed.is_none_or(|at| at >= since);
    let expired = (copy.changes_in_life(exit).into_iter())
        .any(|(at, _, change)| change == SessionChange::Expired && at >= since);
    expired || faults.iter().any(is_near)
}

fn time(at: Micros) -> String {
    format!("{:.2} s", at as f64 / 1e6)
}

fn quote(output: &str) -> String {
    match output.trim() {
        "" => " It printed nothing.".into(),
        _ => format!(" Its last output:\n  {}", output.replace('\n', "\n  ")),
    }
}
