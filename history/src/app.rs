//! What the copies of a user's application said and did.

use serde::{Deserialize, Serialize};

use crate::{AppId, Event, History, Micros, NodeId, SessionChange, SessionId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AppEvent {
    Started,
    /// It has printed the line that its application's `ready` matches.
    Ready,
    /// It was printed between `after` and the event's time.
    Acquired {
        name: String,
        /// For fencing: each holder of the name has a higher one than all before it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        token: Option<i64>,
        #[serde(default)]
        after: Micros,
    },
    /// Likewise.
    Released {
        name: String,
        after: Micros,
    },
    /// Ten a second at most.
    Progress,
    Violation(String),
    /// Why its lines cannot be relied on.
    Unclear(String),
    Paused,
    Resumed,
    /// As the traffic shows it. A connection also counts as lost after a silence of two thirds of
    /// the session's timeout, which is when clients give up on it.
    Session {
        session: SessionId,
        node: NodeId,
        change: SessionChange,
    },
    /// The harness is about to end it, and it holds nothing from here on.
    Ending,
    /// It ended between `after` and the event's time.
    Exited {
        code: i32,
        after: Micros,
        last_output: String,
    },
    /// Of an application's first copy: how long all its copies were given after the last heal.
    Awaited {
        limit: Micros,
        progressed: bool,
    },
    /// Of an application's first copy: no copy held a name for this long after the last heal.
    NoHolder {
        limit: Micros,
    },
    /// Of an application's first copy. A final command that did not end has no code.
    Judged {
        code: Option<i32>,
        last_output: String,
    },
}

impl History {
    /// In order of time.
    pub fn app_events(&self) -> impl Iterator<Item = (Micros, AppId, &AppEvent)> + Clone {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::App { app, event } => Some((entry.at, *app, &**event)),
            _ => None,
        })
    }
}
