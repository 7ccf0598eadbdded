//! Starting a run's controller as a process of its own, and following it.
//!
//! The controller reports progress as JSON lines on stdout, and stops when its stdin closes.

use std::io::{self, BufRead, BufReader};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use zoobreak_history::{Micros, NodeId, Role, RunFolder};

use crate::Error;

/// The subcommand under which this program must call [`crate::control`].
pub const CONTROLLER_COMMAND: &str = "controller";

/// A controller that reports nothing for so long is hung. They are counted one by one, so that a
/// suspended host does not use them up.
const SILENT_SECONDS: u32 = 120;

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

type Leash = Mutex<Option<ChildStdin>>;

/// Asks runs to stop early. They still leave a history that can be checked.
#[derive(Clone, Default)]
pub struct Stop(Arc<Mutex<(bool, Vec<Weak<Leash>>)>>);

impl Stop {
    pub fn request(&self) {
        let (requested, leashes) = &mut *self.0.lock().unwrap();
        *requested = true;
        for leash in leashes.drain(..).filter_map(|leash| leash.upgrade()) {
            leash.lock().unwrap().take();
        }
    }

    pub fn is_requested(&self) -> bool {
        self.0.lock().unwrap().0
    }

    fn hold(&self, stdin: Option<ChildStdin>) -> Arc<Leash> {
        let (requested, leashes) = &mut *self.0.lock().unwrap();
        let leash = Arc::new(Mutex::new(stdin.filter(|_| !*requested)));
        leashes.retain(|leash| leash.strong_count() > 0);
        leashes.push(Arc::downgrade(&leash));
        leash
    }
}

/// Does the run that the folder's `run.json` describes, and returns when no process of it is left.
/// A run that takes longer than `limit` has hung.
pub fn execute(
    folder: &RunFolder,
    stop: &Stop,
    limit: Duration,
    mut on_progress: impl FnMut(Progress),
) -> Result<(), Error> {
    let failed = |error: io::Error| Error::Host(format!("cannot run the controller: {error}"));
    let mut command = controller().map_err(failed)?;
    command
        .arg("--")
        .arg(folder.root())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    zoobreak_sandbox::die_with_parent(&mut command);
    let mut child = command.spawn().map_err(failed)?;
    let _leash = stop.hold(child.stdin.take());
    let lines = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();
    let (sender, reports) = mpsc::channel();
    thread::spawn(move || {
        let reports = lines.map_while(Result::ok);
        (reports.flat_map(|line| serde_json::from_str(&line)))
            .try_for_each(|report| sender.send(report))
    });
    let (began, mut missed) = (Instant::now(), 0);
    loop {
        match reports.recv_timeout(Duration::from_secs(1)) {
            Ok(progress) if began.elapsed() < limit => {
                missed = 0;
                on_progress(progress);
            }
            Err(RecvTimeoutError::Timeout) if missed < SILENT_SECONDS => missed += 1,
            Ok(_) | Err(RecvTimeoutError::Timeout) => {
                child.kill().and_then(|()| child.wait()).map_err(failed)?;
                return Err(Error::Host("the run hung, and was killed".into()));
            }
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let output = child.wait_with_output().map_err(failed)?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(()),
        "" => Err(Error::Host(format!(
            "the controller died ({})",
            output.status
        ))),
        why if is_for_want_of_space(why) => Err(Error::DiskFull(why.to_owned())),
        why => Err(Error::Host(why.to_owned())),
    }
}

fn is_for_want_of_space(message: &str) -> bool {
    let errors = [libc::ENOSPC, libc::EDQUOT].map(io::Error::from_raw_os_error);
    errors
        .iter()
        .any(|error| message.contains(&error.to_string()))
}

/// Tries them once, and says why not.
pub(crate) fn namespaces_allowed() -> Result<(), String> {
    static ALLOWED: OnceLock<Result<(), String>> = OnceLock::new();
    let probe =
        || zoobreak_sandbox::namespaces_allowed(controller().map_err(|error| error.to_string())?);
    ALLOWED.get_or_init(probe).clone()
}

fn controller() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(CONTROLLER_COMMAND);
    Ok(command)
}
