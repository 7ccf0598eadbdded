//! The lanes of a user's application: what each copy held, and how its sessions stood.

use std::ops::Range;

use itertools::Itertools;
use zoobreak_checkers::application::{AppCopy, SessionState};
use zoobreak_history::{History, Micros, words};

use super::{Mark, Timeline};

/// A copy's further names are left to its log.
const MOST_NAMES: usize = 4;

impl Timeline {
    pub(crate) fn add_apps(&mut self, history: &History) {
        for copy in AppCopy::all(history) {
            let sessions = copy.sessions.iter().map(|stretch| {
                let state = match stretch.state {
                    SessionState::Connected => "connected",
                    SessionState::Suspended => "suspended",
                    SessionState::Expired => "expired",
                };
                let text = format!("{state}, session {:#x}", stretch.session);
                mark(&stretch.span, state, text)
            });
            self.add_row(&format!("App {}", copy.id), sessions.collect());
            let names = copy.holds.iter().map(|hold| hold.name).unique();
            for name in names.take(MOST_NAMES) {
                let holds = copy.holds.iter().filter(|hold| hold.name == name);
                let marks = holds.map(|hold| {
                    let token = hold.token.map(|token| format!(", token {token}"));
                    mark(
                        &hold.span,
                        "hold",
                        format!("holds {name}{}", token.unwrap_or_default()),
                    )
                });
                self.add_row(&format!("App {}", copy.id), marks.collect());
            }
        }
    }
}

fn mark(span: &Range<Micros>, class: &'static str, text: String) -> Mark {
    Mark {
        span: span.clone(),
        class,
        detail: format!("{text}, for {}", words::duration(span.end - span.start)),
        text,
        link: None,
    }
}
