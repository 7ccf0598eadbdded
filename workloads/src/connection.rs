//! One TCP connection that carries a session.

use std::io;
use std::net::SocketAddrV4;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use zoobreak_formats::client::{
    ConnectRequest, ConnectResponse, ReplyHeader, Request, WatchEvent, xid,
};
use zoobreak_formats::jute::{MAX_LENGTH, split_frame};
use zoobreak_formats::{DecodeError, Jute};
use zoobreak_history::Outcome;

use crate::ask::Ask;
use crate::entrance::Stream;
use crate::identity::digest_login;
use crate::{Entrance, SaslLogin, chroot};

#[derive(Clone, Debug)]
pub(crate) struct Session {
    pub id: i64,
    password: Vec<u8>,
    /// As the server granted it.
    pub timeout: Duration,
    pub last_zxid_seen: i64,
    /// As in Java's client, a new connection counts on. A server that has yet to apply an earlier
    /// request with the same xid would give its reply to the later one.
    pub next_xid: i32,
}

pub(crate) enum Welcome {
    Accepted(Connection, Session),
    Expired,
}

pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    chroot: String,
    pub session: i64,
    received: Vec<u8>,
    pub next_xid: i32,
    /// Those that came since the owner last took them.
    pub events: Vec<WatchEvent>,
    /// How long the server may be silent: two thirds of the session timeout, as in Java's client.
    patience: Duration,
    /// The server said that it is in read-only mode.
    pub is_read_only: bool,
}

impl Connection {
    pub(crate) async fn open(
        address: SocketAddrV4,
        entrance: &Entrance,
        resume: Option<&Session>,
        wanted: Duration,
        accepts_read_only: bool,
    ) -> io::Result<Welcome> {
        let patience = wanted * 2 / 3;
        let mut connection = Self {
            stream: timeout(patience, entrance.dial(address)).await??,
            chroot: entrance.chroot.clone(),
            session: 0,
            received: Vec::new(),
            next_xid: resume.map_or(1, |session| session.next_xid),
            events: Vec::new(),
            patience,
            is_read_only: false,
        };
        let last_zxid_seen = resume.map_or(0, |session| session.last_zxid_seen);
        let request = ConnectRequest {
            last_zxid_seen,
            timeout_ms: wanted.as_millis() as i32,
            session: resume.map_or(0, |session| session.id),
            password: resume.map_or(vec![0; 16], |session| session.password.clone()),
            read_only: Some(accepts_read_only),
        };
        connection.write(&request.to_frame()).await?;
        let response = ConnectResponse::from_bytes(&connection.read_frame().await?)
            .map_err(io::Error::other)?;
        if response.timeout_ms <= 0 {
            return Ok(Welcome::Expired);
        }
        let timeout = Duration::from_millis(response.timeout_ms as u64);
        connection.patience = timeout * 2 / 3;
        connection.is_read_only = response.read_only == Some(true);
        connection.session = response.session;
        if let Some(login) = &entrance.sasl {
            connection.log_in(login).await?;
        }
        if let Some(login) = &entrance.login {
            let refusal = connection.call(digest_login(login)).await?.0.error();
            refusal.map(io::Error::other).map_or(Ok(()), Err)?;
        }
        let session = Session {
            id: response.session,
            password: response.password,
            timeout,
            last_zxid_seen,
            next_xid: connection.next_xid,
        };
        Ok(Welcome::Accepted(connection, session))
    }

    async fn log_in(&mut self, login: &SaslLogin) -> io::Result<()> {
        let mut turn = async |token| {
            let (header, body) = self.call(Request::Sasl { token }).await?;
            header.error().map(io::Error::other).map_or(Ok(()), Err)?;
            Vec::<u8>::from_bytes(&body).map_err(io::Error::other)
        };
        let answer = login.answer(&turn(Vec::new()).await?);
        let answer = answer.ok_or_else(|| io::Error::other("the server offers no DIGEST-MD5"))?;
        turn(answer.into()).await.map(drop)
    }

