//! Until when a session must have lived, and by when it must have ended.
//!
//! Only the leader expires sessions, and a new leader starts every timer afresh. Faults delay and
//! lose heartbeats. So time counts only while no fault is on and one leader commits writes.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use zoobreak_faults::FaultKind;
use zoobreak_history::{
    Entry, Event, FaultSpan, History, Micros, Request, RunInfo, SessionChange, SessionId,
};

use super::ledger::{Answer, Ledger, Op};
use crate::metrics::LimitsOverTime;

/// For a busy host.
const GRACE: Micros = 1_000_000;

#[derive(Default)]
struct Session<'h> {
    timeout: Option<Micros>,
    /// From here on its client sent nothing, not even an attempt to reconnect.
    given_up: Option<Micros>,
    closed: bool,
    /// A server may give it another timeout then.
    was_resumed: bool,
    acknowledged: Vec<Op<'h>>,
}

/// A session was alive up to a time.
#[derive(Clone, Copy)]
pub(super) struct Alive<'h> {
    pub until: Micros,
    /// Its last acknowledged write.
    pub write: Op<'h>,
}

/// A session had ended before a write.
#[derive(Clone, Copy)]
pub(super) struct Ended<'h> {
    pub given_up: Micros,
    pub timeout: Micros,
    pub write: Op<'h>,
}

pub(crate) struct Lifetimes<'h> {
    tick: Option<Micros>,
    has_local_sessions: bool,
    pub are_clocks_sound: bool,
    faults: Vec<FaultSpan<'h>>,
    sessions: FxHashMap<SessionId, Session<'h>>,
    /// Runs of acknowledged writes in one epoch, with no fault among them.
    calm: Vec<Vec<Op<'h>>>,
}

impl<'h> Lifetimes<'h> {
    pub(crate) fn new(info: &RunInfo, history: &'h History, ledger: &Ledger<'h>) -> Self {
        let tick_ms = LimitsOverTime::of(info, history).longest_tick_ms;
        let faults = history.faults();
        let has_struck = |kind: &FaultKind| faults.iter().any(|it| it.fault.kind == kind.name());
        let mut on_clocks = FaultKind::ALL.iter().filter(|it| it.needs_fake_clock());
        let mut lifetimes = Self {
            tick: tick_ms.map(|ms| Micros::from(ms) * 1000),
            has_local_sessions: info.is_on(RunInfo::LOCAL_SESSIONS),
            are_clocks_sound: !on_clocks.any(has_struck),
            faults,
            sessions: sessions(history),
            calm: Vec::new(),
        };
        for op in ledger.ops.iter().filter(|op| op.reply().is_some()) {
            let session = lifetimes.sessions.entry(op.call.session).or_default();
            session.acknowledged.push(op);
        }
        let stretch = |op: &Op| {
            let begun = lifetimes
                .faults
                .partition_point(|fault| fault.started <= op.invoked);
            (begun, op.own_zxid().map(|zxid| zxid.epoch()))
        };
        let calm =
            |op: &Op| op.own_zxid().is_some() && lifetimes.is_calm(op.invoked, op.returned());
        let stretches = ledger.ops.iter().filter(calm).chunk_by(stretch);
        let calm = stretches
            .into_iter()
            .map(|(_, ops)| ops.collect())
            .collect();
        drop(stretches);
        Self { calm, ..lifetimes }
    }

