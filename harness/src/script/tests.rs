//! Steps, played on servers that are only values.

use zoobreak_faults::Parameters;
use zoobreak_history::{Doubt, History};

use super::*;
use crate::cluster::tests::on_puppets;

fn played(steps: &str) -> History {
    let text = format!("steps = [{steps}]");
    let scenario = Scenario::parse("test", &text, &Parameters::default(), |_| {}).unwrap();
    on_puppets(async |cluster| {
        let player = Player::new(cluster, ServerOptions::default());
        let played = player.play(&scenario.steps, &Names::new()).await;
        cluster.narrator.absorb(played).unwrap();
        cluster.background.join().await;
        player.account_for_traps();
    })
}

/// Each with whether it was healed.
fn faults(history: &History) -> Vec<(&str, bool)> {
    let spans = history.faults().into_iter();
    spans
        .map(|span| (span.fault.description.as_str(), span.healed.is_some()))
        .collect()
}

fn doubts(history: &History) -> Vec<&str> {
    let events = history.entries.iter().map(|entry| &entry.event);
    let doubts = events.filter_map(|event| match event {
        Event::Doubt(Doubt::Scenario(why)) => Some(why.as_str()),
        _ => None,
    });
    doubts.collect()
}

#[test]
fn a_fault_lasts_until_its_time_its_name_or_a_start_ends_it() {
    let history = played(
        r#"{ do = "name", node = "leader", as = "A" },
        { do = "kill", node = "A" }, { do = "start", node = "A" },
        { do = "block", links = [[1, 2], [2, 1], [3, 1]], name = "cut", optional = true },
        { do = "block", links = [[1, 3]], optional = true },
        { do = "heal", name = "cut" },
        { do = "stop", node = 1, for = "1ms", background = true }"#,
    );
    let expected = [
        ("kill node 3 (leader)", true),
        ("block 1<->2, 3->1", true),
        ("block 1->3", false),
        ("stop node 1 (follower)", true),
    ];
    assert_eq!(
        (faults(&history), doubts(&history)),
        (expected.into(), vec![])
    );
}

#[test]
fn a_fault_without_effect_and_a_trap_that_never_fires_are_doubts_unless_optional() {
    let steps = |optional| {
        format!(
            r#"{{ do = "kill", node = 1 }}, {{ do = "kill", node = 1, optional = {optional} }},
            {{ do = "trap-message", name = "t", message = "SNAP", optional = {optional} }}"#
        )
    };
    let expected = [
        "\"kill node 1 (down)\" had no effect: no process was running",
        "the trap `t` (SNAP from any node to any node) never fired",
    ];
    assert_eq!(doubts(&played(&steps(false))), expected);
    assert!(doubts(&played(&steps(true))).is_empty());
}

#[test]
fn a_stuck_step_ends_the_steps_unless_it_is_optional() {
    for (optional, later_faults) in [(false, 0), (true, 1)] {
        let history = played(&format!(
            r#"{{ do = "wait", until = "no-leader", timeout = "1ms", optional = {optional} }},
            {{ do = "kill", node = 1 }}"#
        ));
        assert_eq!(faults(&history).len(), later_faults);
        assert_eq!(doubts(&history).len(), 1 - later_faults);
    }
}

#[test]
fn a_rolling_restart_takes_the_leader_last() {
    let history = played(r#"{ do = "rolling-restart" }"#);
    let order = history.faults().into_iter().map(|span| span.fault.nodes[0]);
    assert_eq!(order.collect_vec(), [1, 2, 3]);
}
