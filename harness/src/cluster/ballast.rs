//! A deployment's `data`: a first snapshot of that size, so that no run has to load it by writes.

use std::{fs, io};

use zoobreak_formats::data_dir::snapshot_name;
use zoobreak_formats::snapshot::{OPEN_ACL_KEY, Snapshot, StoredStat, Znode};

use super::Ensemble;

/// Beside the workload's znodes, since no check reads it.
const PARENT: &str = "/zoobreak-data";
const ZNODE_BYTES: usize = 1000;
/// Of a znode in a snapshot, besides its path and its data.
const FIXED_BYTES: usize = 76;

pub(crate) fn lay(bytes: u64, ensemble: &Ensemble) -> io::Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    let file = snapshot(bytes as usize).to_file_bytes();
    for node in ensemble.nodes() {
        fs::create_dir_all(&node.machine.files.data)?;
        fs::write(node.machine.files.data.join(snapshot_name(0)), &file)?;
    }
    Ok(())
}

fn snapshot(bytes: usize) -> Snapshot {
    let znode = |path: String, size: usize, children: usize| Znode {
        path,
        data: Some(vec![b' '; size]),
        acl_key: OPEN_ACL_KEY,
        stat: StoredStat {
            cversion: children as i32,
            ..StoredStat::default()
        },
    };
    let count = bytes.div_ceil(ZNODE_BYTES);
    let parents = [
        ("", 1),
        ("/zookeeper", 0),
        ("/zookeeper/config", 0),
        ("/zookeeper/quota", 0),
        (PARENT, count),
    ];
    let parents = parents.map(|(path, children)| znode(path.into(), 0, children));
    let children = (0..count).map(|nth| {
        let path = format!("{PARENT}/{nth}");
        let size = ZNODE_BYTES - FIXED_BYTES - path.len();
        znode(path, size, 0)
    });
    Snapshot {
        znodes: parents.into_iter().chain(children).collect(),
        ..Snapshot::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_snapshot_has_the_size_that_was_asked_for() {
        let file = snapshot(300_000).to_file_bytes();
        assert!((300_000..301_000).contains(&file.len()), "{}", file.len());
    }
}
