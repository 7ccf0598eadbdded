//! Starting a run's controller as a process of its own, and following it.
//!
//! The controller reports progress as JSON lines on stdout, and stops when its stdin closes.

use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::runtime::Builder;
use tokio::time::timeout;
use zoobreak_history::{Micros, NodeId, Role, RunFolder};

use crate::Error;
use crate::cluster::load::awake;

/// The subcommand under which this program must call [`crate::control`].
pub const CONTROLLER_COMMAND: &str = "controller";

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// A controller that reports nothing for two minutes is hung. They are counted look by look, so
/// that a suspended host does not use them up.
const SILENT_LOOKS: u32 = 2400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Progress {
    /// Something worth a line.
    Note { at: Micros, text: String },
    /// A few times a second.
    Status {
        at: Micros,
        roles: Vec<(NodeId, Role)>,
        operations: u64,
    },
}

/// Asks runs to stop early. They still leave a history that can be checked.
#[derive(Clone, Default)]
pub struct Stop {
    requested: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl Stop {
    pub fn request(&self) {
        self.requested.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|at| Instant::now() >= at)
    }

    /// The same, but it also counts as requested after this time.
    pub fn or_after(&self, time: Duration) -> Self {
        Self {
            requested: self.requested.clone(),
            deadline: Instant::now().checked_add(time),
        }
    }
}

/// Does the run that the folder's `run.json` describes, and returns when no process of it is left.
/// A run that takes longer than `limit` has hung.
pub fn execute(
    folder: &RunFolder,
    stop: &Stop,
    limit: Duration,
    on_progress: impl FnMut(Progress),
) -> Result<(), Error> {
    let (sender, reports) = mpsc::channel();
    let following = follow(folder, stop, limit, sender);
    let output = beside(following, || reports.iter().for_each(on_progress))
        .map_err(Error::of_launch)?
        .ok_or_else(|| Error::Host("the run hung, and was killed".into()))?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(()),
        "" => Err(Error::Host(format!(
            "the controller died ({})",
            output.status
        ))),
        why => Err(Error::of_controller(why)),
    }
}

/// `None` if it hung.
async fn follow(
    folder: &RunFolder,
    stop: &Stop,
    limit: Duration,
    reports: mpsc::Sender<Progress>,
) -> io::Result<Option<Output>> {
    let mut command = controller()?;
    command.arg("--").arg(folder.root());
    let mut child = spawn(command, Stdio::piped())?;
    let mut lines = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();
    let (began, mut silent_looks) = (awake(), 0);
    while silent_looks < SILENT_LOOKS && awake() - began < limit {
        child.stdin.take_if(|_| stop.is_requested());
        match timeout(LOOK_EVERY, lines.next_line()).await {
            Ok(Ok(Some(line))) => {
                silent_looks = 0;
                let _ = serde_json::from_str(&line).map(|report| reports.send(report));
            }
            Ok(_) => return child.wait_with_output().await.map(Some),
            Err(_) => silent_looks += 1,
        }
    }
    child.kill().await.map(|()| None)
}

/// Runs a command to its end.
pub(crate) fn output(command: Command) -> io::Result<Output> {
    beside(
        async { spawn(command, Stdio::null())?.wait_with_output().await },
        || {},
    )
}

fn spawn(mut command: Command, stdin: Stdio) -> io::Result<tokio::process::Child> {
    command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    zoobreak_sandbox::die_with_parent(&mut command);
    tokio::process::Command::from(command).spawn()
}

/// Does `work` on a thread of its own, since the caller's may have a runtime already.
pub(crate) fn beside<T: Send>(
    work: impl Future<Output = io::Result<T>> + Send,
    meanwhile: impl FnOnce(),
) -> io::Result<T> {
    thread::scope(|scope| {
        let working = scope.spawn(|| {
            Builder::new_current_thread()
                .enable_all()
                .build()?
                .block_on(work)
        });
        meanwhile();
        working.join().expect("following a child does not panic")
    })
}

/// Tries them once, and says why not.
pub(crate) fn namespaces_allowed() -> Result<(), String> {
    static ALLOWED: OnceLock<Result<(), String>> = OnceLock::new();
    let probe =
        || zoobreak_sandbox::namespaces_allowed(controller().map_err(|error| error.to_string())?);
    ALLOWED.get_or_init(probe).clone()
}

pub(crate) fn controller() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(CONTROLLER_COMMAND);
    crate::secrets::pass_to(&mut command);
    Ok(command)
}
