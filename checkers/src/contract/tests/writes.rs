use zoobreak_history::{CreateMode, Failure, Reply};

use super::script::{Script, create, delete, set, stat};
use crate::Verdict;

const CHECK: &str = "linearizable-writes";

fn start() -> Script {
    Script::with(&["/a"])
}

#[test]
fn only_the_checks_that_apply_are_given() {
    let names = |script: &Script| -> Vec<_> {
        script
            .results()
            .0
            .into_iter()
            .map(|check| check.name)
            .collect()
    };
    assert!(names(&Script::default()).is_empty());
    assert_eq!(names(&start()), [CHECK, "session-order"]);
}

#[test]
fn without_an_acknowledged_write_the_verdict_is_unknown() {
    let mut script = Script::default();
    script.send(1, set("/a", 1, None));
    assert_eq!(script.check(CHECK).verdict, Verdict::Unknown);
}

#[test]
fn concurrent_writes_may_be_ordered_either_way() {
    let mut script = start();
    let slow = script.send(1, set("/a", 10, None));
    script.set(2, "/a", 20, 3, 2);
    script
        .answer(slow, 2, Ok(Reply::Stat(stat(1, 2, 1))))
        .passes(CHECK);
}

#[test]
fn consecutive_writes_may_not_even_on_different_znodes() {
    let mut script = start();
    script
        .set(1, "/a", 10, 5, 1)
        .create(2, "/b", 0, CreateMode::Persistent, 4);
    script.fails(CHECK, "against-real-time");
    let expected = "A write was ordered at 0x4, though it was sent after a reply from 0x5:
  client 1 on node 1 at 0.003000 s: set /a = 10; ok at 0.004000 s with version 1 from 0x5, server at 0x5
  client 2 on node 2 at 0.005000 s: create /b; ok at 0.006000 s, server at 0x4";
    assert_eq!(script.check(CHECK).witnesses[0].text, expected);
}

#[test]
fn a_zxid_and_a_version_each_belong_to_one_write() {
    let mut script = start();
    script.set(1, "/a", 10, 5, 1);
    script
        .clone()
        .set(2, "/a", 20, 6, 1)
        .fails(CHECK, "version-forked");
    script
        .clone()
        .read(2, "/a", 20, 5, 1)
        .fails(CHECK, "version-forked");
    script
        .clone()
        .set(2, "/a", 20, 5, 2)
        .fails(CHECK, "same-zxid");
    script
        .set(2, "/a", 20, 4, 2)
        .fails(CHECK, "version-went-back");
}

#[test]
fn a_versioned_set_needs_its_version() {
    let cas = |expected| {
        start()
            .ok(
                1,
                set("/a", 10, Some(expected)),
                2,
                Reply::Stat(stat(1, 2, 1)),
            )
            .clone()
    };
    cas(0).passes(CHECK);
    cas(7).fails(CHECK, "condition-ignored");
}

#[test]
fn an_unknown_write_may_land_late_or_never_but_only_once() {
    let mut script = start();
    script.send(1, set("/a", 10, None));
    script.set(2, "/a", 20, 2, 1).passes(CHECK);
    script.clone().set(2, "/a", 30, 9, 3).passes(CHECK);
    script
        .clone()
        .set(2, "/a", 30, 9, 4)
        .fails(CHECK, "version-skipped");
    script.read(2, "/a", 10, 3, 2).passes(CHECK);
    script.read(2, "/a", 10, 4, 3).fails(CHECK, "never-written");
}

#[test]
fn an_unknown_versioned_set_fits_only_its_version() {
    let gap = |expected| {
        let mut script = start();
        script.send(1, set("/a", 10, Some(expected)));
        script.set(2, "/a", 20, 3, 2).clone()
    };
    gap(0).passes(CHECK);
    gap(1).fails(CHECK, "version-skipped");
}

#[test]
fn a_value_is_not_read_if_its_write_failed_or_is_yet_to_be_sent() {
    let mut script = start();
    script
        .fail(1, set("/a", 10, Some(3)), 2, Failure::BadVersion)
        .passes(CHECK);
    script.read(2, "/a", 10, 2, 1).fails(CHECK, "never-written");
    start()
        .read(2, "/a", 10, 2, 1)
        .set(1, "/a", 10, 2, 1)
        .fails(CHECK, "seen-before-sent");
}

#[test]
fn a_refusal_needs_a_reason() {
    let refuse = |script: &mut Script| {
        script
            .fail(1, set("/a", 10, Some(0)), 3, Failure::BadVersion)
            .clone()
    };
    refuse(&mut start()).fails(CHECK, "wrongly-refused");
    refuse(&mut start())
        .set(2, "/a", 20, 4, 1)
        .fails(CHECK, "wrongly-refused");
    refuse(start().set(2, "/a", 20, 2, 1)).passes(CHECK);
    let mut unknown = start();
    unknown.send(2, set("/a", 20, None));
    refuse(&mut unknown).passes(CHECK);

    start()
        .fail(1, delete("/a"), 2, Failure::NoNode)
        .fails(CHECK, "wrongly-refused");
    let mut deleted = start();
    deleted.ok(2, delete("/a"), 2, Reply::Done);
    deleted
        .fail(1, delete("/a"), 3, Failure::NoNode)
        .passes(CHECK);
    let again = create("/a", 0, CreateMode::Persistent);
    deleted
        .fail(1, again, 4, Failure::NodeExists)
        .fails(CHECK, "wrongly-refused");
}

#[test]
fn creates_and_deletes_alternate() {
    start()
        .create(1, "/a", 0, CreateMode::Persistent, 2)
        .fails(CHECK, "created-twice");
    let mut script = start();
    script.ok(1, delete("/a"), 2, Reply::Done);
    script
        .clone()
        .set(2, "/a", 10, 3, 1)
        .fails(CHECK, "written-after-delete");
    script
        .clone()
        .ok(2, delete("/a"), 3, Reply::Done)
        .fails(CHECK, "written-after-delete");
    script.create(1, "/a", 0, CreateMode::Persistent, 3);
    script.ok(2, delete("/a"), 4, Reply::Done).passes(CHECK);
}
