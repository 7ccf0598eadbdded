//! Pipelining, TLS, and the workloads that only Apache ZooKeeper can run.

use zoobreak_checkers::Verdict;
use zoobreak_history::{Event, Extension, Operation, Reply};

use crate::support::{Home, NEWEST, Run, run};

#[track_caller]
fn assert_passes(run: &Run, check: &str) {
    run.assert_valid_unless_zk_4712();
    assert_eq!(run.check(check).verdict, Verdict::Valid);
}

fn any_operation(run: &Run, test: impl Fn(&Operation) -> bool) -> bool {
    run.history.operations().iter().any(test)
}

#[test]
fn pipelined_requests_keep_their_order_across_a_leader_kill() {
    let run = run("leader-kill --workload mixed --in-flight 4");
    run.assert_took_effect("kill");
    assert_passes(&run, "request-order");
    let (mut in_flight, mut most) = (0, 0);
    let operations = run.history.operations();
    let client = operations.iter().map(|op| op.call.client).min().unwrap();
    let own = Vec::from_iter(operations.iter().filter(|op| op.call.client == client));
    for pair in own.windows(2) {
        let overlaps = pair[0]
            .completion
            .is_some_and(|(at, _)| at > pair[1].invoked);
        in_flight = if overlaps { in_flight + 1 } else { 0 };
        most = most.max(in_flight + 1);
    }
    assert_eq!(most, 4);
}

#[test]
#[ignore = "needs Maven"]
fn acls_hold_and_keep_a_stranger_out() {
    let run = run(&format!(
        "leader-kill --target {NEWEST} --workload acl --in-flight 3"
    ));
    assert_passes(&run, "acl");
    assert_passes(&run, "request-order");
    assert!(run.check("acl").summary.contains("kept a stranger out"));
}

#[test]
#[ignore = "needs ZooKeeper"]
fn a_server_that_skips_acls_is_caught() {
    let run = run("smoke --duration 2s --target zookeeper --workload acl --set skipACL=yes");
    assert!(run.assert_violates("acl").contains("was open to a client"));
}

#[test]
#[ignore = "needs Maven"]
fn containers_and_ttl_znodes_go() {
    let run = run(&format!(
        "leader-kill --target {NEWEST} --workload lifetimes"
    ));
    assert_passes(&run, "lifetimes");
}

#[test]
#[ignore = "needs ZooKeeper"]
fn persistent_watches_fire_for_each_change() {
    let run = run("leader-kill --target zookeeper --workload persistent-watch");
    assert_passes(&run, "persistent-watches");
    for recursive in [false, true] {
        let wanted = Some(Extension::AddWatch { recursive });
        assert!(any_operation(&run, |op| op.extension == wanted
            && op.acknowledged().is_some()));
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn every_reply_in_a_sessions_own_subtree_is_foretold() {
    let run = run("leader-kill --target zookeeper --workload model --rate 600");
    assert_passes(&run, "model");
    let removes = |op: &Operation| matches!(op.extension, Some(Extension::RemoveWatches(_)));
    let is_multi = |op: &Operation| op.call.request.parts().len() > 1;
    for is_refused in [false, true] {
        let has_ended_so = |op: &Operation| op.failed() == is_refused && op.completion.is_some();
        assert!(any_operation(&run, |op| removes(op) && has_ended_so(op)));
        assert!(any_operation(&run, |op| is_multi(op) && has_ended_so(op)));
    }
}

#[test]
#[ignore = "needs Maven"]
fn a_lone_node_serves_reads_and_refuses_writes() {
    let run = run(&format!("read-only --target {NEWEST}"));
    run.assert_took_effect("isolate");
    assert_passes(&run, "read-only");
    let shows_data = |op: &Operation| matches!(op.acknowledged(), Some((_, Reply::Data { .. })));
    assert!(any_operation(&run, |op| op.is_on_read_only_server() && shows_data(op)));
    assert!(any_operation(&run, |op| op.is_on_read_only_server()
        && op.is_write()
        && op.failed()));
}

#[test]
#[ignore = "needs namespaces and Maven"]
fn a_zoo_cfg_that_asks_for_tls_gets_it_needs_switch() {
    let home = Home::new();
    home.write(
        "zoo.cfg",
        "tickTime=200\ninitLimit=30\nsyncLimit=10\nsslQuorum=true\nsecureClientPort=1\n\
         ssl.quorum.keyStore.location=/absent.jks\n",
    );
    let run = home.run(&format!("leader-kill --target {NEWEST} --zoo-cfg zoo.cfg"));
    run.assert_took_effect("kill");
    assert_passes(&run, "one-leader-per-epoch");
    assert!(
        run.node_log(1)
            .contains("Using TLS encrypted quorum communication")
    );
    assert!(run.node_log(1).contains("Authenticated Id"));
    assert!(
        !run.events()
            .any(|event| matches!(event, Event::Vote(_) | Event::Quorum(_)))
    );
    let results = &run.results;
    assert!(
        results
            .not_applicable
            .contains(&"no-committed-truncation".into())
    );
    assert!(results.metrics.by_srvr_alone && results.metrics.elections.leader_changes >= 1);
}

#[test]
fn what_the_built_in_node_lacks_is_refused_with_the_target_to_use() {
    let home = Home::new();
    for arguments in [
        "smoke --workload acl",
        "smoke --workload lifetimes",
        "smoke --workload persistent-watch",
        "smoke --tls=clients",
        "read-only",
        "local-sessions",
    ] {
        let refused = home.zoobreak(&format!("run {arguments}"));
        refused.assert_error(2, "Use --target 3.");
    }
    (home.zoobreak("run smoke --in-flight 0")).assert_error(2, "must be from 1 to 256");
}

#[test]
#[ignore = "needs namespaces and ZooKeeper"]
fn what_tls_hides_is_refused_needs_switch() {
    let home = Home::new();
    home.write(
        "synced.toml",
        "steps = [{ do = 'wait', until = 'synced-by-snap', node = 1 }]",
    );
    for (arguments, words) in [
        ("zk-3642", "no message can be trapped"),
        ("synced.toml", "`synced-by-snap` cannot be seen"),
        ("smoke --set leaderServes=no", "cannot be found"),
        ("smoke --network proxy", "the proxy network cannot"),
    ] {
        let refused = home.zoobreak(&format!("run {arguments} --target zookeeper --tls"));
        refused.assert_error(2, words);
    }
}
