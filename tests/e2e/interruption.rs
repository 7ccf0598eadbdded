//! Runs that are ended from outside.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Finished, Home, Run};

pub(crate) struct Running {
    child: Option<Child>,
    progress: Lines<BufReader<ChildStderr>>,
}

impl Running {
    pub(crate) fn start(home: &Home, arguments: &str) -> Self {
        Self::spawn(home.command(&format!("{arguments} --out out")))
    }

    pub(crate) fn spawn(mut command: Command) -> Self {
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

    /// To the whole group, as a terminal does.
    pub(crate) fn signal(self, name: &str) -> Finished {
        send(name, &format!("-{}", self.child.as_ref().unwrap().id()));
        self.finish()
    }

    /// Once the first run has a node.
    pub(crate) fn kill_controller(&self, home: &Home) {
        let pid = self.child.as_ref().unwrap().id();
        let is_ours = |other: &u32| {
            let status = fs::read_to_string(format!("/proc/{other}/status")).unwrap_or_default();
            status.contains(&format!("\nPPid:\t{pid}\n"))
        };
        eventually(|| processes_of(home).len() > 3);
        send(
            "KILL",
            &processes_of(home)
                .into_iter()
                .find(is_ours)
                .unwrap()
                .to_string(),
        );
    }

    pub(crate) fn finish(mut self) -> Finished {
        let output = self.child.take().unwrap().wait_with_output().unwrap();
        let stderr = self
            .progress
            .by_ref()
            .map(|line| line.unwrap() + "\n")
            .collect();
        Finished {
            stderr,
            ..output.into()
        }
    }
}

pub(crate) fn send(signal: &str, to: &str) {
    let sent = Command::new("sh")
        .args(["-c", &format!("kill -{signal} {to}")])
        .status();
    assert!(sent.unwrap().success());
}

/// For what the kernel does and tells nobody of.
#[track_caller]
pub(crate) fn eventually(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub(crate) fn assert_no_process_remains(home: &Home) {
    eventually(|| processes_of(home).is_empty());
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
    let mut running = Running::start(&home, "run leader-pause --duration 5m");
    running.wait_for_line("pause node");
    let finished = running.signal("INT");
    let run = Run::read(home, finished);
    run.finished.assert_exit(3);
    assert_eq!(run.check("evidence").summary, "the run was interrupted");
    assert!(run.folder.report_path().exists());
    assert!(processes_of(&run.home).is_empty());
}

#[test]
fn sigkill_leaves_no_process_and_a_folder_that_can_be_checked() {
    let home = Home::new();
    let mut running = Running::start(&home, "run leader-pause --duration 5m");
    running.wait_for_line("pause node");
    assert!(processes_of(&home).len() >= 5);
    drop(running);
    assert_no_process_remains(&home);
    let checked = home.zoobreak("check out");
    assert!(
        checked
            .assert_exit(3)
            .stdout
            .contains("the history ends before the run did")
    );
    home.zoobreak("report out").assert_exit(0);
}
