use zoobreak_history::WatchKind::{Created, DataChanged};
use zoobreak_history::{CreateMode, Failure, Reply, Request, SessionChange};

use super::script::{Script, data, delete, get, set, stat};

const CHECK: &str = "watches";

/// Client 1 watches both znodes.
fn watching() -> Script {
    let mut script = Script::with(&["/a", "/b"]);
    script.ok(1, get("/a", true), 2, data(0, stat(1, 1, 0)));
    script.ok(1, get("/b", true), 2, data(0, stat(2, 2, 0)));
    script
}

fn changed() -> Script {
    watching().set(2, "/a", 10, 3, 1).clone()
}

#[test]
fn the_event_comes_before_the_data() {
    changed().passes(CHECK);
    changed()
        .notify(1, DataChanged, "/a")
        .read(1, "/a", 10, 3, 1)
        .passes(CHECK);
    changed().read(1, "/a", 10, 3, 1).fails(CHECK, "lost");
    changed()
        .read(1, "/a", 10, 3, 1)
        .notify(1, DataChanged, "/a")
        .fails(CHECK, "late");
}

#[test]
fn a_watch_fires_once() {
    let mut script = changed();
    script
        .set(2, "/a", 20, 4, 2)
        .notify(1, DataChanged, "/a")
        .passes(CHECK);
    script.notify(1, DataChanged, "/a").fails(CHECK, "repeated");
}

#[test]
fn an_event_needs_a_change_if_only_an_unknown_one() {
    watching()
        .notify(1, DataChanged, "/a")
        .fails(CHECK, "groundless");
    let mut script = watching();
    script.send(2, set("/a", 10, None));
    script.notify(1, DataChanged, "/a").passes(CHECK);
}

#[test]
fn events_keep_the_order_of_their_changes_within_a_connection() {
    let mut script = changed();
    script.ok(2, set("/b", 20, None), 4, Reply::Stat(stat(2, 4, 1)));
    let notify = |mut script: Script, paths: [&str; 2]| {
        script
            .notify(1, DataChanged, paths[0])
            .notify(1, DataChanged, paths[1])
            .clone()
    };
    notify(script.clone(), ["/a", "/b"]).passes(CHECK);
    notify(script.clone(), ["/b", "/a"]).fails(CHECK, "out-of-order");
    script.session(1, SessionChange::Resumed);
    notify(script, ["/b", "/a"]).passes(CHECK);
}

#[test]
fn a_znode_may_come_and_go_unseen_only_while_disconnected() {
    let mut script = Script::with(&["/a"]);
    let exists = Request::Exists {
        path: "/c".into(),
        watch: true,
    };
    script.fail(1, exists, 1, Failure::NoNode);
    script
        .create(2, "/c", 0, CreateMode::Persistent, 2)
        .ok(2, delete("/c"), 3, Reply::Done);
    script.clone().set(1, "/a", 1, 4, 1).fails(CHECK, "lost");
    script
        .clone()
        .notify(1, Created, "/c")
        .set(1, "/a", 1, 4, 1)
        .passes(CHECK);
    script
        .session(1, SessionChange::Resumed)
        .set(1, "/a", 1, 4, 1)
        .passes(CHECK);
}
