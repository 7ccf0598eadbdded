//! `watches`: a watch fires once, in order, and before its session can see the change.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use zoobreak_history::{
    Entry, Event, Failure, History, Micros, Request, SessionChange, SessionId, WatchKind,
    WatchType, Zxid, paths,
};

use super::findings::{Findings, seconds};
use super::ledger::{Answer, Change, Ledger, Op, stat};
use super::model::subtree_of;
use super::persistent_watches::adds_watch;
use crate::verdict::Judgement;

struct Armed<'h> {
    read: Op<'h>,
    /// The first known change after the read. The watch fires at this one or before.
    due: Option<Change<'h>>,
    /// The first reply that showed the change before the event came.
    overtaken_by: Option<Op<'h>>,
    /// It was set on the present connection. Those set again on a new one fire in any order.
    unbroken: bool,
}

#[derive(Default)]
struct Session<'h> {
    armed: BTreeMap<(&'h str, WatchType), Armed<'h>>,
    /// The latest transaction known to have fired a watch, and the read that had set that.
    fired: Option<(Zxid, Op<'h>)>,
}

pub(crate) fn check<'h>(history: &'h History, ledger: &Ledger<'h>) -> Option<Judgement> {
    ledger.ops.iter().find(|op| subject(op).is_some())?;
    let mut judge = Judge {
        ledger,
        sessions: BTreeMap::new(),
        watches: 0,
        findings: Findings::default(),
    };
    let persistent = ledger.ops.iter().filter(|op| adds_watch(op));
    let persistent = FxHashSet::from_iter(persistent.map(|op| op.call.session));
    for heard in heard(history, ledger) {
        match heard {
            // Those are for `persistent-watches` and `model` to judge.
            Heard::Event { session, .. } if persistent.contains(&session) => {}
            Heard::Event { path, .. } if paths::subtree(path).is_some() => {}
            Heard::Reply(op) => judge.reply(op),
            Heard::Event {
                at,
                session,
                kind,
                path,
            } => judge.event(at, session, kind, path),
            Heard::Resumed(session) => judge.resume(session),
        }
    }
    Some(judge.finish())
}

/// What reached a client.
pub(super) enum Heard<'h> {
    Reply(Op<'h>),
    Event {
        at: Micros,
        session: SessionId,
        kind: WatchKind,
        path: &'h str,
    },
    Resumed(SessionId),
}

/// Events and replies can share a microsecond, so only the history has their order.
pub(super) fn heard<'h>(
    history: &'h History,
    ledger: &Ledger<'h>,
) -> impl Iterator<Item = Heard<'h>> {
    let mut invoked = ledger.ops.iter().peekable();
    let mut pending = FxHashMap::default();
    let hear = move |&Entry { at, ref event }: &'h Entry| match *event {
        Event::Invoke(ref call) => {
            pending.extend(
                invoked
                    .next_if(|op| op.call.op == call.op)
                    .map(|op| (call.op, op)),
            );
            None
        }
        Event::Complete { op, .. } => pending.remove(&op).map(Heard::Reply),
        Event::Watch {
            session,
            kind,
            ref path,
            ..
        } => Some(Heard::Event {
            at,
            session,
            kind,
            path,
        }),
        Event::Session {
            session,
            change: SessionChange::Resumed,
            ..
        } => Some(Heard::Resumed(session)),
        _ => None,
    };
    history.entries.iter().filter_map(hear)
}

fn subject(op: Op<'_>) -> Option<WatchType> {
    match op.call.request {
        _ if subtree_of(op).is_some() => None,
        Request::Get { watch: true, .. } | Request::Exists { watch: true, .. } => {
            Some(WatchType::Data)
        }
        Request::Children { watch: true, .. } => Some(WatchType::Children),
        _ => None,
    }
}

struct Judge<'a, 'h> {
    ledger: &'a Ledger<'h>,
    sessions: BTreeMap<SessionId, Session<'h>>,
    watches: usize,
    findings: Findings,
}

