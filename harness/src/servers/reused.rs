//! Apache ZooKeeper, unmodified, started again and again in one JVM. `Restarter.java` is the other end.
//!
//! Its kill is no real one, so it serves only where the files are replaced afterwards.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::rc::Rc;
use std::{env, fs};

use siphasher::sip::SipHasher13;
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use zoobreak_sandbox::{Process, Signal};

use super::java::{self, Java};
use super::{Instance, OnExit, Server};
use crate::cluster::Machine;
use crate::releases::cache;
use crate::{Error, launcher};

const CLASS: &str = "Restarter";
const SOURCE: &str = include_str!("../../java/Restarter.java");

/// Returns the folder of its class. That uses only what every release has, so any release's jars
/// will do, and it runs on every Java that they run on.
pub(super) fn compile_restarter(jars: &[PathBuf]) -> Result<PathBuf, Error> {
    let version = BuildHasherDefault::<SipHasher13>::default().hash_one(SOURCE);
    cache::folder("restarter", &format!("{version:016x}"), |folder| {
        let compile = || {
            let (mut javac, source) = (
                java::jdk_tool("javac"),
                folder.join(format!("{CLASS}.java")),
            );
            fs::write(&source, SOURCE)?;
            javac.args([
                "-J-XX:TieredStopAtLevel=1",
                "-J-XX:-UsePerfData",
                "-proc:none",
                "-source",
                "8",
                "-target",
                "8",
            ]);
            javac
                .arg("-cp")
                .arg(env::join_paths(jars).map_err(io::Error::other)?)
                .arg(source);
            launcher::output(javac)
        };
        match compile() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(Error::Host(format!(
                "javac failed: {}",
                java::said(&output)
            ))),
            Err(error) => Err(Error::Host(format!(
                "javac, which a JDK has, cannot be run ({error})"
            ))),
        }
    })
}

pub(super) struct ReusedJava {
    java: Java,
    idle: Rc<RefCell<Option<Jvm>>>,
}

struct Jvm {
    process: Process,
    orders: Rc<UnixStream>,
    replies: tokio::net::UnixStream,
    exit: oneshot::Receiver<io::Result<ExitStatus>>,
}

struct ServerInJvm {
    process: Process,
    orders: Rc<UnixStream>,
    was_asked_to_stop: Cell<bool>,
}

impl ReusedJava {
    /// `classes` is the folder that [`compile_restarter`] gave.
    pub(super) fn new(mut java: Java, classes: PathBuf) -> Self {
        java.jars.push(classes);
        // Most of a start's time would go into its log.
        java.extra_flags += " -Dorg.slf4j.simpleLogger.defaultLogLevel=warn";
        Self {
            java,
            idle: Rc::default(),
        }
    }

    fn spawn(&self, machine: &Machine) -> io::Result<Jvm> {
        let ((ours, theirs), (exited, exit)) = (UnixStream::pair()?, oneshot::channel());
        let mut command = self.java.command(machine, CLASS)?;
        command.stdin(OwnedFd::from(theirs));
        ours.set_nonblocking(true)?;
        Ok(Jvm {
            process: machine.spawn(command, None, exited)?,
            replies: tokio::net::UnixStream::from_std(ours.try_clone()?)?,
            orders: ours.into(),
            exit,
        })
    }
}

impl Server for ReusedJava {
    fn version(&self) -> &str {
        self.java.version()
    }

    fn launch(&self, machine: &Machine, exited: OnExit) -> io::Result<Box<dyn Instance>> {
        let mut jvm = self.idle.take().map_or_else(|| self.spawn(machine), Ok)?;
        (&*jvm.orders).write_all(b"s")?;
        let server = ServerInJvm {
            process: jvm.process.clone(),
            orders: jvm.orders.clone(),
            was_asked_to_stop: Cell::new(false),
        };
        let idle = self.idle.clone();
        spawn_local(async move {
            let status = match jvm.replies.read_u8().await {
                Ok(code) => {
                    idle.replace(Some(jvm));
                    Ok(ExitStatus::from_raw(i32::from(code) << 8))
                }
                Err(_) => jvm
                    .exit
                    .await
                    .unwrap_or_else(|gone| Err(io::Error::other(gone))),
            };
            exited.send(status)
        });
        Ok(Box::new(server))
    }
}

impl Instance for ServerInJvm {
    /// Any signal stops the server, and a second one is for the JVM.
    fn signal(&self, signal: Signal) -> bool {
        match self.was_asked_to_stop.replace(true) {
            false => (&*self.orders).write_all(b"k").is_ok(),
            true => self.process.signal(signal),
        }
    }
}
