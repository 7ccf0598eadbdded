//! Apache ZooKeeper, started again and again in one JVM. `Restarter.java` is the other end.
//!
//! A kill cuts the server's disk off and then stops it. That is no real kill, so what goes wrong
//! here is only a suspect.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::mem;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use zoobreak_faults::Settings;
use zoobreak_history::{NodeId, RunInfo};
use zoobreak_sandbox::{Disk, Process, Signal};

use super::java::Java;
use super::{Instance, OnExit, Server, Target, javac};
use crate::Error;
use crate::cluster::Machine;
use crate::coverage::Instrumented;

const CLASS: &str = "Restarter";
/// Most of a start's time would go into its log, and most of an outage's into refused clients.
const FLAGS: &str = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.NIOServerCnxn=error \
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote";
const SOURCES: [(&str, &str); 4] = [
    (CLASS, include_str!("../../java/Restarter.java")),
    ("ReusedServer", include_str!("../../java/ReusedServer.java")),
    ("ServerLoader", include_str!("../../java/ServerLoader.java")),
    ("Probes", include_str!("../../java/Probes.java")),
];

/// What a JVM needs in order to be reused.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reuse {
    /// The folder of the restarter's classes.
    pub(crate) classes: PathBuf,
    pub instrumented: Option<Instrumented>,
}

impl Reuse {
    /// `None` for the built-in node, which starts in no time. Fails with why a JVM cannot be reused here.
    pub fn prepare(info: &RunInfo) -> Result<Option<Self>, Error> {
        let targets = info.nodes.iter().map(|node| Target::named(&node.target));
        // The restarter uses only what every release has, so any release's jars will do.
        let Some(jars) = targets.filter_map(|it| it.jars().transpose()).next() else {
            return Ok(None);
        };
        Ok(Some(Self {
            classes: javac::compile("restarter", &SOURCES, &jars?)?,
            instrumented: None,
        }))
    }
}

/// Those that wait for their node's next start.
pub(crate) struct Jvms {
    reuse: Reuse,
    idle: RefCell<HashMap<NodeId, Jvm>>,
}

impl From<Reuse> for Jvms {
    fn from(reuse: Reuse) -> Self {
        let idle = RefCell::default();
        Self { reuse, idle }
    }
}

pub(super) struct ReusedJava {
    java: Java,
    /// As `-D` flags. Each start is given them, so that other ones need no other JVM.
    properties: String,
    jvms: Rc<Jvms>,
}

/// It ends when this is dropped.
struct Jvm {
    process: Process,
    orders: Rc<UnixStream>,
    replies: tokio::net::UnixStream,
    exit: oneshot::Receiver<io::Result<ExitStatus>>,
    /// A second signal may come just as the server has stopped, and the JVM is taken for idle.
    is_killed: Rc<Cell<bool>>,
    /// With the user's flags, and the loggers at DEBUG.
    begun_with: (Java, Option<String>, Vec<String>),
}

struct ServerInJvm {
    process: Process,
    orders: Rc<UnixStream>,
    disk: Option<Arc<Disk>>,
    is_paused: Cell<bool>,
    was_asked_to_stop: Cell<bool>,
    is_killed: Rc<Cell<bool>>,
}

impl ReusedJava {
    pub(super) fn new(mut java: Java, jvms: Rc<Jvms>) -> Self {
        let instrumented = jvms.reuse.instrumented.as_ref();
        if let Some(it) = instrumented.filter(|it| it.original == java.jars) {
            java.jars.insert(0, it.jar.clone());
        }
        java.jars.push(jvms.reuse.classes.clone());
        let properties = mem::replace(&mut java.extra_flags, FLAGS.into());
        Self {
            java,
            properties,
            jvms,
        }
    }

    fn jvm_for(&self, machine: &Machine) -> io::Result<Jvm> {
        let Settings {
            jvm_flags, debug, ..
        } = machine.config.get().settings.clone();
        let begun_with = (self.java.clone(), jvm_flags, debug);
        let idle = self.jvms.idle.borrow_mut().remove(&machine.id);
        if let Some(jvm) = idle.filter(|it| it.begun_with == begun_with && !it.is_killed.get()) {
            return Ok(jvm);
        }
        let ((ours, theirs), (exited, exit)) = (UnixStream::pair()?, oneshot::channel());
        let mut command = self.java.command(machine, CLASS)?;
        command.stdin(OwnedFd::from(theirs));
        ours.set_nonblocking(true)?;
        Ok(Jvm {
            process: machine.spawn(command, None, exited)?,
            replies: tokio::net::UnixStream::from_std(ours.try_clone()?)?,
            orders: ours.into(),
            exit,
            is_killed: Rc::default(),
            begun_with,
        })
    }
}

impl Server for ReusedJava {
    fn version(&self) -> &str {
        self.java.version()
    }

    fn launch(&self, machine: &Machine, exited: OnExit) -> io::Result<Box<dyn Instance>> {
        machine.disk.iter().for_each(|disk| disk.reconnect());
        let mut jvm = self.jvm_for(machine)?;
        let mut read_once = machine.config.get().settings.zoo_cfg.clone();
        read_once.retain(|key, _| !crate::is_about_quorums(key));
        let name = BuildHasherDefault::<DefaultHasher>::default().hash_one(read_once);
        (&*jvm.orders).write_all(format!("{name:x} {}\n", self.properties).as_bytes())?;
        let server = ServerInJvm {
            process: jvm.process.clone(),
            orders: jvm.orders.clone(),
            disk: machine.disk.clone(),
            is_paused: Cell::new(false),
            was_asked_to_stop: Cell::new(false),
            is_killed: jvm.is_killed.clone(),
        };
        let (jvms, node) = (self.jvms.clone(), machine.id);
        spawn_local(async move {
            let status = match jvm.replies.read_u8().await {
                Ok(code) => {
                    jvms.idle.borrow_mut().insert(node, jvm);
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
    /// A signal to end stops the server. A second one is for the JVM, as is one while it is paused.
    fn signal(&self, signal: Signal) -> bool {
        if matches!(signal, Signal::SIGSTOP | Signal::SIGCONT) {
            self.is_paused.set(signal == Signal::SIGSTOP);
            return self.process.signal(signal);
        }
        if self.was_asked_to_stop.replace(true) || self.is_paused.get() {
            self.is_killed.set(true);
            return self.process.signal(Signal::SIGKILL);
        }
        self.disk.iter().for_each(|disk| disk.cut_off());
        (&*self.orders).write_all(b"\n").is_ok()
    }

    fn process(&self) -> Option<&Process> {
        Some(&self.process)
    }
}
