//! Recipes that lose data on unmodified ZooKeeper, and that the built-in node survives.

use crate::support::{Run, run};

/// The recipes are known to work on this release, which Debian 12 has.
const AFFECTED: &str = "Apache ZooKeeper 3.8.0";

/// `None` on another release, where the recipe must only run to its end.
fn on_affected_release(scenario: &str) -> Option<Run> {
    let run = run(&format!("{scenario} --target zookeeper"));
    run.assert_took_effect("trap");
    assert!(run.results.outside_model.is_empty());
    (run.results.version == AFFECTED).then_some(run)
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4643_loses_writes_everywhere() {
    if let Some(run) = on_affected_release("zk-4643") {
        assert!(
            run.assert_violates("no-lost-writes")
                .contains("nodes 1, 2 and 3 lacked 3 writes: \"create /zoobreak/write-")
        );
        run.assert_violates("no-committed-truncation");
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4712_loses_writes_on_one_replica() {
    if let Some(run) = on_affected_release("zk-4712") {
        assert!(
            run.assert_violates("no-lost-writes")
                .contains("lacked 5 writes: \"create /zoobreak/write-")
        );
        run.assert_violates("replicas-agree");
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4882_loses_writes_on_one_replica() {
    if let Some(run) = on_affected_release("zk-4882") {
        assert!(
            run.assert_violates("no-lost-writes")
                .contains("lacked 5 writes: \"create /zoobreak/write-")
        );
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4837_serves_a_write_that_never_committed() {
    if let Some(run) = on_affected_release("zk-4837") {
        assert!(
            run.assert_violates("replicas-agree")
                .contains("which was never committed")
        );
    }
}

#[test]
fn the_built_in_node_survives_every_recipe() {
    for scenario in ["zk-4643", "zk-4712", "zk-4882", "zk-4837"] {
        let run = run(scenario);
        run.assert_took_effect("trap");
        run.assert_valid();
    }
}

#[test]
fn acknowledging_before_logging_is_caught() {
    run("zk-4643 --defect ack-before-log").assert_violates("no-lost-writes");
}
