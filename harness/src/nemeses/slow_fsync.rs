//! `slow-fsync`: delays every fsync and fdatasync.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zoobreak_faults::{DiskKind, Span};
use zoobreak_sandbox::{FileCall, Moment};

use super::*;

pub(super) struct SlowFsync(pub Span, pub Option<DiskKind>);

impl Nemesis for SlowFsync {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (Span(delay), delayed) = (self.0, Arc::new(AtomicU64::new(0)));
        let (counter, disk) = (delayed.clone(), self.1);
        let hook = effects::on_file_calls(cluster, &at.nodes, move |event| {
            if (event.call, event.moment) == (FileCall::Sync, Moment::Before)
                && !delay.is_zero()
                && disk.is_none_or(|disk| disk == DiskKind::of(event.path))
            {
                counter.fetch_add(1, Relaxed);
                std::thread::sleep(delay);
            }
            Ok(())
        });
        let heal = async move |_: &Cluster| {
            drop(hook);
            Ok(Evidence::counted(delayed.load(Relaxed), "syncs delayed"))
        };
        Ok(Struck::until(Evidence::Elsewhere, heal))
    }
}
