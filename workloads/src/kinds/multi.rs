//! Moves amounts between accounts, each transfer in one multi.

use zoobreak_faults::WorkloadKind;
use zoobreak_formats::client::MAX_REQUEST_BYTES;
use zoobreak_history::{CreateMode, Outcome, Request, paths};

use crate::Stopped;
use crate::worker::{Answer, Worker};

const OPENING_BALANCE: i64 = 100;
/// Ample for the path, flags and ACL of one create.
const CREATE_BYTES: u32 = 200;

pub(super) async fn round(worker: &mut Worker) -> Result<(), Stopped> {
    // One request creates them all.
    let most = MAX_REQUEST_BYTES as u32 / (worker.load.value_size + CREATE_BYTES);
    let accounts = worker.load.keys.min(most).max(2);
    let from = worker.client.below(accounts);
    let to = (from + 1 + worker.client.below(accounts - 1)) % accounts;
    let amount = i64::from(1 + worker.client.below(10));
    let mut transfer = Vec::new();
    for (account, change) in [(from, -amount), (to, amount)] {
        let path = path(account);
        match worker.get(&path, false).await? {
            Answer::Got((balance, stat)) => transfer.push(Request::Set {
                path,
                value: balance + change,
                version: Some(stat.version),
            }),
            Answer::Missing => return open(worker, accounts).await,
            Answer::Other => return Ok(()),
        }
    }
    let outcome = worker.call(Request::Multi(transfer.into())).await?;
    worker.note_evidence(WorkloadKind::Multi, matches!(outcome, Outcome::Ok { .. }));
    Ok(())
}

async fn open(worker: &mut Worker, accounts: u32) -> Result<(), Stopped> {
    worker.client.ensure(paths::ACCOUNTS).await?;
    let create = |account| Request::Create {
        path: path(account),
        value: OPENING_BALANCE,
        mode: CreateMode::Persistent,
    };
    let creates = (0..accounts).map(create).collect();
    worker.call(Request::Multi(creates)).await.map(drop)
}

fn path(account: u32) -> Box<str> {
    format!("{}/{account}", paths::ACCOUNTS).into()
}
