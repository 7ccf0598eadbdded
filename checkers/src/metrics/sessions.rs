//! What became of the sessions of applications, and of the clients that behave as Java's does.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use zoobreak_history::{
    AppEvent, AppId, ClientId, Event, FIRST_JAVA_CLIENT, FaultId, History, Micros, Outcome,
    SessionChange, SessionId,
};

use crate::application::{AppCopy, SessionState};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sessions {
    pub opened: usize,
    /// Without those in `lost_with_zone`.
    pub expired: usize,
    /// They expired while their clients were cut off with their zone, as they must.
    pub lost_with_zone: usize,
    /// The shortest that a server granted.
    pub timeout_ms: Option<u32>,
    /// The latest to have begun when the first of `expired` lost its server.
    pub first_expired_after: Option<FaultId>,
    /// Those of `expired` that a running copy of an application lost.
    #[serde(default)]
    pub expired_in_apps: Vec<AppExpiry>,
    /// They had been without a server for longer than their timeout when the clients stopped.
    #[serde(default)]
    pub undecided: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppExpiry {
    pub app: AppId,
    pub timeout_ms: u32,
}

#[derive(Default)]
struct SessionSpan {
    client: ClientId,
    timeout: Micros,
    last_heard: Micros,
    is_cut_off: bool,
    is_disconnected: bool,
    lost_server_after: Option<FaultId>,
}

impl Sessions {
    pub(super) fn of(history: &History) -> Self {
        let first = first_measured_client(history);
        let (mut sessions, mut latest_fault) = (Self::default(), None);
        let mut alive = BTreeMap::<SessionId, SessionSpan>::new();
        let (mut senders, mut ended) = (BTreeMap::new(), BTreeSet::new());
        for entry in &history.entries {
            match &entry.event {
                Event::FaultStarted(fault) => latest_fault = Some(fault.fault),
                Event::ClientsCutOff(clients) => {
                    for life in alive.values_mut() {
                        life.is_cut_off |= clients.contains(&life.client);
                    }
                }
                Event::ClientsStopped => {
                    let is_overdue = |_: &SessionId, life: &mut SessionSpan| {
                        life.is_disconnected && entry.at > life.last_heard + life.timeout
                    };
                    let overdue = alive.extract_if(.., is_overdue);
                    sessions.undecided += overdue.filter(|(_, life)| !life.is_cut_off).count();
                }
                Event::Invoke(call) if call.client >= first => {
                    senders.insert(call.op, call.session);
                }
                Event::Complete { op, outcome } => {
                    if let Some(life) = senders.remove(op).and_then(|id| alive.get_mut(&id))
                        && !matches!(outcome, Outcome::Unknown { .. })
                    {
                        life.last_heard = entry.at;
                    }
                }
                &Event::Session {
                    client,
                    session,
                    change,
                    ..
                } if client >= first => {
                    let life = alive.entry(session).or_default();
                    let has_ended = life.follow(client, change, entry.at, latest_fault);
                    if let SessionChange::Opened { timeout_ms } = change {
                        sessions.count_opening(timeout_ms);
                    }
                    if has_ended && ended.insert(session) {
                        sessions.count_expiry(life);
                    }
                    life.is_cut_off &= change != SessionChange::Resumed;
                }
                _ => {}
            }
        }
        sessions.add_applications(history);
        sessions
    }

    /// The session of a copy that has ended must expire, so that is not counted.
    fn add_applications(&mut self, history: &History) {
        let mut timeouts = BTreeMap::new();
        for (.., event) in history.app_events() {
            if let &AppEvent::Session {
                session,
                change: SessionChange::Opened { timeout_ms },
                ..
            } = event
            {
                timeouts.insert(session, timeout_ms);
                self.count_opening(timeout_ms);
            }
        }
        let faults = history.faults();
        for copy in AppCopy::all(history) {
            for lost in (copy.sessions.iter()).filter(|it| it.state == SessionState::Expired) {
                self.expired += 1;
                self.expired_in_apps.push(AppExpiry {
                    app: copy.id,
                    timeout_ms: timeouts.get(&lost.session).copied().unwrap_or_default(),
                });
                let latest = faults.iter().rfind(|it| it.started <= lost.span.start);
                let latest = latest.map(|it| it.fault.fault);
                self.first_expired_after = self.first_expired_after.or(latest);
            }
        }
    }

    fn count_opening(&mut self, timeout_ms: u32) {
        self.opened += 1;
        let shortest = self.timeout_ms.get_or_insert(timeout_ms);
        *shortest = timeout_ms.min(*shortest);
    }

    fn count_expiry(&mut self, life: &SessionSpan) {
        if life.is_cut_off {
            self.lost_with_zone += 1;
        } else {
            self.expired += 1;
            self.first_expired_after = self.first_expired_after.or(life.lost_server_after);
        }
    }
}

impl SessionSpan {
    /// Returns whether the application would now know that its session is gone.
    fn follow(
        &mut self,
        client: ClientId,
        change: SessionChange,
        at: Micros,
        fault: Option<FaultId>,
    ) -> bool {
        self.is_disconnected = change == SessionChange::Disconnected;
        match change {
            SessionChange::Opened { timeout_ms } => {
                (self.client, self.last_heard) = (client, at);
                self.timeout = Micros::from(timeout_ms) * 1000;
                false
            }
            SessionChange::Disconnected => {
                // Pings are not recorded, and a client bears no longer silence than this.
                let at_least = at.saturating_sub(self.timeout * 2 / 3);
                self.last_heard = self.last_heard.max(at_least);
                self.lost_server_after = fault;
                false
            }
            // From 3.9.3 Java's client gives a session up by itself after so long a silence.
            SessionChange::Resumed => {
                let silence = at.saturating_sub(std::mem::replace(&mut self.last_heard, at));
                client >= FIRST_JAVA_CLIENT && silence > self.timeout * 4 / 3
            }
            SessionChange::Expired => true,
            SessionChange::Closed => false,
        }
    }
}

/// A history without Java-like clients is measured on all.
pub(super) fn first_measured_client(history: &History) -> ClientId {
    let has_java_clients = history.entries.iter().any(
        |entry| matches!(entry.event, Event::Session { client, .. } if client >= FIRST_JAVA_CLIENT),
    );
    if has_java_clients {
        FIRST_JAVA_CLIENT
    } else {
        0
    }
}
