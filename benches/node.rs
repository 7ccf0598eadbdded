//! The built-in node beside ZooKeeper: start-up, memory and write throughput, three nodes each.

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/e2e/builtin_node/loopback.rs"]
mod loopback;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/e2e/builtin_node/session.rs"]
mod session;

use std::time::{Duration, Instant};
use std::{fs, thread};

use loopback::{Ensemble, Server, wait_for};
use session::{Session, create};
use zoobreak_formats::client::Request;

const NODES: [usize; 3] = [1, 2, 3];
const CLIENTS: usize = 32;
const ROUNDS: usize = 3;
/// Lets the JVM compile its hot paths before it is measured.
const WARM_UP: Duration = Duration::from_secs(15);
const MEASURED: Duration = Duration::from_secs(5);

const SERVERS: [(&str, Server); 3] = [
    ("built-in", Server::Builtin),
    ("ZooKeeper, lean JVM", Server::JAVA),
    ("ZooKeeper, default JVM", Server::Java(&[])),
];

/// Each figure's name, and whether more of it is better.
const FIGURES: [(&str, bool); 4] = [
    ("launch to first write, ms", false),
    ("MiB a node, idle", false),
    ("MiB a node, after load", false),
    ("writes a second", true),
];

fn measure(server: Server) -> [f64; 4] {
    let mut ensemble = Ensemble::prepare(NODES.len(), "");
    let launched = Instant::now();
    NODES
        .into_iter()
        .for_each(|id| ensemble.start(id, server.command()));
    let write_through = |id: usize| {
        Session::open(ensemble.address(id))
            .ok()?
            .call(&create("/first", 0))
            .ok()
    };
    wait_for("a write", || NODES.into_iter().find_map(write_through));
    let first_write = launched.elapsed();
    let connect = |client| {
        let mut session = wait_for("a session", || {
            Session::open(ensemble.address(NODES[client % NODES.len()])).ok()
        });
        session.call(&create(&format!("/{client}"), 0)).unwrap();
        session
    };
    let mut sessions: Vec<Session> = (0..CLIENTS).map(connect).collect();
    let idle = resident_mib(&mut ensemble);
    writes_per_second(&mut sessions, WARM_UP);
    let throughput = writes_per_second(&mut sessions, MEASURED);
    [
        first_write.as_secs_f64() * 1000.0,
        idle,
        resident_mib(&mut ensemble),
        throughput,
    ]
}

/// Each client sets 100 bytes on a znode of its own, one write at a time.
fn writes_per_second(sessions: &mut [Session], duration: Duration) -> f64 {
    let started = Instant::now();
    let write = |client: usize, session: &mut Session| {
        let request = Request::SetData {
            path: format!("/{client}"),
            data: Some(vec![0; 100]),
            version: -1,
        };
        (0..)
            .take_while(|_| started.elapsed() < duration)
            .map(|_| session.call(&request).unwrap())
            .count()
    };
    let writes: usize = thread::scope(|scope| {
        let clients = sessions
            .iter_mut()
            .enumerate()
            .map(|(client, session)| scope.spawn(move || write(client, session)));
        clients
            .collect::<Vec<_>>()
            .into_iter()
            .map(|client| client.join().unwrap())
            .sum()
    });
    writes as f64 / started.elapsed().as_secs_f64()
}

/// Of the largest node.
fn resident_mib(ensemble: &mut Ensemble) -> f64 {
    let kib = NODES.map(|id| {
        let status =
            fs::read_to_string(format!("/proc/{}/status", ensemble.process(id).id())).unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:"))
            .unwrap();
        line.trim_end_matches("kB").trim().parse::<f64>().unwrap()
    });
    kib.into_iter().fold(0.0, f64::max) / 1024.0
}

fn main() {
    // The servers take turns, so that a busy spell of the machine does not fall on one alone.
    let rounds = [(); ROUNDS].map(|()| SERVERS.map(|(_, server)| measure(server)));
    println!(
        "| Median of {ROUNDS} | {} | built-in / better ZooKeeper |",
        SERVERS.map(|(name, _)| name).join(" | ")
    );
    println!("|---|---|---|---|---|");
    for (figure, (name, more_is_better)) in FIGURES.into_iter().enumerate() {
        let [builtin, lean, default] = [0, 1, 2].map(|server| {
            let mut values = rounds.map(|round| round[server][figure]);
            values.sort_by(f64::total_cmp);
            values[ROUNDS / 2]
        });
        let better = if more_is_better {
            lean.max(default)
        } else {
            lean.min(default)
        };
        println!(
            "| {name} | {builtin:.0} | {lean:.0} | {default:.0} | {:.2} |",
            builtin / better
        );
    }
}
