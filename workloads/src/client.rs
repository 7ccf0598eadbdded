//! A client that keeps a session alive and records all that it asks and is told.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::net::SocketAddrV4;
use std::rc::Rc;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use zoobreak_formats::client as wire;
use zoobreak_history::{
    ClientId, CreateMode, Event, Failure, Invocation, NodeId, OpId, Outcome, Recorder, Request,
    SessionChange,
};

use crate::connection::{Connection, Session, Welcome};
use crate::translate;

/// Without back-off, so that an outage measures the servers and not the client.
const RECONNECT_EVERY: Duration = Duration::from_millis(20);

/// What all clients of a run share.
pub struct Journal {
    recorder: Recorder,
    servers: Vec<(NodeId, SocketAddrV4)>,
    seed: u64,
    clients: Cell<ClientId>,
    operations: Cell<OpId>,
    values: Cell<i64>,
    expiries: Cell<u64>,
}

impl Journal {
    pub fn new(recorder: Recorder, servers: Vec<(NodeId, SocketAddrV4)>, seed: u64) -> Rc<Self> {
        let (clients, operations, values, expiries) = Default::default();
        Rc::new(Self {
            recorder,
            servers,
            seed,
            clients,
            operations,
            values,
            expiries,
        })
    }

    pub fn operations(&self) -> u64 {
        self.operations.get()
    }

    /// How many times a client was told that its session had expired.
    pub fn expiries(&self) -> u64 {
        self.expiries.get()
    }

    /// Above 0, and never the same twice in a run.
    pub fn unique_value(&self) -> i64 {
        self.values.update(|value| value + 1);
        self.values.get()
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.servers.iter().map(|(node, _)| *node)
    }
}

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
}

struct Link {
    connection: Connection,
    node: NodeId,
    last_heard: Instant,
    /// Sent and not yet answered: operation, xid, opcode.
    pending: VecDeque<(OpId, i32, i32)>,
}

