//! `linearizable-writes`. Zxids give the one order that the writes can have, so there is no
//! search: that order must agree with real time and with every result.

use itertools::Itertools;
use zoobreak_history::CreateMode;

use super::findings::Findings;
use super::ledger::{Answer, Ledger, Op};
use super::{refusals, versions};
use crate::verdict::Judgement;

pub(crate) fn check(ledger: &Ledger<'_>) -> Option<Judgement> {
    let mut writes = ledger
        .ops
        .iter()
        .filter(|op| op.call.request.is_write())
        .peekable();
    writes.peek()?;
    let acknowledged: Vec<Op> = writes.filter(|op| op.reply().is_some()).collect();
    let mut findings = Findings::default();
    real_time(ledger, &acknowledged, &mut findings);
    distinct_zxids(&acknowledged, &mut findings);
    existence(ledger, &mut findings);
    let versions = versions::check(ledger, &mut findings);
    refusals::check(ledger, &versions, &mut findings);
    let evidence = (acknowledged.len(), "acknowledged writes");
    let promise = "have one order that agrees with their results and with real time";
    Some(findings.conclude(evidence, promise))
}

/// Whatever any server had applied before a write was sent, the write comes after.
fn real_time(ledger: &Ledger<'_>, writes: &[Op<'_>], findings: &mut Findings) {
    let answered = ledger
        .ops
        .iter()
        .filter_map(|op| Some((op.returned(), op.server_zxid()?, op)));
    let mut answered = answered.sorted_by_key(|&(at, ..)| at).peekable();
    let mut highest = None;
    for &write in writes {
        while let Some((_, zxid, op)) = answered.next_if(|&(at, ..)| at < write.invoked) {
            if highest.is_none_or(|(high, _)| zxid > high) {
                highest = Some((zxid, op));
            }
        }
        if let Some((high, earlier)) = highest
            && let Some(zxid) = write.own_zxid().or(write.server_zxid())
            && zxid <= high
        {
            findings.add("against-real-time", &[earlier, write], || {
                format!(
                    "A write was ordered at {zxid}, though it was sent after a reply from {high}"
                )
            });
        }
    }
}

fn distinct_zxids(writes: &[Op<'_>], findings: &mut Findings) {
    let numbered = writes.iter().filter_map(|&op| Some((op.own_zxid()?, op)));
    for ((zxid, first), (next, second)) in numbered.sorted_by_key(|&(zxid, _)| zxid).tuple_windows()
    {
        if zxid == next {
            findings.add("same-zxid", &[first, second], || {
                format!("Two writes were acknowledged under zxid {zxid}")
            });
        }
    }
}

/// Creates and deletes of a znode alternate, and nothing is set after the last delete.
fn existence(ledger: &Ledger<'_>, findings: &mut Findings) {
    for (id, path) in ledger.paths() {
        let (creates, deletes) = (ledger.creates.of(id), ledger.deletes.of(id));
        let mut created = creates.iter().filter(|create| create.acknowledged());
        let mut deleted = deletes.iter().filter(|delete| delete.acknowledged());

        if !creates
            .iter()
            .any(|create| create.mode().is_some_and(CreateMode::is_ephemeral))
            && let Some(surplus) = created.nth(deletes.len() + 1)
        {
            findings.add("created-twice", &[creates[0].op, surplus.op], || {
                format!("{path} was created again without having been deleted")
            });
        }
        let Some(delete) = deleted.next().filter(|_| creates.len() <= 1) else {
            continue;
        };
        let after_delete = |op: &Op| op.own_zxid() > delete.op.server_zxid();
        let mut sets = ledger.sets.of(id).iter().map(|set| set.op);
        if let Some(write) = deleted
            .next()
            .map(|again| again.op)
            .or_else(|| sets.find(after_delete))
        {
            findings.add("written-after-delete", &[delete.op, write], || {
                format!("{path} was deleted, and a later write to it succeeded")
            });
        }
    }
}
