//! Clients that lose and find servers as ZooKeeper's Java client does.
//!
//! The workload's clients are probes: they stay with one server, or move for no reason. What an
//! application would suffer, outages and expired sessions, is measured on these instead.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use rand::Rng;
use rand::seq::SliceRandom;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use zoobreak_formats::client as wire;
use zoobreak_history::{
    ClientId, CreateMode, FIRST_JAVA_CLIENT, Failure, Micros, NodeId, Outcome, Request, paths,
};

use super::{Client, Route};
use crate::{Journal, Load, ROOT};

/// So many that a fault seldom finds them all on one server.
const FOR_EACH_NODE: usize = 4;
/// Of all together. It is the resolution of an outage.
const WRITES_A_SECOND: u32 = 40;
/// Java sleeps up to this long before each try, and this much more after a whole round of them.
const BACK_OFF: Duration = Duration::from_secs(1);
/// What each last step may take once the clients are told to stop.
const PARTING: Duration = Duration::from_millis(250);

/// What the Java-like clients of a run share.
#[derive(Default)]
pub(crate) struct Pulse {
    /// They take turns, so the rate of writes is the same however many have a server.
    next_turn: Cell<Option<Instant>>,
    /// For each at work, when it sent its latest write that was acknowledged.
    served: RefCell<BTreeMap<ClientId, Micros>>,
    /// A client stands here once for each fault that cuts it off.
    cut_off: watch::Sender<Vec<ClientId>>,
}

/// Keeps some clients from every server until it is dropped.
pub struct CutOff {
    journal: Rc<Journal>,
    clients: Vec<ClientId>,
}

impl CutOff {
    /// Those that live beside these nodes.
    pub fn beside(journal: &Rc<Journal>, nodes: &[NodeId]) -> Self {
        let homes = Vec::from_iter(journal.nodes()).repeat(FOR_EACH_NODE);
        let clients = (FIRST_JAVA_CLIENT..).zip(homes);
        let clients = clients.filter_map(|(id, home)| nodes.contains(&home).then_some(id));
        let (journal, clients) = (journal.clone(), Vec::from_iter(clients));
        (journal.pulse.cut_off).send_modify(|all| all.extend(&clients));
        Self { journal, clients }
    }

    pub fn clients(&self) -> &[ClientId] {
        &self.clients
    }
}

impl Drop for CutOff {
    fn drop(&mut self) {
        self.journal.pulse.cut_off.send_modify(|all| {
            for client in &self.clients {
                let place = all.iter().position(|other| other == client);
                all.swap_remove(place.expect("it was put there"));
            }
        });
    }
}

impl Journal {
    /// For each Java-like client that is not cut off, whether a write that it sent after this
    /// time was acknowledged.
    pub fn java_clients_served_since(&self, at: Micros) -> Vec<bool> {
        let (served, cut_off) = (self.pulse.served.borrow(), self.pulse.cut_off.borrow());
        let within_reach = served.iter().filter(|(id, _)| !cut_off.contains(id));
        within_reach.map(|(_, sent)| *sent > at).collect()
    }
}

pub(crate) struct JavaClient {
    client: Client,
    /// Its connect string, shuffled.
    hosts: Vec<NodeId>,
    tries: usize,
    /// The place in `hosts` of the server that last took it.
    last_host: usize,
    between_writes: Duration,
}

impl JavaClient {
    pub(crate) fn all(journal: &Rc<Journal>, load: Load) -> Vec<Self> {
        let nodes = Vec::from_iter(journal.nodes());
        let rate = match load.rate {
            0 => WRITES_A_SECOND,
            rate => rate.min(WRITES_A_SECOND),
        };
        let new = |rank: usize| {
            let mut client = Client::new(journal, Route::Roaming, load.session_timeout);
            client.id = FIRST_JAVA_CLIENT + rank as ClientId;
            // They begin evenly spread, as many would, and mostly away from where they live.
            let first = nodes[(rank + rank / nodes.len()) % nodes.len()];
            let mut hosts = nodes.clone();
            hosts.shuffle(&mut client.rng);
            hosts.sort_by_key(|host| *host != first);
            Self {
                client,
                hosts,
                tries: 0,
                last_host: 0,
                between_writes: Duration::from_secs(1) / rate,
            }
        };
        (0..FOR_EACH_NODE * nodes.len()).map(new).collect()
    }

