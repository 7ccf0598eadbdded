//! The search's end of a controller that plays trials.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use zoobreak_history::{RunFolder, RunInfo};
use zoobreak_sandbox::{Process, Signal};

use super::{ORDERS, Orders, Report, Trial};
use crate::servers::Target;
use crate::{Error, Stop, launcher};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Ten minutes, counted look by look, so that a suspended host does not use them up.
const SILENT_LOOKS: u32 = 6000;
const TO_END: Duration = Duration::from_secs(15);

/// How the servers of trials are started.
#[derive(Clone, Default)]
pub struct TrialServers {
    restarter: Option<PathBuf>,
}

impl TrialServers {
    /// Many times in one JVM, where the nodes are Java's. Fails with why that cannot be done here;
    /// the default takes a new process for each start.
    pub fn reusing_jvms(info: &RunInfo) -> Result<Self, Error> {
        let targets = info.nodes.iter().map(|node| Target::named(&node.target));
        let mut compiled = targets.filter_map(|target| target.compile_restarter().transpose());
        let restarter = compiled.next().transpose()?;
        Ok(Self { restarter })
    }
}

/// A cluster that stays up from trial to trial. No process of it outlives this.
pub struct TrialRunner {
    process: Process,
    line: BufReader<UnixStream>,
    exit: mpsc::Receiver<()>,
    complaints: PathBuf,
    restarter: Option<PathBuf>,
}

impl TrialRunner {
    /// The folder's `run.json` describes the cluster.
    pub fn start(folder: &RunFolder, servers: &TrialServers) -> Result<Self, Error> {
        let start = || -> io::Result<Self> {
            let orders = Orders {
                restarter: servers.restarter.clone(),
            };
            fs::write(folder.root().join(ORDERS), serde_json::to_string(&orders)?)?;
            let ((ours, theirs), (exited, exit)) = (UnixStream::pair()?, mpsc::channel());
            ours.set_read_timeout(Some(LOOK_EVERY))?;
            let complaints = folder.root().join("controller.log");
            let mut command = launcher::controller()?;
            (command.arg("--").arg(folder.root()))
                .stdin(OwnedFd::from(theirs.try_clone()?))
                .stdout(OwnedFd::from(theirs))
                .stderr(File::create(&complaints)?);
            Ok(Self {
                process: Process::spawn(command, || Ok(()), move |_, _| drop(exited))?,
                line: BufReader::new(ours),
                exit,
                complaints,
                restarter: orders.restarter,
            })
        };
        start().map_err(Error::of_launch)
    }

    /// `None` if it was asked to stop. After that or an error, it is of no more use.
    pub fn play(&mut self, trial: &Trial, stop: &Stop) -> Result<Option<Report>, Error> {
        self.exchange(trial, stop).map_err(|error| {
            let _ = self.exit.recv_timeout(LOOK_EVERY);
            match fs::read_to_string(&self.complaints)
                .unwrap_or_default()
                .trim()
            {
                "" => Error::Host(format!("the controller of trials failed: {error}")),
                why => match &self.restarter {
                    // As in ClassFormatError and NoClassDefFoundError.
                    Some(classes) if why.contains("Class") => Error::Host(format!(
                        "{why}. Remove {}, which is made again",
                        classes.display()
                    )),
                    _ => Error::of_controller(why),
                },
            }
        })
    }

    fn exchange(&mut self, trial: &Trial, stop: &Stop) -> io::Result<Option<Report>> {
        let request = serde_json::to_string(trial)? + "\n";
        self.line.get_mut().write_all(request.as_bytes())?;
        let mut answer = Vec::new();
        for _ in 0..SILENT_LOOKS {
            match self.line.read_until(b'\n', &mut answer) {
                Ok(_) => return Ok(Some(serde_json::from_slice(&answer)?)),
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if stop.is_requested() => return Ok(None),
                Err(_) => {}
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl Drop for TrialRunner {
    fn drop(&mut self) {
        let _ = self.line.get_ref().shutdown(Shutdown::Both);
        let _ = self.exit.recv_timeout(TO_END);
        self.process.signal(Signal::SIGKILL);
        let _ = self.exit.recv();
    }
}
