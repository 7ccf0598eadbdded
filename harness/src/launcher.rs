//! Starting a run's controller as a process of its own, and following it.
//!
//! The controller reports progress as JSON lines on stdout, and stops when its stdin closes.

use std::io::{self, BufRead, BufReader};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use serde::{Deserialize, Serialize};
use zoobreak_history::{Micros, NodeId, Role, RunFolder};

use crate::Error;

/// The subcommand under which this program must call [`crate::control`].
pub const CONTROLLER_COMMAND: &str = "controller";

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
pub fn execute(
    folder: &RunFolder,
    stop: &Stop,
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
    lines
        .map_while(Result::ok)
        .flat_map(|line| serde_json::from_str(&line))
        .for_each(&mut on_progress);
    let output = child.wait_with_output().map_err(failed)?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(()),
        "" => Err(Error::Host(format!(
            "the controller died ({})",
            output.status
        ))),
        why => Err(Error::Host(why.to_owned())),
    }
}

pub(crate) fn check_namespaces() -> Result<(), Error> {
    static ALLOWED: OnceLock<Result<(), String>> = OnceLock::new();
    let probe =
        || zoobreak_sandbox::namespaces_allowed(controller().map_err(|error| error.to_string())?);
    ALLOWED.get_or_init(probe).clone().map_err(|why| {
        Error::Host(format!(
            "this host refuses the namespaces that a run needs ({why}). On Ubuntu 24.04, allow them with \
             `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, check \
             `sysctl user.max_user_namespaces`; in Docker, run the container with --privileged"
        ))
    })
}

fn controller() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(CONTROLLER_COMMAND);
    Ok(command)
}
