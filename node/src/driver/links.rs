//! Quorum connections, between a leader and its learners.

use std::collections::BTreeMap;
use std::io;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use zoobreak_formats::config::host_and_port;
use zoobreak_formats::quorum::{Packet, PacketKind, SNAP_SIGNATURE, SnapScanner};
use zoobreak_formats::snapshot::{MAX_SNAPSHOT_BYTES, Snapshot};
use zoobreak_formats::{DecodeError, Jute};

use super::inbox::{BATCH, Event, Inbox};
use super::logger::Logger;
use super::sockets::{accept, connect, listen, read_more};
use crate::messages::{Input, Link, LinkEvent};
use crate::settings::Deployment;
use crate::units::Sid;

pub(super) struct Links {
    own_id: Sid,
    addresses: BTreeMap<Sid, String>,
    listener: Option<Task>,
    open: BTreeMap<Link, (mpsc::UnboundedSender<Vec<u8>>, Task)>,
    accepted: u64,
    inbox: Inbox,
    logger: Logger,
}

impl Links {
    pub(super) fn new(deployment: &Deployment, inbox: Inbox, logger: Logger) -> Self {
        let addresses = deployment
            .members
            .iter()
            .map(|(sid, at)| (*sid, host_and_port(&at.host, at.quorum_port)));
        Self {
            own_id: deployment.settings.id,
            addresses: addresses.collect(),
            listener: None,
            open: BTreeMap::new(),
            accepted: 0,
            inbox,
            logger,
        }
    }

    pub(super) fn listen(&mut self, open: bool) {
        let (inbox, logger) = (self.inbox.clone(), self.logger);
        let address = self.addresses.get(&self.own_id).filter(|_| open).cloned();
        self.listener = address.map(|address| {
            Task::spawn(async move {
                match listen(&address).await {
                    Ok(listener) => loop {
                        inbox.send(Event::LearnerArrived(accept(&listener).await));
                    },
                    Err(error) => logger.warn(error.to_string()),
                }
            })
        });
    }

    pub(super) fn adopt(&mut self, stream: TcpStream) {
        self.accepted += 1;
        self.start(Link::Accepted(self.accepted), async { Ok(stream) });
    }

    pub(super) fn dial(&mut self, link: Link, leader: Sid) {
        let address = self.addresses[&leader].clone();
        self.start(link, async move { connect(&address).await });
    }

    pub(super) fn send(&self, link: Link, packet: &Packet) {
        self.send_bytes(link, packet.to_bytes());
    }

    pub(super) fn send_snap(&self, link: Link, zxid: i64, snapshot: &Snapshot) {
        let mut bytes = Packet::new(PacketKind::Snap, zxid).to_bytes();
        snapshot.write(&mut bytes);
        SNAP_SIGNATURE.to_owned().write(&mut bytes);
        self.send_bytes(link, bytes);
    }

    pub(super) fn close(&mut self, link: Link) {
        self.open.remove(&link);
    }

    fn send_bytes(&self, link: Link, bytes: Vec<u8>) {
        if let Some((sender, _)) = self.open.get(&link) {
            // If the link has broken, that news is already in the inbox.
            let _ = sender.send(bytes);
        }
    }

    fn start(
        &mut self,
        link: Link,
        stream: impl Future<Output = io::Result<TcpStream>> + Send + 'static,
    ) {
        let (sender, outgoing) = mpsc::unbounded_channel();
        let inbox = self.inbox.clone();
        let task = Task::spawn(async move {
            let report = |event| inbox.input(Input::Link(link, event));
            if let Ok(mut stream) = stream.await {
                report(LinkEvent::Opened);
                let (reader, writer) = stream.split();
                tokio::select! {
                    _ = receive(reader, &report) => {}
                    _ = transmit(writer, outgoing) => {}
                }
            }
            report(LinkEvent::Closed);
        });
        self.open.retain(|_, (sender, _)| !sender.is_closed());
        self.open.insert(link, (sender, task));
    }
}

async fn transmit(
    mut writer: WriteHalf<'_>,
    mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>,
) -> io::Result<()> {
    let mut batch = Vec::new();
    while outgoing.recv_many(&mut batch, BATCH).await > 0 {
        writer.write_all(&batch.concat()).await?;
        batch.clear();
    }
    Ok(())
}

async fn receive(mut reader: ReadHalf<'_>, report: &impl Fn(LinkEvent)) -> io::Result<()> {
    let mut received = Vec::with_capacity(64 << 10);
    let mut consumed = 0;
    loop {
        match Packet::decode(&received[consumed..]) {
            Ok((packet, size)) if packet.kind == PacketKind::Snap => {
                received.drain(..consumed + size);
                consumed = receive_snapshot(&mut reader, &mut received, report).await?;
                let snapshot = Snapshot::from_bytes(&received).map_err(io::Error::other)?;
                report(LinkEvent::Snap(packet.zxid, snapshot));
            }
            Ok((packet, size)) => {
                consumed += size;
                report(LinkEvent::Packet(packet));
            }
            Err(DecodeError::Incomplete) => {
                received.drain(..std::mem::take(&mut consumed));
                if !received.is_empty() {
                    report(LinkEvent::Progress);
                }
                read_more(&mut reader, &mut received).await?;
            }
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}

/// Reads until `received` starts with a whole snapshot and its signature, and gives their size.
async fn receive_snapshot(
    reader: &mut ReadHalf<'_>,
    received: &mut Vec<u8>,
    report: &impl Fn(LinkEvent),
) -> io::Result<usize> {
    let mut scanner = SnapScanner::default();
    let mut scanned = 0;
    while scanned <= MAX_SNAPSHOT_BYTES {
        let end = scanner.feed(&received[scanned..]);
        if let Some(size) = end.map_err(io::Error::other)? {
            return Ok(scanned + size);
        }
        scanned = received.len();
        report(LinkEvent::Progress);
        read_more(reader, received).await?;
    }
    Err(io::ErrorKind::FileTooLarge.into())
}

/// Ends its task when dropped.
struct Task(tokio::task::AbortHandle);

impl Task {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
