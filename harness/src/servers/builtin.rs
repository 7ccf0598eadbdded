//! zoobreak's own node, which is this very program.

use std::process::{Command, Stdio};
use std::{env, io};

use super::{Instance, OnExit, Server};
use crate::cluster::Machine;

pub(super) const VERSION: &str = concat!("zoobreak's built-in node ", env!("CARGO_PKG_VERSION"));

pub(super) struct Builtin {
    pub defect: Option<String>,
}

impl Server for Builtin {
    fn version(&self) -> &str {
        VERSION
    }

    fn launch(&self, machine: &Machine, exited: OnExit) -> io::Result<Box<dyn Instance>> {
        let mut command = Command::new(env::current_exe()?);
        let defect = self.defect.iter().flat_map(|defect| ["--defect", defect]);
        command
            .arg("node")
            .args(defect)
            .arg("./zoo.cfg")
            .stdin(Stdio::null());
        Ok(Box::new(machine.spawn(command, None, exited)?))
    }
}
