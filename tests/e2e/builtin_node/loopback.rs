//! Ensembles of real processes on a loopback address of their own, without the harness.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use zoobreak_formats::client::{Mode, Srvr};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy)]
pub(crate) enum Server {
    Builtin,
    /// With these JVM options.
    Java(&'static [&'static str]),
}

impl Server {
    /// A JVM set to start quickly and stay small.
    pub(crate) const JAVA: Self = Self::Java(&[
        "-Xms16m",
        "-Xss256k",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData",
    ]);

    pub(crate) fn command(self) -> Command {
        let Self::Java(options) = self else {
            let mut command = Command::new(env!("CARGO_BIN_EXE_zoobreak"));
            command.arg("node");
            return command;
        };
        let mut command = Command::new("java");
        command
            .args(options)
            .args(["-Dzookeeper.jmx.log4j.disable=true", "-cp"]);
        command.arg("/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar");
        command.arg("org.apache.zookeeper.server.quorum.QuorumPeerMain");
        command
    }
}

/// Nodes are numbered from 1.
pub(crate) struct Ensemble {
    folder: TempDir,
    client_ports: Vec<SocketAddr>,
    processes: Vec<Option<Child>>,
}

impl Ensemble {
    /// Writes each node's files, with `settings` at the end of its zoo.cfg, and starts none.
    pub(crate) fn prepare(size: usize, settings: &str) -> Self {
        static ENSEMBLES: AtomicU8 = AtomicU8::new(1);
        let [.., high, low] = std::process::id().to_be_bytes();
        let host = Ipv4Addr::new(
            127,
            high | 1,
            low,
            ENSEMBLES.fetch_add(1, Ordering::Relaxed),
        );
        let held: Vec<_> = (0..3 * size)
            .map(|_| TcpListener::bind((host, 0)).unwrap())
            .collect();
        let ports: Vec<_> = held
            .iter()
            .map(|listener| listener.local_addr().unwrap())
            .collect();
        let line = |(id, own): (usize, &[SocketAddr])| {
            format!("server.{id}={}:{};{}\n", own[1], own[2].port(), own[0])
        };
        let servers: String = (1..).zip(ports.chunks(3)).map(line).collect();
        let ensemble = Self {
            folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            client_ports: ports.into_iter().step_by(3).collect(),
            processes: (0..size).map(|_| None).collect(),
        };
        for id in 1..=size {
            let folder = ensemble.folder(id);
            fs::create_dir_all(folder.join("data")).unwrap();
            fs::write(folder.join("data/myid"), id.to_string()).unwrap();
            let common = "tickTime=1000\ninitLimit=10\nsyncLimit=5\ndataDir=./data\nmaxClientCnxns=0\nadmin.enableServer=false";
            fs::write(
                folder.join("zoo.cfg"),
                format!("{common}\n{servers}{settings}"),
            )
            .unwrap();
        }
        ensemble
    }

    pub(crate) fn serving(size: usize, server: Server, settings: &str) -> Self {
        let mut ensemble = Self::prepare(size, settings);
        ensemble.serve_with(server);
        ensemble
    }

    /// Kills whatever runs, then starts every node and waits until all serve.
    pub(crate) fn serve_with(&mut self, server: Server) {
        let ids = 1..=self.processes.len();
        ids.clone().for_each(|id| self.kill(id));
        ids.clone().for_each(|id| self.start(id, server.command()));
        wait_for("every node to serve", || {
            ids.clone().all(|id| self.mode(id).is_some()).then_some(())
        });
    }

    pub(crate) fn start(&mut self, id: usize, mut command: Command) {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.folder(id).join("node.log"))
            .unwrap();
        command.arg("./zoo.cfg").current_dir(self.folder(id));
        self.processes[id - 1] = Some(
            command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
    }

    pub(crate) fn process(&mut self, id: usize) -> &mut Child {
        self.processes[id - 1].as_mut().expect("it was started")
    }

    pub(crate) fn kill(&mut self, id: usize) {
        if let Some(mut process) = self.processes[id - 1].take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    pub(crate) fn folder(&self, id: usize) -> PathBuf {
        self.folder.path().join(id.to_string())
    }

    pub(crate) fn address(&self, id: usize) -> SocketAddr {
        self.client_ports[id - 1]
    }

    /// The answer to a four-letter word, or nothing if the node is down.
    pub(crate) fn ask(&self, id: usize, word: &str) -> String {
        let mut answer = String::new();
        let _ = TcpStream::connect(self.address(id)).and_then(|mut stream| {
            stream.set_read_timeout(Some(Duration::from_secs(5)))?;
            stream.write_all(word.as_bytes())?;
            stream.read_to_string(&mut answer)
        });
        answer
    }

    fn mode(&self, id: usize) -> Option<Mode> {
        Srvr::parse(&self.ask(id, "srvr")).map(|srvr| srvr.mode)
    }

    pub(crate) fn node_in(&self, mode: Mode) -> usize {
        wait_for(&mode.to_string(), || {
            (1..=self.processes.len()).find(|id| self.mode(*id) == Some(mode))
        })
    }
}

impl Drop for Ensemble {
    fn drop(&mut self) {
        (1..=self.processes.len()).for_each(|id| self.kill(id));
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the nodes' logs are in {}", self.folder.path().display());
        }
    }
}

pub(crate) fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "waited in vain for {what}");
        sleep(Duration::from_millis(10));
    }
}
