//! `slow-fsync`: delays every fsync and fdatasync.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use zoobreak_faults::Span;
use zoobreak_sandbox::{FileCall, Moment};

use super::*;

pub(super) struct SlowFsync(pub Span);

impl Nemesis for SlowFsync {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (Span(delay), delayed) = (self.0, Arc::new(AtomicU64::new(0)));
        let counter = delayed.clone();
        let hook = effects::on_file_calls(cluster, &at.nodes, move |event| {
            if (event.call, event.moment) == (FileCall::Sync, Moment::Before) && !delay.is_zero() {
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
