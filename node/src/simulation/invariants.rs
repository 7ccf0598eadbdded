//! What must hold at every instant, whatever fails.

use std::collections::{BTreeMap, BTreeSet};

use zoobreak_formats::client::Mode;
use zoobreak_formats::snapshot::Snapshot;

use super::Node;
use crate::database::Entry;
use crate::server::Server;
use crate::settings::Settings;
use crate::units::Sid;

#[derive(Default)]
pub(super) struct Invariants {
    /// The first one broken.
    pub(super) violation: Option<String>,
    /// Every proposal ever made, and the zxid before it in its leader's log.
    proposals: BTreeMap<i64, (Entry, i64)>,
    /// Everything that some node has applied.
    committed: BTreeSet<i64>,
    trees: BTreeMap<i64, Snapshot>,
    checked_up_to: BTreeMap<Sid, i64>,
    leaders: BTreeMap<i64, Sid>,
}

impl Invariants {
    pub(super) fn report(&mut self, violation: String) {
        self.violation.get_or_insert(violation);
    }

    pub(super) fn last_committed(&self) -> i64 {
        self.committed.last().copied().unwrap_or(0)
    }

    pub(super) fn epochs_led(&self) -> usize {
        self.leaders.len()
    }

    pub(super) fn note_entry(&mut self, entry: &Entry, server: Option<&Server>) {
        let predecessor = || server.expect("it has just run").zxid_before(entry.zxid);
        let (known, _) = self
            .proposals
            .entry(entry.zxid)
            .or_insert_with(|| (entry.clone(), predecessor()));
        if known != entry {
            self.report(format!("two transactions under {:#x}", entry.zxid));
        }
    }

    /// `zxid` and the proposals before it, newest first, down to 0.
    fn lineage(&self, zxid: i64) -> impl Iterator<Item = i64> {
        std::iter::successors(Some(zxid), |zxid| {
            self.proposals.get(zxid).map(|(_, before)| *before)
        })
    }

    fn descends_from(&self, zxid: i64, ancestor: i64) -> bool {
        self.lineage(zxid).find(|zxid| *zxid <= ancestor) == Some(ancestor)
    }

    pub(super) fn check_node(
        &mut self,
        sid: Sid,
        settings: &Settings,
        nodes: &BTreeMap<Sid, Node>,
    ) {
        let Node {
            server: Some(server),
            disk,
            ..
        } = &nodes[&sid]
        else {
            return;
        };
        if server.mode() == Some(Mode::Leader)
            && *self.leaders.entry(disk.epochs.current).or_insert(sid) != sid
        {
            self.report(format!("two leaders in epoch {}", disk.epochs.current));
        }
        let applied = server.applied_zxid();
        if applied == 0 || self.checked_up_to.insert(sid, applied) == Some(applied) {
            return;
        }
        if !self.committed.contains(&applied) {
            let last = self.last_committed();
            if !self.descends_from(applied, last) {
                self.report(format!(
                    "history forks: {applied:#x} does not follow {last:#x}"
                ));
            }
            let news: Vec<i64> = self
                .lineage(applied)
                .take_while(|zxid| *zxid > last)
                .collect();
            self.committed.extend(news);
            self.check_disks(settings, nodes);
        }
        let tree = server.tree();
        if *self.trees.entry(applied).or_insert_with(|| tree.clone()) != tree {
            self.report(format!("trees differ at {applied:#x}"));
        }
    }

    pub(super) fn check_disks(&mut self, settings: &Settings, nodes: &BTreeMap<Sid, Node>) {
        let last = self.last_committed();
        let holders = settings
            .voters
            .iter()
            .filter(|sid| self.descends_from(nodes[sid].disk.last_zxid(), last));
        if holders.count() * 2 <= settings.voters.len() {
            self.report(format!(
                "committed but not on a majority of disks: {last:#x}"
            ));
        }
        if nodes
            .values()
            .any(|node| node.disk.epochs.accepted < node.disk.epochs.current)
        {
            self.report("a node's epoch files would stop it from starting".into());
        }
    }
}
