//! Writing a finding up in the folder of its example run.

use std::path::Path;

use anyhow::Result;
use zoobreak_formats::data_dir::{DataFile, VERSION_FOLDER};
use zoobreak_formats::data_folder::DataFolder;
use zoobreak_harness::Spec;
use zoobreak_history::RunFolder;
use zoobreak_reports::Surroundings;
use zoobreak_reports::finding::{self, Evidence};
use zoobreak_summaries::nightly::Finding;

use crate::CampaignFolder;
use crate::conclusion::Checked;
use crate::replay::command_for;
use crate::shrink::SCENARIO_FILE;

/// Returns the path inside `folder`, or `None` if the run is no longer there to be read.
pub(super) fn write_up(finding: &Finding, folder: &CampaignFolder) -> Result<Option<String>> {
    let Some((number, text, scenario)) = draft(finding, &folder.root().join(&finding.example))
    else {
        return Ok(None);
    };
    let path = match number {
        1 => format!("{}/finding.md", finding.example),
        number => format!("{}/finding-{number}.md", finding.example),
    };
    folder.write(&path, text)?;
    folder.write(&format!("{}/{SCENARIO_FILE}", finding.example), scenario)?;
    Ok(Some(path))
}

/// Its number among the run's findings, its text, and the scenario.
fn draft(finding: &Finding, root: &Path) -> Option<(usize, String, String)> {
    let run = Checked::read(&RunFolder::open(root).ok()?).ok()?;
    let spec = Spec::of_run(&run.info).ok()?;
    let (found, number) = run.results.findings.iter().zip(1..).find(|(it, _)| {
        it.signature == finding.signature
            && finding
                .cause
                .as_ref()
                .is_none_or(|cause| *cause == it.cause)
    })?;
    let files = run.info.nodes.iter().map(|node| {
        let folder = run
            .folder
            .node_dir(node.id)
            .join("data")
            .join(VERSION_FOLDER);
        let paths = |files: Vec<DataFile>| {
            let inside = files
                .iter()
                .filter_map(|it| it.path.strip_prefix(root).ok());
            inside.map(|path| path.display().to_string()).collect()
        };
        let logs = paths(
            DataFolder::at(&folder)
                .map(|it| it.logs)
                .unwrap_or_default(),
        );
        let snapshots = paths(
            DataFolder::at(&folder)
                .map(|it| it.snapshots)
                .unwrap_or_default(),
        );
        (node.id, logs, snapshots)
    });
    let evidence = Evidence {
        quotes: run.excerpts(&found.witness),
        files: files.collect(),
        command: command_for(SCENARIO_FILE, &spec).ok()?,
    };
    let text = finding::markdown((&run.info, &run.history, &run.results), found, &evidence);
    Some((number, text, spec.scenario.to_toml()))
}
