//! The nodes' transaction logs side by side, with a range of zxids marked.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use itertools::Itertools;
use zoobreak_history::{DiskState, Event, History, Micros, NodeId, Zxid, words};

use super::origins::{Origins, Proposal};
use crate::{Clock, palette};

/// Rows above and below the marked ones.
const CONTEXT_ROWS: usize = 3;
const MAX_MARKED_ROWS: usize = 12;
const MAX_PROPOSALS: usize = 6;

#[derive(Template)]
#[template(path = "transaction_logs.html")]
pub(super) struct TransactionLogs<'h> {
    marked: (Zxid, Zxid),
    /// By node: the last reading of its disk that held any of the range, and the last of all.
    readings: BTreeMap<NodeId, Vec<(Micros, &'h DiskState)>>,
    /// Ranges that each log holds wholly or not at all.
    rows: Vec<(Zxid, Zxid)>,
    origins: Origins<'h>,
}

fn overlap(a: (Zxid, Zxid), b: (Zxid, Zxid)) -> bool {
    a.0 <= b.1 && b.0 <= a.1
}

fn holds(disk: &DiskState, range: &(Zxid, Zxid)) -> bool {
    disk.log.iter().any(|run| overlap(*run, *range))
}

fn range(&(first, last): &(Zxid, Zxid)) -> String {
    [first, last]
        .into_iter()
        .dedup()
        .map(words::zxid)
        .join(" – ")
}

impl<'h> TransactionLogs<'h> {
    pub(super) fn new(history: &'h History, marked: (Zxid, Zxid)) -> Option<Self> {
        let mut readings: BTreeMap<NodeId, Vec<_>> = BTreeMap::new();
        for entry in &history.entries {
            if let Event::Disk(disk) = &entry.event {
                let own = readings.entry(disk.node).or_default();
                own.push((entry.at, &**disk));
            }
        }
        for readings in readings.values_mut() {
            let held = readings.iter().rfind(|(_, disk)| holds(disk, &marked));
            let kept = held.into_iter().chain(readings.last()).copied();
            *readings = kept.dedup_by(|a, b| a.0 == b.0).collect();
        }
        let disks = readings.values().flatten().map(|(_, disk)| *disk);
        let origins = Origins::new(history, marked);
        let reused = origins.reused().take(MAX_PROPOSALS).collect_vec();
        let rows = rows(&disks.collect_vec(), marked, &reused);
        (!readings.is_empty()).then_some(Self {
            marked,
            readings,
            rows,
            origins,
        })
    }

    fn proposals(&self) -> Vec<(Zxid, Proposal<'h>)> {
        let by_zxid = self.origins.proposals.iter();
        let all = by_zxid.flat_map(|(zxid, all)| all.iter().map(|it| (*zxid, *it)));
        all.take(MAX_PROPOSALS).collect()
    }

    /// The colour of its leader and the transaction, where the row's zxid names more than one.
    fn rival(
        &self,
        disk: &DiskState,
        at: &Micros,
        row: &(Zxid, Zxid),
    ) -> Option<(String, Proposal<'h>)> {
        let held = self
            .origins
            .of(disk.node, row.0, *at)
            .filter(|_| row.0 == row.1)?;
        Some((palette::css(palette::node(held.leader)), held))
    }

    fn is_marked(&self, row: &(Zxid, Zxid)) -> bool {
        overlap(*row, self.marked)
    }
}

fn rows(disks: &[&DiskState], marked: (Zxid, Zxid), reused: &[Zxid]) -> Vec<(Zxid, Zxid)> {
    let runs = disks.iter().flat_map(|disk| &disk.log).chain([&marked]);
    let runs = runs.copied().chain(reused.iter().map(|it| (*it, *it)));
    let cuts: BTreeSet<i64> = runs
        .flat_map(|(first, last)| [first.0, last.0.saturating_add(1)])
        .collect();
    let rows = (cuts.into_iter().tuple_windows())
        .map(|(first, next)| (Zxid(first), Zxid(next - 1)))
        .filter(|row| {
            // The numbers between one epoch's last zxid and the next one's first name nothing.
            let is_lost = overlap(*row, marked) && row.0.epoch() == row.1.epoch();
            is_lost || *row == marked || disks.iter().any(|disk| holds(disk, row))
        })
        .collect_vec();
    let before = rows.partition_point(|row| row.1 < marked.0);
    let within = rows[before..].partition_point(|row| row.0 <= marked.1);
    let shown = rows
        .into_iter()
        .take(before + within.min(MAX_MARKED_ROWS) + CONTEXT_ROWS);
    shown.skip(before.saturating_sub(CONTEXT_ROWS)).collect()
}
