//! `application`: what a user's own program reported, held to what it must not do.

mod copies;
mod overlaps;
mod takeover;
#[cfg(test)]
mod tests;
mod tokens;

use itertools::Itertools;
use zoobreak_faults::{App, Apps};
use zoobreak_history::words::{count, duration};
use zoobreak_history::{AppEvent, AppId, FaultSpan, Micros, SessionChange};

use crate::Witness;
use crate::observed::Observed;
use crate::verdict::Judgement;
pub use copies::{AppCopy, Hold, SessionState, Stretch};
use overlaps::Overlap;

/// How long after a heal, and beyond a session's timeout, an exit may still be the fault's doing.
const AFTERMATH: Micros = 5_000_000;
/// On an overloaded host, a copy may have been starved for this long as if it were frozen.
const STARVED_FOR: Micros = 2_000_000;

/// Each begins with the applications that it is about.
struct Findings<'a> {
    apps: &'a Apps,
    witnesses: Vec<Witness>,
    doubts: Vec<String>,
    remarks: Vec<(String, String)>,
}

pub(crate) fn check(run: &Observed) -> Option<Judgement> {
    let apps = &run.info.settings.apps;
    if apps.is_empty() {
        return None;
    }
    let (copies, faults) = (AppCopy::all(run.history), run.history.faults());
    let (witnesses, doubts, remarks) = Default::default();
    let mut found = Findings {
        apps,
        witnesses,
        doubts,
        remarks,
    };
    let overloaded = run.metrics().host_was_overloaded();
    found.tokens(&copies, overloaded);
    found.overlaps(&copies, overloaded);
    for (app, ids) in apps.numbered() {
        let own = copies.iter().filter(|copy| ids.contains(&copy.id));
        let own = own.collect_vec();
        for copy in &own {
            found.conduct(app, copy, &faults);
            found.unrivalled(copy, &copies);
        }
        found.ending(app, *ids.start(), &own);
        found.vacancy(&own, &faults);
    }
    let remarks = found.remarks();
    found.witnesses.sort_by_key(|witness| witness.at);
    // One of each kind comes first, so that a flood of one hides no other.
    let mut kinds = std::collections::BTreeSet::new();
    let (mut witnesses, more): (Vec<_>, Vec<_>) =
        (found.witnesses.into_iter()).partition(|witness| kinds.insert(witness.kind.clone()));
    witnesses.extend(more);
    Some(match (witnesses.is_empty(), found.doubts.is_empty()) {
        (false, _) => Judgement::Invalid(remarks.join("; "), witnesses),
        (true, false) => Judgement::Unknown(found.doubts.into_iter().take(3).join("\n")),
        (true, true) => Judgement::Valid(remarks.join("; ")),
    })
}

