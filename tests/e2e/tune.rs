//! `tune`, from a user's file to the tuned one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::interruption::Running;
use crate::support::{Home, NEWEST};
use crate::zoo_cfg::read_by_zookeeper;

const ZOO_CFG: &str = "# Since the move\r\ntickTime = 400\r\ninitLimit=25\r\n! Short on purpose\r\nsyncLimit=2\r\ndataDir=/srv/zk\r\n\
    ssl.keyStore.password=CANARY\r\nvault.token=CANARY\r\n# was CANARY\r\n";

fn files_with_secrets(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries
            .flat_map(|it| files_with_secrets(&it.unwrap().path()))
            .collect();
    }
    let has_one = String::from_utf8_lossy(&fs::read(path).unwrap()).contains("CANARY");
    Vec::from_iter(has_one.then(|| path.into()))
}

#[test]
fn an_interrupted_tuning_ends_in_the_users_own_file_which_its_last_run_confirmed() {
    let home = Home::new();
    home.write("zoo.cfg", ZOO_CFG);
    let mut running = Running::start(
        &home,
        "tune --target builtin --zoo-cfg zoo.cfg --data 1MB --survive pause=1700ms --repeat 1",
    );
    running.wait_for_line("run 1 ");
    assert!(
        running
            .signal("INT")
            .assert_exit(3)
            .stdout
            .contains("not finished")
    );
    assert!(files_with_secrets(&home.path("out")).is_empty());
    home.write("zoo.cfg", &ZOO_CFG.replace("400", "500"));
    (home.zoobreak("tune --resume out")).assert_error(2, "has other settings than when");
    home.write("zoo.cfg", ZOO_CFG);

    let finished = home.zoobreak("tune --resume out");
    assert!(finished.assert_exit(0).stdout.contains("Margin: "));
    let results = home.json("out/results.json");
    assert!(
        home.read("out/report.html")
            .contains("tickTime goes from 400 to 100, since")
    );
    let runs = results["runs"].as_array().unwrap();
    let (last, limit) = (&runs[runs.len() - 2], &results["tuned"]["sync_ticks"]);
    assert!(
        runs[0]["survived"] == false
            && last["survived"] == true
            && last["purpose"] == "confirmation"
    );
    assert!(limit.as_u64().unwrap() >= 18 && last["failover_ms"].as_f64().unwrap() >= 1700.0);
    assert_eq!(
        home.read("out/zoo.cfg"),
        format!(
            "# Since the move\r\ntickTime=100\r\ninitLimit=100\r\n! Short on purpose\r\nsyncLimit={limit}\r\n\
             dataDir=/srv/zk\r\nssl.keyStore.password=CANARY\r\nvault.token=CANARY\r\n# was CANARY\r\n\
             maxSessionTimeout=8000\r\nminSessionTimeout=800\r\nquorumCnxnTimeoutMs=800\r\n"
        )
    );
    let tuned = home.path("out/zoo.cfg");
    assert_eq!(
        tuned.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(files_with_secrets(&home.path("out")), [tuned]);
    assert_eq!(runs[runs.len() - 1]["purpose"], "rollout");
    let ran = home.read(&format!(
        "out/{}/nodes/1/zoo.cfg",
        last["folder"].as_str().unwrap()
    ));
    assert!(
        ran.contains(&format!("syncLimit={limit}\n")) && ran.contains("maxSessionTimeout=8000")
    );
    assert_eq!(home.read("zoo.cfg"), ZOO_CFG);
    fs::remove_file(home.path("zoo.cfg")).unwrap();
    home.zoobreak("report out").assert_exit(0);
    assert_eq!(home.json("out/results.json"), results);
}

#[test]
#[ignore = "needs Maven"]
fn soak_a_file_with_a_byte_order_mark_is_tuned_from_the_tick_that_zookeeper_reads() {
    let home = Home::new();
    let text = "\u{feff}tickTime=400\r\ninitLimit=10\r\nsyncLimit=5\r\ndataDir=/nowhere\r\n";
    home.write("zoo.cfg", text);
    let options = "--zoo-cfg zoo.cfg --survive pause=1s --repeat 1 --out out";
    let finished = home.zoobreak(&format!("tune --target {NEWEST} {options}"));
    let printed = &finished.assert_exit(0).stdout;
    assert!(printed.contains("zoo.cfg:1: ZooKeeper ignores this tickTime"));
    let results = home.json("out/results.json");
    let limit = results["tuned"]["sync_ticks"].as_u64().unwrap();
    let window = format!("syncLimit × tickTime = {} s, was 15 s", limit as f64 / 20.0);
    assert!(printed.contains(&window), "{printed}");
    assert_eq!(
        read_by_zookeeper(&[home.path("out/zoo.cfg")]),
        [format!("50 {} 30000 6000 60000", 50 * limit)]
    );
    let (stages, runs) = (&results["rollout"]["stages"], &results["runs"]);
    assert_eq!(stages[0]["syncLimit"], "300");
    assert_eq!(stages[1], json!({"syncLimit": limit.to_string()}));
    let rollout = runs.as_array().unwrap().last().unwrap();
    assert!(rollout["purpose"] == "rollout" && rollout["survived"] == true);
    let log = format!(
        "out/{}/nodes/1/node.log",
        rollout["folder"].as_str().unwrap()
    );
    assert!(home.read(&log).contains("quorumCnxnTimeoutMs=15000"));
}

#[test]
fn goals_that_conflict_and_mistakes_cost_no_run() {
    let home = Home::new();
    let finished =
        home.zoobreak("tune --target builtin --survive pause=8s --require failover=5s --out out");
    assert!(
        finished
            .assert_exit(1)
            .stdout
            .contains("The goals conflict")
    );
    assert!(!home.path("out/runs").exists() && !home.path("out/zoo.cfg").exists());
    for (arguments, words) in [
        ("--survive gc=8s", "choose from pause, fsync, latency"),
        ("--survive pause=8", "needs a unit"),
        ("--survive pause=1h", "from 100ms to 10m"),
        (
            "--survive pause=1s --set tickTime=5",
            "chooses `tickTime` itself",
        ),
    ] {
        home.zoobreak(&format!("tune --target builtin {arguments}"))
            .assert_error(2, words);
    }
    (home.zoobreak("tune --resume .")).assert_error(2, "was not made by `zoobreak tune`");
    assert!(!home.path("runs").exists());
}
