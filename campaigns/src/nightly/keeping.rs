//! Which of a search's run folders stay whole. That bounds the disk used.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;
use zoobreak_summaries::nightly::RunStatus;

use super::record::{Kind, Record};

/// For each signature, and for the inconclusive runs.
const KEPT_PER_KIND: usize = 5;
/// Of all together. Only the first run with a finding goes beyond it.
const KEPT_BYTES: u64 = 300_000_000;

#[derive(Default)]
pub(super) struct Kept {
    runs: HashMap<Kind, usize>,
    bytes: u64,
}

impl Kept {
    pub(super) fn learn(&mut self, record: &Record) {
        *self.runs.entry(record.kind()).or_default() += usize::from(record.run.kept);
    }

    pub(super) fn add_bytes(&mut self, bytes: u64) {
        self.bytes += bytes;
    }

    /// Whether no run like it has been learnt.
    pub(super) fn is_first_finding(&self, record: &Record) -> bool {
        !record.found().is_empty() && !self.runs.contains_key(&record.kind())
    }

    pub(super) fn wants(&self, record: &Record) -> bool {
        let is_telling = record.run.outcome != RunStatus::Passed || !record.found().is_empty();
        let alike = self.runs.get(&record.kind()).copied().unwrap_or(0);
        is_telling && alike < KEPT_PER_KIND
    }

    /// For one that it wants. Returns whether there was any.
    pub(super) fn make_room(&mut self, record: &Record, bytes: u64) -> bool {
        let fits = self.is_first_finding(record) || self.bytes + bytes <= KEPT_BYTES;
        self.add_bytes(bytes * u64::from(fits));
        fits
    }
}

/// By blocks, since a log is mostly a hole.
pub(super) fn bytes_on_disk(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    let blocks = entries.flat_map(|it| it.metadata()).map(|it| it.blocks());
    512 * blocks.sum::<u64>()
}

#[cfg(test)]
mod tests {
    use super::super::record::tests::record;
    use super::*;

    /// Which of these runs, each a signature and a size in MB, are kept.
    fn kept<const N: usize>(runs: [(Option<&str>, u64); N]) -> [bool; N] {
        let mut kept = Kept::default();
        runs.map(|(signature, megabytes)| {
            let (mut record, bytes) = (record(None, signature), megabytes * 1_000_000);
            record.run.kept = kept.wants(&record) && kept.make_room(&record, bytes);
            kept.learn(&record);
            record.run.kept
        })
    }

    #[test]
    fn five_runs_of_a_kind_are_kept_and_none_that_passed() {
        let [.., fifth, sixth] = kept([(Some("recovers/a"), 1); 6]);
        assert_eq!([fifth, sixth], [true, false]);
        assert_eq!(kept([(None, 1)]), [false]);
    }

    #[test]
    fn only_the_first_run_with_a_finding_may_pass_the_limit() {
        let (a, b) = (Some("recovers/a"), Some("recovers/b"));
        assert_eq!(
            kept([(a, 100), (a, 500), (a, 100), (b, 500), (b, 1)]),
            [true, false, true, true, false]
        );
    }
}
