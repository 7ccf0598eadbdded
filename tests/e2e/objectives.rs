//! A deployment file, its zones and its objectives.

use zoobreak_checkers::Verdict;
use zoobreak_faults::Objective;
use zoobreak_history::Event;

use crate::support::{Home, Run, run, run_toml};

const ZOO_CFG: &str = "# Ours\r\ntickTime=200\r\ninitLimit=20\r\nsyncLimit=10\r\n";

/// Five nodes in three zones, in a folder of their own.
pub(crate) fn deployed(require: &str) -> Home {
    let home = Home::new();
    std::fs::create_dir(home.path("prod")).unwrap();
    home.write("prod/zoo.cfg", ZOO_CFG);
    let keys = r#"
        zoo-cfg = "zoo.cfg"
        data = "300kB"
        session-timeout = "4s"
        zones = { a = [1, 2], b = [3, 4], c = [5] }
        round-trip = { inside = "1ms", between = "20ms" }
        [require]
    "#;
    home.write("prod/prod.toml", &format!("{keys}{require}"));
    home
}

/// A miss counts only on a host that was not overloaded.
fn verdict_of_a_miss(run: &Run) -> (Verdict, i32) {
    match run.results.metrics.host_was_overloaded() {
        true => (Verdict::Unknown, 3),
        false => (Verdict::Invalid, 1),
    }
}

#[test]
fn losing_the_leaders_zone_misses_an_objective_and_names_the_setting() {
    let run = deployed("write-outage = \"1s\"\nwrite-latency = \"1h\"")
        .run("zone-loss --deployment prod/prod.toml");
    run.assert_took_effect("isolate");
    let (verdict, code) = verdict_of_a_miss(&run);
    let said = &run.finished.assert_exit(code).stdout;
    assert_eq!(run.results.safety(), Verdict::Valid, "{said}");
    let verdicts = run
        .results
        .objectives
        .iter()
        .map(|it| (it.objective, it.verdict));
    assert!(verdicts.eq([
        (Objective::WriteOutage, Some(verdict)),
        (Objective::WriteLatency, Some(Verdict::Valid))
    ]));
    for words in [
        "after \"isolate zone ",
        "syncLimit × tickTime = 2.00 s",
        "Leader changes: ",
    ] {
        assert!(said.contains(words), "{words}: {said}");
    }
    assert!(run.results.metrics.write_latency.unwrap().p50_ms >= 20.0);
    assert!(
        run.home
            .read("out/junit.xml")
            .contains("<testcase name=\"write-outage\"")
    );
    assert!(run.home.read("out/summary.md").contains("Write outage of"));
    assert!(!run.folder.node_dir(1).join("data").exists());
}

#[test]
fn a_flag_overrides_the_file_and_the_clients_of_a_lost_zone_are_counted_apart() {
    let run = deployed("write-outage = \"1ms\"").run(
        "zone-loss --deployment prod/prod.toml --param zone=a --param settle=5s --require write-outage=1h",
    );
    let fault = &run.history.faults()[0].fault;
    assert_eq!(fault.nodes, [1, 2]);
    assert!(
        run.events()
            .any(|it| matches!(it, Event::ClientsCutOff(lost) if lost.len() == 8))
    );
    assert!(run.assert_valid().results.metrics.sessions.lost_with_zone > 0);
}

#[test]
#[ignore = "needs ZooKeeper"]
fn an_outage_that_follows_no_fault_is_measured_and_explained() {
    let run = run("zxid-rollover --target zookeeper");
    run.assert_took_effect("zxid-rollover");
    let mut outages = run.results.metrics.outages.iter();
    let unprovoked = outages.find(|it| {
        it.cause
            .as_ref()
            .is_some_and(|it| it.contains("zxid counter"))
    });
    let said = &run.finished.stdout;
    assert!(
        unprovoked.is_some_and(|it| it.fault.is_none() && it.outage.anatomy.is_some()),
        "{said}"
    );
    assert!(
        run.home
            .read("out/report.html")
            .contains("zxid counter ran out")
    );
}

#[test]
fn mistakes_in_a_deployment_cost_no_run() {
    let home = deployed("");
    home.write(
        "six.cfg",
        &(1..=6).fold(ZOO_CFG.to_owned(), |text, id| {
            format!("{text}server.{id}=host:1:2\n")
        }),
    );
    home.write("bad.toml", "\n[require]\nfailover = 10");
    for (arguments, words) in [
        ("run --deployment bad.toml", "bad.toml:3: `10` needs a unit"),
        ("run --deployment none.toml", "cannot read the deployment"),
        ("run --require outage=1s", "there is no objective `outage`"),
        (
            "run zone-loss --deployment prod/prod.toml --param zone=d",
            "there is no zone `d`",
        ),
        (
            "run --deployment prod/prod.toml --zoo-cfg six.cfg",
            "the `zones` hold 5 nodes",
        ),
        ("nightly smoke smoke", "two scenarios are named `smoke`"),
        ("nightly smoke --param zone=a", "has a parameter `zone`"),
        ("nightly smoke --shard 1/2", "2 shards for 1 run"),
        ("nightly --require failover=1s", "name scenarios"),
    ] {
        home.zoobreak(arguments).assert_error(2, words);
    }
    assert!(!home.path("runs").exists());
}