    /// The leader accepts writes only from a live session. Reads prove nothing: a follower
    /// answers them by itself. With local sessions the leader takes a session that it does not
    /// know for a follower's own, and refuses it only an ephemeral znode.
    pub(super) fn alive(&self, id: SessionId) -> Option<Alive<'h>> {
        let session = self.sessions.get(&id)?;
        let proves_life = |op: &Op| match self.has_local_sessions {
            true => creates_ephemeral(op),
            false => op.call.request.is_write(),
        };
        let last = session.acknowledged.iter().rposition(proves_life)?;
        let write = session.acknowledged[last];
        let lease = self.lease(session, &session.acknowledged[..last], write);
        let closed = session.given_up.filter(|_| session.closed);
        // Whatever the faults, its timer did not start before the run did.
        let first = (session.timeout).filter(|_| self.are_clocks_sound && !session.was_resumed);
        let until = lease
            .max(first)
            .unwrap_or(0)
            .min(closed.unwrap_or(Micros::MAX));
        Some(Alive {
            until: until.max(write.invoked),
            write,
        })
    }

    /// A follower tells the leader of a session's activity twice a tick. So the leader has heard
    /// of a request if a write goes through the same follower two ticks later.
    fn lease(&self, session: &Session<'h>, earlier: &[Op<'h>], write: Op<'h>) -> Option<Micros> {
        let ticks = 2 * self.tick?;
        let heard = earlier
            .iter()
            .rfind(|op| op.returned().saturating_add(ticks) <= write.invoked)?;
        let end = heard.invoked.saturating_add(session.timeout?);
        (heard.call.node == write.call.node && self.is_calm(heard.invoked, end)).then_some(end)
    }

    /// Allows a second timeout, for a request that was still on its way, and a tick and a half: a
    /// follower reports activity every half tick, and the leader rounds the expiry up to a tick.
    pub(super) fn ended(&self, id: SessionId) -> Option<Ended<'h>> {
        let session = self.sessions.get(&id)?;
        let (given_up, timeout) = (session.given_up?, session.timeout?);
        let lifetime = 2 * timeout + self.tick.unwrap_or(timeout) * 3 / 2;
        Some(Ended {
            given_up,
            timeout,
            write: self.write_after_calm(given_up, lifetime)?,
        })
    }

    /// A write after one leader has had `span` without a fault since `from`, and a grace.
    ///
    /// The grace begins with a write after the span, since a leader that was frozen until then has
    /// had no moment in which to expire anything.
    pub(super) fn write_after_calm(&self, from: Micros, span: Micros) -> Option<Op<'h>> {
        let first_from = |writes: &[Op<'h>], time: Micros| {
            writes
                .get(writes.partition_point(|op| op.invoked < time))
                .copied()
        };
        self.calm.iter().find_map(|writes| {
            let start = first_from(writes, from)?.returned();
            let overdue = first_from(writes, start.saturating_add(span))?.returned();
            first_from(writes, overdue.saturating_add(GRACE))
        })
    }

    fn is_calm(&self, from: Micros, to: Micros) -> bool {
        let apart =
            |fault: &FaultSpan| fault.started > to || fault.healed.is_some_and(|at| at < from);
        self.faults.iter().all(apart)
    }
}

pub(super) fn creates_ephemeral(op: Op<'_>) -> bool {
    let mut parts = op.call.request.parts().iter();
    parts.any(|part| matches!(part, Request::Create { mode, .. } if mode.is_ephemeral()))
}

fn sessions<'h>(history: &History) -> FxHashMap<SessionId, Session<'h>> {
    let mut sessions: FxHashMap<SessionId, Session> = FxHashMap::default();
    let mut current = FxHashMap::default();
    for Entry { at, event } in &history.entries {
        let Event::Session {
            client,
            session,
            change,
            ..
        } = *event
        else {
            continue;
        };
        let given_up = match change {
            SessionChange::Opened { timeout_ms } => {
                sessions.entry(session).or_default().timeout =
                    Some(Micros::from(timeout_ms) * 1000);
                current.insert(client, session)
            }
            SessionChange::Expired | SessionChange::Closed => Some(session),
            SessionChange::Resumed => {
                sessions.entry(session).or_default().was_resumed = true;
                None
            }
            SessionChange::Disconnected => None,
        };
        if let Some(id) = given_up {
            let session = sessions.entry(id).or_default();
            session.given_up.get_or_insert(*at);
            session.closed |= change == SessionChange::Closed;
        }
    }
    sessions
}
