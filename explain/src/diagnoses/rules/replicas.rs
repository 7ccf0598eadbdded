//! What a node's syncs show of its data: history that it lost, or should not have.

use std::collections::BTreeMap;

use zoobreak_history::{Micros, NodeId, SyncKind, Zxid};

use super::{Judge, SECOND};
use crate::diagnoses::{Clue, Kind, Note};

/// A follower is behind by fewer transactions than this, and for less time, unless data was lost.
const LAG: (i64, Micros) = (1000, 2 * SECOND);

#[derive(Clone)]
struct Sync {
    kind: SyncKind,
    zxid: Zxid,
    note: Note,
}

#[derive(Default)]
struct Replica {
    /// The sync that has not reached NEWLEADER yet, in this process.
    begun: Option<Sync>,
    /// The last that did.
    done: Option<Sync>,
    /// 3.4 does not log it.
    logs_new_leader: bool,
    /// It came back with less than that, and has had no sync since.
    lacks_history: bool,
    /// The zxid of the last client that it refused, and since when.
    refusing: Option<(Zxid, Micros)>,
}

#[derive(Default)]
pub(super) struct Replicas {
    by_node: BTreeMap<NodeId, Replica>,
}

impl Judge {
    pub(super) fn replica(&mut self, note: &Note) {
        let (at, node) = (note.quote.at, note.quote.node);
        let replica = self.replicas.by_node.entry(node).or_default();
        match note.clue {
            Clue::Started => replica.begun = None,
            Clue::Standalone => drop(self.facts.standalone.insert(node)),
            Clue::Established(_) => self.facts.leader_lacked_data |= replica.lacks_history,
            Clue::Sync(kind, zxid) => {
                let note = note.clone();
                self.sync(Sync { kind, zxid, note });
            }
            Clue::NewLeader => {
                (replica.done, replica.logs_new_leader) = (replica.begun.take(), true)
            }
            Clue::UpToDate => replica.lacks_history = false,
            Clue::SnapshotRead(zxid) => {
                self.facts.had_a_snapshot.insert(node);
                let is_past = |sync: &&Sync| {
                    sync.kind == SyncKind::Trunc && sync.zxid < zxid && zxid.counter() > 0
                };
                if let Some(sync) = replica.begun.as_ref().filter(is_past).cloned() {
                    let finding = format!(
                        "{} cut its log back to {}, and then loaded a snapshot of {zxid}.",
                        self.who(node),
                        sync.zxid
                    );
                    self.report(
                        Kind::SnapshotPastTruncation,
                        Some(node),
                        finding,
                        None,
                        [&sync.note, note],
                    );
                }
            }
            Clue::CameBackWith { zxid, epoch } => {
                let lost = replica.done.take_if(|sync| zxid < sync.zxid);
                // With its old epoch it cannot outvote those that have the transactions.
                if let Some(sync) =
                    lost.filter(|sync| sync.zxid.counter() > 0 && epoch > sync.zxid.epoch())
                {
                    replica.lacks_history = true;
                    let finding = format!(
                        "Node {node} was brought up to {}. After a restart it has only {zxid}, but the \
                         later epoch {epoch}, so it can win an election and erase the rest.",
                        sync.zxid
                    );
                    let doubt = "forceSync=no, or files that were removed, look the same as a bug.";
                    self.report(
                        Kind::HistoryLost,
                        Some(node),
                        finding,
                        Some(doubt),
                        [&sync.note, note],
                    );
                }
            }
            Clue::ClientAhead { seen, last } => {
                // Several clients take turns, so it goes by the first that is still ahead.
                let is_still_ahead =
                    |(zxid, then): &(Zxid, Micros)| *zxid > last && at < then + 60 * SECOND;
                let (_, since) = *replica.refusing.insert(
                    replica
                        .refusing
                        .filter(is_still_ahead)
                        .unwrap_or((seen, at)),
                );
                if is_far_ahead(seen, last) || at >= since + LAG.1 {
                    let finding = format!(
                        "{} refuses a client that has seen zxid {seen}, since its own last is {last}. \
                         The data was wiped or restored, or the client comes from another ensemble.",
                        self.who(node)
                    );
                    self.report(Kind::ClientAhead, Some(node), finding, None, [note]);
                }
            }
            _ => {}
        }
    }

    fn sync(&mut self, sync: Sync) {
        let node = sync.note.quote.node;
        let who = self.who(node);
        let replica = self.replicas.by_node.entry(node).or_default();
        let (kind, note) = (sync.kind, sync.note.clone());
        if kind == SyncKind::Snap {
            self.facts.had_a_snapshot.insert(node);
        }
        replica.done = None;
        let cut = replica
            .begun
            .replace(sync)
            .filter(|_| replica.logs_new_leader);
        if let Some(cut) = cut.filter(|cut| cut.kind != SyncKind::Diff && kind == SyncKind::Diff) {
            let finding = format!(
                "{who} lost its leader between {} and NEWLEADER, and was next sent only a DIFF.",
                cut.kind
            );
            let doubt =
                "Logs do not show whether anything that it had by then is missing from its files.";
            self.report(
                Kind::InterruptedSync,
                Some(node),
                finding,
                Some(doubt),
                [&cut.note, &note],
            );
        }
    }
}

fn is_far_ahead(seen: Zxid, last: Zxid) -> bool {
    let counter = i64::from(seen.counter());
    match seen.epoch().saturating_sub(last.epoch()) {
        0 => {
            last.counter() == 0 && last.epoch() == 0 || counter - i64::from(last.counter()) > LAG.0
        }
        1 => counter > LAG.0,
        _ => counter > 0,
    }
}
