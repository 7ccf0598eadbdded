//! What a node's processes run on: a folder, a place on the network, a disk and a clock.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io;
use std::net::SocketAddrV4;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::Result;
use tokio::sync::oneshot;
use zoobreak_faults::{Need, ZooCfg};
use zoobreak_history::{NodeId, Recorder, RunFolder};
use zoobreak_sandbox::{Disk, FileEvent, MONITOR, Network, Process};

use super::clock::{self, Clock};
use super::output::{self, Filter};
use super::site::{Hooks, Site};
use super::stacks::Stacks;
use super::{Blueprint, ConfigFile, Files};
use crate::settings::{CLIENT_PORT, NodeConfig, given_data, host};
use crate::{sasl, secrets};

/// Is asked before and after each file call. The call waits for it, and fails with its error.
pub(crate) type FileHook = dyn Fn(FileEvent) -> io::Result<()> + Send + Sync;

pub(crate) struct Machine {
    pub id: NodeId,
    pub folder: PathBuf,
    pub files: Files,
    pub log: PathBuf,
    pub config: ConfigFile,
    /// Where the harness asks it questions.
    pub monitor_address: SocketAddrV4,
    /// Only in runs that need it.
    pub disk: Option<Arc<Disk>>,
    pub clock: RefCell<Clock>,
    pub stacks: Arc<Stacks>,
    faketime: Option<PathBuf>,
    network: Arc<dyn Network>,
    hooks: Hooks,
}

impl Machine {
    pub(super) fn new(
        id: NodeId,
        run: &RunFolder,
        Blueprint {
            info,
            needs,
            members,
            ..
        }: &Blueprint,
        site: &Site,
        recorder: &Recorder,
    ) -> Result<Self> {
        let (folder, network) = (run.node_dir(id), &site.network);
        let dirs = run.data_dirs(id);
        let (data, files) = (&dirs[0], Files::new(&dirs, info.settings.has_log_disk()));
        let config = NodeConfig {
            settings: info.settings.clone(),
            members: members.clone(),
            wildcard: false,
            has_sasl: sasl::uses_sasl(&info.scenario),
            has_wrong_secret: false,
            by_name: needs.contains(&Need::Names),
        };
        let config = ConfigFile::new(id, folder.join("zoo.cfg"), config);
        if info.control().starts_nodes {
            fs::create_dir_all(data)?;
            fs::write(data.join("myid"), format!("{id}\n"))?;
            given_data::copy(&info.settings.start_from, id, &files)?;
            config.write_anew(&**network)?;
        }
        let disk = needs
            .contains(&Need::FileCalls)
            .then(|| site.disk(id, &folder));
        let (disk, hooks) = disk.transpose()?.unzip();
        let faketime = needs.contains(&Need::FakeClock).then(clock::library);
        Ok(Self {
            id,
            files,
            log: run.node_log_path(id),
            monitor_address: network.dial_address(MONITOR, host(id), CLIENT_PORT),
            disk,
            clock: RefCell::default(),
            stacks: Arc::new(Stacks::new(id, recorder.clone())),
            faketime: faketime.transpose()?,
            network: network.clone(),
            config,
            folder,
            hooks: hooks.unwrap_or_default(),
        })
    }

    /// For as long as the caller keeps `hook`.
    pub(crate) fn add_hook(&self, hook: &Arc<FileHook>) {
        let mut hooks = self.hooks.lock().unwrap();
        hooks.retain(|hook| hook.strong_count() > 0);
        hooks.push(Arc::downgrade(hook));
    }

    /// Returns the settings that have changed.
    pub(super) fn write_config(&self) -> io::Result<ZooCfg> {
        self.config.write_edits(&*self.network)
    }

    pub(crate) fn write_back(&self) {
        self.disk.iter().for_each(|disk| disk.write_back());
    }

    /// Runs it in the folder, with its output in the log.
    pub(crate) fn spawn(
        &self,
        mut command: Command,
        filter: Option<Filter>,
        exited: oneshot::Sender<io::Result<ExitStatus>>,
    ) -> io::Result<Process> {
        let log = File::options().create(true).append(true).open(&self.log)?;
        let (output, copier): (OwnedFd, _) = if filter.is_some() || secrets::are_known() {
            let (reader, writer) = io::pipe()?;
            let copy = move || output::copy(reader, log, filter);
            (writer.into(), Some(thread::Builder::new().spawn(copy)?))
        } else {
            (log.into(), None)
        };
        command
            .current_dir(&self.folder)
            .stdout(output.try_clone()?)
            .stderr(output);
        secrets::withhold_from(&mut command);
        if let Some(library) = &self.faketime {
            self.clock
                .borrow()
                .install(&mut command, library, &self.folder)?;
        }
        let (network, disk, host) = (self.network.clone(), self.disk.clone(), host(self.id));
        let prepare = move || {
            network
                .enter(host)
                .and_then(|()| disk.map_or(Ok(()), Disk::attach))
        };
        let has_own_clock = self.faketime.is_some();
        Process::spawn(command, prepare, move |pid, status| {
            if has_own_clock {
                clock::remove_leftovers(pid);
            }
            // Whoever hears of the exit reads the log.
            drop(copier.map(JoinHandle::join));
            drop(exited.send(status));
        })
    }
}
