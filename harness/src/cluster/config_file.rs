//! A node's zoo.cfg, which is edited at any time and written when the node next starts.

use std::cell::{Ref, RefCell};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use zoobreak_faults::ZooCfg;
use zoobreak_formats::properties::Properties;
use zoobreak_history::NodeId;
use zoobreak_sandbox::Network;

use crate::settings::{DYNAMIC_FILE, NodeConfig};

pub(crate) struct ConfigFile {
    node: NodeId,
    path: PathBuf,
    wanted: RefCell<NodeConfig>,
    written: RefCell<NodeConfig>,
}

impl ConfigFile {
    pub(super) fn new(node: NodeId, path: PathBuf, config: NodeConfig) -> Self {
        let (wanted, written) = (config.clone().into(), config.into());
        Self {
            node,
            path,
            wanted,
            written,
        }
    }

    pub(crate) fn get(&self) -> Ref<'_, NodeConfig> {
        self.wanted.borrow()
    }

    pub(crate) fn edit(&self, edit: impl FnOnce(&mut NodeConfig)) {
        edit(&mut self.wanted.borrow_mut());
    }

    /// Also forgets the members that the server has stored by itself.
    pub(super) fn write_anew(&self, network: &dyn Network) -> io::Result<()> {
        self.write(&self.get().zoo_cfg(self.node, None, network))
    }

    /// Returns the settings that have changed since the last call.
    pub(super) fn write_edits(&self, network: &dyn Network) -> io::Result<ZooCfg> {
        let wanted = self.get();
        let before = self.written.replace(wanted.clone());
        if before == *wanted {
            return Ok(ZooCfg::new());
        }
        let file = Properties::read(&self.path).map_err(io::Error::other)?;
        let dynamic_file = file.get(DYNAMIC_FILE).map(|entry| entry.value.clone());
        self.write(&wanted.zoo_cfg(self.node, dynamic_file, network))?;
        let (mut changed, before) = (wanted.settings.entries(), before.settings.entries());
        changed.retain(|key, value| before.get(key) != Some(value));
        Ok(changed)
    }

    /// It has lines of the user's own file, which may be for its owner alone.
    fn write(&self, text: &str) -> io::Result<()> {
        let mut file = File::options();
        file.write(true).create(true).truncate(true).mode(0o600);
        file.open(&self.path)?.write_all(text.as_bytes())
    }
}
