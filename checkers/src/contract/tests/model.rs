use zoobreak_formats::client::ErrorCode;
use zoobreak_history::CreateMode::{Ephemeral, Persistent};
use zoobreak_history::WatchKind::{DataChanged, Deleted};
use zoobreak_history::{Event, Extension, Failure, Outcome, Reply, Request, WatchType};

use super::script::{Script, create, data, delete, exists, get, set, stat};

const CHECK: &str = "model";
const TOP: &str = "/zoobreak/model/1";
const CHILD: &str = "/zoobreak/model/1/2";

fn begun() -> Script {
    Script::default().create(1, TOP, 0, Persistent, 1).clone()
}

fn watching() -> Script {
    begun()
        .ok(1, get(TOP, true), 1, data(0, stat(1, 1, 0)))
        .clone()
}

impl Script {
    fn counts(&mut self, descendants: i32) -> &mut Self {
        (self.next_is(Extension::CountDescendants)).ok(1, exists(TOP), 9, Reply::Count(descendants))
    }

    fn loses_touch(&mut self, request: Request) -> &mut Self {
        let (op, reason) = (self.send(1, request), "cut".into());
        let outcome = Outcome::Unknown { reason };
        self.event(Event::Complete { op, outcome })
    }
}

#[test]
fn a_multi_is_refused_for_its_first_fault_and_then_leaves_nothing() {
    let multi = |version| {
        let path = TOP.into();
        Request::Multi(
            [
                create(CHILD, 0, Persistent),
                Request::Check { path, version },
            ]
            .into(),
        )
    };
    let refused = || begun().fail(1, multi(1), 2, Failure::BadVersion).clone();
    refused().counts(0).passes(CHECK);
    refused().counts(1).fails(CHECK, "wrong-reply");
    (begun().fail(1, multi(0), 2, Failure::BadVersion)).fails(CHECK, "wrong-reply");
    (begun().fail(1, multi(1), 2, Failure::NoNode)).fails(CHECK, "wrong-reply");
}

#[test]
fn the_reads_of_a_multi_fail_one_by_one() {
    let reads = || Request::Multi([get(CHILD, false), get(TOP, false)].into());
    let replies =
        |value| Reply::Multi([Reply::Failed(Failure::NoNode), data(value, stat(1, 1, 0))].into());
    begun().ok(1, reads(), 1, replies(0)).passes(CHECK);
    begun()
        .ok(1, reads(), 1, replies(7))
        .fails(CHECK, "wrong-reply");
}

#[test]
fn a_znode_with_a_child_and_one_with_an_invalid_acl_are_refused() {
    let parent = || begun().create(1, CHILD, 0, Persistent, 2).clone();
    parent()
        .fail(1, delete(TOP), 3, Failure::NotEmpty)
        .passes(CHECK);
    parent()
        .ok(1, delete(TOP), 3, Reply::Done)
        .fails(CHECK, "wrong-reply");
    let invalid = || begun().next_is(Extension::WithInvalidAcl(0)).clone();
    let refusal = Failure::Code(ErrorCode::INVALID_ACL.0);
    invalid()
        .fail(1, create(CHILD, 0, Persistent), 2, refusal)
        .passes(CHECK);
    invalid()
        .create(1, CHILD, 0, Persistent, 2)
        .fails(CHECK, "wrong-reply");
}

#[test]
fn a_quota_counts_the_znodes_from_before_and_after_it_was_set() {
    let setting = Extension::SetQuota { parents: true };
    let usage = |count| {
        let mut script = begun();
        (script.next_is(setting)).fail(1, exists(TOP), 2, Failure::NodeExists);
        (script.next_is(setting)).ok(1, exists(TOP), 3, Reply::Done);
        script.create(1, CHILD, 0, Persistent, 4);
        (script.next_is(Extension::GetQuotaUsage))
            .ok(1, exists(TOP), 4, Reply::Count(count))
            .clone()
    };
    usage(2).passes(CHECK);
    usage(1).fails(CHECK, "wrong-reply");
}

#[test]
fn a_watch_fires_once_and_before_the_reply() {
    let fired = || {
        watching()
            .notify(1, DataChanged, TOP)
            .set(1, TOP, 1, 2, 1)
            .clone()
    };
    fired().set(1, TOP, 2, 3, 2).passes(CHECK);
    (fired().notify(1, DataChanged, TOP).set(1, TOP, 2, 3, 2)).fails(CHECK, "wrong-events");
    watching().set(1, TOP, 1, 2, 1).fails(CHECK, "wrong-events");
}

#[test]
fn a_watch_that_was_removed_stays_quiet_and_one_of_another_kind_stays() {
    let removing = |kind| watching().next_is(Extension::RemoveWatches(kind)).clone();
    let removed = || {
        removing(WatchType::Any)
            .ok(1, exists(TOP), 1, Reply::Done)
            .clone()
    };
    removed().set(1, TOP, 1, 2, 1).passes(CHECK);
    (removed().notify(1, DataChanged, TOP).set(1, TOP, 1, 2, 1)).fails(CHECK, "wrong-events");
    let none = Failure::Code(ErrorCode::NO_WATCHER.0);
    let mut kept = removing(WatchType::Children);
    kept.fail(1, exists(TOP), 1, none)
        .notify(1, DataChanged, TOP)
        .set(1, TOP, 1, 2, 1)
        .passes(CHECK);
    (removing(WatchType::Children).ok(1, exists(TOP), 1, Reply::Done)).fails(CHECK, "wrong-reply");
}

#[test]
fn a_write_of_unknown_outcome_ends_the_judging_and_a_read_does_not() {
    begun()
        .loses_touch(set(TOP, 1, None))
        .counts(5)
        .passes(CHECK);
    begun()
        .loses_touch(get(TOP, true))
        .set(1, TOP, 1, 2, 1)
        .passes(CHECK);
    begun()
        .loses_touch(get(TOP, true))
        .counts(5)
        .fails(CHECK, "wrong-reply");
}

#[test]
fn an_ephemeral_znode_may_be_gone_unless_the_session_wrote_afterwards() {
    let mut gone = begun();
    gone.create(1, CHILD, 0, Ephemeral, 2)
        .notify(1, Deleted, CHILD)
        .counts(0)
        .passes(CHECK);
    gone.create(1, "/other", 0, Persistent, 10)
        .fails(CHECK, "wrong-reply");
}
