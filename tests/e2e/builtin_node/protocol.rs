//! Sessions, bad input and the command itself. None of this needs Java.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use zoobreak_formats::Jute;
use zoobreak_formats::client::{ConnectRequest, ErrorCode, Mode, NOT_SERVING, Request, flags};

use super::loopback::{Ensemble, Server, wait_for};
use super::session::{Session, create};

fn exists(path: &str) -> Request {
    Request::Exists {
        path: path.into(),
        watch: false,
    }
}

fn resumption(session: &Session) -> ConnectRequest {
    let granted = session.granted.clone();
    ConnectRequest {
        last_zxid_seen: session.zxid,
        timeout_ms: granted.timeout_ms,
        session: granted.session,
        password: granted.password,
        read_only: None,
    }
}

#[test]
fn a_session_moves_and_its_old_connection_cannot_write() {
    let ensemble = Ensemble::serving(3, Server::Builtin, "");
    let leader = ensemble.address(ensemble.node_in(Mode::Leader));
    let mut old = Session::open(ensemble.address(ensemble.node_in(Mode::Follower))).unwrap();
    old.call(&create("/mine", flags::EPHEMERAL)).unwrap();

    let wrong_password = ConnectRequest {
        password: vec![7; 16],
        ..resumption(&old)
    };
    assert_eq!(
        Session::connect(leader, &wrong_password)
            .unwrap()
            .granted
            .timeout_ms,
        0
    );
    let from_the_future = ConnectRequest {
        last_zxid_seen: old.zxid + 1,
        ..resumption(&old)
    };
    assert!(Session::connect(leader, &from_the_future).is_err());

    let mut moved = Session::connect(leader, &resumption(&old)).unwrap();
    assert!(moved.call(&exists("/mine")).is_ok());
    assert_eq!(
        old.call(&create("/late", 0)),
        Err(ErrorCode::CONNECTION_LOSS)
    );
    assert_eq!(
        Session::open(leader).unwrap().call(&exists("/late")),
        Err(ErrorCode::NO_NODE)
    );
}

/// Gives the real time that a silent session with this timeout lasted.
fn outlast_a_session(ensemble: &Ensemble, timeout_ms: i32) -> Duration {
    let address = ensemble.address(1);
    let mut silent = Session::connect(
        address,
        &ConnectRequest {
            timeout_ms,
            ..ConnectRequest::default()
        },
    )
    .unwrap();
    let last_heard = Instant::now();
    silent.call(&create("/mine", flags::EPHEMERAL)).unwrap();
    let mut witness = Session::open(address).unwrap();
    wait_for("expiry", || {
        (witness.call(&exists("/mine")) == Err(ErrorCode::NO_NODE)).then_some(())
    });
    assert_eq!(
        Session::connect(address, &resumption(&silent))
            .unwrap()
            .granted
            .timeout_ms,
        0
    );
    last_heard.elapsed()
}

#[test]
fn a_silent_session_expires_but_not_before_the_least_timeout() {
    let ensemble = Ensemble::serving(3, Server::Builtin, "tickTime=200\nminSessionTimeout=700");
    assert!(outlast_a_session(&ensemble, 1) >= Duration::from_millis(700));
}

#[test]
#[ignore = "needs libfaketime"]
fn timers_follow_a_fast_clock() {
    let mut ensemble = Ensemble::prepare(1, "maxSessionTimeout=20000");
    let mut command = Server::Builtin.command();
    command
        .env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1")
        .env("FAKETIME", "+0 x10");
    ensemble.start(1, command);
    ensemble.node_in(Mode::Standalone);
    // Nothing else wakes the node, so its own sleep must be scaled too.
    let mut silent = Session::open(ensemble.address(1)).unwrap();
    silent
        .stream
        .set_read_timeout(Some(Duration::from_secs(15)))
        .unwrap();
    assert_eq!(silent.granted.timeout_ms, 20_000);
    assert_eq!(silent.stream.read(&mut [0]).unwrap(), 0);
    // libfaketime leaves these behind a killed process.
    let pid = ensemble.process(1).id();
    for name in ["faketime_shm", "sem.faketime_sem"] {
        drop(std::fs::remove_file(format!("/dev/shm/{name}_{pid}")));
    }
}

#[test]
fn a_bad_frame_closes_only_its_own_connection() {
    let ensemble = Ensemble::serving(1, Server::Builtin, "");
    let mut bystander = Session::open(ensemble.address(1)).unwrap();
    let oversized = (1i32 << 20).to_bytes();
    let negative = (-5i32).to_bytes();
    let no_header = 7i32.to_frame();
    let absurd_path_length = ((1i32, 1i32), i32::MAX).to_frame();
    for bytes in [oversized, negative, no_header, absurd_path_length] {
        let mut stream = Session::open(ensemble.address(1)).unwrap().stream;
        stream.write_all(&bytes).unwrap();
        assert!(matches!(
            stream.read(&mut [0]).map_err(|error| error.kind()),
            Ok(0) | Err(ErrorKind::ConnectionReset)
        ));
    }
    assert_eq!(
        bystander.call(&Request::GetAcl { path: "/".into() }),
        Err(ErrorCode::UNIMPLEMENTED)
    );
    assert!(bystander.call(&create("/a", 0)).is_ok());
}

#[test]
fn four_letter_words_follow_the_role_and_the_whitelist() {
    let mut ensemble = Ensemble::prepare(3, "4lw.commands.whitelist=mntr, ruok");
    ensemble.start(1, Server::Builtin.command());
    wait_for("ruok", || (ensemble.ask(1, "ruok") == "imok").then_some(()));
    assert_eq!(ensemble.ask(1, "srvr").trim(), NOT_SERVING);
    assert!(ensemble.ask(1, "conf").contains("not in the whitelist"));
    ensemble.start(2, Server::Builtin.command());
    let metrics = ensemble.ask(ensemble.node_in(Mode::Leader), "mntr");
    assert!(
        metrics.contains("zk_server_state\tleader\n")
            && metrics.contains("zk_synced_followers\t1\n"),
        "{metrics}"
    );
}

#[test]
fn a_node_that_cannot_start_says_why() {
    let refusal = |mut ensemble: Ensemble| {
        ensemble.start(1, Server::Builtin.command());
        let code = ensemble.process(1).wait().unwrap().code();
        (
            code,
            fs::read_to_string(ensemble.folder(1).join("node.log")).unwrap(),
        )
    };
    let (code, log) = refusal(Ensemble::prepare(3, "electionAlg=1"));
    assert!(
        code == Some(2) && log.contains("zoo.cfg:10: electionAlg must be 3"),
        "{code:?} {log}"
    );

    let mut ensemble = Ensemble::serving(1, Server::Builtin, "");
    ensemble.kill(1);
    fs::write(
        ensemble.folder(1).join("data/version-2/snapshot.0"),
        "damaged",
    )
    .unwrap();
    let (code, log) = refusal(ensemble);
    assert!(
        code == Some(4) && log.contains("No valid snapshots found"),
        "{code:?} {log}"
    );
}
