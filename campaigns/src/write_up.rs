//! Writing a finding up in the folder of its run.

use anyhow::Result;
use zoobreak_checkers::{Finds, RunFinding};
use zoobreak_formats::data_dir::DataFile;
use zoobreak_formats::data_folder::DataFolder;
use zoobreak_harness::Spec;
use zoobreak_history::NodeId;
use zoobreak_reports::Surroundings;
use zoobreak_reports::finding::{self, Evidence};

use crate::CampaignFolder;
use crate::conclusion::Checked;
use crate::replay::command_for;
use crate::shrink::SCENARIO_FILE;

impl Checked {
    /// Of the finding with this number, from 1. Returns the file's name, unless there is nothing to
    /// tell ZooKeeper's tracker or no way to run it again.
    pub(crate) fn write_up(&self, number: usize) -> Result<Option<String>> {
        let found = &self.results.findings[number - 1];
        let spec = Spec::of_run(&self.info).ok();
        let is_for_tracker =
            Finds::of(&found.check) != Finds::Miss && self.info.control().starts_nodes;
        let Some(spec) = spec.filter(|_| is_for_tracker) else {
            return Ok(None);
        };
        let evidence = Evidence {
            quotes: self.excerpts(&found.witness),
            files: self
                .info
                .nodes
                .iter()
                .map(|node| self.files_of(node.id))
                .collect(),
            command: command_for(SCENARIO_FILE, &spec)?,
        };
        let text = finding::markdown((&self.info, &self.history, &self.results), found, &evidence);
        let (folder, name) = (
            CampaignFolder::at(self.folder.root()),
            RunFinding::file_name(number),
        );
        folder.write(&name, text)?;
        folder.write(SCENARIO_FILE, spec.scenario.to_toml())?;
        Ok(Some(name))
    }

    /// Its logs and its snapshots.
    fn files_of(&self, node: NodeId) -> (NodeId, Vec<String>, Vec<String>) {
        let paths = |files: &[DataFile]| {
            let inside = files
                .iter()
                .filter_map(|it| it.path.strip_prefix(self.folder.root()).ok());
            inside.map(|path| path.display().to_string()).collect()
        };
        let dirs = self.folder.data_dirs(node).into_iter();
        match DataFolder::of_server(&Vec::from_iter(dirs.filter(|dir| dir.exists()))) {
            Ok(data) => (node, paths(&data.logs), paths(&data.snapshots)),
            Err(_) => (node, Vec::new(), Vec::new()),
        }
    }
}
