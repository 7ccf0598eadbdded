//! The file formats, against files that ZooKeeper 3.8.0 wrote.

use std::fs;
use std::path::Path;

use zoobreak_formats::data_folder::DataFolder;
use zoobreak_formats::snapshot::{Snapshot, SnapshotError};
use zoobreak_formats::txn::Txn;
use zoobreak_formats::txn_log::{self, LogError, LogReader, Record};
use zoobreak_formats::{Jute, data_dir};

const LOG: &[u8] = include_bytes!("recorded/log.100000001");
const SNAPSHOT: &[u8] = include_bytes!("recorded/snapshot.0");

fn recorded() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorded"))
}

fn records() -> Vec<Record> {
    LogReader::new(LOG).map(Result::unwrap).collect()
}

#[test]
fn a_log_reads_and_rewrites_to_the_same_bytes() {
    let mut written = txn_log::FILE_HEADER.to_vec();
    let mut summaries = Vec::new();
    for (record, zxid) in records().iter().zip(0x100000001..) {
        assert_eq!(
            (record.header.zxid, record.offset),
            (zxid, written.len() as u64)
        );
        let txn = Txn::from_bytes(&record.txn).unwrap();
        txn_log::write_record(&mut written, &txn.to_bytes());
        summaries.push(txn.body.to_string());
    }
    written.resize(LOG.len(), 0);
    assert_eq!(written, LOG);
    let expected = [
        "createSession",
        "create /a",
        "create /a/e-0000000000",
        "create /acl",
        "setData /a",
        "multi [check /a, create /b, setData /b, ...]",
        "multi error BadVersion",
        "error NodeExists",
        "delete /acl",
        "closeSession",
    ];
    assert_eq!(summaries[..10], expected);
}

#[test]
fn a_write_cut_anywhere_is_a_torn_tail() {
    let third = &records()[2];
    // The first four bytes of a checksum are zero, like the end of the log.
    for cut in third.offset + 6..third.end() {
        for padding in [0, 500] {
            let bytes = [&LOG[..cut as usize], &vec![0; padding]].concat();
            let items: Vec<_> = LogReader::new(&bytes[..]).collect();
            assert!(
                matches!(items[..], [Ok(_), Ok(_), Err(LogError::Torn { offset })] if offset == third.offset)
            );
        }
    }
}

#[test]
fn half_a_magic_number_is_torn_and_a_wrong_one_is_damage() {
    let first = |start: &[u8]| LogReader::new(&[start, &[0; 99]].concat()[..]).next();
    assert!(matches!(
        first(b"ZK"),
        Some(Err(LogError::Torn { offset: 0 }))
    ));
    assert!(matches!(
        first(b"ZKSN"),
        Some(Err(LogError::Damaged { offset: 0, .. }))
    ));
}

#[test]
fn a_flipped_bit_is_damage() {
    let mut bytes = LOG.to_vec();
    bytes[records()[1].txn_offset() as usize + 3] ^= 1;
    let items: Vec<_> = LogReader::new(&bytes[..]).collect();
    assert!(matches!(items[..], [Ok(_), Err(LogError::Damaged { .. })]));
}

#[test]
fn snapshots_are_listed_and_read_in_every_compression() {
    let files = DataFolder::at(recorded()).unwrap().snapshots;
    let read = |file: &data_dir::DataFile| {
        let snapshot = Snapshot::read_file(&file.path).unwrap();
        (file.zxid, snapshot.sessions.len(), snapshot.znodes.len())
    };
    let expected = [(0, 0, 4), (0x100000008, 1, 7), (0x100000009, 1, 6)];
    assert_eq!(files.iter().map(read).collect::<Vec<_>>(), expected);
}

#[test]
fn a_snapshot_is_written_as_zookeeper_does_up_to_the_digest() {
    let snapshot = Snapshot::from_file_bytes(SNAPSHOT).unwrap();
    let written = snapshot.to_file_bytes();
    assert!(SNAPSHOT.starts_with(&written));
    assert_eq!(Snapshot::from_file_bytes(&written), Ok(snapshot));
}

#[test]
fn the_last_zxid_section_of_3_9_is_verified() {
    let mut bytes = [SNAPSHOT, &7i64.to_bytes()].concat();
    bytes.extend((i64::from(adler2::adler32_slice(&bytes)), "/".to_owned()).to_bytes());
    assert!(Snapshot::from_file_bytes(&bytes).is_ok());
    bytes[SNAPSHOT.len()] ^= 1;
    assert!(Snapshot::from_file_bytes(&bytes).is_err());
}

#[test]
fn any_flipped_bit_invalidates_a_snapshot() {
    for at in 0..SNAPSHOT.len() {
        let mut bytes = SNAPSHOT.to_vec();
        bytes[at] ^= 4;
        assert!(Snapshot::from_file_bytes(&bytes).is_err(), "byte {at}");
    }
}

#[test]
fn half_a_snapshot_is_invalid_in_every_compression() {
    let folder = tempfile::tempdir().unwrap();
    for file in DataFolder::at(recorded()).unwrap().snapshots {
        let bytes = fs::read(&file.path).unwrap();
        let copy = folder.path().join(file.path.file_name().unwrap());
        fs::write(&copy, &bytes[..bytes.len() / 2]).unwrap();
        assert!(matches!(
            Snapshot::read_file(&copy),
            Err(SnapshotError::Invalid(_))
        ));
    }
}

#[test]
fn logs_sort_by_number_and_other_files_are_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["log.10", "log.f", "log.f.bak", "currentEpoch"] {
        fs::write(folder.path().join(name), "12\r\n").unwrap();
    }
    let zxids: Vec<_> = DataFolder::at(folder.path())
        .unwrap()
        .logs
        .iter()
        .map(|file| file.zxid)
        .collect();
    assert_eq!(zxids, [0xf, 0x10]);
    let number = |name| data_dir::read_number(&folder.path().join(name)).unwrap();
    assert_eq!(
        (number("currentEpoch"), number("acceptedEpoch")),
        (Some(12), None)
    );
}
