//! The Java-like clients beside ZooKeeper's own, against servers that fall silent.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::{SocketAddr, SocketAddrV4};
use std::process::Stdio;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};
use zoobreak_formats::Jute;
use zoobreak_formats::client::{ConnectRequest, ConnectResponse};
use zoobreak_history::Recorder;
use zoobreak_workloads::{Crowd, Journal, Load};

use crate::support::Home;

const SERVERS: usize = 5;
const SESSION: Duration = Duration::from_secs(3);

/// One connection, as its server saw it.
struct Visit {
    session: i64,
    server: usize,
    opened: Instant,
    closed: Instant,
}

/// Grants a new session, and then says nothing more to it, on this connection or any later one.
async fn host(mut stream: TcpStream, server: usize) -> std::io::Result<Visit> {
    let opened = Instant::now();
    let mut request = vec![0; stream.read_u32().await? as usize];
    stream.read_exact(&mut request).await?;
    let mut session = ConnectRequest::from_bytes(&request).unwrap().session;
    if session == 0 {
        session = i64::from(stream.peer_addr()?.port()) << 8 | server as i64;
        let granted = ConnectResponse {
            timeout_ms: SESSION.as_millis() as i32,
            session,
            password: vec![0; 16],
            read_only: Some(false),
        };
        stream.write_all(&granted.to_frame()).await?;
    }
    // Java resets the connection.
    let _ = stream.read_to_end(&mut Vec::new()).await;
    Ok(Visit {
        session,
        server,
        opened,
        closed: Instant::now(),
    })
}

/// The visits of the first session to come back to its first server. `start` gets the addresses.
async fn one_round<T>(start: impl FnOnce(Vec<SocketAddrV4>) -> T) -> Vec<Visit> {
    let ((sender, mut visits), mut addresses) = (mpsc::unbounded_channel(), Vec::new());
    for server in 0..SERVERS {
        let (listener, sender) = (TcpListener::bind("127.0.0.1:0").await, sender.clone());
        let listener = listener.unwrap();
        let SocketAddr::V4(address) = listener.local_addr().unwrap() else {
            unreachable!()
        };
        addresses.push(address);
        spawn_local(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let sender = sender.clone();
                spawn_local(async move { host(stream, server).await.map(|it| sender.send(it)) });
            }
        });
    }
    let (_clients, mut sessions) = (start(addresses), BTreeMap::<_, Vec<_>>::new());
    loop {
        let visit = tokio::time::timeout(Duration::from_secs(120), visits.recv()).await;
        let visit = visit.expect("the client gave up").unwrap();
        let round = sessions.entry(visit.session).or_default();
        round.push(visit);
        if round.len() > SERVERS {
            return std::mem::take(round);
        }
    }
}

/// A busy host only makes times longer, so the shortest try is the one that tells.
fn shortest_try(round: &[Visit]) -> Duration {
    let tries = round[1..].iter().map(|visit| visit.closed - visit.opened);
    tries.min().unwrap()
}

#[tokio::test]
#[ignore = "needs ZooKeeper"]
async fn the_java_like_client_looks_for_a_server_as_the_real_one_does() {
    let home = Home::new();
    let real = one_round(|addresses| {
        let mut java = tokio::process::Command::from(home.program("java"));
        java.args(["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"])
            .args(["-cp", "/usr/share/java/zookeeper.jar"])
            .args(["org.apache.zookeeper.ZooKeeperMain", "-server"])
            .arg(addresses.iter().join(","))
            .args(["-timeout", &SESSION.as_millis().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        java.kill_on_drop(true).spawn().unwrap()
    });
    let ours = one_round(|addresses| {
        let recorder = Recorder::new(File::create(home.path("history")).unwrap());
        let load = Load {
            kind: zoobreak_faults::WorkloadKind::Register,
            without: &[],
            in_flight: 1,
            local_sessions: false,
            clients: 0,
            rate: 200,
            keys: 1,
            value_size: 0,
            session_timeout: SESSION,
        };
        let journal = Journal::new(recorder, (1..).zip(addresses).collect(), 1);
        Crowd::start(&journal, load)
    });
    let both = async { tokio::join!(real, ours) };
    let (real, ours) = LocalSet::new().run_until(both).await;

    for round in [&real, &ours] {
        let servers = round.iter().map(|visit| visit.server).collect_vec();
        assert!(servers[..SERVERS].iter().all_unique() && servers[0] == servers[SERVERS]);
        let bore_silence = round[0].closed - round[0].opened;
        assert!(bore_silence >= SESSION * 6 / 10, "{bore_silence:?}");
        let before_second_round = round[SERVERS].opened - round[SERVERS - 1].opened;
        assert!(before_second_round >= Duration::from_secs(1));
    }
    // Two thirds of the timeout, which the probes allow, would be over three times as long.
    let tries = [&real, &ours].map(|round| shortest_try(round));
    let ratio = tries[1].div_duration_f64(tries[0]);
    eprintln!("the shortest try of the real client, and of ours: {tries:?}");
    assert!((0.6..1.6).contains(&ratio), "{tries:?}");
}