impl Client {
    pub fn new(journal: &Rc<Journal>, route: Route, session_timeout: Duration) -> Self {
        let id = journal.clients.replace(journal.clients.get() + 1);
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

    /// Creates a persistent znode unless it exists, and tries until one of the two is certain.
    pub async fn ensure(&mut self, path: &str) -> Result<(), Stopped> {
        loop {
            let value = self.journal.unique_value();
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
        let (Some(link), Some(session)) = (&mut self.link, &self.session) else {
            return Err(Stopped);
        };
        for request in requests {
            let op = self
                .journal
                .operations
                .replace(self.journal.operations.get() + 1);
            let on_wire = translate::request(&request, self.value_size);
            let call = Invocation {
                op,
                client: self.id,
                session: session.id,
                node: link.node,
                request,
            };
            self.journal.recorder.record(Event::Invoke(call));
            link.pending.push_back((op, 0, on_wire.opcode()));
            // Part of it may have left, so it is unknown: no reply will bear xid 0.
            let Ok(xid) = link.connection.send(&on_wire).await else {
                break;
            };
            link.pending.back_mut().expect("just pushed").1 = xid;
        }
        Ok(())
    }

    /// The outcomes of what was submitted.
    pub async fn collect(&mut self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        while let Some(link) = &mut self.link
            && let Some(&(op, xid, opcode)) = link.pending.front()
        {
            match link.connection.receive(xid).await {
                Ok((header, body)) => {
                    link.pending.pop_front();
                    self.heard(header.zxid);
                    let outcome = translate::outcome(opcode, header, &body);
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

    /// Returns once there is a session on a connection that was heard from lately.
    pub async fn connect(&mut self) -> Result<(), Stopped> {
        if self
            .link
            .as_ref()
            .is_some_and(|link| !link.pending.is_empty())
        {
            self.disconnect("the client gave up");
        }
        if self.ping_due().is_some_and(|due| due <= Instant::now()) {
            self.ping().await;
        }
        let stop = self.stop.clone();
        unless_stopped(stop, async {
            while self.link.is_none() {
                if self.try_connect().await.is_err() {
                    sleep(RECONNECT_EVERY).await;
                }
            }
        })
        .await
    }

    /// Does nothing but keep the session alive.
    pub(crate) async fn idle_until(&mut self, until: Instant) -> Result<(), Stopped> {
        while let Some(due) = self.ping_due().filter(|due| *due < until) {
            unless_stopped(self.stop.clone(), sleep_until(due)).await?;
            self.ping().await;
            self.connect().await?;
        }
        unless_stopped(self.stop.clone(), sleep_until(until)).await
    }

    pub async fn close(mut self) {
        let Some(mut link) = self.link.take() else {
            return;
        };
        self.record_session(link.node, SessionChange::Closed);
        // If this fails the session expires instead.
        let _ = link.connection.call(&wire::Request::CloseSession).await;
    }

    async fn try_connect(&mut self) -> io::Result<()> {
        let servers = &self.journal.servers;
        let server = match self.route {
            Route::Pinned(home) => servers.iter().find(|(node, _)| *node == home),
            Route::Roaming => servers.choose(&mut self.rng),
        };
        let &(node, address) = server.expect("the route names a server");
        match Connection::open(address, self.session.as_ref(), self.wanted_timeout).await? {
            Welcome::Accepted(connection, session) => {
                let opened = SessionChange::Opened {
                    timeout_ms: session.timeout.as_millis() as u32,
                };
                let change = self
                    .session
                    .replace(session)
                    .map_or(opened, |_| SessionChange::Resumed);
                self.record_session(node, change);
                self.link = Some(Link {
                    connection,
                    node,
                    last_heard: Instant::now(),
                    pending: VecDeque::new(),
                });
                Ok(())
            }
            Welcome::Expired => {
                self.record_session(node, SessionChange::Expired);
                self.journal
                    .expiries
                    .update(|count| count + u64::from(self.session.is_some()));
                self.session = None;
                Err(io::ErrorKind::ConnectionRefused.into())
            }
        }
    }

    fn ping_due(&self) -> Option<Instant> {
        Some(self.link.as_ref()?.last_heard + self.session.as_ref()?.timeout / 3)
    }

    async fn ping(&mut self) {
        let Some(link) = &mut self.link else { return };
        match link.connection.call(&wire::Request::Ping).await {
            Ok(_) => link.last_heard = Instant::now(),
            Err(error) => drop(self.disconnect(&error.to_string())),
        }
    }

    fn heard(&mut self, zxid: i64) {
        if let (Some(link), Some(session)) = (&mut self.link, &mut self.session) {
            link.last_heard = Instant::now();
            session.last_zxid_seen = session.last_zxid_seen.max(zxid);
        }
    }

    /// Whatever was pending is now of unknown outcome.
    fn disconnect(&mut self, reason: &str) -> Vec<Outcome> {
        let Some(link) = self.link.take() else {
            return Vec::new();
        };
        let outcome = Outcome::Unknown {
            reason: reason.into(),
        };
        for &(op, ..) in &link.pending {
            self.journal.recorder.record(Event::Complete {
                op,
                outcome: outcome.clone(),
            });
        }
        self.record_session(link.node, SessionChange::Disconnected);
        vec![outcome; link.pending.len()]
    }

    fn record_session(&self, node: NodeId, change: SessionChange) {
        if let Some(session) = &self.session {
            self.journal.recorder.record(Event::Session {
                client: self.id,
                session: session.id,
                node,
                change,
            });
        }
    }

    pub(crate) fn below(&mut self, limit: u32) -> u32 {
        self.rng.random_range(0..limit)
    }
}

async fn unless_stopped(
    stop: Option<watch::Receiver<bool>>,
    work: impl Future<Output = ()>,
) -> Result<(), Stopped> {
    let Some(mut stop) = stop else {
        work.await;
        return Ok(());
    };
    tokio::select! {
        biased;
        _ = stop.wait_for(|stop| *stop) => Err(Stopped),
        () = work => Ok(()),
    }
}
