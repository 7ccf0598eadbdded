//! Running the binary, and watching what it takes.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) fn zoobreak(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zoobreak"));
    command
        .args(shlex::split(arguments).unwrap())
        .current_dir(folder);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// A field of the process's status, such as `VmRSS`, in MiB.
pub(crate) fn memory(pid: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}

/// Without the flags that cargo adds.
pub(crate) fn arguments() -> Vec<String> {
    std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect()
}
