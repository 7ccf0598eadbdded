//! One-shot watches, which belong to a connection.

use std::collections::{BTreeMap, BTreeSet};

use zoobreak_formats::Jute;
use zoobreak_formats::client::{EventKind, ReplyHeader, WatchEvent, xid};

use crate::messages::{Conn, Effect, Outbox};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    /// Existence too.
    Data,
    Children,
}

#[derive(Debug, Default)]
pub(super) struct Watches {
    watchers: BTreeMap<(Subject, String), BTreeSet<Conn>>,
    by_conn: BTreeMap<Conn, BTreeSet<(Subject, String)>>,
}

impl Watches {
    pub(super) fn add(&mut self, conn: Conn, subject: Subject, path: String) {
        self.by_conn
            .entry(conn)
            .or_default()
            .insert((subject, path.clone()));
        self.watchers
            .entry((subject, path))
            .or_default()
            .insert(conn);
    }

    pub(super) fn remove_all(&mut self, conn: Conn) {
        for watch in self.by_conn.remove(&conn).unwrap_or_default() {
            let watchers = self
                .watchers
                .get_mut(&watch)
                .expect("both maps hold every watch");
            watchers.remove(&conn);
            if watchers.is_empty() {
                self.watchers.remove(&watch);
            }
        }
    }

    pub(super) fn trigger(&mut self, kind: EventKind, path: String, out: &mut Outbox) {
        let subjects: &[Subject] = match kind {
            EventKind::Created | EventKind::DataChanged => &[Subject::Data],
            EventKind::ChildrenChanged => &[Subject::Children],
            EventKind::Deleted => &[Subject::Data, Subject::Children],
        };
        let mut watch = (Subject::Data, path);
        let mut notified = BTreeSet::new();
        for &subject in subjects {
            watch.0 = subject;
            for conn in self.watchers.remove(&watch).unwrap_or_default() {
                self.by_conn
                    .get_mut(&conn)
                    .expect("both maps hold every watch")
                    .remove(&watch);
                if notified.insert(conn) {
                    out.push(event(conn, kind, &watch.1));
                }
            }
        }
    }
}

pub(super) fn event(conn: Conn, kind: EventKind, path: &str) -> Effect {
    let header = ReplyHeader {
        xid: xid::WATCH_EVENT,
        zxid: -1,
        err: 0,
    };
    let path = path.to_owned();
    Effect::Reply(conn, (header, WatchEvent { kind, path }).to_frame())
}