    /// A new session, for work that the history leaves out.
    pub(crate) async fn open_new(address: SocketAddrV4, entrance: &Entrance) -> io::Result<Self> {
        match Self::open(address, entrance, None, Duration::from_secs(15), false).await? {
            Welcome::Accepted(connection, _) => Ok(connection),
            Welcome::Expired => Err(io::Error::other("a new session was refused")),
        }
    }

    /// Returns the request's xid.
    pub(crate) async fn send(
        &mut self,
        mut request: zoobreak_formats::client::Request,
    ) -> io::Result<i32> {
        if !self.chroot.is_empty() {
            chroot::enter(&self.chroot, &mut request);
        }
        let xid = request.reserved_xid().unwrap_or(self.next_xid);
        self.next_xid = self.next_xid % i32::MAX + 1;
        self.write(&request.to_frame(xid)).await?;
        Ok(xid)
    }

    /// The next reply, which must be to `xid`, and its body.
    pub(crate) async fn receive(&mut self, xid: i32) -> io::Result<(ReplyHeader, Vec<u8>)> {
        let (header, body) = self.receive_reply().await?;
        if header.xid != xid {
            return Err(io::Error::other(format!(
                "got the reply to request {} instead of {xid}",
                header.xid
            )));
        }
        Ok((header, body))
    }

    pub(crate) async fn receive_reply(&mut self) -> io::Result<(ReplyHeader, Vec<u8>)> {
        loop {
            if let Some(reply) = self.receive_any().await? {
                return Ok(reply);
            }
        }
    }

    /// The next reply, or `None` if a watch event came instead. Safe to cancel.
    pub(crate) async fn receive_any(&mut self) -> io::Result<Option<(ReplyHeader, Vec<u8>)>> {
        let mut frame = self.read_frame().await?;
        let header = ReplyHeader::from_bytes(&frame).map_err(io::Error::other)?;
        let body = frame.split_off(ReplyHeader::SIZE);
        if header.xid != xid::WATCH_EVENT {
            return Ok(Some((header, body)));
        }
        let mut event = WatchEvent::from_bytes(&body).map_err(io::Error::other)?;
        event.path = chroot::without(&self.chroot, &event.path).into();
        self.events.push(event);
        Ok(None)
    }

    pub(crate) async fn call(
        &mut self,
        request: zoobreak_formats::client::Request,
    ) -> io::Result<(ReplyHeader, Vec<u8>)> {
        let xid = self.send(request).await?;
        self.receive(xid).await
    }

    pub(crate) fn outcome(
        &self,
        ask: &Ask,
        opcode: i32,
        header: ReplyHeader,
        body: &[u8],
    ) -> Outcome {
        let mut outcome = ask.outcome(opcode, header, body);
        if let Outcome::Ok { reply, .. } = &mut outcome {
            chroot::leave(&self.chroot, reply);
        }
        outcome
    }

    /// If this fails the session expires instead.
    pub(crate) async fn close(mut self) {
        let _ = self.call(Request::CloseSession).await;
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        timeout(self.patience, self.stream.write_all(bytes)).await??;
        timeout(self.patience, self.stream.flush()).await?
    }

    async fn read_frame(&mut self) -> io::Result<Vec<u8>> {
        loop {
            match split_frame(&self.received, MAX_LENGTH) {
                Ok((payload, size)) => {
                    let payload = payload.to_vec();
                    self.received.drain(..size);
                    return Ok(payload);
                }
                Err(DecodeError::Incomplete) => self.received.reserve(4096),
                Err(error) => return Err(io::Error::other(error)),
            }
            if timeout(self.patience, self.stream.read_buf(&mut self.received)).await?? == 0 {
                return Err(io::Error::other("the server closed the connection"));
            }
        }
    }
}
