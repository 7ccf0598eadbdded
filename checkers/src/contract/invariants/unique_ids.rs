//! `unique-ids`: the sequence numbers under a parent rise with every create.

use itertools::Itertools;
use zoobreak_history::{CreateMode, Reply, Request, paths};

use crate::contract::findings::Findings;
use crate::contract::ledger::{Answer, Ledger};
use crate::verdict::Judgement;

pub(crate) fn check(ledger: &Ledger<'_>) -> Option<Judgement> {
    let creates = ledger.ops.iter().filter(|op| {
        matches!(
            op.call.request,
            Request::Create {
                mode: CreateMode::Sequential | CreateMode::EphemeralSequential,
                ..
            }
        )
    });
    creates.clone().next()?;
    let named = creates.filter_map(|op| match op.reply()? {
        Reply::Created { path, .. } => {
            let (parent, name) = paths::split(path);
            Some(((parent, paths::sequence(name)?, op.own_zxid()), op))
        }
        _ => None,
    });
    let named = named.sorted_by_key(|&(order, _)| order).collect_vec();
    let mut findings = Findings::default();
    for (&((parent, id, zxid), first), &((next_parent, next_id, next_zxid), second)) in
        named.iter().tuple_windows()
    {
        if (parent, id) == (next_parent, next_id) {
            findings.add("repeated", &[first, second], || {
                format!("Two creates under {parent} both got the number {id}")
            });
        } else if parent == next_parent && next_zxid < zxid {
            findings.add("went-back", &[first, second], || {
                format!("Under {parent}, the number {id} was given out after {next_id}")
            });
        }
    }
    let evidence = (named.len(), "sequence numbers");
    Some(findings.conclude(evidence, "were unique and rose"))
}
