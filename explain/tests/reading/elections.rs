//! What only several lines together show, in whole logs and in excerpts.

use crate::{election, ensemble, explain, kinds, start, vote};

/// Node 2's waits for votes, with `after` logged at each resending.
fn waits(after: &str) -> String {
    let wait = |(at, next): (f64, u32)| {
        let after = after.replace("AT", &at.to_string());
        format!("{at} 2 INFO Notification time out: {next}\n{after}\n")
    };
    [(101.6, 1600), (103.2, 3200), (106.4, 6400)]
        .map(wait)
        .concat()
}

#[test]
fn a_long_wait_is_put_down_to_what_became_of_the_connections() {
    let cannot_open = "AT 2 WARN Cannot open channel to 1 at election address zk1:3888";
    for (after, expected) in [
        (
            format!("{cannot_open}\njava.net.ConnectException: Connection refused"),
            "no-majority",
        ),
        (
            format!("{cannot_open}\njava.net.UnknownHostException: zk1"),
            "unknown-host >no-majority",
        ),
        (
            "AT 2 WARN Connection broken for id 1, my id = 2\njava.io.EOFException".into(),
            "accept-and-close",
        ),
        (
            "AT 2 INFO Have smaller server identifier, so dropping the connection: (3, 2)".into(),
            "no-callback",
        ),
    ] {
        let from_its_start = start(100.0, &[2]) + "100 2 INFO LOOKING\n" + &waits(&after);
        let its_tail = &from_its_start[from_its_start.find("106.4").unwrap()..];
        for script in [&from_its_start, its_tail] {
            let explanation = explain(script);
            assert_eq!(kinds(&explanation), expected, "{script}");
            let mut advice = explanation.diagnoses.iter().map(|found| found.advice());
            assert!(advice.all(|advice| !advice.contains("Start the")));
        }
    }
}

#[test]
fn an_outage_for_want_of_a_majority_is_not_put_down_to_the_back_off() {
    let lost = "100 2 WARN Exception when following the leader\njava.io.EOFException\n100 2 INFO LOOKING\n";
    let refused = waits("AT 2 WARN Cannot open channel to 1 at election address zk1:3888");
    let blamed = |meanwhile: &str| {
        let script = ensemble() + lost + meanwhile + &election(108.0, &[1, 2], 2);
        let explanation = explain(&script);
        let anatomy = explanation.leaderless_spans().remove(0).anatomy;
        anatomy.unwrap().election.timeout
    };
    assert_eq!(blamed(&(refused + &start(107.0, &[1]))), None);
    assert_eq!(blamed("").unwrap(), "notification back-off");
}

#[test]
fn links_were_dead_even_if_a_vote_gets_through_before_the_last_timeout_is_logged() {
    // Just before the line, or so early that the node waits once more for the other direction.
    for (arrival, last) in [(13.009, None), (13.02, Some((16.22, 6400)))] {
        let mut lines = Vec::new();
        for node in [2, 1] {
            let lost = "WARN Exception when following the leader\njava.io.EOFException";
            lines.push((10.0, format!("10 {node} {lost}\n10 {node} INFO LOOKING\n")));
            lines.push((10.001, vote(10.001, (node, node), node, 2)));
            let late = f64::from(2 - node) / 100.0;
            let waits = [(10.2, 400), (10.6, 800), (11.4, 1600), (13.0, 3200)];
            for (at, next) in waits.into_iter().chain(last) {
                let at = at + late;
                lines.push((
                    at,
                    format!("{at} {node} INFO Notification time out: {next} ms\n"),
                ));
            }
        }
        lines.push((arrival, vote(arrival, (2, 1), 2, 2)));
        lines.sort_by(|one, other| one.0.total_cmp(&other.0));
        let outage: String = lines.into_iter().map(|(_, line)| line).collect();
        let end = last.map_or(13.1, |(at, _)| at + 0.1);
        let script = ensemble() + &outage + &election(end, &[1, 2], 2);
        assert_eq!(kinds(&explain(&script)), "dead-election-links", "{script}");
    }
}

#[test]
fn two_winners_are_not_told_to_raise_init_limit() {
    let mut script = start(0.0, &[1, 2, 3, 5]);
    for (follower, leader) in [(1, 3), (2, 5)] {
        script += &format!("1 {follower} INFO LOOKING\n1 {leader} INFO LOOKING\n");
        for pair in [
            (4, leader),
            (follower, leader),
            (leader, leader),
            (leader, follower),
        ] {
            script += &vote(1.01, pair, leader, 1);
        }
        script += &format!(
            "1.2 {leader} INFO LEADING
            1.2 {follower} INFO FOLLOWING
            1.3 {leader} INFO Follower sid: {follower} : info : zk:2888:3888:participant
            21.2 {leader} WARN Unexpected exception
            java.lang.InterruptedException: Timeout while waiting for epoch from quorum
            21.21 {leader} INFO LOOKING
            21.22 {follower} INFO LOOKING\n"
        );
    }
    let explanation = explain(&script);
    assert_eq!(kinds(&explanation), "split-vote");
    assert!(
        explanation.diagnoses[0]
            .advice()
            .contains("lower initLimit")
    );
}

#[test]
fn late_acknowledgements_are_blamed_on_a_disk_only_if_a_line_shows_that() {
    let dropped = ensemble()
        + "20 3 WARN Closing connection to peer due to transaction timeout.
        20.1 1 WARN Exception when following the leader
        java.io.EOFException\n"
        + &election(20.2, &[1, 2, 3], 2);
    assert_eq!(kinds(&explain(&dropped)), "late-acks");
    let fsync = "31 1 WARN fsync-ing the write ahead log in SyncThread:1 took 12000ms which";
    assert_eq!(kinds(&explain(&(dropped + fsync))), "slow-fsync >late-acks");
}

#[test]
fn a_passing_stall_is_seen_in_a_release_that_does_not_log_its_sync_limit() {
    let script = "0 1 INFO tickTime set to 200\n0 1 INFO initLimit set to 10\n".to_owned()
        + &ensemble()
        + "20 1 WARN Exception when following the leader
        java.net.SocketTimeoutException: Read timed out\n"
        + &election(20.1, &[1, 2], 2)
        + "22 3 WARN ******* GOODBYE /192.0.2.1:40000 ********";
    assert_eq!(kinds(&explain(&script)), "leader-hung >sync-limit");
}

#[test]
fn one_entry_is_enough_where_the_node_is_never_seen_to_serve() {
    let following = "WARN Exception when following the leader";
    for (entry, exception, expected) in [
        (
            following,
            "java.net.SocketTimeoutException: Read timed out",
            "leader-silent",
        ),
        (following, "java.io.EOFException", "leader-closed"),
        (
            following,
            "java.net.ConnectException: Connection refused",
            "quorum-port",
        ),
        (
            "INFO Shutdown called. For the reason Not sufficient followers synced",
            "",
            "quorum-lost",
        ),
        (
            "WARN Cannot open channel to 3 at election address zk3:3888",
            "",
            "peer-unreachable",
        ),
        (
            "WARN Closing connection to /192.0.2.7:40000",
            "java.io.IOException: ZK down",
            "not-serving",
        ),
        (
            "WARN Detected pause in JVM or host machine (eg GC): pause of approximately 12000 ms",
            "",
            "jvm-pause",
        ),
        (
            "WARN Connection broken for id 2, my id = 2",
            "java.io.EOFException",
            "duplicate-id",
        ),
    ] {
        assert_eq!(
            kinds(&explain(&format!("9 2 {entry}\n{exception}"))),
            expected
        );
    }
}
