//! The lock recipe, with fencing tokens, among members that each keep an ephemeral znode.
//!
//! The clients crash in turn, one every session timeout, so that sessions also end by expiry. The
//! first does so at once, so that even an early fault meets a session that is about to expire.

use std::time::Duration;

use tokio::time::Instant;
use zoobreak_faults::WorkloadKind;
use zoobreak_history::{CreateMode, Request, SessionId, paths};

use crate::Stopped;
use crate::worker::{Answer, Worker};

const LOCK: &str = "/zoobreak/lock";
const MEMBERS: &str = "/zoobreak/members";
/// How often a waiting client writes, which proves that its session lives.
const HEARTBEAT: Duration = Duration::from_millis(100);
const WAIT_AT_MOST: Duration = Duration::from_secs(2);
/// One crash in this many is of the lock's holder. It stops the others for a session timeout.
const CRASHES_PER_HOLDER_CRASH: u32 = 4;

#[derive(Default)]
pub(super) struct Member {
    /// The session that has a znode among the members, and its path.
    joined: Option<(SessionId, Box<str>)>,
    next_crash: Option<Instant>,
}

pub(super) async fn round(worker: &mut Worker, member: &mut Member) -> Result<(), Stopped> {
    let session = worker.client.session().await?;
    let Some((_, own)) = member
        .joined
        .as_ref()
        .filter(|(owner, _)| *owner == session)
    else {
        let value = worker.unique_value();
        let path = format!("{MEMBERS}/{value}");
        let created = worker.create(&path, value, CreateMode::Ephemeral).await?;
        member.joined = created.map(|path| (session, path));
        return Ok(());
    };
    let timeout = worker.client.session_timeout();
    // A holder's crash in the first round would leave a short run with nothing to judge.
    let may_die_holding = member.next_crash.is_some();
    let first_crash = || Instant::now() + timeout * worker.rank;
    let crashes = *member.next_crash.get_or_insert_with(first_crash) <= Instant::now();
    if !crashes || may_die_holding && worker.client.below(CRASHES_PER_HOLDER_CRASH) == 0 {
        worker.list(MEMBERS, false).await?;
        contend(worker, session, own, !crashes).await?;
    }
    if crashes {
        worker.client.abandon_session();
        member.next_crash = Some(Instant::now() + timeout * worker.load.clients);
    }
    Ok(())
}

async fn contend(
    worker: &mut Worker,
    session: SessionId,
    member: &str,
    release: bool,
) -> Result<(), Stopped> {
    let (prefix, value) = (format!("{LOCK}/{session:x}-"), worker.unique_value());
    let Some(own) = worker
        .create(&prefix, value, CreateMode::EphemeralSequential)
        .await?
    else {
        return Ok(());
    };
    let give_up = Instant::now() + WAIT_AT_MOST;
    while Instant::now() < give_up {
        let line = worker.list(LOCK, false).await?;
        let Some(place) = line.iter().position(|path| **path == *own) else {
            break;
        };
        match &line[..place] {
            [] => {
                write_token(worker, session, &own).await?;
                break;
            }
            // Left by a create or delete whose outcome was unknown.
            ahead if let Some(stray) = ahead.iter().find(|path| path.starts_with(&prefix)) => {
                worker.delete(stray).await?;
            }
            [.., predecessor] => {
                if let Answer::Got(_) = worker.get(predecessor, true).await? {
                    worker.client.await_event(HEARTBEAT).await;
                    worker.set(member, worker.unique_value(), None).await?;
                }
            }
        }
    }
    if release {
        worker.delete(&own).await?;
    }
    Ok(())
}

/// Only within the session that holds the lock: the server refuses it once that has expired.
async fn write_token(worker: &mut Worker, session: SessionId, own: &str) -> Result<(), Stopped> {
    let request = Request::Set {
        path: paths::FENCED.into(),
        value: paths::sequence(own).unwrap_or_default(),
        version: None,
    };
    let mut written = worker.call_in(session, request.clone()).await?;
    if let Answer::Missing = written {
        worker.client.ensure(paths::FENCED).await?;
        written = worker.call_in(session, request).await?;
    }
    worker.note_evidence(WorkloadKind::Lock, written.is_got());
    Ok(())
}
