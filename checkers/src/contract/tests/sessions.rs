//! Pipelined requests, read-only sessions, local sessions, and sessions that move.

use zoobreak_history::CreateMode::Ephemeral;
use zoobreak_history::{Extension, Failure, Reply, RunInfo, Stat, Zxid};

use super::script::{Script, create, data, get, set, stat};
use crate::Verdict;

/// One session sends a get and then a set, which takes effect as zxid 2.
fn pipelined(read_sees_it: bool, replies_are_swapped: bool) -> Script {
    let mut script = Script::with(&["/a"]);
    script.settings.push(("in-flight", "2"));
    let (read, write) = (
        script.send(1, get("/a", false)),
        script.send(1, set("/a", 1, None)),
    );
    let seen = i64::from(read_sees_it);
    let mut replies = [
        (read, 1 + seen, data(seen, stat(1, 1 + seen, seen as i32))),
        (write, 2, Reply::Stat(stat(1, 2, 1))),
    ];
    replies.rotate_left(replies_are_swapped.into());
    for (op, zxid, reply) in replies {
        script.answer(op, zxid, Ok(reply));
    }
    script
}

#[test]
fn pipelined_requests_keep_their_order() {
    pipelined(false, false).passes("request-order");
    pipelined(true, false).fails("request-order", "write-overtook");
    pipelined(false, true).fails("request-order", "reply-overtook");
}

#[test]
fn requests_that_never_overlapped_show_no_order() {
    let mut script = Script::with(&["/a", "/b"]);
    script.settings.push(("in-flight", "2"));
    assert_eq!(script.check("request-order").verdict, Verdict::Unknown);
}

#[test]
fn a_read_only_server_may_show_what_never_commits_and_takes_no_write() {
    let mut script = Script::with(&["/a"]);
    script.send(1, set("/a", 1, None));
    let read_only = || script.clone().next_is(Extension::OnReadOnlyServer).clone();
    let mut uncommitted = read_only();
    uncommitted.read(2, "/a", 1, 9, 1).set(3, "/a", 2, 3, 1);
    uncommitted.passes("read-only");
    uncommitted.passes("linearizable-writes");
    read_only()
        .fail(2, set("/a", 2, None), 1, Failure::Code(-119))
        .passes("read-only");
    read_only()
        .set(2, "/a", 2, 2, 1)
        .fails("read-only", "write-accepted");
    read_only()
        .read(2, "/a", 7, 2, 1)
        .fails("read-only", "never-written");
}

#[test]
fn a_local_session_gets_an_ephemeral_znode_only_by_an_upgrade() {
    let mut script = Script::default();
    script.settings.push((RunInfo::LOCAL_SESSIONS, "true"));
    script
        .fail(1, create("/e", 0, Ephemeral), 1, Failure::Code(-120))
        .passes("ephemerals");
    script
        .create(1, "/f", 0, Ephemeral, 2)
        .fails("ephemerals", "on-local-session");
    script
        .settings
        .push(("localSessionsUpgradingEnabled", "true"));
    script.passes("ephemerals");
}

#[test]
fn with_local_sessions_a_plain_write_does_not_show_that_a_session_lived() {
    let mut script = Script::with(&["/a"]);
    script
        .create(1, "/e", 0, Ephemeral, 2)
        .read(2, "/a", 0, 2, 0);
    script
        .fail(2, get("/e", false), 3, Failure::NoNode)
        .set(1, "/a", 1, 4, 1);
    script.fails("ephemerals", "vanished");
    script.settings = vec![
        (RunInfo::LOCAL_SESSIONS, "true"),
        ("localSessionsUpgradingEnabled", "true"),
    ];
    script.passes("ephemerals");
}

#[test]
fn equal_trees_agree_on_when_children_last_changed() {
    let with_pzxids = |pzxids: [i64; 2]| {
        let mut script = Script::with(&["/a"]);
        for (node, pzxid) in (1..).zip(pzxids.map(Zxid)) {
            script.replica(
                node,
                &[(
                    "/a",
                    Stat {
                        pzxid,
                        ..stat(1, 1, 0)
                    },
                )],
            );
        }
        let checks = crate::check_run(&RunInfo::default(), &script.history).checks;
        let agreement = checks.into_iter().find(|it| it.name == "replicas-agree");
        Vec::from_iter(agreement.unwrap().witnesses.into_iter().map(|it| it.kind))
    };
    assert_eq!(with_pzxids([5, 3]), ["stale-pzxid"]);
    assert_eq!(with_pzxids([5, 5]), [""; 0]);
}
