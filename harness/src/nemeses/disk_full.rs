//! `disk-full`: the write that takes the last free byte is cut short, and later ones fail.

use std::path::Path;
use std::sync::{Arc, Mutex};

use zoobreak_faults::{DiskKind, FileKind};
use zoobreak_sandbox::WriteLimit;

use super::*;
use crate::observers::disk_error;

pub(super) struct DiskFull {
    pub disk: Option<DiskKind>,
    pub file: Option<FileKind>,
    pub free: u32,
}

struct Space {
    free: u64,
    short_writes: u64,
    failed_writes: u64,
}

impl Space {
    fn grant(&mut self, wanted: u64) -> u64 {
        let granted = wanted.min(self.free);
        self.free -= granted;
        self.short_writes += u64::from(0 < granted && granted < wanted);
        self.failed_writes += u64::from(granted == 0 && wanted > 0);
        granted
    }
}

impl Nemesis for DiskFull {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let mut disks = Vec::new();
        for node in cluster.ensemble.each(&at.nodes) {
            let Self { disk, file, .. } = *self;
            let (id, recorder) = (node.id, cluster.narrator.recorder.clone());
            let space = Arc::new(Mutex::new(Space {
                free: self.free.into(),
                short_writes: 0,
                failed_writes: 0,
            }));
            let (shared, files) = (space.clone(), node.machine.files.clone());
            let limit: Arc<WriteLimit> = Arc::new(move |path: &Path, wanted| {
                let kind = (path.file_name()).and_then(|name| FileKind::of(name.to_str()?));
                if file.is_some_and(|file| Some(file) != kind)
                    || disk.is_some_and(|disk| disk != DiskKind::of(path))
                {
                    return wanted;
                }
                let granted = shared.lock().unwrap().grant(wanted);
                if granted == 0 && wanted > 0 {
                    recorder.record(disk_error(id, &files));
                }
                granted
            });
            (node.machine.disk.iter()).for_each(|disk| disk.limit_writes(&limit));
            disks.push((id, space, limit));
        }
        let nodes = at.nodes.clone();
        let heal = async move |cluster: &Cluster| {
            let findings = Vec::from_iter(disks.into_iter().filter_map(|(id, space, _)| {
                let space = space.lock().unwrap();
                let (short, failed) = (space.short_writes, space.failed_writes);
                (short + failed > 0)
                    .then(|| format!("node {id}'s writes: {short} short, {failed} failed"))
            }));
            effects::start_quitters(cluster, &nodes).await?;
            Ok(Evidence::of(findings, "no write ran out of space"))
        };
        Ok(Struck::until(Evidence::Elsewhere, heal))
    }
}
