//! A trial's file calls, messages and acknowledgements, in one order.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use zoobreak_faults::{Call, Message, Moment};
use zoobreak_history::NodeId;
use zoobreak_sandbox::{self as sandbox, FileCall, FileEvent};

use super::{Change, Contents, Happening, Trial};
use crate::cluster::traps::{TrapEvent, classify};
use crate::cluster::{Cluster, FileHook, Files};

pub(super) struct Trace {
    shared: Arc<Mutex<Shared>>,
    _hooks: Vec<Arc<FileHook>>,
}

#[derive(Default)]
struct Shared {
    /// `None` between trials, and while one is judged.
    happenings: Option<Vec<Happening>>,
    /// Each node's files, to tell which one a rename took away.
    names: Vec<Vec<Arc<str>>>,
    /// How often each node has greeted a leader.
    attempts_to_join: HashMap<NodeId, u32>,
}

impl Trace {
    pub(super) fn attach(cluster: &Cluster) -> Self {
        let shared = Arc::<Mutex<Shared>>::default();
        let hooks = cluster.ensemble.nodes().map(|node| {
            let (id, files, shared) = (node.id, node.machine.files.clone(), shared.clone());
            let hook: Arc<FileHook> = Arc::new(move |event| {
                shared.lock().unwrap().file_call(id, &files, event);
                Ok(())
            });
            node.machine.add_hook(&hook);
            hook
        });
        let hooks = hooks.collect();
        let (for_traps, for_clients) = (shared.clone(), shared.clone());
        let paces = Vec::from_iter(cluster.ensemble.nodes().map(|node| node.pace.clone()));
        paces.iter().for_each(|pace| pace.only_on_demand());
        cluster.traps.show_to(move |trap_event| {
            if let TrapEvent::Message(leader, learner, Message::UpToDate) = trap_event {
                [leader, learner]
                    .iter()
                    .for_each(|&id| paces[id as usize - 1].expect_news());
            }
            for_traps.lock().unwrap().trap_event(trap_event);
        });
        cluster
            .clients
            .on_write
            .replace(Some(Box::new(move |write| {
                for_clients
                    .lock()
                    .unwrap()
                    .add(Happening::Acknowledged(write.clone()));
            })));
        Self {
            shared,
            _hooks: hooks,
        }
    }

    pub(super) fn begin(&self, trial: &Trial) {
        let mut shared = self.shared.lock().unwrap();
        shared.happenings = Some(Vec::new());
        shared.names = trial
            .folders
            .iter()
            .map(|folder| folder.keys().cloned().collect())
            .collect();
    }

    pub(super) fn add(&self, happening: Happening) {
        self.shared.lock().unwrap().add(happening);
    }

    pub(super) fn end(&self) -> Vec<Happening> {
        self.shared
            .lock()
            .unwrap()
            .happenings
            .take()
            .unwrap_or_default()
    }

    pub(super) fn attempts_to_join(&self, node: NodeId) -> u32 {
        let shared = self.shared.lock().unwrap();
        shared.attempts_to_join.get(&node).copied().unwrap_or(0)
    }

    pub(super) fn forget_attempts(&self) {
        self.shared.lock().unwrap().attempts_to_join.clear();
    }
}

impl Shared {
    fn add(&mut self, happening: Happening) {
        if let Some(happenings) = &mut self.happenings {
            happenings.push(happening);
        }
    }

    fn trap_event(&mut self, trap_event: TrapEvent) {
        match trap_event {
            // It carries nothing that a file could depend on.
            TrapEvent::Message(_, _, Message::Ping) => {}
            TrapEvent::Message(from, to, message) => {
                if message == Message::FollowerInfo {
                    *self.attempts_to_join.entry(from).or_default() += 1;
                }
                self.add(Happening::Message(from, to, message));
            }
            TrapEvent::Sprung(trap) => self.add(Happening::Trapped(trap)),
        }
    }

    fn file_call(&mut self, node: NodeId, files: &Files, event: FileEvent) {
        if (event.call, event.moment) == (FileCall::Sync, sandbox::Moment::After) {
            self.synced(node, files, event.path);
        }
        let (Some((_, call, Moment::After)), Some(_)) = (classify(event), &self.happenings) else {
            return;
        };
        let name: Arc<str> = event
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into();
        let names = &mut self.names[node as usize - 1];
        let is_gone = |name: &mut Arc<str>| !files.path_of(&**name).exists();
        let may_remove = matches!(call, Call::Rename | Call::Delete);
        let gone = may_remove
            .then(|| names.extract_if(.., is_gone).last())
            .flatten();
        let contents = fs::read(event.path).ok().map(|it| Contents::of(&it));
        if contents.is_some() && !names.contains(&name) {
            names.push(name.clone());
        }
        let change = Change {
            contents,
            old_name: gone.filter(|_| call == Call::Rename),
            call,
            name,
            syncs_folder: false,
        };
        self.add(Happening::Call(node, change));
    }

    /// Does nothing unless `path` is one of the node's folders.
    fn synced(&mut self, node: NodeId, files: &Files, path: &Path) {
        for happening in self.happenings.iter_mut().flatten().rev() {
            if let Happening::Call(caller, change) = happening
                && *caller == node
                && files.path_of(&*change.name).parent() == Some(path)
            {
                change.syncs_folder = true;
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sync_of_a_folder_counts_with_the_last_call_in_it() {
        let files = Files::new(&["/data".into(), "/logs".into()], true);
        let mut shared = Shared {
            happenings: Some(Vec::new()),
            names: vec![Vec::new(); 2],
            ..Shared::default()
        };
        let calls = [
            (1, FileCall::Create, "/data/version-2/snapshot.1"),
            (1, FileCall::Create, "/data/version-2/snapshot.2"),
            (1, FileCall::Create, "/logs/version-2/log.1"),
            (2, FileCall::Create, "/data/version-2/snapshot.3"),
            (1, FileCall::Sync, "/data/version-2"),
        ];
        for (node, call, path) in calls {
            let (moment, path) = (sandbox::Moment::After, Path::new(path));
            shared.file_call(node, &files, FileEvent { call, moment, path });
        }
        let synced = (shared.happenings.iter().flatten())
            .map(|it| matches!(it, Happening::Call(_, change) if change.syncs_folder));
        assert_eq!(Vec::from_iter(synced), [false, true, false, false]);
    }
}
