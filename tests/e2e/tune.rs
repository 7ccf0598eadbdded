//! `tune`, from a user's file to the tuned one.

use crate::interruption::Running;
use crate::support::Home;

const ZOO_CFG: &str = "# Since the move\r\ntickTime = 400\r\ninitLimit=25\r\n! Short on purpose\r\nsyncLimit=2\r\ndataDir=/srv/zk\r\n";

#[test]
fn an_interrupted_tuning_ends_in_the_users_own_file_which_its_last_run_confirmed() {
    let home = Home::new();
    home.write("zoo.cfg", ZOO_CFG);
    let mut running = Running::start(
        &home,
        "tune --zoo-cfg zoo.cfg --data 1MB --survive pause=1700ms --repeat 1",
    );
    running.wait_for_line("run 1 ");
    assert!(
        running
            .signal("INT")
            .assert_exit(3)
            .stdout
            .contains("not finished")
    );
    assert!(!home.path("out/zoo.cfg").exists());

    let finished = home.zoobreak("tune --resume out");
    assert!(finished.assert_exit(0).stdout.contains("Margin: "));
    let results = home.json("out/results.json");
    let runs = results["runs"].as_array().unwrap();
    let (last, limit) = (&runs[runs.len() - 1], &results["tuned"]["sync_ticks"]);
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
             dataDir=/srv/zk\r\nmaxSessionTimeout=8000\r\nminSessionTimeout=800\r\n"
        )
    );
    let ran = home.read(&format!(
        "out/{}/nodes/1/zoo.cfg",
        last["folder"].as_str().unwrap()
    ));
    assert!(
        ran.contains(&format!("syncLimit={limit}\n")) && ran.contains("maxSessionTimeout=8000")
    );
    assert_eq!(home.read("zoo.cfg"), ZOO_CFG);
    home.zoobreak("report out").assert_exit(0);
    assert_eq!(home.json("out/results.json"), results);
}

#[test]
fn goals_that_conflict_and_mistakes_cost_no_run() {
    let home = Home::new();
    let finished = home.zoobreak("tune --survive pause=8s --require failover=5s --out out");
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
        ("--resume .", "was not made by `zoobreak tune`"),
    ] {
        home.zoobreak(&format!("tune {arguments}"))
            .assert_error(2, words);
    }
    assert!(!home.path("runs").exists());
}
