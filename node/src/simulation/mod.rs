//! Whole ensembles in virtual time, with [`Server`]s on a simulated network and simulated disks.

mod client;
mod disk;
mod invariants;
mod network;
mod schedules;
mod transcripts;

use std::collections::BTreeMap;

use client::Client;
use disk::Disk;
use invariants::Invariants;
use network::Network;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zoobreak_formats::client::Mode;

use crate::defect::Defect;
use crate::messages::{Conn, DiskOp, Effect, Input};
use crate::server::Server;
use crate::settings::Settings;
use crate::units::{Millis, Sid, Time};

/// Time moves in steps of this size.
const STEP: Millis = 10;

fn settings(voters: Sid, observers: Sid, defect: Option<Defect>) -> Settings {
    Settings {
        id: 0,
        voters: (1..=voters).collect(),
        observers: (voters + 1..=voters + observers).collect(),
        membership: String::new(),
        standalone: false,
        tick: 100,
        init_limit: 1000,
        sync_limit: 500,
        min_session_timeout: 200,
        max_session_timeout: 2000,
        max_notification_interval: 800,
        snap_count: 1000,
        commit_log_count: 500,
        leader_serves: true,
        defect,
    }
}

#[derive(Default)]
struct Node {
    /// `None` while it is down.
    server: Option<Server>,
    disk: Disk,
    paused: bool,
}

struct Ensemble {
    settings: Settings,
    now: Millis,
    random: ChaCha8Rng,
    /// The chance that a waiting message, or disk operation, has its turn in a step.
    pace: f64,
    /// The chance of a crash after each disk operation of a synchronisation.
    fragility: f64,
    nodes: BTreeMap<Sid, Node>,
    network: Network,
    clients: Vec<Client>,
    conns: u64,
    invariants: Invariants,
}

impl Ensemble {
    fn new(settings: Settings, seed: u64) -> Self {
        let ids = settings.voters.iter().chain(&settings.observers);
        Self {
            nodes: ids.map(|sid| (*sid, Node::default())).collect(),
            settings,
            now: 0,
            random: ChaCha8Rng::seed_from_u64(seed),
            pace: 1.0,
            fragility: 0.0,
            network: Network::default(),
            clients: Vec::new(),
            conns: 0,
            invariants: Invariants::default(),
        }
    }

    fn ids(&self) -> Vec<Sid> {
        self.nodes.keys().copied().collect()
    }

    fn node(&mut self, sid: Sid) -> &mut Node {
        self.nodes.get_mut(&sid).expect("a member")
    }

    fn mode(&self, sid: Sid) -> Option<Mode> {
        self.nodes[&sid].server.as_ref()?.mode()
    }

    fn time(&self) -> Time {
        Time {
            monotonic: self.now,
            wall_ms: self.now as i64,
        }
    }

    fn start(&mut self, sid: Sid) {
        let (settings, now) = (
            Settings {
                id: sid,
                ..self.settings.clone()
            },
            self.time(),
        );
        let node = self.node(sid);
        if node.server.is_none() {
            node.server = Some(Server::new(
                settings,
                node.disk.epochs,
                node.disk.image(i64::MAX),
                now,
            ));
            self.network.repeat_last_votes(sid);
        }
    }

    /// A loss of power: what the disk had not finished is gone.
    fn crash(&mut self, sid: Sid) {
        let node = self.node(sid);
        (node.server, node.paused) = (None, false);
        node.disk.queue.clear();
        self.network.crash(sid);
        self.clients
            .iter_mut()
            .for_each(|client| client.lose_node(sid));
    }

    fn run_for(&mut self, duration: Millis) {
        (0..duration / STEP).for_each(|_| self.step());
    }

    fn step(&mut self) {
        self.now += STEP;
        let now = self.time();
        for wire in self.network.busy_wires() {
            while self.is_awake(wire.to) && self.random.random_bool(self.pace) {
                let Some(input) = self.network.receive(wire) else {
                    break;
                };
                self.handle(wire.to, input);
            }
        }
        for sid in self.ids() {
            self.work_disk(sid);
            if self.is_awake(sid)
                && let Some(server) = &mut self.node(sid).server
                && server
                    .deadline()
                    .is_some_and(|deadline| deadline <= now.monotonic)
            {
                server.handle_time(now);
                self.carry_out_effects(sid);
            }
        }
    }

    fn is_awake(&self, sid: Sid) -> bool {
        self.nodes[&sid].server.is_some() && !self.nodes[&sid].paused
    }

    fn work_disk(&mut self, sid: Sid) {
        while self.nodes[&sid].disk.has_work()
            && self.is_awake(sid)
            && self.random.random_bool(self.pace)
        {
            let inputs = self.node(sid).disk.perform_next();
            self.invariants.check_disks(&self.settings, &self.nodes);
            if self.mode(sid).is_none() && self.random.random_bool(self.fragility) {
                return self.crash(sid);
            }
            inputs.into_iter().for_each(|input| self.handle(sid, input));
        }
    }

    fn handle(&mut self, sid: Sid, input: Input) {
        let now = self.time();
        if let Some(server) = &mut self.node(sid).server {
            server.handle(now, input);
            self.carry_out_effects(sid);
        }
    }

    fn carry_out_effects(&mut self, sid: Sid) {
        let server = self.node(sid).server.as_mut().expect("it has just run");
        for effect in server.take_effects() {
            match effect {
                Effect::Store(ticket, op) => {
                    if let DiskOp::Append(entry) = &op {
                        self.invariants
                            .note_entry(entry, self.nodes[&sid].server.as_ref());
                    }
                    self.node(sid).disk.queue.push_back((ticket, op));
                }
                Effect::Reply(conn, frame) => {
                    if let Some(Err(complaint)) =
                        self.client(conn).map(|client| client.receive(&frame[4..]))
                    {
                        self.invariants.report(complaint);
                    }
                }
                Effect::Disconnect(conn) => self
                    .client(conn)
                    .into_iter()
                    .for_each(|client| client.lose_node(sid)),
                Effect::Log(_) => {}
                other => self.network.send(sid, other),
            }
        }
        self.invariants.check_node(sid, &self.settings, &self.nodes);
    }

    fn client(&mut self, conn: Conn) -> Option<&mut Client> {
        self.clients
            .iter_mut()
            .find(|client| client.place.is_some_and(|(_, own)| own == conn))
    }

    /// Moves a client to `sid`. Its old node is not told, as behind a partition.
    fn connect(&mut self, client: usize, sid: Sid) {
        if self.is_awake(sid) {
            self.conns += 1;
            let conn = Conn(self.conns);
            let frame = self.clients[client].connect(sid, conn);
            self.handle(sid, Input::Frame(conn, frame));
        }
    }

    fn request(&mut self, client: usize, request: zoobreak_formats::client::Request) {
        if let Some((sid, conn)) = self.clients[client]
            .place
            .filter(|(sid, _)| self.is_awake(*sid))
        {
            let frame = self.clients[client].send(request);
            self.handle(sid, Input::Frame(conn, frame));
        }
    }
}
