//! Schedules in JVMs that stay up, and the coverage of ZooKeeper's code.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Finished, Home, cached};

const SCHEDULES: &str = "nightly --search schedules --seed 1 --out night";

#[test]
#[ignore = "needs Maven"]
fn a_suspect_is_a_finding_only_once_new_processes_show_it() {
    let home = Home::new();
    let bug = "--set enableEagerACLCheck=true --in-flight 4 --workload acl";
    // A slow commit gives a refusal more replies to overtake. A fault that disconnects leaves it few.
    let night = format!("{SCHEDULES} --target 3.9.6 {bug} --faults slow-fsync --runs 1");
    home.zoobreak(&night).assert_exit(1);
    let results = home.json("night/results.json");
    let finding = &results["findings"][0];
    assert_eq!(finding["bug"], "zk-eager-acl-overtakes");
    let folder = |run: &Value| format!("night/{}", run.as_str().unwrap());
    let history = home.read(&format!("{}/history.jsonl", folder(&finding["example"])));
    assert!(history.contains(r#""status":"signal 9""#));
    let mut runs = results["runs"].as_array().unwrap().iter();
    let suspect = runs.find(|it| it["outcome"] == "suspect").unwrap();
    let notes = &home.json(&format!("{}/results.json", folder(&suspect["folder"])))["notes"];
    assert!(notes.to_string().contains("only a suspect"), "{notes}");
    let has_data = |run| home.path(&format!("{}/nodes/1/data", folder(run))).exists();
    assert!(has_data(&finding["example"]) && !has_data(&suspect["folder"]));
    assert!(!home.path("night/trials").exists());
}

#[test]
#[ignore = "needs Maven"]
fn a_night_says_which_code_ran_and_which_changed_methods_never_did() {
    let home = Home::new();
    let night = format!("{SCHEDULES} --target 3.9.6 --against 3.9.3 --faults kill --runs 1");
    let said = home.zoobreak(&format!("{night} --workload set")).stdout;
    assert!(said.contains("changed methods never ran"), "{said}");
    let code = &home.json("night/results.json")["code"];
    let tree = &code["classes"]["server.DataTree"];
    assert!(
        Some(50) < tree["taken"].as_u64() && tree["taken"].as_u64() < tree["branches"].as_u64()
    );
    let never_ran = tree["never_ran"].to_string();
    assert!(
        never_ran.contains("DataTree.addWatch(") && !never_ran.contains("DataTree.processTxn(")
    );
    assert_ne!(
        code["changed"]["ZKDatabase.addCommittedProposal(Request)"]
            .as_str()
            .unwrap(),
        "never"
    );
    let changed = code["changed"].as_object().unwrap();
    assert!(!changed.keys().any(|it| it.starts_with("ZxidUtils.")));
    assert!(
        home.read("night/report.html")
            .contains("DataTree.addWatch(")
    );
}

#[test]
#[ignore = "needs Maven"]
fn without_jacoco_the_search_works_and_says_what_it_lacks() {
    let home = Home::new();
    let options = "--target 3.9.6 --faults reset --workload set --runs 1";
    let mut night = home.command(&format!("{SCHEDULES} {options}"));
    // With a file in the place of its folder, it can be neither found nor fetched.
    fs::remove_dir_all(home.path("cache/zoobreak/jacoco")).unwrap();
    home.write("cache/zoobreak/jacoco", "");
    let finished = Finished::from(night.output().unwrap());
    let said = &finished.assert_exit(0).stdout;
    assert!(said.contains("cannot say which of it ran"), "{said}");
    assert_eq!(home.json("night/runs/0001/run.json")["reused_jvms"], true);
}

#[test]
#[ignore = "needs Maven and Javassist"]
fn an_exception_that_the_other_target_never_throws_is_a_regression() {
    let home = Home::new();
    fs::create_dir(home.path("build")).unwrap();
    for jar in fs::read_dir(cached("3.9.6").join("lib")).unwrap() {
        let jar = jar.unwrap();
        fs::copy(jar.path(), home.path("build").join(jar.file_name())).unwrap();
    }
    let mut mutate = Command::new("java");
    mutate.args([
        "-cp",
        "/usr/share/java/javassist.jar",
        "benches/regressions/Mutate.java",
    ]);
    mutate.arg(home.path("build/zookeeper-3.9.6.jar"));
    mutate.args(["quorum.Follower", "followLeader", "entry"]);
    mutate.arg("new NullPointerException().printStackTrace();");
    assert!(mutate.status().unwrap().success());
    let options = "--faults reset --workload set --nodes 3 --rate 20 --runs 1";
    let night = format!("{SCHEDULES} --target ./build --against 3.9.6 {options}");
    home.zoobreak(&night).assert_exit(1);
    let finding = &home.json("night/results.json")["findings"][0];
    let signature = finding["signature"].as_str().unwrap();
    assert!(
        signature.starts_with("server/throws/") && signature.ends_with("Follower.followLeader")
    );
    assert_eq!(finding["regression"], true);
}
