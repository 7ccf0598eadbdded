//! The sessions of applications, as their traffic and the leader's proposals show them.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use zoobreak_formats::client::opcode;
use zoobreak_formats::txn::TxnHeader;
use zoobreak_history::{
    AppEvent, AppId, Event, Micros, NodeId, Recorder, SessionChange, SessionId,
};
use zoobreak_sandbox::Flow;

use super::dialogue::{Dialogue, Said};
use crate::apps::app_on;

#[derive(Clone)]
pub(crate) struct AppSessions(Arc<Mutex<State>>);

struct State {
    recorder: Recorder,
    /// By connection.
    dialogues: HashMap<u64, Dialogue>,
    live: HashMap<SessionId, Session>,
    connected: BTreeSet<AppId>,
    longest_timeout: Duration,
    expired_at: Option<Micros>,
}

struct Session {
    app: AppId,
    node: NodeId,
    timeout: Duration,
    /// Its connection, and when the server last said something on it.
    link: Option<(u64, Micros)>,
}

impl AppSessions {
    pub(crate) fn new(recorder: Recorder) -> Self {
        let (dialogues, live, connected, longest_timeout, expired_at) = Default::default();
        Self(Arc::new(Mutex::new(State {
            recorder,
            dialogues,
            live,
            connected,
            longest_timeout,
            expired_at,
        })))
    }

    pub(crate) fn has_connected(&self, app: AppId) -> bool {
        self.0.lock().unwrap().connected.contains(&app)
    }

    pub(crate) fn longest_timeout(&self) -> Duration {
        self.0.lock().unwrap().longest_timeout
    }

    /// The latest.
    pub(crate) fn expired_at(&self) -> Option<Micros> {
        self.0.lock().unwrap().expired_at
    }

    pub(super) fn data(&self, flow: Flow, bytes: &[u8]) {
        let state = &mut *self.0.lock().unwrap();
        let dialogue = state.dialogues.entry(flow.connection).or_default();
        let said = dialogue.push(flow.from_dialler, bytes);
        let (id, link) = (dialogue.session, (flow.connection, state.recorder.now()));
        for (_, said) in said {
            match said {
                Said::Welcome(timeout) => state.welcome(id, flow, timeout),
                Said::Expired => state.end(id, SessionChange::Expired),
                Said::Goodbye => state.end(id, SessionChange::Closed),
                Said::Applied(_) => {}
            }
        }
        if let Some(session) = state.live.get_mut(&id).filter(|_| !flow.from_dialler)
            && session.link.is_some_and(|(it, _)| it == flow.connection)
        {
            session.link = Some(link);
        }
    }

    pub(super) fn closed(&self, flow: Flow) {
        let mut state = self.0.lock().unwrap();
        state.dialogues.remove(&flow.connection);
        state.disconnect(|(connection, _), _| connection == flow.connection);
    }

    /// A leader that closes a session unasked has expired it.
    pub(super) fn proposed(&self, txn: &TxnHeader) {
        if txn.opcode == opcode::CLOSE_SESSION {
            (self.0.lock().unwrap()).end(txn.session, SessionChange::Expired);
        }
    }

    /// A client that is cut off cannot show that it gave its connection up.
    pub(super) fn note_silences(&self) {
        let mut state = self.0.lock().unwrap();
        let now = state.recorder.now();
        state
            .disconnect(|(_, heard), timeout| Duration::from_micros(now - heard) > timeout * 2 / 3);
    }
}

impl State {
    fn welcome(&mut self, id: SessionId, flow: Flow, timeout: Duration) {
        let session = Session {
            app: app_on(flow.to),
            node: flow.from.into(),
            timeout,
            link: Some((flow.connection, self.recorder.now())),
        };
        let change = match self.live.contains_key(&id) {
            true => SessionChange::Resumed,
            false => SessionChange::Opened {
                timeout_ms: timeout.as_millis() as u32,
            },
        };
        self.connected.insert(session.app);
        self.longest_timeout = self.longest_timeout.max(timeout);
        session.record(id, change, &self.recorder);
        self.live.insert(id, session);
    }

    fn end(&mut self, id: SessionId, change: SessionChange) {
        if let Some(session) = self.live.remove(&id) {
            session.record(id, change, &self.recorder);
            if change == SessionChange::Expired {
                self.expired_at = Some(self.recorder.now());
            }
        }
    }

    fn disconnect(&mut self, is_lost: impl Fn((u64, Micros), Duration) -> bool) {
        for (&id, session) in &mut self.live {
            let timeout = session.timeout;
            if session.link.take_if(|it| is_lost(*it, timeout)).is_some() {
                session.record(id, SessionChange::Disconnected, &self.recorder);
            }
        }
    }
}

impl Session {
    fn record(&self, session: SessionId, change: SessionChange, recorder: &Recorder) {
        let event = AppEvent::Session {
            session,
            node: self.node,
            change,
        };
        let (app, event) = (self.app, event.into());
        recorder.record(Event::App { app, event });
    }
}