#[test]
fn a_dry_run_prints_the_plan_and_warns_of_a_tick_that_cuts_sessions() {
    let home = deployed("failover = \"9s\"");
    let dry =
        home.zoobreak("run zone-loss --deployment prod/prod.toml --set tickTime=100 --dry-run");
    for words in [
        "# syncLimit × tickTime = 1 s",
        "a = [1, 2], b = [3, 4]",
        "require.failover",
        "zone leader",
    ] {
        assert!(dry.assert_exit(0).stdout.contains(words), "{}", dry.stdout);
    }
    for words in [
        "initLimit × tickTime = 2 s, was 4 s",
        "sessions of 4 s, and the servers grant 2 s",
    ] {
        assert!(dry.stderr.contains(words), "{}", dry.stderr);
    }
    home.write("plan.toml", &dry.stdout);
    home.zoobreak("run plan.toml --dry-run").assert_exit(0);
    assert!(!home.path("runs").exists());
    assert!(
        home.zoobreak("list slow")
            .assert_exit(0)
            .stdout
            .contains("jitter")
    );
}

#[test]
fn a_suite_judges_each_scenario_and_carries_its_trend_from_night_to_night() {
    let home = Home::new();
    let night = |arguments: &str, out: &str| {
        let finished = home.zoobreak(&format!("nightly {arguments} --jobs 2 --out {out}"));
        (finished, home.json(&format!("{out}/results.json")))
    };
    let (first, results) = night(
        "leader-kill brief-pause --param pause=100ms --require failover=1h",
        "one",
    );
    first.assert_exit(0);
    assert_eq!(
        results["suite"],
        serde_json::json!({ "1": "leader-kill", "2": "brief-pause" })
    );
    assert!(home.path("one/runs/0002/report.html").exists());

    let (second, _) = night(
        "leader-kill --require failover=1h --require needless-elections=0 --baseline one",
        "two",
    );
    assert!(
        second
            .assert_exit(3)
            .stdout
            .contains("no scenario measured needless-elections")
    );

    let (third, results) = night(
        "leader-kill --require failover=1ms --baseline one two",
        "three",
    );
    let trend = &results["objectives"][0];
    assert_eq!(trend["nights"].as_array().unwrap().len(), 3);
    let load = home.json("three/runs/0001/results.json")["metrics"]["host_load"].as_f64();
    third.assert_exit(if load > Some(4.0) { 3 } else { 1 });
    assert!(
        third.stdout.contains("Earlier nights: "),
        "{}",
        third.stdout
    );
    assert_eq!(
        home.read("three/report.html")
            .matches("<circle class=\"was-")
            .count(),
        3
    );
}

#[test]
fn a_leader_that_is_cut_off_and_never_replaced_meets_no_failover() {
    let steps = r#"steps = [
        { do = "isolate", node = "leader" }, { do = "wait", for = "1s" }, { do = "heal" },
    ]"#;
    let objectives = "--require failover=1h --require write-outage=1h --require rejoin-time=1h";
    let options = format!("--target builtin --set syncLimit=100 {objectives}");
    let run = run_toml(steps, &options);
    run.assert_took_effect("isolate");
    let said = &run.finished.assert_exit(3).stdout;
    assert!(said.contains("no new leader was elected after"), "{said}");
    let verdicts = run.results.objectives.iter().map(|it| it.verdict);
    assert!(verdicts.eq([Some(Verdict::Valid), Some(Verdict::Unknown), None]));
}

#[test]
fn accepting_a_miss_accepts_it_in_one_scenario_and_up_to_one_figure() {
    let home = Home::new();
    let steps = r#"steps = [{ do = "wait", for = "300ms" }]"#;
    home.write("a.toml", steps);
    home.write("b.toml", steps);
    let options = "--target builtin --require write-latency=1us";
    let night = home.zoobreak(&format!("nightly a.toml b.toml {options} --out night"));
    let accepting = |lines: &str, out: &str| {
        home.write("known.txt", lines);
        home.zoobreak(&format!("merge night --accept known.txt --out {out}"))
    };
    accepting("\nobjectives/write-latency", "bare").assert_error(2, "known.txt:2: a missed");
    // On an overloaded host a miss is a doubt, which nothing accepts.
    if night.stdout.contains("the host was overloaded") {
        return;
    }
    night.assert_exit(1);
    let a = "objectives/write-latency a 1h\n";
    let one = accepting(a, "one");
    assert!(one.assert_exit(1).stdout.contains("1 finding on"));
    accepting(&format!("{a}objectives/write-latency b 2us"), "low").assert_exit(1);
    accepting(&format!("{a}objectives/write-latency b 1h"), "both").assert_exit(0);

    let later = home.zoobreak("nightly a.toml --target builtin --baseline night --out later");
    let said = &later.assert_exit(0).stdout;
    let unjudged = "not judged again: objectives/write-latency a, objectives/write-latency b.";
    assert!(
        said.contains("Vanished since night: none.") && said.contains(unjudged),
        "{said}"
    );
}
