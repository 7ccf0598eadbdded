//! Running the user's commands, and keeping the list of heals that are owed.

use std::cell::{Cell, RefCell};
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use zoobreak_faults::CommandKind;
use zoobreak_history::{NodeId, RunFolder};

use super::{FILE, Outside};
use crate::Error;
use crate::cluster::poll;

pub(super) const OWED_FILE: &str = "owed.json";
const OUTPUT_FILE: &str = "commands.log";
/// Shorter than the silence after which a controller counts as hung.
const PATIENCE: Duration = Duration::from_secs(100);
/// Runs the command `$1` for `$0` seconds at most, and keeps its own stdin open for that long.
///
/// Killing ssh or kubectl does not call back what they have begun on the server. So a command is
/// left to end even if zoobreak is killed, and a lock on that stdin shows that it has not yet.
const WATCHER: &str = r#"timeout -s KILL "$0" /bin/sh -c "$1" </dev/null; exit"#;

pub(super) type Debt = (NodeId, CommandKind);

pub(crate) struct Operator {
    pub(crate) outside: Outside,
    folder: PathBuf,
    /// In the order of the faults.
    owed: RefCell<Vec<Debt>>,
    running: Cell<usize>,
}

impl Operator {
    pub(crate) fn new(outside: Outside, folder: &RunFolder) -> Result<Self> {
        let path = folder.root().join(OWED_FILE);
        let wrong =
            |why: &dyn ToString| Error::Input(format!("{}: {}", path.display(), why.to_string()));
        let owed: Vec<Debt> = match path.exists() {
            true => serde_json::from_slice(&fs::read(&path)?).map_err(|why| wrong(&why))?,
            false => Vec::new(),
        };
        let nodes = 1..=outside.node_count() as NodeId;
        if !(owed.iter())
            .all(|(node, kind)| nodes.contains(node) && outside.commands.contains_key(kind))
        {
            return Err(wrong(&"it names a node or a command that the run did not have").into());
        }
        Ok(Self {
            outside,
            folder: folder.root().into(),
            owed: owed.into(),
            running: Cell::new(0),
        })
    }

    pub(super) fn owed(&self) -> Vec<Debt> {
        self.owed.borrow().clone()
    }

    /// The heal is on disk before the fault's command begins. It stays owed if that fails, since it
    /// may have half worked.
    pub(crate) async fn strike(&self, node: NodeId, fault: CommandKind) -> Result<()> {
        let heal = fault.undone_by().map(|heal| (node, heal));
        self.owed.borrow_mut().extend(heal);
        self.write_owed()?;
        self.run(node, fault, None).await
    }

    pub(crate) async fn heal(&self, debt: Debt) -> Result<()> {
        self.run(debt.0, debt.1, None).await?;
        self.owed.borrow_mut().retain(|other| *other != debt);
        self.write_owed()
    }

    pub(crate) fn owes(&self, debt: Debt) -> bool {
        self.owed.borrow().contains(&debt)
    }

    /// A heal that overtook its fault would leave the fault in force.
    pub(crate) async fn await_commands(&self) {
        poll(|| self.running.get() == 0).await;
    }

    /// As [`Self::await_commands`], for those that a process which is now gone had started.
    pub(super) fn await_orphans(&self, say: impl Fn(String)) -> Result<()> {
        let lock = File::open(self.folder.join(FILE))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                say("waiting for a command that the run had begun".into());
                Ok(lock.lock()?)
            }
            tried => Ok(tried?),
        }
    }

    fn write_owed(&self) -> Result<()> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            serde_json::to_writer(&file, &self.owed())?;
            file.as_file_mut().sync_all()?;
            file.persist(self.folder.join(OWED_FILE))?;
            File::open(&self.folder)?.sync_all()
        };
        write().context("cannot write down the heals that are owed")
    }

    /// Its output goes to files, so a server that it leaves running holds no pipe of ours.
    pub(super) async fn run(
        &self,
        node: NodeId,
        kind: CommandKind,
        stdout: Option<File>,
    ) -> Result<()> {
        let server = &self.outside.servers[node as usize - 1];
        let path = self.folder.join(OUTPUT_FILE);
        let mut output = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(path)?;
        writeln!(output, "--- {kind}, for node {node} at {server}")?;
        let begins = output.stream_position()?;
        let lock = File::open(self.folder.join(FILE))?;
        lock.lock_shared()?;
        let (seconds, began) = (PATIENCE.as_secs().to_string(), Instant::now());
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", WATCHER, &seconds, &self.outside.commands[&kind]])
            .process_group(0)
            .current_dir(&self.outside.dir)
            .env("ZOOBREAK_NODE", node.to_string())
            .env("ZOOBREAK_HOST", &server.host)
            .env("ZOOBREAK_PORT", server.port.to_string())
            .stdin(lock)
            .stdout(stdout.map_or_else(|| output.try_clone(), Ok)?)
            .stderr(output.try_clone()?);
        let what = format!("the `{kind}` command for node {node}");
        let spawned = tokio::process::Command::from(command).spawn();
        let mut child = spawned.with_context(|| format!("cannot run {what}"))?;
        self.running.update(|count| count + 1);
        let status = child.wait().await;
        self.running.update(|count| count - 1);
        let status = status?;
        if !status.success() {
            if began.elapsed() >= PATIENCE {
                bail!("{what} did not end within {seconds} s");
            }
            let mut said = Vec::new();
            output.seek(SeekFrom::Start(begins))?;
            output.take(500).read_to_end(&mut said)?;
            bail!(
                "{what} failed ({status}) and said {:?}",
                String::from_utf8_lossy(&said).trim()
            );
        }
        Ok(())
    }
}
