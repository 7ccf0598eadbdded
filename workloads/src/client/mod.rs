//! A client that keeps a session alive and records all that it asks and is told.

mod java;
mod session;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use zoobreak_history::{
    ClientId, CreateMode, Event, Failure, Invocation, NodeId, OpId, Outcome, Request, SessionId,
};

use crate::connection::{Connection, Session};
use crate::watches::Watches;
use crate::{Journal, translate};
pub use java::CutOff;
pub(crate) use java::{JavaClient, Pulse};

/// With next to no back-off, so that an outage measures the servers and not the client.
const RECONNECT_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Always this server, so that each server's view is sampled whatever happens.
    Pinned(NodeId),
    /// Any server, drawn anew at each connect.
    Roaming,
}

/// The client was told to stop.
#[derive(Debug)]
pub struct Stopped;

pub struct Client {
    id: ClientId,
    pub(crate) journal: Rc<Journal>,
    pub(crate) rng: ChaCha8Rng,
    pub(crate) value_size: usize,
    pub(crate) stop: Option<watch::Receiver<bool>>,
    route: Route,
    wanted_timeout: Duration,
    session: Option<Session>,
    link: Option<Link>,
    watches: Watches,
}

struct Link {
    connection: Connection,
    node: NodeId,
    last_heard: Instant,
    pending: VecDeque<Pending>,
}

/// Sent and not yet answered.
struct Pending {
    op: OpId,
    xid: i32,
    opcode: i32,
    is_write: bool,
    /// The request, if it sets a watch.
    watch: Option<Request>,
}

impl Client {
    pub fn new(journal: &Rc<Journal>, route: Route, session_timeout: Duration) -> Self {
        let id = journal.next_client();
        let mut rng = ChaCha8Rng::seed_from_u64(journal.seed);
        rng.set_stream(id.into());
        let (journal, wanted_timeout) = (journal.clone(), session_timeout);
        Self {
            id,
            journal,
            rng,
            value_size: 0,
            stop: None,
            route,
            wanted_timeout,
            session: None,
            link: None,
            watches: Watches::default(),
        }
    }

    /// Waits for a connection for as long as that takes, so nothing fails for want of one.
    pub async fn call(&mut self, request: Request) -> Result<Outcome, Stopped> {
        self.submit(vec![request]).await?;
        Ok(self
            .collect()
            .await
            .pop()
            .expect("one request has one outcome"))
    }

    /// As `call`, but `None` if the session has ended, with all that it held.
    pub(crate) async fn call_in(
        &mut self,
        session: SessionId,
        request: Request,
    ) -> Result<Option<Outcome>, Stopped> {
        if self.session().await? != session {
            return Ok(None);
        }
        self.send(vec![request]).await?;
        Ok(self.collect().await.pop())
    }

    pub(crate) async fn session(&mut self) -> Result<SessionId, Stopped> {
        self.connect().await?;
        self.session
            .as_ref()
            .map(|session| session.id)
            .ok_or(Stopped)
    }

    /// Creates a persistent znode unless it exists, and tries until one of the two is certain.
    pub async fn ensure(&mut self, path: &str) -> Result<(), Stopped> {
        self.ensure_holding(path, None).await
    }

    /// Without `initial`, each try has a unique value.
    pub(crate) async fn ensure_holding(
        &mut self,
        path: &str,
        initial: Option<i64>,
    ) -> Result<(), Stopped> {
        loop {
            let value = initial.unwrap_or_else(|| self.journal.unique_value());
            match self
                .call(Request::Create {
                    path: path.into(),
                    value,
                    mode: CreateMode::Persistent,
                })
                .await?
            {
                Outcome::Ok { .. }
                | Outcome::Failed {
                    error: Failure::NodeExists,
                    ..
                } => return Ok(()),
                Outcome::Failed {
                    error: Failure::NoNode,
                    ..
                } => {
                    let parent = path.rsplit_once('/').map_or("/", |(parent, _)| parent);
                    Box::pin(self.ensure(parent)).await?;
                }
                _ => sleep(RECONNECT_EVERY).await,
            }
        }
    }

    /// Sends requests without waiting for their replies.
    pub async fn submit(&mut self, requests: Vec<Request>) -> Result<(), Stopped> {
        self.connect().await?;
        self.send(requests).await
    }

    async fn send(&mut self, requests: Vec<Request>) -> Result<(), Stopped> {
        let (Some(link), Some(session)) = (&mut self.link, &self.session) else {
            return Err(Stopped);
        };
        for request in requests {
            let op = self.journal.next_operation();
            let on_wire = translate::request(&request, self.value_size);
            link.pending.push_back(Pending {
                op,
                xid: 0,
                opcode: on_wire.opcode(),
                is_write: request.is_write(),
                watch: Watches::sets_one(&request).then(|| request.clone()),
            });
            let call = Invocation {
                op,
                client: self.id,
                session: session.id,
                node: link.node,
                request,
            };
            self.journal.recorder.record(Event::Invoke(call));
            // Part of it may have left, so it is unknown: no reply will bear xid 0.
            let Ok(xid) = link.connection.send(&on_wire).await else {
                break;
            };
            link.pending.back_mut().expect("just pushed").xid = xid;
        }
        Ok(())
    }

    /// The outcomes of what was submitted.
    pub async fn collect(&mut self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        while let Some(link) = &mut self.link
            && let Some(&Pending {
                op,
                xid,
                opcode,
                is_write,
                ..
            }) = link.pending.front()
        {
            match link.connection.receive(xid).await {
                Ok((header, body)) => {
                    let watch = link.pending.pop_front().and_then(|sent| sent.watch);
                    self.record_events();
                    self.heard(header.zxid);
                    let outcome = translate::outcome(opcode, header, &body);
                    if is_write && matches!(outcome, Outcome::Ok { .. }) {
                        self.journal.note_written();
                    }
                    if let Some(request) = watch {
                        self.watches.add(request, &outcome);
                    }
                    self.journal.recorder.record(Event::Complete {
                        op,
                        outcome: outcome.clone(),
                    });
                    outcomes.push(outcome);
                }
                Err(error) => outcomes.extend(self.disconnect(&error.to_string())),
            }
        }
        outcomes
    }

    pub(crate) fn below(&mut self, limit: u32) -> u32 {
        self.rng.random_range(0..limit)
    }
}
