//! Reads, writes and versioned writes of unique values, on a few znodes.

use std::collections::HashMap;
use std::convert::Infallible;

use zoobreak_history::{Failure, Outcome, Reply, Request};

use crate::crowd::Worker;
use crate::{ROOT, Stopped};

pub(super) async fn run(worker: &mut Worker) -> Result<Infallible, Stopped> {
    let mut versions = HashMap::new();
    loop {
        let key = worker.client.below(worker.load.keys);
        let name = format!("{ROOT}/register/{key}");
        let (path, value) = (name.as_str().into(), worker.unique_value());
        let request = match worker.client.below(5) {
            0 | 1 => Request::Get { path, watch: false },
            2 | 3 => Request::Set {
                path,
                value,
                version: None,
            },
            _ => Request::Set {
                path,
                value,
                version: Some(versions.get(&key).copied().unwrap_or(0)),
            },
        };
        match worker.call(request).await? {
            Outcome::Ok {
                reply: Reply::Stat(stat) | Reply::Data { stat, .. },
                ..
            } => {
                versions.insert(key, stat.version);
            }
            Outcome::Failed {
                error: Failure::NoNode,
                ..
            } => worker.client.ensure(&name).await?,
            _ => {}
        }
    }
}
