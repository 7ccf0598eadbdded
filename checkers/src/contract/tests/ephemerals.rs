use zoobreak_history::{CreateMode, Reply, SessionChange, Stat, Zxid};

use super::script::{Script, data, delete, get, stat};

const CHECK: &str = "ephemerals";
const FIRST: &str = "n-0000000001";
const SECOND: &str = "n-0000000002";

/// Client 1 holds the lock, with a session of one second.
fn locked() -> Script {
    let mut script = Script::with(&["/l"]);
    script
        .wait(5000)
        .session(1, SessionChange::Opened { timeout_ms: 1000 });
    script.create(1, "/l/n-0000000001", 0, CreateMode::EphemeralSequential, 2);
    script
}

#[test]
fn a_lock_passes_on_only_when_released_or_expired() {
    let mut script = locked();
    script.create(2, "/l/n-0000000002", 0, CreateMode::EphemeralSequential, 3);
    script.list(2, "/l", &[FIRST, SECOND], 3);
    let mut released = script.clone();
    released.send(1, delete("/l/n-0000000001"));
    released
        .list(2, "/l", &[SECOND], 4)
        .set(1, "/l", 1, 5, 1)
        .passes(CHECK);

    script.wait(2000).list(2, "/l", &[SECOND], 4);
    // An expired holder can still read from a follower that has not heard.
    script.list(1, "/l", &[FIRST, SECOND], 3).passes(CHECK);
    script.set(1, "/l", 1, 5, 1).fails(CHECK, "two-holders");
}

#[test]
fn only_a_server_that_is_behind_may_lack_a_live_ephemeral() {
    locked()
        .list(2, "/l", &[], 1)
        .set(1, "/l", 1, 5, 1)
        .passes(CHECK);
    locked()
        .list(2, "/l", &[], 3)
        .set(1, "/l", 1, 5, 1)
        .fails(CHECK, "vanished");
}

#[test]
fn a_session_gets_its_whole_timeout_unless_a_fault_is_on_or_it_closes() {
    let mut script = locked();
    script.wait(300).set(1, "/l", 1, 3, 1);
    script
        .clone()
        .list(2, "/l", &[], 4)
        .fails(CHECK, "expired-early");
    script.clone().wait(800).list(2, "/l", &[], 4).passes(CHECK);
    script
        .clone()
        .strike("pause")
        .list(2, "/l", &[], 4)
        .passes(CHECK);
    script
        .session(1, SessionChange::Closed)
        .list(2, "/l", &[], 4)
        .passes(CHECK);
}

#[test]
fn no_crash_ends_a_session_whose_timeout_is_longer_than_the_run() {
    let crashed = || {
        let mut script = Script::with(&["/l"]);
        script.session(1, SessionChange::Opened { timeout_ms: 60_000 });
        script
            .create(1, "/l/a", 0, CreateMode::Ephemeral, 2)
            .strike("kill")
            .wait(20_000)
            .clone()
    };
    let owned = Stat {
        owner: 1,
        ..stat(2, 2, 0)
    };
    crashed().replica(1, &[("/l/a", owned)]).passes(CHECK);
    crashed().replica(1, &[]).fails(CHECK, "expired-early");
    crashed().wait(40_000).replica(1, &[]).passes(CHECK);
    crashed().strike("clock-rate").replica(1, &[]).passes(CHECK);
    for change in [SessionChange::Closed, SessionChange::Resumed] {
        crashed().session(1, change).replica(1, &[]).passes(CHECK);
    }
}

#[test]
fn removal_is_vouched_for_only_once_a_znode_was_overdue() {
    let summary = |mut script: Script, millis| {
        script.session(1, SessionChange::Closed);
        script.set(2, "/l", 1, 3, 1).wait(millis);
        script.set(2, "/l", 2, 5, 2).wait(1100);
        script.set(2, "/l", 3, 6, 3).list(2, "/l", &[], 4);
        script.passes(CHECK);
        script.check(CHECK).summary
    };
    assert!(summary(locked(), 900).ends_with("their removal was not judged"));
    assert!(summary(locked(), 2900).ends_with("the 1 overdue no longer"));
    let mut released = locked();
    released.send(1, delete("/l/n-0000000001"));
    assert!(summary(released, 2900).ends_with("their removal was not judged"));
}

#[test]
fn a_dead_session_must_end_once_one_leader_has_had_the_time() {
    let mut script = locked();
    script
        .session(1, SessionChange::Closed)
        .set(2, "/l", 1, 3, 1);
    let later = |script: &mut Script, millis: u64, zxid: i64| {
        script
            .wait(millis - 1100)
            .set(2, "/l", 2, zxid, 2)
            .wait(1100)
            .set(2, "/l", 3, zxid + 1, 3)
            .list(2, "/l", &[FIRST], 2)
            .clone()
    };
    let mut frozen = script.clone();
    frozen.wait(30_000).set(2, "/l", 2, 4, 2);
    frozen.list(2, "/l", &[FIRST], 2).passes(CHECK);
    let just_over_two_timeouts = 1100 + 2010;
    later(&mut script.clone(), just_over_two_timeouts, 4).passes(CHECK);
    later(&mut script.clone(), 4000, 4).fails(CHECK, "outlived");
    later(&mut script.clone(), 2000, 4).passes(CHECK);
    later(&mut script.clone(), 4000, Zxid::new(1, 1).0).passes(CHECK);
    later(script.clone().strike("pause"), 4000, 4).passes(CHECK);
    let at_the_end = |millis| {
        let mut script = script.clone();
        script
            .wait(millis)
            .set(2, "/l", 2, 4, 2)
            .wait(1100)
            .set(2, "/l", 3, 5, 3);
        script
            .replica(1, &[("/l/n-0000000001", stat(2, 2, 0))])
            .clone()
    };
    at_the_end(900).passes(CHECK);
    at_the_end(2900).fails(CHECK, "outlived");
    let stale_reader = 3;
    script
        .wait(2900)
        .set(2, "/l", 2, 4, 2)
        .wait(1100)
        .set(2, "/l", 3, 5, 3)
        .list(stale_reader, "/l", &[FIRST], 2)
        .passes(CHECK);
}

#[test]
fn an_ephemeral_belongs_to_its_creator() {
    let ownerless = data(0, stat(2, 2, 0));
    locked()
        .ok(2, get("/l/n-0000000001", false), 2, ownerless)
        .fails(CHECK, "wrong-owner");
    locked()
        .ok(1, delete("/l/n-0000000001"), 3, Reply::Done)
        .passes(CHECK);
}
