//! `session-order`: a session never sees an older state than it has seen, on any server.

use super::findings::Findings;
use super::ledger::{Answer, Ledger};
use crate::verdict::Judgement;

pub(crate) fn check(ledger: &Ledger<'_>) -> Option<Judgement> {
    let mut findings = Findings::default();
    let mut replies = 0;
    for (op, floor) in ledger.with_floors() {
        let Some(zxid) = op.server_zxid() else {
            continue;
        };
        replies += 1;
        let Some((floor, seen)) = floor.and_then(|floor| Some((floor, floor.server_zxid()?)))
        else {
            continue;
        };
        let session = op.call.session;
        if let Some(change) = ledger.missed_by(op).filter(|change| change.zxid <= seen) {
            let (shown_by, changed) = (change.shown_by, change.zxid);
            if shown_by.call.session == session && shown_by.call.request.is_write() {
                findings.add("missed-own-write", &[shown_by, op], || {
                    format!("Session {session:#x} did not see its own write of {changed}")
                });
            } else {
                findings.add("went-back", &[shown_by, floor, op], || {
                    format!("Session {session:#x} had seen {seen}, then read a state from before {changed}")
                });
            }
        } else if zxid < seen {
            findings.add("went-back", &[floor, op], || {
                format!("Session {session:#x} had seen {seen}, then was answered from {zxid}")
            });
        }
    }
    let promise = "each showed all that its session had seen or written";
    (!ledger.ops.is_empty()).then(|| findings.conclude((replies, "replies"), promise))
}
