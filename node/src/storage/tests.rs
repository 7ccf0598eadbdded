use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use zoobreak_formats::client::opcode;
use zoobreak_formats::txn::{Txn, TxnBody, TxnHeader};
use zoobreak_formats::txn_log::LogReader;
use zoobreak_formats::zxid;

use super::*;
use crate::database::{Entry, fresh_snapshot};

struct Folder(TempDir);

impl Folder {
    /// A folder in epoch 1 on which `ops` were then performed.
    fn after(ops: impl IntoIterator<Item = DiskOp>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.perform([
            DiskOp::AcceptEpoch(1),
            DiskOp::StageEpoch(1),
            DiskOp::EnterEpoch,
        ]);
        folder.perform(ops);
        folder
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("version-2").join(name)
    }

    fn open(&self) -> Result<(Storage, Epochs, Image)> {
        Storage::open(StorageSettings {
            snapshot_dir: self.file(""),
            log_dir: self.file(""),
            sync_log: true,
            preallocation: 1024,
            defect: None,
        })
    }

    fn perform(&self, ops: impl IntoIterator<Item = DiskOp>) {
        let (mut storage, ..) = self.open().unwrap();
        for op in ops {
            storage.perform(op).unwrap();
        }
        storage.flush().unwrap();
    }

    /// The counters of the recovered snapshot and log.
    fn recovered(&self) -> (u32, Vec<u32>) {
        let (.., image) = self.open().unwrap();
        (
            zxid::counter(image.zxid),
            image
                .log
                .iter()
                .map(|entry| zxid::counter(entry.zxid))
                .collect(),
        )
    }

    fn refusal(&self) -> String {
        self.open().unwrap_err().reason
    }

    /// Edits the first log, given the offset of its last record.
    fn edit_log(&self, edit: impl FnOnce(&mut Vec<u8>, usize)) {
        let path = self.file("log.100000001");
        let last = LogReader::open(&path).unwrap().last().unwrap().unwrap();
        let mut bytes = fs::read(&path).unwrap();
        edit(&mut bytes, last.offset as usize);
        fs::write(path, bytes).unwrap();
    }
}

fn append_in(epoch: i64, counter: u32) -> DiskOp {
    let header = TxnHeader {
        zxid: zxid::new(epoch, counter),
        opcode: opcode::DELETE,
        ..TxnHeader::default()
    };
    DiskOp::Append(Entry::new(&Txn {
        header,
        body: TxnBody::Delete { path: "/a".into() },
        digest: None,
    }))
}

fn append(counter: u32) -> DiskOp {
    append_in(1, counter)
}

fn checkpoint(counter: u32) -> DiskOp {
    DiskOp::Checkpoint(zxid::new(1, counter), fresh_snapshot())
}

#[test]
fn the_newest_snapshot_and_the_log_after_it_come_back() {
    let folder = Folder::after([append(1), append(2), append(3), checkpoint(2), append(4)]);
    assert_eq!(folder.recovered(), (2, vec![3, 4]));
    fs::write(folder.file("snapshot.100000002"), "damaged").unwrap();
    assert_eq!(folder.recovered(), (0, vec![1, 2, 3, 4]));
    fs::write(folder.file("snapshot.0"), "damaged").unwrap();
    assert_eq!(folder.refusal(), "No valid snapshots found");
}

#[test]
fn a_torn_tail_is_dropped_and_written_again() {
    for (count, kept) in [(1, vec![]), (2, vec![1])] {
        let folder = Folder::after((1..=count).map(append));
        folder.edit_log(|bytes, last| bytes[last + 20..].fill(0));
        assert_eq!(folder.recovered(), (0, kept));
        folder.perform((count..=3).map(append));
        assert_eq!(folder.recovered(), (0, vec![1, 2, 3]));
    }
}

#[test]
fn damage_and_gaps_are_refused() {
    let folder = Folder::after([append(1), append(2)]);
    folder.edit_log(|bytes, last| bytes[last + 20] ^= 1);
    assert!(folder.refusal().contains("CRC check failed"));
    assert!(
        Folder::after([append(1), append(3)])
            .refusal()
            .contains("gap")
    );
}

#[test]
fn truncation_reaches_across_files() {
    let truncate = DiskOp::Truncate(zxid::new(1, 2));
    let folder = Folder::after([
        append(1),
        append(2),
        append(3),
        checkpoint(1),
        append(4),
        truncate,
    ]);
    assert_eq!(folder.recovered(), (1, vec![2]));
}

#[test]
fn a_rewind_removes_later_snapshots() {
    let folder = Folder::after([
        append(1),
        append(2),
        checkpoint(2),
        DiskOp::Rewind(zxid::new(1, 1)),
    ]);
    assert_eq!(folder.recovered(), (0, vec![1]));
}

#[test]
fn a_rewind_into_a_hole_changes_nothing() {
    let install = DiskOp::Install(zxid::new(1, 5), fresh_snapshot());
    let folder = Folder::after([
        append(1),
        install,
        append(6),
        DiskOp::Rewind(zxid::new(1, 3)),
    ]);
    assert_eq!(folder.recovered(), (5, vec![6]));
}

#[test]
fn the_log_may_outrun_the_epoch_only_in_a_synchronisation() {
    let folder = Folder::after([
        DiskOp::AcceptEpoch(3),
        DiskOp::StageEpoch(3),
        append_in(2, 1),
    ]);
    assert_eq!(
        folder.open().unwrap().1,
        Epochs {
            accepted: 3,
            current: 1
        }
    );
    fs::remove_file(folder.file("currentEpoch.tmp")).unwrap();
    assert!(
        folder
            .refusal()
            .starts_with("The current epoch, 1, is older")
    );
    fs::write(folder.file("currentEpoch"), "4").unwrap();
    assert!(
        folder
            .refusal()
            .starts_with("The accepted epoch, 3 is less")
    );
}