    pub(crate) async fn run(mut self, mut stop: watch::Receiver<bool>) {
        let (id, mut cut_off) = (
            self.client.id,
            self.client.journal.pulse.cut_off.subscribe(),
        );
        let journal = self.client.journal.clone();
        journal.pulse.served.borrow_mut().insert(id, 0);
        let live = async {
            loop {
                let _ = cut_off.wait_for(|all| !all.contains(&id)).await;
                tokio::select! {
                    _ = cut_off.wait_for(|all| all.contains(&id)) => {}
                    () = self.keep_writing() => {}
                }
                self.client.disconnect("the client was lost with its zone");
            }
        };
        tokio::select! {
            _ = stop.wait_for(|stop| *stop) => {}
            () = live => {}
        }
        journal.pulse.served.borrow_mut().remove(&id);
        self.part().await;
    }

    async fn keep_writing(&mut self) {
        loop {
            self.connect().await;
            let pulse = &self.client.journal.pulse;
            let now = Instant::now();
            let turn = pulse.next_turn.get().map_or(now, |turn| turn.max(now));
            pulse.next_turn.set(Some(turn + self.between_writes));
            self.idle_until(turn).await;
            self.write().await;
        }
    }

    /// As `StaticHostProvider.next` and `ClientCnxn.startConnect`.
    async fn connect(&mut self) {
        while self.client.link.is_none() {
            let place = self.tries % self.hosts.len();
            if self.tries > 0 {
                let round = BACK_OFF * u32::from(place == self.last_host);
                sleep(round + BACK_OFF.mul_f64(self.client.rng.random())).await;
            }
            self.tries += 1;
            let limit = self.client.session_timeout() / self.hosts.len() as u32;
            self.try_host(self.hosts[place], limit).await;
            if self.client.link.is_some() {
                self.last_host = place;
            }
        }
    }

    async fn try_host(&mut self, host: NodeId, limit: Duration) {
        self.client.route = Route::Pinned(host);
        let _ = timeout(limit, self.client.try_connect(None)).await;
    }

    /// Java counts a server's silence from its last word, and not from the request.
    fn gives_up_at(&self) -> Option<Instant> {
        Some(self.client.link.as_ref()?.last_heard + self.client.session_timeout() * 2 / 3)
    }

    async fn idle_until(&mut self, turn: Instant) {
        while let Some((ping, deadline)) = self.client.ping_due().zip(self.gives_up_at())
            && let now = Instant::now()
            && now < turn
        {
            if now < ping {
                self.client.await_event(turn - now).await;
                continue;
            }
            let pinged = timeout_at(deadline, self.client.exchange(wire::Request::Ping));
            if pinged.await.is_err() {
                self.client.disconnect("the server was silent");
            }
        }
    }

    /// A missing znode is made, for the next time.
    async fn write(&mut self) {
        let journal = self.client.journal.clone();
        let set = Request::Set {
            path: paths::PULSE.into(),
            value: journal.unique_value(),
            version: None,
        };
        let creates = [paths::PULSE, ROOT].map(|path| Request::Create {
            path: path.into(),
            value: journal.unique_value(),
            mode: CreateMode::Persistent,
        });
        for request in [set].into_iter().chain(creates) {
            let sent = journal.recorder.now();
            match self.call(request).await {
                Some(Outcome::Ok { .. }) => {
                    journal
                        .pulse
                        .served
                        .borrow_mut()
                        .insert(self.client.id, sent);
                    return;
                }
                Some(Outcome::Failed {
                    error: Failure::NoNode,
                    ..
                }) => {}
                _ => return,
            }
        }
    }

    async fn call(&mut self, request: Request) -> Option<Outcome> {
        let deadline = self.gives_up_at()?;
        self.client.send(vec![request.into()]).await.ok()?;
        match timeout_at(deadline, self.client.collect()).await {
            Ok(mut outcomes) => outcomes.pop(),
            Err(_) => self.client.disconnect("the server was silent").pop(),
        }
    }

    /// One without a server asks at once whether its session lives, so that no expiry goes uncounted.
    async fn part(mut self) {
        if timeout(PARTING, self.client.collect()).await.is_err() {
            self.client.disconnect("the client gave up");
        }
        for host in self.hosts.clone() {
            if self.client.link.is_none() && self.client.session.is_some() {
                self.try_host(host, PARTING).await;
            }
        }
        let _ = timeout(PARTING, self.client.close()).await;
    }
}
