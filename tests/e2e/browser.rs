//! The reports in a real browser.

use std::path::Path;
use std::process::Command;

use crate::support::{Finished, Home};

const MARKUP: &str = "</script><img src=x onerror=alert(1)>";

#[test]
#[ignore = "needs Chromium and Playwright"]
fn every_page_works_offline_and_keeps_text_as_text() {
    let home = Home::new();
    let steps = r#"[{ do = "wait", for = "200ms" }, { do = "kill", node = "leader" }, { do = "wait", until = "new-leader" }]"#;
    let scenario = "<img src=x>.toml";
    home.write(
        scenario,
        &format!("description = '{MARKUP}'\nsteps = {steps}\nparameters.note = ''"),
    );
    home.zoobreak(&format!("run '{scenario}' --out run"))
        .assert_exit(0);
    let pauses = r#"[{ do = "repeat", times = 52, steps = [{ do = "pause", node = "follower", for = "5ms" }] }]"#;
    home.write("long.toml", &format!("steps = {pauses}"));
    home.zoobreak("run long.toml --out long").assert_exit(0);
    let grid = format!("--vary 'note=a,{MARKUP}' --vary syncLimit=5,6 --repeat 1");
    home.zoobreak(&format!("compare '{scenario}' {grid} --out comparison"))
        .assert_exit(0);
    home.zoobreak(
        "nightly --defect skip-fsync --faults power-loss --seed 1 --runs 2 --out nightly",
    )
    .assert_exit(1);
    let error = "ERROR [main:QuorumPeer@1] - Unable to load database on disk";
    let refusal = format!(
        "java.io.IOException: The accepted epoch, 1 is less than the current epoch, 2 {MARKUP}"
    );
    let log = format!(
        "{}2099-01-01 00:00:00,000 [myid:1] - {error}\n{refusal}\n",
        home.read("run/nodes/1/node.log")
    );
    home.write("node.log", &log);
    home.zoobreak("explain node.log --out logs").assert_exit(0);

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = Command::new(root.join("target/venv/bin/python"));
    python
        .arg(root.join("tests/e2e/browse.py"))
        .arg(home.path(""))
        .arg(MARKUP);
    Finished::from(python.output().unwrap()).assert_exit(0);
}
