//! Each copy's events, as stretches of time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use zoobreak_faults::App;
use zoobreak_history::words::duration;
use zoobreak_history::{AppEvent, AppId, History, Micros, SessionChange, SessionId};

use super::time;

#[derive(Default)]
pub struct AppCopy<'h> {
    pub id: AppId,
    pub holds: Vec<Hold<'h>>,
    pub pauses: Vec<Range<Micros>>,
    pub sessions: Vec<Stretch>,
    pub(super) events: Vec<(Micros, &'h AppEvent)>,
    pub(super) connected_at: Option<Micros>,
    pub(super) longest_timeout: Micros,
}

pub struct Hold<'h> {
    pub name: &'h str,
    pub token: Option<i64>,
    /// Its line was printed no earlier.
    pub(super) not_before: Micros,
    /// For certain, however late its lines were read.
    pub span: Range<Micros>,
}

/// Of one session.
pub struct Stretch {
    pub session: SessionId,
    pub state: SessionState,
    pub span: Range<Micros>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionState {
    Connected,
    Suspended,
    /// Until the copy has another session, or ends.
    Expired,
}

impl<'h> AppCopy<'h> {
    /// Those that were started.
    pub fn all(history: &'h History) -> Vec<Self> {
        let mut copies = BTreeMap::<AppId, Vec<_>>::new();
        for (at, id, event) in history.app_events() {
            copies.entry(id).or_default().push((at, event));
        }
        let read = |(id, events)| Self::read(id, events, history.end());
        copies.into_iter().map(read).collect()
    }

    fn read(id: AppId, events: Vec<(Micros, &'h AppEvent)>, end: Micros) -> Self {
        let mut copy = Self::default();
        let (mut held, mut paused_at, mut is_ending) = (BTreeMap::<&str, _>::new(), None, false);
        let mut sessions = BTreeMap::new();
        for (at, event) in events.iter().copied().chain([(end, &AppEvent::Ending)]) {
            let mut release = |mut hold: Hold<'h>, until: Micros| {
                hold.span.end = until.max(hold.span.start);
                copy.holds.push(hold);
            };
            let mut close = |(session, (state, since)): (SessionId, (SessionState, Micros))| {
                let span = since..at;
                copy.sessions.push(Stretch {
                    session,
                    state,
                    span,
                });
            };
            match event {
                AppEvent::Started => is_ending = false,
                &AppEvent::Acquired {
                    ref name,
                    token,
                    after,
                } if !is_ending => {
                    let hold = Hold {
                        name,
                        token,
                        not_before: after,
                        span: at..at,
                    };
                    (held.insert(name, hold).into_iter()).for_each(|it| release(it, at));
                }
                AppEvent::Released { name, after } => {
                    (held.remove(&**name).into_iter()).for_each(|it| release(it, *after));
                }
                AppEvent::Paused => paused_at = Some(at),
                AppEvent::Resumed => copy.pauses.extend(paused_at.take().map(|since| since..at)),
                AppEvent::Ending | AppEvent::Exited { .. } => {
                    let until = match event {
                        AppEvent::Exited { after, .. } => *after,
                        _ => at,
                    };
                    let all = std::mem::take(&mut held).into_values();
                    all.for_each(|hold| release(hold, until));
                    std::mem::take(&mut sessions).into_iter().for_each(close);
                    copy.pauses.extend(paused_at.take().map(|since| since..at));
                    is_ending = true;
                }
                &AppEvent::Session {
                    session, change, ..
                } => {
                    let known = sessions.remove_entry(&session).map(&mut close);
                    let state = match change {
                        SessionChange::Opened { timeout_ms } => {
                            let is_over = |_: &_, it: &mut (_, _)| it.0 == SessionState::Expired;
                            sessions.extract_if(.., is_over).for_each(close);
                            copy.connected_at.get_or_insert(at);
                            let timeout = Micros::from(timeout_ms) * 1000;
                            copy.longest_timeout = copy.longest_timeout.max(timeout);
                            Some(SessionState::Connected)
                        }
                        SessionChange::Resumed => Some(SessionState::Connected),
                        SessionChange::Disconnected => known.map(|()| SessionState::Suspended),
                        SessionChange::Expired => known.map(|()| SessionState::Expired),
                        SessionChange::Closed => None,
                    };
                    sessions.extend(state.map(|state| (session, (state, at))));
                }
                _ => {}
            }
        }
        copy.holds.sort_by_key(|hold| hold.span.start);
        copy.sessions.sort_by_key(|stretch| stretch.span.start);
        Self { id, events, ..copy }
    }

