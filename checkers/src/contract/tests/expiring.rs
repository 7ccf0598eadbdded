use zoobreak_history::{
    CreateMode::Persistent, Event, Extension, Failure, Reply, Role, RoleSample, Zxid,
};

use super::script::{Script, delete, exists, set, stat};
use crate::Verdict;

const TTL: Extension = Extension::Ttl { ms: 1000 };

fn created(extension: Extension) -> Script {
    let mut script = Script::default();
    script.next_is(extension).create(1, "/m", 0, Persistent, 1);
    script
}

impl Script {
    fn gone(&mut self) -> &mut Self {
        self.fail(1, exists("/m"), 100, Failure::NoNode)
    }

    fn add_child(&mut self) -> &mut Self {
        self.create(1, "/m/child", 0, Persistent, 2)
    }

    fn remove_child(&mut self) -> &mut Self {
        self.ok(1, delete("/m/child"), 3, Reply::Done)
    }

    /// A leader commits writes for this many half seconds, and the znode is still there.
    fn stays_for(&mut self, halves: i64) -> &mut Self {
        for zxid in 10..10 + halves {
            self.wait(500)
                .create(1, &format!("/{zxid}"), 0, Persistent, zxid);
        }
        self.ok(1, exists("/m"), 50, Reply::Stat(stat(1, 1, 0)))
    }

    #[track_caller]
    fn shows_no_end(&self) {
        assert_eq!(self.check("lifetimes").verdict, Verdict::Unknown);
    }
}

#[test]
fn a_container_goes_only_after_its_last_child() {
    let container = || created(Extension::Container);
    let mut lawful = container();
    lawful.add_child().remove_child().gone().passes("lifetimes");
    lawful
        .fail(1, set("/m", 1, None), 101, Failure::NoNode)
        .passes("linearizable-writes");
    container()
        .wait(5000)
        .gone()
        .fails("lifetimes", "gone-early");
    container()
        .add_child()
        .gone()
        .fails("lifetimes", "gone-early");
    container().replica(1, &[]).fails("lifetimes", "gone-early");
    container().stays_for(10).shows_no_end();
}

#[test]
fn a_ttl_runs_from_the_last_set_that_the_leader_applied_in_time() {
    let set_after = |millis, node| {
        let mut script = created(TTL);
        script.event(Event::Role(RoleSample {
            node: 1,
            role: Role::Leader,
            zxid: Some(Zxid(1)),
            epoch: Some(0),
        }));
        script.wait(millis).set(node, "/m", 1, 2, 1).clone()
    };
    created(TTL).wait(1000).gone().passes("lifetimes");
    created(TTL)
        .wait(900)
        .gone()
        .fails("lifetimes", "gone-early");
    set_after(300, 1)
        .wait(800)
        .gone()
        .fails("lifetimes", "gone-early");
    set_after(300, 2).wait(800).gone().passes("lifetimes");
    set_after(990, 1).wait(100).gone().passes("lifetimes");
    created(TTL)
        .add_child()
        .wait(2000)
        .gone()
        .fails("lifetimes", "gone-early");
    created(TTL).strike("clock-jump").gone().shows_no_end();
}

#[test]
fn one_that_can_be_deleted_goes_while_a_leader_is_undisturbed() {
    let emptied = || {
        created(Extension::Container)
            .add_child()
            .remove_child()
            .clone()
    };
    emptied().stays_for(4).gone().passes("lifetimes");
    emptied().stays_for(6).fails("lifetimes", "never-gone");
    emptied()
        .strike("kill")
        .stays_for(10)
        .gone()
        .passes("lifetimes");
    created(TTL).stays_for(8).fails("lifetimes", "never-gone");
    let mut renewable = created(TTL);
    renewable.send(2, set("/m", 1, None));
    renewable.stays_for(10).gone().passes("lifetimes");
}