impl Findings<'_> {
    fn titles(&self, copies: &[AppId]) -> String {
        let apps = copies.iter().filter_map(|&id| self.apps.of_copy(id));
        apps.map(|app| format!("`{}`", app.title()))
            .unique()
            .join(" and ")
    }

    fn doubt(&mut self, copies: &[AppId], text: String) {
        self.doubts.push(format!("{}: {text}", self.titles(copies)));
    }

    fn remark(&mut self, copies: &[AppId], text: impl Into<String>) {
        self.remarks.push((self.titles(copies), text.into()));
    }

    fn remarks(&self) -> Vec<String> {
        let about = |title: &String| {
            let own = self.remarks.iter().filter(|it| it.0 == *title);
            format!("{title}: {}", own.map(|it| &it.1).join(", "))
        };
        self.remarks
            .iter()
            .map(|it| &it.0)
            .unique()
            .map(about)
            .collect()
    }

    fn witness(&mut self, copies: &[AppId], kind: &str, at: Micros, text: String) {
        let remark = (self.titles(copies), kind.replace('-', " "));
        if !self.remarks.contains(&remark) {
            self.remarks.insert(0, remark);
        }
        self.witnesses.push(Witness {
            kind: kind.into(),
            text: format!("{}: {text}", self.titles(copies)),
            at: Some(at),
            ..Witness::default()
        });
    }

    fn overlaps(&mut self, copies: &[AppCopy], overloaded: bool) {
        let overlaps = Overlap::all(copies);
        let (wrong, excused): (Vec<_>, Vec<_>) = overlaps.iter().partition(|it| it.is_wrong());
        let is_sound = wrong.is_empty() && self.witnesses.is_empty();
        for (_, ids) in self.apps.numbered().filter(|_| is_sound) {
            let own = copies.iter().filter(|copy| ids.contains(&copy.id));
            let holds = own.flat_map(|copy| &copy.holds).collect_vec();
            let promise = match holds.iter().all(|hold| hold.token.is_some()) {
                true => " with rising fencing tokens",
                false => " and never two by copies that could know",
            };
            if !holds.is_empty() {
                self.remark(
                    &[*ids.start()],
                    format!("{}{promise}", count(holds.len(), "hold")),
                );
            }
        }
        let lawful = excused.iter().filter(|it| is_sound && it.needs_excuse());
        if let Some(longest) = lawful.max_by_key(|it| it.length()) {
            self.remark(&longest.copies(), longest.excuse());
        }
        for overlap in wrong {
            match overloaded && overlap.knowingly < STARVED_FOR {
                true => self.doubt(
                    &overlap.copies(),
                    format!("The host was overloaded. {}", overlap.story()),
                ),
                false if overlap.is_reliable() => {
                    self.witness(
                        &overlap.copies(),
                        "two-holders",
                        overlap.span.start,
                        overlap.story(),
                    );
                }
                // That copy's doubt says why.
                false => {}
            }
        }
    }

    fn conduct(&mut self, app: &App, copy: &AppCopy, faults: &[FaultSpan]) {
        let (id, mut is_ending, mut restarts) = (copy.id, false, 0);
        let up_at = copy.up_at(app);
        for &(at, event) in &copy.events {
            match event {
                AppEvent::Started => is_ending = false,
                AppEvent::Ending => is_ending = true,
                AppEvent::Unclear(why) => self.doubt(&[id], format!("app {id}: {why}")),
                AppEvent::Violation(text) => {
                    let (time, session) = (time(at), copy.session_story(at));
                    let text = format!("At {time}, app {id} reported: {text}{session}");
                    self.witness(&[id], "violation-reported", at, text);
                }
                AppEvent::Exited { .. } if is_ending || up_at.is_none() => {}
                AppEvent::Exited { .. } if is_provoked(copy, at, faults) => restarts += 1,
                AppEvent::Exited {
                    code, last_output, ..
                } => {
                    let text = format!(
                        "At {}, app {id} exited with code {code}, and no fault caused it.{}",
                        time(at),
                        quote(last_output)
                    );
                    self.witness(&[id], "unprovoked-exit", at, text);
                }
                _ => {}
            }
        }
        if up_at.is_none() {
            let output = quote(copy.last_output());
            self.doubt(
                &[id],
                format!("app {id} never {}.{output}", app.sign_of_start()),
            );
        }
        if restarts > 0 {
            let exits = count(restarts, "exit");
            self.remark(
                &[id],
                format!("app {id} was started again after {exits} under a fault"),
            );
        }
    }

    /// What the harness asked of one application after the last heal.
    fn ending(&mut self, app: &App, id: AppId, copies: &[&AppCopy]) {
        let events = || copies.iter().flat_map(|copy| &copy.events);
        let last_progress = copies.iter().flat_map(|copy| copy.progress()).max();
        let (mut is_awaited, mut is_judged) = (false, false);
        let finally = app.finally.as_deref().unwrap_or_default();
        for &(at, event) in events() {
            match event {
                AppEvent::Awaited { limit, progressed } => {
                    is_awaited = true;
                    if *progressed {
                        self.remark(&[id], "progress after the last heal");
                        continue;
                    }
                    let sessions = copies.iter().map(|copy| copy.session_story(at)).join("");
                    let text = format!(
                        "It made no progress within {} of the last heal. Its last was at {}.{sessions}",
                        duration(*limit),
                        time(last_progress.unwrap_or_default())
                    );
                    self.witness(&[id], "no-progress", at, text);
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
                        Some(0) => self.remark(&[id], "the final command passed"),
                        // As the shell says that it found no such program, or could not run it.
                        Some(126 | 127) => self.doubt(&[id], told("could not be run")),
                        Some(code) => {
                            let text = told(&format!("exited with code {code}"));
                            self.witness(&[id], "final-command-failed", at, text);
                        }
                        None => self.doubt(&[id], told("did not end in time")),
                    }
                }
                _ => {}
            }
        }
        let has_holds = copies.iter().any(|copy| !copy.holds.is_empty());
        let is_cut_short = copies.is_empty()
            || (last_progress.is_some() && !is_awaited)
            || (app.finally.is_some() && !is_judged);
        let unmatched = [
            ("acquired", &app.lines.acquired, has_holds),
            ("progress", &app.lines.progress, last_progress.is_some()),
        ];
        let unmatched = unmatched
            .iter()
            .find(|(_, pattern, matched)| pattern.is_some() && !matched);
        if is_cut_short {
            self.doubt(&[id], "the run ended before it was judged".into());
        } else if let Some((key, ..)) = unmatched {
            let output = quote(copies[0].last_output());
            self.doubt(
                &[id],
                format!("no line matched its pattern `{key}`.{output}"),
            );
        } else if last_progress.is_none() && !has_holds && app.lines.ready.is_none() {
            // A final command also passes over an application that did nothing.
            let output = quote(copies[0].last_output());
            self.doubt(&[id], format!(
                "it printed no line `zoobreak: acquired NAME` or `zoobreak: progress`, so nothing shows that it was at work.{output}"
            ));
        } else if last_progress.is_none() {
            self.remark(&[id], "no progress reported or checked");
        }
        if copies.iter().all(|copy| copy.connected_at.is_none()) {
            self.remark(&[id], "no session with the servers");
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
