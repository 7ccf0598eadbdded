//! `check --model` and `export`.

use serde_json::{Value, json};

use crate::support::{Home, run_toml};

const STALE: &str = "\
{:process 0, :type :invoke, :f :write, :value 1}
{:process 0, :type :ok, :f :write, :value 1}
{:process 1, :type :invoke, :f :read, :value nil}
{:process 1, :type :ok, :f :read, :value nil}
";

#[test]
fn a_files_verdict_is_its_exit_code() {
    let home = Home::new();
    let check = |text: &str, options: &str| {
        home.write("h.edn", text);
        home.zoobreak(&format!("check h.edn --model cas-register {options}"))
    };
    check(&STALE.replace("nil", "1"), "").assert_exit(0);
    let repeats = STALE.replace("nil", "1").repeat(2000);
    check(&repeats, "").assert_exit(0);
    check(&repeats, "--memory-limit 0").assert_exit(3);
    check(&repeats, "--time-limit 0s").assert_exit(3);

    let results: Value =
        serde_json::from_str(&check(STALE, "--json").assert_exit(1).stdout).unwrap();
    assert_eq!(results["verdict"], "invalid");
    assert_eq!(
        results["checks"][0]["witnesses"][0]["operations"],
        json!([0, 1])
    );
    assert_eq!(results["operations"]["1"]["completed"]["line"], 4);

    check("", "").assert_error(2, "h.edn:1: the file is empty");
    check(&STALE[..120], "").assert_error(2, "h.edn:3: the file is cut short");
    check(STALE, "--keyed")
        .assert_error(2, "h.edn:1: the value of this write should be [key value]");
    home.zoobreak("check h.edn").assert_error(2, "give --model");
    home.zoobreak("check none.edn --model set")
        .assert_error(2, "cannot read none.edn");
}

/// A single client sees no stale reads, so its history is linearizable.
#[test]
fn an_exported_run_reads_back_as_its_model() {
    let scenario = "steps = [{ do = \"wait\", for = \"500ms\" }]";
    for (workload, model) in [
        ("register", "cas-register --keyed"),
        ("counter", "counter --keyed"),
        ("set", "set"),
    ] {
        let run = run_toml(scenario, &format!("--workload {workload} --clients 1"));
        for format in ["edn", "json"] {
            let exported = run
                .assert_valid()
                .home
                .zoobreak(&format!("export out --format {format}"));
            assert!(exported.assert_exit(0).stdout.lines().count() > 10);
            run.home.write("history", &exported.stdout);
            run.home
                .zoobreak(&format!("check history --model {model}"))
                .assert_exit(0);
        }
    }
}
