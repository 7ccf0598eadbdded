//! One seeded sequence of operations gets the same replies and events from both servers.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zoobreak_formats::client::{
    Acl, Create, ErrorCode, EventKind, Mode, MultiResult, Request, Response, SetWatches, Stat,
};
use zoobreak_formats::zxid;

use super::loopback::{Ensemble, Server};
use super::session::Session;

const OPERATIONS: usize = 3000;
const PATHS: [&str; 7] = ["/a", "/a", "/b", "/a/b", "/a/b/c", "/b/é", "/a/0000000003"];
const ODD_PATHS: [&str; 9] = [
    "/",
    "/zookeeper",
    "/a/",
    "a",
    "/a//b",
    "//a",
    "/a/..",
    "/\u{1}",
    "/\u{fff0}",
];

fn any_path(random: &mut ChaCha8Rng) -> String {
    let paths: &[&str] = if random.random_bool(0.1) {
        &ODD_PATHS
    } else {
        &PATHS
    };
    (*paths.choose(random).unwrap()).to_owned()
}

fn any_write(random: &mut ChaCha8Rng, in_multi: bool) -> Request {
    let path = any_path(random);
    let data = [None, Some(vec![]), Some(vec![random.random(); 3])]
        .choose(random)
        .unwrap()
        .clone();
    let version = *[-1, -1, -1, 0, 1, 2].choose(random).unwrap();
    let acl = if random.random_bool(0.03) {
        Vec::new()
    } else {
        Acl::open()
    };
    // Sequential znodes are mostly ephemeral, so that their parents can be deleted again.
    let flags = if path == "/a/" {
        2
    } else {
        *[0, 0, 0, 0, 1, 3, 9].choose(random).unwrap()
    };
    match random.random_range(0..8) {
        0 if in_multi => Request::Check { path, version },
        0 => Request::Create2(Create {
            path,
            data,
            acl,
            flags,
        }),
        1..3 => Request::Create(Create {
            path,
            data,
            acl,
            flags,
        }),
        3..6 => Request::Delete { path, version },
        _ => Request::SetData {
            path,
            data,
            version,
        },
    }
}

fn any_request(random: &mut ChaCha8Rng, last_zxid: i64) -> Request {
    let (path, watch) = (any_path(random), random.random());
    match random.random_range(0..40) {
        0..18 => any_write(random, false),
        18..24 => Request::Multi(
            (0..random.random_range(0..4))
                .map(|_| any_write(random, true))
                .collect(),
        ),
        24..27 => Request::Exists { path, watch },
        27..30 => Request::GetData { path, watch },
        30..33 => Request::GetChildren { path, watch },
        33..36 => Request::GetChildren2 { path, watch },
        36 => Request::Sync { path },
        37 | 38 => {
            let last_zxid =
                (last_zxid - random.random_range(0..20)).max(zxid::new(zxid::epoch(last_zxid), 0));
            let mut paths = || vec![any_path(random)];
            Request::SetWatches(SetWatches {
                last_zxid,
                data: paths(),
                exist: paths(),
                child: paths(),
            })
        }
        _ => Request::CloseSession,
    }
}

/// Takes out what may differ: times, session ids, the epoch and the order of children.
fn normalize(response: &mut Response) {
    let normalize_stat = |stat: &mut Stat| {
        (stat.ctime, stat.mtime, stat.ephemeral_owner) = (0, 0, stat.ephemeral_owner.signum());
        for zxid in [&mut stat.czxid, &mut stat.mzxid, &mut stat.pzxid] {
            *zxid = zxid::counter(*zxid).into();
        }
    };
    match response {
        Response::Empty | Response::Count(_) | Response::Path(_) => {}
        Response::PathAndStat(_, stat) | Response::Stat(stat) | Response::Data(_, stat) => {
            normalize_stat(stat)
        }
        Response::Children(children) => children.sort(),
        Response::ChildrenAndStat(children, stat) => {
            children.sort();
            normalize_stat(stat);
        }
        Response::Multi(results) => {
            for result in results {
                if let MultiResult::Done { response, .. } = result {
                    normalize(response);
                }
            }
        }
    }
}

#[derive(Debug, PartialEq)]
struct Observation {
    reply: Result<Response, ErrorCode>,
    /// As each session then sees it.
    zxid_counters: Vec<u32>,
    /// Sorted, since a closing session's ephemerals go in no set order.
    events: Vec<(usize, EventKind, String)>,
}

/// Pings until the result is dropped. ZooKeeper 3.8.0 can sleep through a commit until another
/// request wakes it (ZOOKEEPER-4537), and `play` sends none while it waits for a reply.
fn keep_awake(address: SocketAddr) -> Sender<()> {
    let mut session = Session::open(address).unwrap();
    let (alive, dropped) = mpsc::channel();
    thread::spawn(move || {
        while dropped.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout)
            && session.call(&Request::Ping).is_ok()
        {}
    });
    alive
}

fn play(address: SocketAddr) -> Vec<(Request, Observation)> {
    let _awake = keep_awake(address);
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut sessions = [(); 2].map(|()| Session::open(address).unwrap());
    let step = |_| {
        let (actor, last_zxid) = (random.random_range(0..2), sessions[0].zxid);
        let request = any_request(&mut random, last_zxid);
        let mut reply = sessions[actor].call(&request);
        reply.iter_mut().for_each(normalize);
        if request == Request::CloseSession {
            sessions[actor] = Session::open(address).unwrap();
        }
        let (mut zxid_counters, mut events) = (Vec::new(), Vec::new());
        for (number, session) in sessions.iter_mut().enumerate() {
            session.call(&Request::Ping).unwrap();
            zxid_counters.push(zxid::counter(session.zxid));
            events.extend(
                session
                    .events
                    .drain(..)
                    .map(|event| (number, event.kind, event.path)),
            );
        }
        events.sort();
        (
            request,
            Observation {
                reply,
                zxid_counters,
                events,
            },
        )
    };
    (0..OPERATIONS).map(step).collect()
}

#[test]
#[ignore = "needs ZooKeeper"]
fn both_servers_answer_alike() {
    let [java, builtin] = [Server::JAVA, Server::Builtin].map(|server| {
        let ensemble = Ensemble::serving(2, server, "forceSync=no");
        play(ensemble.address(ensemble.node_in(Mode::Follower)))
    });
    for (number, ((request, expected), (_, actual))) in java.iter().zip(&builtin).enumerate() {
        assert_eq!(actual, expected, "operation {number}: {request:?}");
    }
    let seen = || java.iter().map(|(_, observation)| observation);
    let errors: BTreeSet<_> = seen()
        .filter_map(|seen| Some(seen.reply.as_ref().err()?.to_string()))
        .collect();
    let expected = [
        "BadArguments",
        "BadVersion",
        "InvalidACL",
        "NoChildrenForEphemerals",
        "NoNode",
        "NodeExists",
        "NotEmpty",
    ];
    assert_eq!(Vec::from_iter(errors), expected);
    let kinds: BTreeSet<_> = seen()
        .flat_map(|seen| &seen.events)
        .map(|(_, kind, _)| kind)
        .collect();
    assert_eq!(kinds.len(), 4);
}
