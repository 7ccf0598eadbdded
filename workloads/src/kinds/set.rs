//! Creates znodes, each of which must be there at the end.

use std::convert::Infallible;

use zoobreak_history::{CreateMode, Failure, Outcome, Request};

use crate::crowd::Worker;
use crate::{ROOT, Stopped};

/// Per parent, so that no listing is huge.
const BUCKET: i64 = 10_000;

pub(super) async fn run(worker: &mut Worker) -> Result<Infallible, Stopped> {
    loop {
        let value = worker.unique_value();
        let parent = format!("{ROOT}/set/{}", value / BUCKET);
        let request = Request::Create {
            path: format!("{parent}/{value}").into(),
            value,
            mode: CreateMode::Persistent,
        };
        if let Outcome::Failed {
            error: Failure::NoNode,
            ..
        } = worker.call(request).await?
        {
            worker.client.ensure(&parent).await?;
        }
    }
}