    /// When it was first seen to be up.
    pub(super) fn up_at(&self, app: &App) -> Option<Micros> {
        let shows_it = |event: &AppEvent| match event {
            AppEvent::Ready => true,
            AppEvent::Session { .. }
            | AppEvent::Acquired { .. }
            | AppEvent::Progress
            | AppEvent::Violation(_)
            | AppEvent::Unclear(_) => app.lines.ready.is_none(),
            _ => false,
        };
        Some(self.events.iter().find(|(_, event)| shows_it(event))?.0)
    }

    pub(super) fn progress(&self) -> impl Iterator<Item = Micros> {
        let events = self.events.iter();
        events.filter_map(|(at, event)| (**event == AppEvent::Progress).then_some(*at))
    }

    pub(super) fn is_reliable(&self) -> bool {
        !(self.events.iter()).any(|(_, event)| matches!(event, AppEvent::Unclear(_)))
    }

    pub(super) fn last_output(&self) -> &'h str {
        let outputs = self.events.iter().filter_map(|(_, event)| match event {
            AppEvent::Exited { last_output, .. } => Some(last_output.as_str()),
            _ => None,
        });
        (outputs.rev().find(|output| !output.is_empty())).unwrap_or_default()
    }

    /// Up to `until`, of the sessions that it has opened since it last started.
    pub(super) fn changes_in_life(&self, until: Micros) -> Vec<(Micros, SessionId, SessionChange)> {
        let (mut changes, mut own) = (Vec::new(), BTreeSet::new());
        for &(at, event) in self.events.iter().take_while(|(at, _)| *at <= until) {
            match *event {
                AppEvent::Started => (changes, own) = Default::default(),
                AppEvent::Session {
                    session, change, ..
                } => {
                    own.extend(matches!(change, SessionChange::Opened { .. }).then_some(session));
                    changes.extend(own.contains(&session).then_some((at, session, change)));
                }
                _ => {}
            }
        }
        changes
    }

    /// A line on the latest trouble that one of its sessions had by `until`, if any had.
    pub(super) fn session_story(&self, until: Micros) -> String {
        use SessionChange::{Closed, Disconnected, Expired, Opened, Resumed};
        let changes = self.changes_in_life(until);
        let mut troubles = changes.iter().rev();
        let Some(&(_, troubled, _)) = troubles.find(|it| matches!(it.2, Disconnected | Expired))
        else {
            return String::new();
        };
        let own = changes.iter().filter(|it| it.1 == troubled).collect_vec();
        let timeout = own.iter().find_map(|it| match it.2 {
            Opened { timeout_ms } => Some(Micros::from(timeout_ms) * 1000),
            _ => None,
        });
        let from = own.iter().rposition(|it| it.2 == Disconnected);
        let steps = own[from.unwrap_or(1)..].iter().map(|&&(at, _, change)| {
            let what = match change {
                Disconnected => "was suspended",
                Expired => "expired",
                Opened { .. } | Resumed => "was reconnected",
                Closed => "was closed",
            };
            format!("{what} at {}", time(at))
        });
        format!(
            "\nApp {}'s session {troubled:#x}, of {}, {}.",
            self.id,
            duration(timeout.unwrap_or_default()),
            steps.format(" and ")
        )
    }
}