impl<'h> Judge<'_, 'h> {
    fn reply(&mut self, op: Op<'h>) {
        let session = self.sessions.entry(op.call.session).or_default();
        for armed in session.armed.values_mut() {
            if armed
                .due
                .is_some_and(|due| Some(due.zxid) <= op.server_zxid())
            {
                armed.overtaken_by.get_or_insert(op);
            }
        }
        let awaits_creation = matches!(op.call.request, Request::Exists { .. })
            && op.failure() == Some(Failure::NoNode);
        if let Some(subject) = subject(op).filter(|_| op.reply().is_some() || awaits_creation) {
            self.watches += 1;
            let key = (op.call.request.path(), subject);
            session.armed.entry(key).or_insert_with(|| Armed {
                read: op,
                due: self.ledger.missed_by(op).copied(),
                overtaken_by: None,
                unbroken: true,
            });
        }
    }

    fn resume(&mut self, id: SessionId) {
        let session = self.sessions.entry(id).or_default();
        for armed in session.armed.values_mut() {
            armed.unbroken = false;
            // The znode may have come and gone in the meantime, which fires nothing.
            if armed.read.failed() && armed.overtaken_by.is_none() {
                armed.due = None;
            }
        }
    }

    fn event(&mut self, at: Micros, id: SessionId, kind: WatchKind, path: &'h str) {
        let subjects = kind.uses_up().kinds();
        let session = self.sessions.entry(id).or_default();
        let mut take = |subject| session.armed.remove(&(path, subject));
        let fired: Vec<Armed> = subjects.filter_map(&mut take).collect();
        let event = || format!("Session {id:#x} got {kind:?} for {path} at {}", seconds(at));
        if fired.is_empty() {
            self.findings.add("repeated", &[], || {
                format!("{}, with no watch set there since the last event", event())
            });
        }
        for armed in fired {
            if let (Some(due), Some(reply)) = (armed.due, armed.overtaken_by) {
                self.findings
                    .add("late", &[armed.read, due.shown_by, reply], || {
                        format!("{}, after a reply from beyond the change", event())
                    });
            }
            if kind == WatchKind::DataChanged && !may_have_changed(self.ledger, &armed) {
                self.findings.add("groundless", &[armed.read], || {
                    format!("{}, but nothing had changed it", event())
                });
            }
            let Some(due) = armed.due.filter(|_| armed.unbroken) else {
                continue;
            };
            match session.fired {
                Some((later, read)) if later > due.zxid => {
                    self.findings
                        .add("out-of-order", &[read, armed.read, due.shown_by], || {
                            format!(
                                "{}, caused by {}, after an event caused by {later}",
                                event(),
                                due.zxid
                            )
                        });
                }
                _ if is_next_version(armed.read, due) => {
                    session.fired = Some((due.zxid, armed.read))
                }
                _ => {}
            }
        }
    }

    fn finish(mut self) -> Judgement {
        for (id, session) in &self.sessions {
            for ((path, _), armed) in &session.armed {
                if let (Some(due), Some(reply)) = (armed.due, armed.overtaken_by) {
                    self.findings.add("lost", &[armed.read, due.shown_by, reply], || {
                        format!("Session {id:#x} watched {path} and was served past its change, but got no event")
                    });
                }
            }
        }
        let promise = "fired at most once, in order, and before their changes could be seen";
        self.findings.conclude((self.watches, "watches"), promise)
    }
}

fn may_have_changed<'h>(ledger: &Ledger<'h>, armed: &Armed<'h>) -> bool {
    let id = ledger.id(armed.read.call.request.path());
    let unknown_set = |id| ledger.sets.of(id).iter().any(|set| !set.acknowledged());
    armed.due.is_some() || armed.read.failed() || id.is_some_and(unknown_set)
}

/// Whether no unknown change can lie between a data read and `change`.
fn is_next_version(read: Op<'_>, change: Change<'_>) -> bool {
    let same_znode = change.shown_by.call.request.path() == read.call.request.path();
    match [read, change.shown_by].map(|op| op.reply().and_then(stat)) {
        [Some(before), Some(after)] if same_znode && subject(read) == Some(WatchType::Data) => {
            before.czxid == after.czxid && before.version.checked_add(1) == Some(after.version)
        }
        _ => false,
    }
}
