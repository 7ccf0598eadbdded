//! `constant-total`: a transfer happens whole or not at all, so the accounts keep their sum.

use std::collections::BTreeMap;

use itertools::Itertools;
use zoobreak_history::{Event, History, Zxid, paths};

use crate::contract::findings::Findings;
use crate::contract::ledger::{Ledger, Op, SeenZnode};
use crate::verdict::Judgement;

pub(crate) fn check(history: &History, ledger: &Ledger<'_>) -> Option<Judgement> {
    let accounts = ledger.children(paths::ACCOUNTS).collect_vec();
    accounts.first()?;
    let opening = |&(id, _): &_| ledger.creates.of(id).first()?.value().map(i128::from);
    let total = accounts.iter().filter_map(opening).sum();
    let balances = accounts
        .iter()
        .map(|&(id, _)| balances(ledger.sightings.of(id)));
    let mut findings = Findings::default();
    let states = check_states(&balances.collect_vec(), total, &mut findings)
        + check_replicas(history, total, &mut findings);
    let evidence = (states, "states of the accounts");
    let promise = format!("each summed to {total}");
    Some(findings.conclude(evidence, &promise))
}

/// What an account certainly held, in every state from one zxid through another.
struct Balance<'h> {
    amount: i64,
    from: Zxid,
    through: Zxid,
    shown_by: Op<'h>,
}

fn balances<'h>(sightings: &[SeenZnode<'h>]) -> Vec<Balance<'h>> {
    let with_value = sightings.iter().filter(|seen| seen.value.is_some());
    let versions = with_value
        .dedup_by(|a, b| a.stat.version == b.stat.version)
        .collect_vec();
    let balance = |(index, seen): (usize, &&SeenZnode<'h>)| {
        let next = versions.get(index + 1).map(|next| next.stat);
        let next = next.filter(|next| next.version - 1 == seen.stat.version);
        Balance {
            amount: seen.value.unwrap_or_default(),
            from: seen.stat.mzxid,
            through: next.map_or(seen.stat.mzxid, |next| Zxid(next.mzxid.0.saturating_sub(1))),
            shown_by: seen.op,
        }
    };
    versions.iter().enumerate().map(balance).collect()
}

/// Sums the accounts after each transaction at which all are known. Gives the number of those.
fn check_states(accounts: &[Vec<Balance<'_>>], total: i128, findings: &mut Findings) -> usize {
    let numbered = accounts.iter().enumerate();
    let changes = numbered.flat_map(|(account, all)| all.iter().map(move |new| (account, new)));
    let changes = changes.sorted_by_key(|(_, new)| new.from).collect_vec();
    let mut current: Vec<Option<&Balance>> = vec![None; accounts.len()];
    let (mut states, mut last_sum) = (0, total);
    for transaction in changes.chunk_by(|a, b| a.1.from == b.1.from) {
        let zxid = transaction[0].1.from;
        for &(account, new) in transaction {
            current[account] = Some(new);
        }
        let amount = |held: &Option<&Balance>| {
            held.filter(|held| held.through >= zxid)
                .map(|held| i128::from(held.amount))
        };
        let Some(sum) = current.iter().map(amount).sum::<Option<i128>>() else {
            continue;
        };
        states += 1;
        if std::mem::replace(&mut last_sum, sum) != sum && sum != total {
            let ops = transaction
                .iter()
                .map(|(_, new)| new.shown_by)
                .collect_vec();
            findings.add("total-changed", &ops, || {
                format!("After transaction {zxid} the accounts sum to {sum}, not {total}")
            });
        }
    }
    states
}

fn check_replicas(history: &History, total: i128, findings: &mut Findings) -> usize {
    let mut sums = BTreeMap::new();
    let mut states = 0;
    for entry in &history.entries {
        let Event::Replica(part) = &entry.event else {
            continue;
        };
        let key = (part.node, part.round);
        for znode in &part.znodes {
            if paths::split(&znode.path).0 == paths::ACCOUNTS {
                *sums.entry(key).or_default() += i128::from(znode.value.unwrap_or_default());
            }
        }
        let whole: Option<i128> = part.last.then(|| sums.remove(&key)).flatten();
        if let Some(sum) = whole.filter(|_| part.settled) {
            states += 1;
            if sum != total {
                findings.add("total-changed", &[], || {
                    format!(
                        "At the end node {}'s accounts sum to {sum}, not {total}",
                        part.node
                    )
                });
            }
        }
    }
    states
}
