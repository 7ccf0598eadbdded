//! What is under test: how it is launched and stopped, and what can be observed of it.

mod builtin;
pub(crate) mod java;
pub(crate) mod javac;
mod reused;
mod target;

use std::io;
use std::process::ExitStatus;

use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;
use zoobreak_history::RoleSample;
use zoobreak_sandbox::{Process, Signal};

use crate::cluster::Machine;
pub(crate) use reused::Jvms;
pub use reused::Reuse;
pub use target::Capabilities;
pub(crate) use target::{ServerOptions, Target};

/// The other way on, for a host that lacks Java or Maven.
pub(crate) const WITHOUT_JAVA: &str = "Or try zoobreak on its own node with `--target builtin`, which says nothing about Apache ZooKeeper";

pub(crate) type OnExit = oneshot::Sender<io::Result<ExitStatus>>;

pub(crate) trait Server {
    /// Such as `Apache ZooKeeper 3.8.0`.
    fn version(&self) -> &str;

    /// If not, it ran before us and runs on after us, and a launch only begins to watch it.
    fn is_ours(&self) -> bool {
        true
    }

    /// Starts it from the zoo.cfg in the machine's folder.
    fn launch(&self, machine: &Machine, exited: OnExit) -> io::Result<Box<dyn Instance>>;

    fn ask_role<'a>(&'a self, machine: &'a Machine) -> LocalBoxFuture<'a, RoleSample> {
        Box::pin(crate::observers::ask_role(
            machine.id,
            machine.monitor_address,
            &machine.files.data,
        ))
    }
}

/// One life of a server, from its start to its exit.
pub(crate) trait Instance {
    /// Returns whether it was still there.
    fn signal(&self, signal: Signal) -> bool;

    /// For evidence from the kernel, if it has a process to itself.
    fn process(&self) -> Option<&Process> {
        None
    }
}

impl Instance for Process {
    fn signal(&self, signal: Signal) -> bool {
        Process::signal(self, signal)
    }

    fn process(&self) -> Option<&Process> {
        Some(self)
    }
}
