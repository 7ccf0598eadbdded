//! Gives the state machine sockets, a disk and a clock.
//!
//! One thread runs it and every socket. Another writes files, so a stalled sync stalls nothing else.

mod clients;
mod disk;
mod inbox;
mod links;
mod logger;
mod sockets;
mod votes;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use inbox::{BATCH, Event, Inbox};
use links::Links;
use logger::Logger;
use tokio::sync::mpsc;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep_until};
use votes::Votes;

use crate::error::NodeError;
use crate::messages::{Conn, Effect, Input, LogLine};
use crate::server::Server;
use crate::settings::{Deployment, Settings};
use crate::storage::Storage;
use crate::units::{Millis, Time};

pub(crate) fn run(deployment: Deployment) -> Result<Infallible, NodeError> {
    let logger = Logger(deployment.settings.id);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let Err(error) = runtime
        .map_err(NodeError::Start)?
        .block_on(serve(deployment, logger));
    logger.write(&LogLine::new("ERROR", error.to_string()));
    Err(error)
}

async fn serve(deployment: Deployment, logger: Logger) -> Result<Infallible, NodeError> {
    let (sender, mut events) = mpsc::unbounded_channel();
    let inbox = Inbox(sender);
    let Settings { id, defect, .. } = deployment.settings;
    let defect = defect.map_or(String::new(), |defect| format!(" with the defect {defect}"));
    logger.info(format!(
        "Starting quorum peer, myid={id}: zoobreak's built-in node{defect}"
    ));
    // The port comes first: it keeps a second process with the same zoo.cfg away from the files.
    let client_port = sockets::listen(&deployment.client_address).await?;
    let (storage, epochs, image) =
        Storage::open(deployment.storage.clone()).map_err(NodeError::Load)?;
    logger.info(format!(
        "Loaded snapshot {:#x} and the log up to {:#x}",
        image.zxid,
        image.last_zxid()
    ));
    tokio::spawn(clients::serve_all(client_port, inbox.clone()));
    let started = Instant::now();
    let mut driver = Driver {
        votes: Votes::start(&deployment, &inbox, logger).await?,
        links: Links::new(&deployment, inbox.clone(), logger),
        disk: disk::Disk::start(storage, inbox, logger).map_err(NodeError::Start)?,
        clients: BTreeMap::new(),
        server: Server::new(deployment.settings, epochs, image, time_since(started)),
        whitelist: deployment.whitelist,
        logger,
    };
    let mut batch = Vec::new();
    loop {
        let deadline = driver.server.deadline();
        let alarm = started + Duration::from_millis(deadline.unwrap_or(0));
        tokio::select! {
            biased;
            _ = events.recv_many(&mut batch, BATCH) => {}
            () = sleep_until(alarm), if deadline.is_some() => {}
        }
        let now = time_since(started);
        if deadline.is_some_and(|deadline| deadline <= now.monotonic) {
            // After a pause, what waits in the sockets counts before any timeout does. It takes
            // one turn of the runtime to poll them, and one for their readers to run.
            yield_now().await;
            yield_now().await;
            batch.extend(std::iter::from_fn(|| events.try_recv().ok()));
        }
        for event in batch.drain(..) {
            driver.handle(now, event)?;
        }
        driver.server.handle_time(now);
        driver.carry_out_effects();
        driver.disk.submit();
    }
}

struct Driver {
    server: Server,
    votes: Votes,
    links: Links,
    disk: disk::Disk,
    clients: BTreeMap<Conn, mpsc::UnboundedSender<Vec<u8>>>,
    whitelist: Vec<String>,
    logger: Logger,
}

impl Driver {
    fn handle(&mut self, now: Time, event: Event) -> Result<(), NodeError> {
        match event {
            Event::Input(Input::Frame(conn, _)) if !self.clients.contains_key(&conn) => {}
            Event::Input(input) => self.server.handle(now, input),
            Event::LearnerArrived(stream) => self.links.adopt(stream),
            Event::ClientArrived(conn, replies) => drop(self.clients.insert(conn, replies)),
            Event::Word(word, answer) => drop(answer.send(self.answer_word(&word))),
            Event::DiskFailed(error) => return Err(NodeError::Disk(error)),
        }
        self.carry_out_effects();
        Ok(())
    }

    fn answer_word(&self, word: &str) -> String {
        let allows = |entry: &String| entry == word || entry == "*";
        if self.whitelist.iter().any(allows) {
            self.server.answer_word(word)
        } else {
            format!("{word} is not executed because it is not in the whitelist.\n")
        }
    }

    fn carry_out_effects(&mut self) {
        for effect in self.server.take_effects() {
            match effect {
                Effect::Vote(to, notification) => self.votes.send(to, notification),
                Effect::Listen(open) => self.links.listen(open),
                Effect::Dial(link, leader) => self.links.dial(link, leader),
                Effect::Send(link, packet) => self.links.send(link, &packet),
                Effect::SendSnap(link, zxid, snapshot) => {
                    self.links.send_snap(link, zxid, &snapshot)
                }
                Effect::Close(link) => self.links.close(link),
                Effect::Reply(conn, frame) => {
                    drop(self.clients.get(&conn).map(|client| client.send(frame)))
                }
                Effect::Disconnect(conn) => drop(self.clients.remove(&conn)),
                Effect::Store(ticket, op) => self.disk.queue(ticket, op),
                Effect::Log(line) => self.logger.write(&line),
            }
        }
    }
}

fn time_since(started: Instant) -> Time {
    let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Time {
        monotonic: started.elapsed().as_millis() as Millis,
        wall_ms: wall.as_millis() as i64,
    }
}
