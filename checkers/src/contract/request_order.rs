//! `request-order`: pipelined requests are answered, and take effect, in the order of sending.
//!
//! That a read shows the writes sent before it is for `session-order`.

use rustc_hash::FxHashMap;
use zoobreak_history::{History, Micros};

use super::findings::Findings;
use super::ledger::{Answer, Ledger, Op};
use crate::verdict::Judgement;

pub(crate) fn check(history: &History, ledger: &Ledger<'_>) -> Judgement {
    let mut findings = Findings::default();
    let pipelined = replies(history, &mut findings);
    for (write, floor) in ledger.with_floors() {
        if let (Some(zxid), Some(earlier)) = (write.own_zxid(), floor)
            && earlier.server_zxid() >= Some(zxid)
        {
            findings.add("write-overtook", &[earlier, write], || {
                format!("A write took effect as {zxid}, before a request that its session had sent earlier")
            });
        }
    }
    let promise = "were answered, and took effect, in the order of sending";
    findings.conclude((pipelined, "pipelined requests"), promise)
}

/// Returns how many of the answered requests were sent while an earlier one was in flight.
fn replies(history: &History, findings: &mut Findings) -> usize {
    // The ledger lacks those on read-only servers, whose replies are in order like any others.
    let operations = history.operations();
    let mut answered_last: FxHashMap<_, Op> = FxHashMap::default();
    let mut pipelined = 0;
    for op in operations.iter().filter(|op| op.returned() < Micros::MAX) {
        let Some(earlier) = answered_last.insert(op.call.client, op) else {
            continue;
        };
        pipelined += usize::from(op.invoked < earlier.returned());
        if op.returned() < earlier.returned() {
            findings.add("reply-overtook", &[earlier, op], || {
                "A request was answered before one that was sent earlier on its connection".into()
            });
        }
    }
    pipelined
}
