//! How a client opens, keeps, moves and ends its session.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use rand::seq::IteratorRandom;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use zoobreak_formats::client as wire;
use zoobreak_history::{Event, NodeId, Outcome, SessionChange};

use super::{Client, Link, Pending, RECONNECT_EVERY, Route, Stopped, UNASKED_REPLY};
use crate::connection::{Connection, Welcome};
use crate::identity::Identity;
use crate::watches::Watches;

impl Client {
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
            self.exchange(wire::Request::Ping).await;
        }
        let stop = self.stop.clone();
        unless_stopped(stop, async {
            let began = Instant::now();
            while self.link.is_none() {
                if self.try_connect(None).await.is_err() {
                    // Each refusal costs a Java server a stack trace. Pinned clients time the outage.
                    let pause = match self.route {
                        Route::Roaming => 10 * RECONNECT_EVERY,
                        _ => (began.elapsed() / 50).clamp(RECONNECT_EVERY, 10 * RECONNECT_EVERY),
                    };
                    sleep(pause).await;
                }
            }
        })
        .await
    }

    /// Does nothing but keep the session alive.
    pub(crate) async fn idle_until(&mut self, until: Instant) -> Result<(), Stopped> {
        while let Some(due) = self.ping_due().filter(|due| *due < until) {
            unless_stopped(self.stop.clone(), sleep_until(due)).await?;
            self.exchange(wire::Request::Ping).await;
            self.connect().await?;
        }
        unless_stopped(self.stop.clone(), sleep_until(until)).await
    }

    /// Waits a little for a watch to fire.
    pub(crate) async fn await_event(&mut self, at_most: Duration) {
        let until = self.ping_due().map(|due| due.min(Instant::now() + at_most));
        let (Some(link), Some(until)) = (&mut self.link, until) else {
            return;
        };
        match timeout_at(until, link.connection.receive_any()).await {
            Ok(Ok(None)) | Err(_) => self.record_events(),
            Ok(Ok(Some(_))) => drop(self.disconnect(UNASKED_REPLY)),
            Ok(Err(error)) => drop(self.disconnect(&error.to_string())),
        }
    }

    /// A roaming client takes its session to another server, if that will have it.
    pub(crate) async fn move_on(&mut self) {
        if let (Route::Roaming, Some(link)) = (self.route, &self.link) {
            let left = link.node;
            self.disconnect("the client moved");
            // If this fails, the next call tries every server.
            let _ = self.try_connect(Some(left)).await;
        }
    }

    /// Whether its session can go along to another server, or is not worth keeping.
    pub(crate) fn can_leave_local_session(&self) -> bool {
        let is_read_only = |link: &Link| link.connection.is_read_only;
        self.has_created_ephemeral || self.link.as_ref().is_some_and(is_read_only)
    }

    /// On this connection, and on each later one.
    pub(crate) async fn log_in(&mut self, identity: Identity) {
        if self.identity.replace(identity) != Some(identity) {
            self.exchange(identity.login()).await;
        }
    }

    /// Leaves the session to expire, as a client that crashes does.
    pub(crate) fn abandon_session(&mut self) {
        self.disconnect("the client gave up");
        self.forget_session();
    }

    pub(crate) fn session_timeout(&self) -> Duration {
        self.session
            .as_ref()
            .map_or(self.wanted_timeout, |session| session.timeout)
    }

    pub(crate) fn has_shortened_session(&self) -> bool {
        self.session_timeout() < self.wanted_timeout
    }

    pub async fn close(mut self) {
        let Some(link) = self.link.take() else {
            return;
        };
        self.record_session(link.node, SessionChange::Closed);
        link.connection.close().await;
    }

    pub(super) async fn try_connect(&mut self, shunned: Option<NodeId>) -> io::Result<()> {
        let mut servers = self.journal.servers.iter();
        let server = match self.route {
            Route::Pinned(home) => servers.find(|(node, _)| *node == home),
            Route::Roaming => servers
                .filter(|(node, _)| Some(*node) != shunned)
                .choose(&mut self.rng),
        };
        let &(node, address) = server.ok_or(io::ErrorKind::NotFound)?;
        let (resumed, timeout) = (self.session.as_ref(), self.wanted_timeout);
        let (entrance, read_only) = (&self.journal.entrance, self.accepts_read_only);
        match Connection::open(address, entrance, resumed, timeout, read_only).await? {
            Welcome::Accepted(connection, session) => {
                let opened = SessionChange::Opened {
                    timeout_ms: session.timeout.as_millis() as u32,
                };
                let watches = self.watches.to_request(session.last_zxid_seen);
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
                let login = self.identity.map(|identity| identity.login());
                for request in [login, watches].into_iter().flatten() {
                    self.exchange(request).await;
                }
                Ok(())
            }
            Welcome::Expired => {
                self.record_session(node, SessionChange::Expired);
                if self.forget_session() {
                    self.journal.count_expiry();
                }
                Err(io::ErrorKind::ConnectionRefused.into())
            }
        }
    }

    pub(super) fn ping_due(&self) -> Option<Instant> {
        Some(self.link.as_ref()?.last_heard + self.session.as_ref()?.timeout / 3)
    }

    /// For the requests that the history leaves out.
    pub(super) async fn exchange(&mut self, request: zoobreak_formats::client::Request) {
        let Some(link) = &mut self.link else { return };
        match link.connection.call(request).await {
            Ok((header, _)) if header.error().is_none() => link.last_heard = Instant::now(),
            Ok(_) => drop(self.disconnect("the server refused the session")),
            Err(error) => drop(self.disconnect(&error.to_string())),
        }
        self.record_events();
    }

    pub(super) fn record_events(&mut self) {
        let (Some(link), Some(session)) = (&mut self.link, &self.session) else {
            return;
        };
        for event in link.connection.events.drain(..) {
            self.journal.recorder.record(Event::Watch {
                client: self.id,
                session: session.id,
                kind: self.watches.fire(&event),
                path: event.path.into(),
            });
        }
    }

    /// Whether there was one.
    fn forget_session(&mut self) -> bool {
        self.watches = Watches::default();
        self.has_created_ephemeral = false;
        self.session.take().is_some()
    }

    pub(super) fn heard(&mut self, zxid: i64) {
        if let (Some(link), Some(session)) = (&mut self.link, &mut self.session) {
            link.last_heard = Instant::now();
            session.last_zxid_seen = session.last_zxid_seen.max(zxid);
        }
    }

    /// Whatever was pending is now of unknown outcome.
    pub(super) fn disconnect(&mut self, reason: &str) -> Vec<Outcome> {
        self.record_events();
        let Some(link) = self.link.take() else {
            return Vec::new();
        };
        if let Some(session) = &mut self.session {
            session.next_xid = link.connection.next_xid;
        }
        let outcome = Outcome::Unknown {
            reason: reason.into(),
        };
        for &Pending { op, .. } in &link.pending {
            self.journal.recorder.record(Event::Complete {
                op,
                outcome: outcome.clone(),
            });
        }
        self.record_session(link.node, SessionChange::Disconnected);
        // The ensemble knows nothing of a read-only session, or of what it has seen.
        if link.connection.is_read_only {
            self.forget_session();
        }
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

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::{TcpListener, TcpStream};
    use zoobreak_formats::Jute;
    use zoobreak_history::Recorder;

    use super::*;
    use crate::Journal;

    /// Accepts a session, and hangs up on its first request.
    async fn first_xid(listener: &TcpListener) -> i32 {
        let frame = async |stream: &mut TcpStream| {
            let mut frame = vec![0; stream.read_u32().await.unwrap() as usize];
            stream.read_exact(&mut frame).await.unwrap();
            frame
        };
        let (mut stream, _) = listener.accept().await.unwrap();
        frame(&mut stream).await;
        let welcome = wire::ConnectResponse {
            timeout_ms: 60_000,
            session: 7,
            password: vec![0; 16],
            read_only: None,
        };
        stream.write_all(&welcome.to_frame()).await.unwrap();
        i32::from_bytes(&frame(&mut stream).await).unwrap()
    }

    #[tokio::test]
    async fn a_resumed_session_uses_no_xid_twice() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let SocketAddr::V4(address) = listener.local_addr().unwrap() else {
            unreachable!()
        };
        let recorder = Recorder::new(tempfile::tempfile().unwrap());
        let journal = Journal::new(recorder, vec![(1, address)], 0);
        let mut client = Client::new(&journal, Route::Pinned(1), Duration::from_secs(60));
        let mut xids = Vec::new();
        for _ in 0..2 {
            let ask = async {
                client.connect().await.unwrap();
                client.exchange(wire::Request::CloseSession).await;
            };
            xids.push(tokio::join!(first_xid(&listener), ask).0);
        }
        assert_eq!(xids, [1, 2]);
    }
}
