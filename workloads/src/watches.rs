//! The watches that a session has set and that have not fired, to be set again when it moves.

use std::collections::BTreeSet;

use zoobreak_formats::client::{self as wire, EventKind, SetWatches, WatchEvent};
use zoobreak_history::{Failure, Outcome, Request, WatchKind};

#[derive(Default)]
pub(crate) struct Watches {
    data: BTreeSet<String>,
    /// On znodes that did not exist.
    creation: BTreeSet<String>,
    children: BTreeSet<String>,
}

impl Watches {
    pub(crate) fn sets_one(request: &Request) -> bool {
        matches!(
            request,
            Request::Get { watch: true, .. }
                | Request::Exists { watch: true, .. }
                | Request::Children { watch: true, .. }
        )
    }

    pub(crate) fn add(&mut self, request: Request, outcome: &Outcome) {
        let (watches, path) = match (request, outcome) {
            (Request::Get { path, .. } | Request::Exists { path, .. }, Outcome::Ok { .. }) => {
                (&mut self.data, path)
            }
            (Request::Children { path, .. }, Outcome::Ok { .. }) => (&mut self.children, path),
            (
                Request::Exists { path, .. },
                Outcome::Failed {
                    error: Failure::NoNode,
                    ..
                },
            ) => (&mut self.creation, path),
            _ => return,
        };
        watches.insert(path.into());
    }

    pub(crate) fn fire(&mut self, event: &WatchEvent) -> WatchKind {
        let kind = match event.kind {
            EventKind::Created => WatchKind::Created,
            EventKind::Deleted => WatchKind::Deleted,
            EventKind::DataChanged => WatchKind::DataChanged,
            EventKind::ChildrenChanged => WatchKind::ChildrenChanged,
        };
        if kind != WatchKind::ChildrenChanged {
            self.data.remove(&event.path);
            self.creation.remove(&event.path);
        }
        if matches!(kind, WatchKind::ChildrenChanged | WatchKind::Deleted) {
            self.children.remove(&event.path);
        }
        kind
    }

    /// The server fires at once those whose znodes have changed since `last_zxid`.
    pub(crate) fn to_request(&self, last_zxid: i64) -> Option<wire::Request> {
        let lists = [&self.data, &self.creation, &self.children];
        lists.iter().find(|paths| !paths.is_empty())?;
        let [data, exist, child] = lists.map(|paths| paths.iter().cloned().collect());
        Some(wire::Request::SetWatches(SetWatches {
            last_zxid,
            data,
            exist,
            child,
        }))
    }
}
