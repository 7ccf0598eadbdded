//! The watches that a session has set and that have not fired, to be set again when it moves.

use std::collections::BTreeSet;

use zoobreak_formats::client::{self as wire, EventKind, SetWatches, WatchEvent};
use zoobreak_history::{Extension, Failure, Outcome, Request, WatchKind, WatchType};

use crate::ask::Ask;

#[derive(Default)]
pub(crate) struct Watches {
    data: BTreeSet<String>,
    /// On znodes that did not exist.
    creation: BTreeSet<String>,
    children: BTreeSet<String>,
    persistent: BTreeSet<String>,
    recursive: BTreeSet<String>,
}

impl Watches {
    /// Keeps the watch that the operation has set, and forgets those that it removed.
    pub(crate) fn follow(&mut self, ask: Ask, outcome: &Outcome) {
        let found = match outcome {
            Outcome::Ok { .. } => true,
            Outcome::Failed { error, .. } if *error == Failure::NoNode => false,
            Outcome::Failed { .. } | Outcome::Unknown { .. } => return,
        };
        let watches = match (&ask.request, ask.extension) {
            (request, Some(Extension::RemoveWatches(kind))) => {
                return self.remove(request.path(), kind);
            }
            (_, Some(Extension::AddWatch { recursive: true })) => &mut self.recursive,
            (_, Some(Extension::AddWatch { recursive: false })) => &mut self.persistent,
            (Request::Exists { watch: true, .. }, _) if !found => &mut self.creation,
            (Request::Get { watch: true, .. } | Request::Exists { watch: true, .. }, _)
                if found =>
            {
                &mut self.data
            }
            (Request::Children { watch: true, .. }, _) if found => &mut self.children,
            _ => return,
        };
        watches.insert(ask.request.path().into());
    }

    pub(crate) fn fire(&mut self, event: &WatchEvent) -> WatchKind {
        let kind = match event.kind {
            EventKind::Created => WatchKind::Created,
            EventKind::Deleted => WatchKind::Deleted,
            EventKind::DataChanged => WatchKind::DataChanged,
            EventKind::ChildrenChanged => WatchKind::ChildrenChanged,
        };
        self.remove(&event.path, kind.uses_up());
        kind
    }

    fn remove(&mut self, path: &str, kind: WatchType) {
        if kind.includes(WatchType::Data) {
            self.data.remove(path);
            self.creation.remove(path);
        }
        if kind.includes(WatchType::Children) {
            self.children.remove(path);
        }
    }

    /// The server fires at once the standard ones whose znodes have changed since `last_zxid`.
    pub(crate) fn to_request(&self, last_zxid: i64) -> Option<wire::Request> {
        let lists = [
            &self.data,
            &self.creation,
            &self.children,
            &self.persistent,
            &self.recursive,
        ];
        lists.iter().find(|paths| !paths.is_empty())?;
        let [data, exist, child, persistent, recursive] =
            lists.map(|paths| Vec::from_iter(paths.iter().cloned()));
        let standard = SetWatches {
            last_zxid,
            data,
            exist,
            child,
        };
        Some(match persistent.is_empty() && recursive.is_empty() {
            true => wire::Request::SetWatches(standard),
            false => wire::Request::SetWatches2 {
                standard,
                persistent,
                recursive,
            },
        })
    }
}
