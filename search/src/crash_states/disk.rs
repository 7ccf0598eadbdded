//! What a file call does to a node's folder, in the kernel's cache and on the disk.

use std::sync::Arc;

use zoobreak_faults::{Call, DiskKind};
use zoobreak_harness::trials::{Change, Contents, Folder};

/// What a kill would leave of a folder, and what a power loss would.
#[derive(Clone)]
pub(super) struct Disk {
    pub cached: Arc<Folder>,
    pub synced: Arc<Folder>,
    /// As `synced`, but without the creations, renames and deletions since each disk's last sync.
    pub committed: Arc<Folder>,
}

impl Disk {
    pub(super) fn holding(folder: &Arc<Folder>) -> Self {
        let [cached, synced, committed] = [folder; 3].map(Arc::clone);
        Self {
            cached,
            synced,
            committed,
        }
    }

    /// By the model of a power loss in `docs/faults.md`.
    pub(super) fn after(&self, change: &Change, has_log_disk: bool) -> Self {
        let Change {
            name,
            contents,
            old_name,
            ..
        } = change;
        let earlier = self.synced.get(old_name.as_ref().unwrap_or(name));
        let earlier = earlier.cloned().unwrap_or_default();
        let synced = contents.as_ref().map(|contents| match change.call {
            Call::Create | Call::Write | Call::Rename | Call::Delete => earlier,
            Call::Sync => contents.clone(),
            Call::Truncate => earlier.cut_like(contents),
        });
        let with = |folder: &Arc<Folder>, contents: Option<&Contents>| {
            if old_name.is_none() && folder.get(name) == contents {
                return folder.clone();
            }
            let mut folder = Folder::clone(folder);
            folder.retain(|other, _| other != name && Some(other) != old_name.as_ref());
            folder.extend(contents.map(|contents| (name.clone(), contents.clone())));
            Arc::new(folder)
        };
        let synced = with(&self.synced, synced.as_ref());
        let commits = change.syncs_folder || matches!(change.call, Call::Sync | Call::Truncate);
        let committed = match commits {
            false => self.committed.clone(),
            true if !has_log_disk => synced.clone(),
            true => {
                let is_beside = |(other, _): &(Arc<str>, Contents)| {
                    DiskKind::of(&**other) == DiskKind::of(&**name)
                };
                let own = Folder::clone(&synced).into_iter().filter(is_beside);
                let others = Folder::clone(&self.committed)
                    .into_iter()
                    .filter(|file| !is_beside(file));
                Arc::new(own.chain(others).collect())
            }
        };
        Self {
            cached: with(&self.cached, contents.as_ref()),
            synced,
            committed,
        }
    }
}
