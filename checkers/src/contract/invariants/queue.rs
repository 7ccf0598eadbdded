//! `queue`: items leave in the order they came, once each, and unchanged.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use zoobreak_history::{Micros, paths};

use crate::contract::findings::Findings;
use crate::contract::ledger::{Answer, Ledger, Op};
use crate::verdict::Judgement;

pub(crate) fn check(ledger: &Ledger<'_>) -> Option<Judgement> {
    let items = ledger
        .children(paths::QUEUE)
        .sorted_by_key(|&(_, path)| paths::sequence(path));
    let items = Some(items.collect_vec()).filter(|items| !items.is_empty())?;
    let creates = items.iter().flat_map(|&(id, _)| ledger.creates.of(id));
    // Each value with the item that holds it. An unknown create does not learn the name.
    let mut homes: FxHashMap<i64, Option<(&str, Op)>> = creates
        .filter_map(|create| Some((create.value()?, None)))
        .collect();
    let mut findings = Findings::default();
    let (mut enqueued, mut dequeued) = (0, 0);
    // Of the items so far, the one that was certainly there the longest, and until when.
    let mut oldest: Option<(Micros, &str, Op)> = None;
    for (id, path) in items {
        let sightings = ledger.sightings.of(id);
        for (value, op) in sightings
            .iter()
            .filter_map(|seen| Some((seen.value?, seen.op)))
        {
            match homes
                .get_mut(&value)
                .map(|home| *home.get_or_insert((path, op)))
            {
                None => findings.add("never-enqueued", &[op], || {
                    format!("{path} holds {value}, which nobody enqueued")
                }),
                Some((home, first)) if home != path => {
                    findings.add("duplicated", &[first, op], || {
                        format!("{value} was enqueued once, but is in both {home} and {path}")
                    })
                }
                Some(_) => {}
            }
        }
        let takers = ledger
            .deletes
            .of(id)
            .iter()
            .filter(|delete| delete.acknowledged());
        let takers = takers.map(|delete| delete.op).collect_vec();
        dequeued += takers.len();
        if takers.len() > 1 {
            findings.add("dequeued-twice", &takers[..2], || {
                format!("{path} was dequeued twice")
            });
        }
        if let (Some(&taker), Some((until, older, proof))) = (takers.first(), oldest)
            && taker.returned() < until
        {
            findings.add("overtaken", &[proof, taker], || {
                format!("{path} was dequeued before anyone had tried to dequeue {older}")
            });
        }
        if let Some(seen) = sightings.first() {
            enqueued += 1;
            let until = ledger.first_delete(id);
            if oldest.is_none_or(|(longest, ..)| until > longest) {
                oldest = Some((until, path, seen.op));
            }
        }
    }
    let promise = format!("were queued, and {dequeued} left in order, once each");
    Some(findings.conclude((enqueued, "items"), &promise))
}
