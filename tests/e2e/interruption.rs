//! Runs that are ended from outside.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Home, Run};

pub(crate) struct Running {
    child: Option<Child>,
    progress: Lines<BufReader<ChildStderr>>,
}

impl Running {
    pub(crate) fn start(home: &Home, arguments: &str) -> Self {
        let mut command = home.command(&format!("run {arguments} --out out"));
        let mut child = command
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            progress: BufReader::new(child.stderr.take().unwrap()).lines(),
            child: Some(child),
        }
    }

    /// Past the first line, which names the scenario.
    pub(crate) fn wait_for_line(&mut self, words: &str) {
        assert!(self.progress.any(|line| {
            line.is_ok_and(|line| !line.starts_with("Running") && line.contains(words))
        }));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

/// Every process of a run works in the user's folder or below it.
pub(crate) fn processes_of(home: &Home) -> Vec<u32> {
    let pids = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| {
        fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(home.path("")))
    })
    .collect()
}

#[test]
fn ctrl_c_still_gives_results_and_a_report() {
    let home = Home::new();
    let mut running = Running::start(&home, "leader-pause --duration 5m");
    running.wait_for_line("pause node");
    // To the whole group, as a terminal does.
    let child = running.child.take().unwrap();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT -{}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let run = Run::read(home, child.wait_with_output().unwrap().into());
    run.finished.assert_exit(3);
    assert_eq!(run.check("evidence").summary, "the run was interrupted");
    assert!(run.folder.report_path().exists());
    assert!(processes_of(&run.home).is_empty());
}

#[test]
fn sigkill_leaves_no_process_and_a_folder_that_can_be_checked() {
    let home = Home::new();
    let mut running = Running::start(&home, "leader-pause --duration 5m");
    running.wait_for_line("pause node");
    assert!(processes_of(&home).len() >= 5);
    drop(running);
    // The kernel ends them, and tells nobody when it has.
    let deadline = Instant::now() + Duration::from_secs(30);
    while !processes_of(&home).is_empty() {
        assert!(
            Instant::now() < deadline,
            "left behind: {:?}",
            processes_of(&home)
        );
        std::thread::yield_now();
    }
    let checked = home.zoobreak("check out");
    assert!(
        checked
            .assert_exit(3)
            .stdout
            .contains("the history ends before the run did")
    );
    home.zoobreak("report out").assert_exit(0);
}
