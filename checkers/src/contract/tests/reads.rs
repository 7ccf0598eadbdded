use zoobreak_history::{CreateMode, Failure, Reply};

use super::script::{Script, data, delete, get, set, stat};

const CHECK: &str = "session-order";

fn written() -> Script {
    Script::with(&["/a"]).set(1, "/a", 10, 5, 1).clone()
}

#[test]
fn another_session_may_be_behind_unless_reads_are_strict() {
    let mut script = written();
    script.strict_reads = true;
    script.read(3, "/a", 10, 5, 1).passes("linearizable-reads");
    script.wait(40).read(2, "/a", 0, 1, 0);
    script.passes(CHECK);
    script.passes("linearizable-writes");
    script.fails("linearizable-reads", "stale-read");
    let (_, staleness) = script.results();
    assert_eq!((staleness.reads, staleness.stale_reads), (2, 1));
    assert_eq!(staleness.max_age_ms, Some(43.0));
}

#[test]
fn a_read_is_not_stale_until_someone_has_seen_the_write() {
    let mut script = Script::with(&["/a"]);
    script.strict_reads = true;
    script.send(1, set("/a", 10, None));
    script
        .read(2, "/a", 0, 1, 0)
        .read(3, "/a", 10, 5, 1)
        .passes("linearizable-reads");
    script
        .read(2, "/a", 0, 1, 0)
        .fails("linearizable-reads", "stale-read");
}

#[test]
fn a_session_sees_its_own_writes() {
    written().read(1, "/a", 10, 5, 1).passes(CHECK);
    written()
        .read(1, "/a", 0, 1, 0)
        .fails(CHECK, "missed-own-write");
    let mut created = written();
    created.create(1, "/a/b", 0, CreateMode::Persistent, 6);
    created
        .clone()
        .list(1, "/a", &[], 1)
        .fails(CHECK, "missed-own-write");
    created
        .clone()
        .fail(1, get("/a/b", false), 6, Failure::NoNode)
        .fails(CHECK, "missed-own-write");
    created.send(2, delete("/a/b"));
    created
        .fail(1, get("/a/b", false), 7, Failure::NoNode)
        .passes(CHECK);
}

#[test]
fn a_session_does_not_read_what_it_has_deleted() {
    let mut script = written();
    script.ok(1, delete("/a"), 6, Reply::Done);
    script
        .ok(1, get("/a", false), 6, data(10, stat(1, 5, 1)))
        .fails(CHECK, "missed-own-write");
}

#[test]
fn a_session_does_not_go_back_whatever_the_reply_claims() {
    let mut script = written();
    script.fail(2, get("/other", false), 7, Failure::NoNode);
    script
        .clone()
        .read(2, "/a", 10, 5, 1)
        .fails(CHECK, "went-back");
    script
        .ok(2, get("/a", false), 7, data(0, stat(1, 1, 0)))
        .fails(CHECK, "went-back");
}
