//! What shows that a transaction was committed. No line says so of a single one.

use std::collections::BTreeMap;

use zoobreak_history::{Epoch, NodeId, Zxid};

use crate::diagnoses::Note;

/// A node drops the tail of its history, so older epochs than these prove nothing more.
const KEPT_EPOCHS: usize = 32;

/// A zxid, and the line that gives it.
#[derive(Clone)]
pub(super) struct Mark {
    pub(super) zxid: Zxid,
    pub(super) note: Note,
}

/// The highest mark of each epoch.
#[derive(Clone, Default)]
pub(super) struct Marks(BTreeMap<Epoch, Mark>);

impl Marks {
    pub(super) fn raise(&mut self, mark: &Mark) {
        let is_higher = |old: &Mark| old.zxid < mark.zxid;
        // With a counter of 0 it names an epoch, and no transaction.
        if mark.zxid.counter() > 0 && self.of(mark.zxid.epoch()).is_none_or(is_higher) {
            self.0.insert(mark.zxid.epoch(), mark.clone());
        }
        if self.0.len() > KEPT_EPOCHS {
            self.0.pop_first();
        }
    }

    pub(super) fn of(&self, epoch: Epoch) -> Option<&Mark> {
        self.0.get(&epoch)
    }

    pub(super) fn last(&self) -> Option<&Mark> {
        self.0.values().next_back()
    }

    /// Keeps what a history that ends at `end` holds of them.
    pub(super) fn cut_at(&mut self, end: Zxid) {
        if let Some(mark) = self.0.get_mut(&end.epoch()) {
            mark.zxid = mark.zxid.min(end);
        }
        (self.0).retain(|_, mark| mark.zxid <= end && mark.zxid.counter() > 0);
    }
}

/// How far each node's log went in each epoch, as votes show it.
#[derive(Default)]
pub(super) struct Holdings(BTreeMap<NodeId, Marks>);

impl Holdings {
    pub(super) fn record(&mut self, node: NodeId, mark: &Mark) {
        let marks = self.0.entry(node).or_default();
        match mark.zxid {
            Zxid(..=0) => marks.cut_at(Zxid(0)),
            _ => marks.raise(mark),
        }
    }

    /// After a wipe or a restore, epochs are used again.
    pub(super) fn forget_from(&mut self, epoch: Epoch) {
        for marks in self.0.values_mut() {
            marks.0.split_off(&epoch);
        }
    }

    /// The nodes that had transactions of this epoch, the furthest first.
    pub(super) fn in_epoch(&self, epoch: Epoch) -> Vec<(NodeId, &Mark)> {
        let nodes = self.0.iter();
        let held = nodes.filter_map(|(node, marks)| Some((*node, marks.of(epoch)?)));
        let mut held = Vec::from_iter(held);
        held.sort_by_key(|(_, mark)| std::cmp::Reverse(mark.zxid));
        held
    }
}
