use zoobreak_history::{Access, CreateMode, Event, Extension, Failure, Reply};

use super::script::{Script, data, exists, get, stat};

const PATH: &str = "/zoobreak/acl/1";
const NO_AUTH: Failure = Failure::Code(-102);

fn numbered(number: i64, version: i32) -> Access {
    Access::Numbered { number, version }
}

/// Created with ACL 10, and given ACL 11.
fn changed() -> Script {
    let mut script = Script::default();
    (script.next_is(Extension::WithAcl(10))).create(1, PATH, 0, CreateMode::Persistent, 1);
    (script.next_is(Extension::SetAcl(11))).ok(1, exists(PATH), 2, Reply::Acl(numbered(11, 1)));
    script
}

fn shown(access: Access) -> Script {
    let mut script = changed();
    (script.next_is(Extension::GetAcl)).ok(2, exists(PATH), 1, Reply::Acl(access));
    script
}

#[test]
fn a_read_may_show_an_older_acl_but_no_other() {
    shown(numbered(10, 0)).passes("acl");
    for wrong in [numbered(10, 1), numbered(12, 2), Access::Other] {
        shown(wrong).fails("acl", "wrong-acl");
    }
}

#[test]
fn the_owner_gets_in_and_a_stranger_does_not() {
    let (read, found) = (|| get(PATH, false), || data(0, stat(1, 1, 0)));
    let stranger = || changed().next_is(Extension::AsStranger).clone();
    changed().ok(2, read(), 2, found()).passes("acl");
    stranger().fail(2, read(), 2, NO_AUTH).passes("acl");
    changed().fail(2, read(), 0, Failure::NoNode).passes("acl");
    changed()
        .fail(2, read(), 2, NO_AUTH)
        .fails("acl", "unreadable");
    stranger().ok(2, read(), 2, found()).fails("acl", "open");
}

#[test]
fn replicas_hold_the_last_acl_or_all_the_same_one_of_unknown_outcome() {
    let at_the_end = |first, second| {
        let mut script = changed();
        script.next_is(Extension::SetAcl(12)).send(1, exists(PATH));
        for (node, access) in [(1, first), (2, second)] {
            script.event(Event::ReplicaAcls(vec![(PATH.into(), access)]));
            script.replica(node, &[(PATH, stat(1, 1, 0))]);
        }
        script
    };
    let (old, last, unknown) = (numbered(10, 0), numbered(11, 1), numbered(12, 2));
    at_the_end(last, last).passes("acl");
    at_the_end(unknown, unknown).passes("acl");
    at_the_end(last, unknown).fails("acl", "diverged");
    at_the_end(old, old).fails("acl", "change-lost");
    at_the_end(last, numbered(7, 1)).fails("acl", "wrong-acl");
    at_the_end(last, Access::Unreadable).fails("acl", "unreadable");
}

#[test]
fn the_witness_of_a_closed_znode_says_whether_its_acl_had_been_changed() {
    let mut kept = Script::default();
    (kept.next_is(Extension::WithAcl(10))).create(1, PATH, 0, CreateMode::Persistent, 1);
    let says_changed = |mut script: Script| {
        script.fail(2, get(PATH, false), 2, NO_AUTH);
        script.next_is(Extension::SetAcl(12)).send(1, exists(PATH));
        (script.check("acl").witnesses[0].text).contains("had changed its ACL")
    };
    assert!(says_changed(changed()) && !says_changed(kept));
}
