//! Election connections: one to each peer, and only one that the larger id dialled.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use zoobreak_formats::config::{ServerAddress, host_and_port};
use zoobreak_formats::election::{Handshake, Notification};
use zoobreak_formats::{DecodeError, Jute};

use super::inbox::Inbox;
use super::logger::Logger;
use super::sockets::{accept, connect, listen, read_more};
use crate::error::NodeError;
use crate::messages::Input;
use crate::settings::Deployment;
use crate::units::Sid;

/// The newest vote for each peer. An older one that has not left is never sent.
pub(super) struct Votes(BTreeMap<Sid, watch::Sender<Option<Notification>>>);

impl Votes {
    pub(super) async fn start(
        deployment: &Deployment,
        inbox: &Inbox,
        logger: Logger,
    ) -> Result<Self, NodeError> {
        let own_id = deployment.settings.id;
        let address = |at: &ServerAddress| host_and_port(&at.host, at.election_port);
        let mut votes = Self(BTreeMap::new());
        let Some(own_address) = deployment.members.get(&own_id).map(address) else {
            return Ok(votes);
        };
        let listener = listen(&own_address).await?;
        let mut doors = BTreeMap::new();
        for (&sid, at) in deployment.members.iter().filter(|(sid, _)| **sid != own_id) {
            let (door, arrivals) = mpsc::unbounded_channel();
            let (sender, newest) = watch::channel(None);
            doors.insert(sid, door);
            votes.0.insert(sid, sender);
            let channel = Channel {
                sid,
                address: address(at),
                handshake: Handshake {
                    sid: own_id,
                    address: Some(own_address.clone()),
                },
                cnx_timeout: Duration::from_millis(deployment.cnx_timeout),
                inbox: inbox.clone(),
                logger,
            };
            tokio::spawn(channel.run(newest, arrivals));
        }
        let patience = Duration::from_millis(deployment.settings.sync_limit);
        tokio::spawn(admit(listener, Arc::new(doors), patience));
        Ok(votes)
    }

    pub(super) fn send(&self, to: Sid, notification: Notification) {
        if let Some(sender) = self.0.get(&to) {
            sender.send_replace(Some(notification));
        }
    }
}

/// A socket and the bytes read from it that are not yet decoded.
struct Connection {
    stream: TcpStream,
    received: Vec<u8>,
}

impl Connection {
    fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            received: Vec::with_capacity(1024),
        }
    }

    /// Loses nothing if cancelled.
    async fn read<T: Jute>(&mut self) -> io::Result<T> {
        loop {
            match T::decode(&self.received) {
                Ok((message, size)) => {
                    self.received.drain(..size);
                    return Ok(message);
                }
                Err(DecodeError::Incomplete) => {
                    read_more(&mut self.stream, &mut self.received).await?
                }
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }
}

/// Hands each incoming connection to the channel of the peer that its handshake names.
async fn admit(
    listener: TcpListener,
    doors: Arc<BTreeMap<Sid, mpsc::UnboundedSender<Connection>>>,
    patience: Duration,
) {
    loop {
        let (mut connection, doors) =
            (Connection::new(accept(&listener).await), Arc::clone(&doors));
        tokio::spawn(async move {
            if let Ok(Ok(Handshake { sid, .. })) = timeout(patience, connection.read()).await
                && let Some(door) = doors.get(&sid)
            {
                let _ = door.send(connection);
            }
        });
    }
}

enum State {
    Idle,
    Dialling,
    Connected(Connection),
}

/// The connection with one peer.
struct Channel {
    sid: Sid,
    address: String,
    handshake: Handshake,
    cnx_timeout: Duration,
    inbox: Inbox,
    logger: Logger,
}

impl Channel {
    async fn run(
        self,
        mut newest: watch::Receiver<Option<Notification>>,
        mut arrivals: mpsc::UnboundedReceiver<Connection>,
    ) {
        let mut state = State::Idle;
        loop {
            state = tokio::select! {
                biased;
                Some(connection) = arrivals.recv() => {
                    // A smaller peer's connection only asks to be dialled back.
                    if self.is_dialler() { State::Dialling } else { State::Connected(connection) }
                }
                next = self.step(state, &mut newest) => next,
            };
        }
    }

    fn is_dialler(&self) -> bool {
        self.handshake.sid > self.sid
    }

    async fn step(
        &self,
        state: State,
        newest: &mut watch::Receiver<Option<Notification>>,
    ) -> State {
        match state {
            State::Idle => {
                if newest.changed().await.is_err() {
                    std::future::pending::<()>().await;
                }
                State::Dialling
            }
            State::Dialling => match self.dial().await {
                Ok(stream) if self.is_dialler() => State::Connected(Connection::new(stream)),
                Ok(_) => State::Idle,
                Err(error) => {
                    self.logger.warn(format!(
                        "Cannot open channel to {} at election address /{}: {error}",
                        self.sid, self.address
                    ));
                    State::Idle
                }
            },
            State::Connected(connection) => {
                if let Err(error) = self.exchange(connection, newest).await {
                    self.logger.warn(format!(
                        "Connection broken for id {}, my id = {}: {error}",
                        self.sid, self.handshake.sid
                    ));
                }
                State::Idle
            }
        }
    }

    async fn dial(&self) -> io::Result<TcpStream> {
        let connected = timeout(self.cnx_timeout, connect(&self.address)).await;
        let mut stream = connected.map_err(|_| io::Error::other("Connect timed out"))??;
        stream.write_all(&self.handshake.to_bytes()).await?;
        Ok(stream)
    }

    async fn exchange(
        &self,
        mut connection: Connection,
        newest: &mut watch::Receiver<Option<Notification>>,
    ) -> io::Result<()> {
        // The last vote may have been lost with the last connection.
        newest.mark_changed();
        loop {
            tokio::select! {
                notification = connection.read() => self.inbox.input(Input::Vote(self.sid, notification?)),
                Ok(()) = newest.changed() => {
                    let bytes = newest.borrow_and_update().as_ref().map(Jute::to_bytes);
                    connection.stream.write_all(&bytes.unwrap_or_default()).await?;
                }
            }
        }
    }
}
