//! A client that keeps a session alive and records all that it asks and is told.

mod java;
mod session;

use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use zoobreak_history::{
    ClientId, CreateMode, Event, Extension, Failure, Invocation, NodeId, OpId, Outcome, Request,
    SessionId,
};

use crate::Journal;
use crate::ask::Ask;
use crate::connection::{Connection, Session};
use crate::identity::Identity;
use crate::watches::Watches;
pub use java::CutOff;
pub(crate) use java::{JavaClient, Pulse};

/// With next to no back-off, so that an outage measures the servers and not the client.
const RECONNECT_EVERY: Duration = Duration::from_millis(20);
const UNASKED_REPLY: &str = "a reply came without a request";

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
    pub(crate) identity: Option<Identity>,
    pub(crate) accepts_read_only: bool,
    /// In its present session.
    has_created_ephemeral: bool,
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
    ask: Ask,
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
            identity: None,
            accepts_read_only: false,
            has_created_ephemeral: false,
            route,
            wanted_timeout,
            session: None,
            link: None,
            watches: Watches::default(),
        }
    }

    /// Another one like it, with a session of its own.
    pub(crate) fn beside(&self) -> Self {
        Self::new(&self.journal, self.route, self.wanted_timeout)
    }

    /// Waits for a connection for as long as that takes, so nothing fails for want of one.
    pub async fn call(&mut self, request: Request) -> Result<Outcome, Stopped> {
        self.connect().await?;
        self.ask(request.into()).await
    }

    /// On the connection that it has.
    pub(crate) async fn ask(&mut self, ask: Ask) -> Result<Outcome, Stopped> {
        Ok(self.ask_all(vec![ask]).await?.remove(0))
    }

    /// Sends all before it reads a reply, and returns an outcome for each.
    pub(crate) async fn ask_all(&mut self, asks: Vec<Ask>) -> Result<Vec<Outcome>, Stopped> {
        let count = asks.len();
        self.send(asks).await?;
        let mut outcomes = self.collect().await;
        outcomes.resize_with(count, || Outcome::Unknown {
            reason: "it was not sent".into(),
        });
        Ok(outcomes)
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
        self.send(requests.into_iter().map(Ask::from).collect())
            .await
    }

    async fn send(&mut self, asks: Vec<Ask>) -> Result<(), Stopped> {
        let (Some(link), Some(session)) = (&mut self.link, &self.session) else {
            return Err(Stopped);
        };
        let read_only = (link.connection.is_read_only).then_some(Extension::OnReadOnlyServer);
        for ask in asks {
            let op = self.journal.next_operation();
            let on_wire = ask.on_wire(self.value_size);
            self.journal.recorder.record(Event::Invoke(Invocation {
                op,
                client: self.id,
                session: session.id,
                node: link.node,
                request: ask.request.clone(),
            }));
            if let Some(extension) = read_only.or(ask.extension) {
                (self.journal.recorder).record(Event::Extended { op, extension });
            }
            link.pending.push_back(Pending {
                op,
                xid: 0,
                opcode: on_wire.opcode(),
                ask,
            });
            // Part of it may have left, so it is unknown: no reply will bear xid 0.
            let Ok(xid) = link.connection.send(on_wire).await else {
                break;
            };
            link.pending.back_mut().expect("just pushed").xid = xid;
        }
        Ok(())
    }

    /// The outcomes of what was submitted, in that order. The history has the order of the replies.
    pub async fn collect(&mut self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        while let Some(link) = self.link.as_mut().filter(|link| !link.pending.is_empty()) {
            let received = link.connection.receive_reply().await;
            let answered = received.and_then(|(header, body)| {
                let place = link.pending.iter().position(|sent| sent.xid == header.xid);
                let sent = place.and_then(|place| link.pending.remove(place));
                let sent = sent.ok_or_else(|| io::Error::other(UNASKED_REPLY))?;
                let outcome = link
                    .connection
                    .outcome(&sent.ask, sent.opcode, header, &body);
                Ok((sent, header.zxid, outcome))
            });
            match answered {
                Ok((sent, zxid, outcome)) => {
                    self.record_events();
                    self.heard(zxid);
                    outcomes.push((sent.op, outcome.clone()));
                    self.complete(sent, outcome);
                }
                Err(error) => {
                    let unanswered = Vec::from_iter(link.pending.iter().map(|sent| sent.op));
                    outcomes.extend(
                        unanswered
                            .into_iter()
                            .zip(self.disconnect(&error.to_string())),
                    );
                }
            }
        }
        outcomes.sort_by_key(|(op, _)| *op);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    fn complete(&mut self, Pending { op, ask, .. }: Pending, outcome: Outcome) {
        if ask.request.is_write() && matches!(outcome, Outcome::Ok { .. }) {
            self.journal.note_written();
            self.has_created_ephemeral |=
                matches!(ask.request, Request::Create { mode, .. } if mode.is_ephemeral());
        }
        self.watches.follow(ask, &outcome);
        self.journal
            .recorder
            .record(Event::Complete { op, outcome });
    }

    pub(crate) fn below(&mut self, limit: u32) -> u32 {
        self.rng.random_range(0..limit)
    }
}
