//! The search over crash states, and the fault that places a crash.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::interruption::{Running, eventually, processes_of};
use crate::support::{Finished, Home, on_both_targets, run_toml};

const STATES: &str = "nightly --search states --seed 1";

fn searched(home: &Home, folder: &str) -> Value {
    home.json(&format!("{folder}/results.json"))["crash_states"][0].clone()
}

on_both_targets! {
    fn a_frozen_disk_stays_as_it_was_after_the_given_call(target) {
        let scenario = r#"
            start = [2, 3]
            workload = { start = false }
            steps = [
              { do = "write", node = 3 },
              # A new server stores an epoch of 0 first.
              { do = "freeze-disk", node = 1, file = "acceptedEpoch", call = "rename", nth = 2, name = "ice" },
              # A trap still sees the first call that hangs.
              { do = "trap-file", name = "next", node = 1, file = "snapshot", call = "create", nth = NTH, then = [] },
              { do = "start", node = 1 },
              { do = "wait", until = "disks-frozen" },
              { do = "wait", until = "trapped", trap = "next" },
              { do = "expect", that = "not-serving", node = 1, for = "500ms" },
              { do = "kill", node = 1 },
              { do = "heal", name = "ice" },
            ]"#;
        // Only ZooKeeper takes a snapshot of its empty tree, before the one of the SNAP.
        let nth = if target == "builtin" { "1" } else { "2" };
        let run = run_toml(&scenario.replace("NTH", nth), &format!("--target {target}"));
        assert_eq!(run.assert_took_effect("freeze-disk"), "node 1's disk froze");
        run.assert_valid();
        let disk = run.events().find_map(|event| match event {
            zoobreak_history::Event::Disk(disk) => Some(disk),
            _ => None,
        });
        let disk = disk.unwrap();
        assert_eq!((disk.node, disk.accepted_epoch, disk.current_epoch.unwrap_or(0)), (1, Some(1), 0));
    }
}

#[test]
fn a_sync_of_another_kind_than_expected_is_inconclusive() {
    let scenario = r#"steps = [
        { do = "name", node = "follower", as = "B" },
        { do = "restart", node = "B" },
        { do = "wait", until = "synced-by-diff", node = "B" },
        { do = "expect", that = "synced-by-snap", node = "B" },
    ]"#;
    let run = run_toml(scenario, "");
    run.assert_took_effect("restart");
    assert!(
        run.finished
            .assert_exit(3)
            .stdout
            .contains("expected `synced-by-snap`")
    );
}

#[test]
fn a_loss_is_found_confirmed_with_real_faults_and_replayed() {
    let home = Home::new();
    let search = format!("{STATES} --defect skip-fsync --faults power-loss --jobs 3 --fail-fast");
    home.zoobreak(&format!("{search} --out out")).assert_exit(1);
    let finding = &home.json("out/results.json")["findings"][0];
    assert!(
        finding["checks"].to_string().contains("no-lost-writes"),
        "{finding}"
    );
    let example = format!("out/{}", finding["example"].as_str().unwrap());
    assert!(
        home.read(&format!("{example}/history.jsonl"))
            .contains("unsynced bytes were discarded")
    );
    let replayed = home.zoobreak(&format!("replay {example} --times 1"));
    assert!(replayed.assert_exit(1).stdout.contains("reproduced 1 of 1"));
    assert!(!home.path("out/trials").exists());
    assert!(processes_of(&home).is_empty());
}

#[test]
fn a_sound_node_gives_no_finding_and_a_corpus_carries_the_states_into_the_next_night() {
    let home = Home::new();
    let night = |out: &str, trials| {
        home.zoobreak(&format!(
            "{STATES} --jobs 4 --corpus kept --trials {trials} --out {out}"
        ))
    };
    night("first", 80).assert_exit(0);
    night("second", 1).assert_exit(0);
    let [first, second] = ["first", "second"].map(|night| searched(&home, night));
    assert_eq!([&first["trials"], &first["inconclusive"]], [80, 0]);
    assert!(first["states"].as_u64() > Some(200), "{first}");
    let struck = &home.json("first/results.json")["coverage"]["trials"];
    for fault in ["power-loss", "trap-file"] {
        assert!(struck[fault].as_u64() > Some(0), "{struck}");
    }
    assert!(second["states"].as_u64() >= first["states"].as_u64());
    assert!(
        home.read("first/report.html")
            .contains("Crash states against time")
    );

    let files = fs::read_dir(home.path("kept"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let corpus = files
        .map(|path| path.with_extension("json"))
        .next()
        .unwrap();
    let lock = fs::File::open(corpus.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    night("beside", 1).assert_error(2, "another night is using");
    lock.unlock().unwrap();
    fs::write(corpus, "{\n").unwrap();
    night("third", 1).assert_error(2, ".json:2: ");
}

#[test]
fn a_stopped_search_of_states_resumes_and_its_shards_merge() {
    let home = Home::new();
    let shard = |shard| format!("{STATES} --nodes 5 --jobs 1 --trials 12 --shard {shard}/2");
    let running = Running::start(&home, &shard(1));
    eventually(|| home.path("out/trials/1/nodes/5/node.log").exists());
    running.signal("TERM").assert_exit(3);
    assert!(processes_of(&home).is_empty());
    home.zoobreak("nightly --resume out").assert_exit(0);
    home.zoobreak(&format!("{} --out other", shard(2)))
        .assert_exit(0);
    let merged = home.zoobreak("merge out other --out merged");
    assert_eq!(
        merged
            .assert_exit(0)
            .stdout
            .matches("12 trials, 0 inconclusive")
            .count(),
        2
    );
}

#[test]
fn what_a_search_of_states_cannot_do_is_refused() {
    let home = Home::new();
    home.zoobreak(&format!("{STATES} --faults pause"))
        .assert_error(2, "neither kill nor power-loss");
    home.zoobreak("nightly --search schedules --corpus kept")
        .assert_error(2, "--search schedules");
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zookeeper_is_searched_in_reused_jvms_until_a_real_kill_breaks_it() {
    let home = Home::new();
    let search =
        format!("{STATES} --target zookeeper --faults kill --fail-fast --budget 10m --out out");
    home.zoobreak(&search).assert_exit(1);
    assert_eq!(searched(&home, "out")["new_processes"], Value::Null);
    let example = home.json("out/results.json")["findings"][0]["example"].clone();
    let history = home.read(&format!("out/{}/history.jsonl", example.as_str().unwrap()));
    assert!(history.contains("ended with signal 9"));
    assert!(processes_of(&home).is_empty());
}

#[test]
#[ignore = "needs ZooKeeper"]
fn without_a_compiler_trials_take_new_jvms_and_say_so() {
    let home = Home::new();
    fs::create_dir_all(home.path("jre/bin")).unwrap();
    symlink("/usr/bin/java", home.path("jre/bin/java")).unwrap();
    let mut search = home.command(&format!("{STATES} --target zookeeper --trials 1 --out out"));
    search
        .env("JAVA_HOME", home.path("jre"))
        .env("XDG_CACHE_HOME", home.path("cache"));
    let finished = Finished::from(search.output().unwrap());
    assert!(
        finished
            .assert_exit(0)
            .stdout
            .contains("Each trial starts new JVMs")
    );
    assert!(searched(&home, "out")["states"].as_u64() > Some(10));
}
