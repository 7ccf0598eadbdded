//! `fencing`: what the lock guards never gets a write from an earlier holder after a later one.

use itertools::Itertools;
use zoobreak_history::paths;

use crate::contract::findings::Findings;
use crate::contract::ledger::{Answer, Ledger};
use crate::verdict::Judgement;

pub(crate) fn check(ledger: &Ledger<'_>) -> Option<Judgement> {
    // A write of unknown outcome may land after its holder has released the lock.
    let writes = ledger.sets.of(ledger.id(paths::FENCED)?).iter();
    let writes = writes.filter_map(|set| Some((set.op.own_zxid()?, set.value()?, set.op)));
    let writes = writes.sorted_by_key(|&(zxid, ..)| zxid).collect_vec();
    let mut findings = Findings::default();
    for (&(_, token, first), &(_, next, second)) in writes.iter().tuple_windows() {
        if next < token {
            findings.add("token-went-back", &[first, second], || {
                format!("The holder of token {next} wrote after the holder of token {token}")
            });
        } else if next == token && first.call.session != second.call.session {
            findings.add("token-shared", &[first, second], || {
                format!("Two sessions held the lock with token {token}")
            });
        }
    }
    let evidence = (writes.len(), "writes under the lock");
    Some(findings.conclude(evidence, "came in the order of their tokens"))
}
