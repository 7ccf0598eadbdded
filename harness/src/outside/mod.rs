//! A cluster that already runs. It is reached by its client ports and by the user's own commands.

mod address;
mod commands;
mod plan;
mod server;
mod settle;

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use zoobreak_faults::Commands;
use zoobreak_history::{NodeId, RunFolder};
use zoobreak_workloads::{Entrance, Tls};

use crate::Error;
use address::Address;
pub(crate) use commands::Operator;
pub(crate) use plan::command_for;
pub(crate) use server::{Direct, Running};

/// Not a part of `run.json`, so that nothing that reads a stored run can come to contact a host.
const FILE: &str = "cluster.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outside {
    /// Node 1 first.
    servers: Vec<Address>,
    /// The run's own znode, under the user's chroot.
    root: String,
    pub commands: Commands,
    /// Where the commands run.
    pub dir: PathBuf,
    /// Holds `user:password`. Only the paths of these three are stored.
    pub digest_file: Option<PathBuf>,
    pub tls_ca: Option<PathBuf>,
    pub tls_cert: Option<PathBuf>,
}

impl Outside {
    /// From ZooKeeper's connect string, `host:port,host:port/chroot`. Contacts no host.
    pub fn new(connect: &str, dir: PathBuf) -> Result<Self, Error> {
        let (servers, chroot) = address::parse_connect_string(connect).map_err(Error::Input)?;
        Ok(Self {
            servers,
            root: format!("{chroot}/zoobreak-{:016x}", RandomState::new().hash_one(())),
            commands: Commands::new(),
            dir,
            digest_file: None,
            tls_ca: None,
            tls_cert: None,
        })
    }

    pub fn node_count(&self) -> usize {
        self.servers.len()
    }

    /// `None` for a run on nodes of its own.
    pub fn read(folder: &RunFolder) -> Result<Option<Self>> {
        let path = folder.root().join(FILE);
        let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(&path)?)?);
        let outside = path.exists().then(read).transpose();
        outside.map_err(|why| Error::Input(format!("{}: {why}", path.display())).into())
    }

    pub fn write(&self, folder: &RunFolder) -> Result<()> {
        let path = folder.root().join(FILE);
        fs::write(&path, serde_json::to_vec_pretty(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn nodes(&self) -> impl Iterator<Item = (NodeId, &Address)> {
        (1..).zip(&self.servers)
    }

    pub(crate) fn entrance(&self) -> Result<Entrance, Error> {
        let wrong = |path: &Path, why: &dyn ToString| {
            Error::Input(format!("{}: {}", path.display(), why.to_string()))
        };
        let read =
            |path: &Path| zoobreak_formats::text::read(path, 16).map_err(|why| wrong(path, &why));
        let mut entrance = Entrance {
            chroot: self.root.clone(),
            ..Entrance::default()
        };
        for (node, Address { host, port }) in self.nodes() {
            entrance.hosts.insert(stand_in(node), (host.clone(), *port));
        }
        if let Some(path) = &self.digest_file {
            let text = read(path)?;
            let login = text.trim();
            if !login.contains(':') || login.contains('\n') {
                return Err(wrong(path, &"it must hold one line, user:password"));
            }
            entrance.login = Some(login.into());
        }
        if let Some(path) = &self.tls_ca {
            let trusted = read(path)?;
            let mut tls = Tls::new(trusted.as_bytes(), None).map_err(|why| wrong(path, &why))?;
            if let Some(path) = &self.tls_cert {
                let both = Tls::new(trusted.as_bytes(), Some(read(path)?.as_bytes()));
                let lacks = |why| {
                    wrong(
                        path,
                        &format!("it must hold a certificate and its key ({why})"),
                    )
                };
                tls = both.map_err(lacks)?;
            }
            entrance.tls = Some(tls);
        } else if let Some(path) = &self.tls_cert {
            return Err(wrong(path, &"it is used only with --tls-ca"));
        }
        Ok(entrance)
    }
}

/// Only the entrance knows which host it stands for. Dialled by itself, it leads nowhere.
pub(crate) fn stand_in(node: NodeId) -> SocketAddrV4 {
    SocketAddrV4::new(Ipv4Addr::new(127, 0, 0, node as u8), 0)
}
