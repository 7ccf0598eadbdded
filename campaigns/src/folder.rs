//! A campaign's folder: its plan, a journal of the runs that are done, and their folders.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zoobreak_history::{FORMAT, FolderError, RunFolder};

const PLAN: &str = "campaign.json";
const JOURNAL: &str = "journal.jsonl";
pub(crate) const RESULTS: &str = "results.json";
const REPORT: &str = "report.html";

/// Something that the user gave is no use.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CampaignError(pub(crate) String);

pub(crate) fn refuse(message: String) -> anyhow::Error {
    CampaignError(message).into()
}

pub struct CampaignFolder {
    root: PathBuf,
    /// Keeps other commands from taking a new folder for empty.
    _claim: Option<RunFolder>,
}

#[derive(Serialize, Deserialize)]
struct Stored<P> {
    format: u32,
    kind: String,
    plan: P,
}

/// Locked for as long as it is open, so that one folder has one writer.
pub(crate) struct Journal {
    file: File,
    path: PathBuf,
}

impl CampaignFolder {
    /// Makes the folder, or takes an empty one.
    pub fn create(root: &Path) -> Result<Self, FolderError> {
        Ok(Self {
            _claim: Some(RunFolder::create(root)?),
            root: root.into(),
        })
    }

    pub fn at(root: &Path) -> Self {
        Self {
            root: root.into(),
            _claim: None,
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn report_path(&self) -> PathBuf {
        self.root.join(REPORT)
    }

    /// As the campaign's pages link to it.
    pub(crate) fn run_name(number: usize) -> String {
        format!("runs/{number:04}")
    }

    /// Whether this is the folder of a run of a campaign that has its page.
    pub(crate) fn has_run(run: &Path) -> bool {
        let run = run.canonicalize().unwrap_or_default();
        let number = (run.file_name()).and_then(|name| name.to_str()?.parse().ok());
        let campaign = run.ancestors().nth(2).map(Self::at);
        (campaign.zip(number))
            .is_some_and(|(it, number)| it.run_path(number) == run && it.report_path().is_file())
    }

    pub(crate) fn run_path(&self, number: usize) -> PathBuf {
        self.root.join(Self::run_name(number))
    }

    /// Renamed into place, so that a full disk leaves the earlier file whole.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let (draft, path) = (self.root.join(format!("{name}.tmp")), self.root.join(name));
        let written = fs::write(&draft, contents).and_then(|()| fs::rename(&draft, &path));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn write_report(&self, draw: impl FnOnce() -> String) -> Result<()> {
        self.write(REPORT, crate::conclusion::page(draw))
    }

    pub(crate) fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, serde_json::to_string_pretty(value)? + "\n")
    }

    pub(crate) fn write_plan(&self, kind: &str, plan: &impl Serialize) -> Result<()> {
        self.write(JOURNAL, "")?;
        self.write_json(
            PLAN,
            &Stored {
                format: FORMAT,
                kind: kind.into(),
                plan,
            },
        )
    }

    /// Whether it is a campaign's, though perhaps a damaged one.
    pub fn has_plan(&self) -> bool {
        self.root.join(PLAN).is_file()
    }

    /// The command that made it, if it is a campaign's.
    pub fn kind(&self) -> Option<String> {
        let stored = self.read_json::<Stored<serde::de::IgnoredAny>>(PLAN);
        stored.ok().map(|stored| stored.kind)
    }

    pub(crate) fn read_plan<P: DeserializeOwned>(&self, kind: &str) -> Result<P> {
        let not_ours = || {
            refuse(format!(
                "{} was not made by `zoobreak {kind}`",
                self.root.display()
            ))
        };
        if !self.has_plan() {
            return Err(not_ours());
        }
        match self.read_json::<Stored<serde::de::IgnoredAny>>(PLAN)? {
            Stored { format, .. } if format > FORMAT => Err(FolderError::TooNew {
                path: self.root.join(PLAN),
                format,
            }
            .into()),
            stored if stored.kind != kind => Err(not_ours()),
            _ => Ok(self.read_json::<Stored<P>>(PLAN)?.plan),
        }
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<T, FolderError> {
        zoobreak_history::read_json(&self.root.join(name))
    }

    /// `None` if the campaign has no such file.
    pub(crate) fn read_optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let exists = self.root.join(name).exists();
        Ok(exists.then(|| self.read_json(name)).transpose()?)
    }

    /// A last line that a killed campaign left torn is dropped.
    pub(crate) fn read_journal<R: DeserializeOwned>(&self) -> Result<Vec<R>, FolderError> {
        let text = zoobreak_history::read_text(&self.root.join(JOURNAL))?;
        let lines = text.split_inclusive('\n').zip(1..);
        let whole = lines.filter(|(line, _)| line.ends_with('\n') && !line.trim().is_empty());
        let parse = |(text, line)| {
            serde_json::from_str(text).map_err(|error| FolderError::Malformed {
                path: self.root.join(JOURNAL),
                line,
                cause: error.to_string(),
            })
        };
        whole.map(parse).collect()
    }

    /// The journal's runs. One that stood twice would count twice, or stand in for one that is lost.
    pub(crate) fn read_runs<R: DeserializeOwned>(&self, number: fn(&R) -> usize) -> Result<Vec<R>> {
        let runs = self.read_journal()?;
        if let Some(twice) = runs.iter().map(number).duplicates().next() {
            let journal = self.root.join(JOURNAL);
            return Err(refuse(format!(
                "{} has run {twice} more than once, which zoobreak never writes",
                journal.display()
            )));
        }
        Ok(runs)
    }

    /// The numbers of the runs whose folders have results.
    pub(crate) fn checked_runs(&self) -> Vec<usize> {
        let folders = fs::read_dir(self.root.join("runs")).into_iter().flatten();
        let checked = (folders.flatten()).filter(|run| run.path().join(RESULTS).is_file());
        checked
            .filter_map(|run| run.file_name().to_str()?.parse().ok())
            .collect()
    }

    pub(crate) fn open_journal(&self) -> Result<Journal> {
        let path = self.root.join(JOURNAL);
        let failed = || format!("cannot write {}", path.display());
        let file = File::options()
            .append(true)
            .open(&path)
            .with_context(failed)?;
        if file.try_lock().is_err() {
            return Err(refuse(format!(
                "a campaign is still running in {}",
                self.root.display()
            )));
        }
        let whole = fs::read(&path)
            .with_context(failed)?
            .iter()
            .rposition(|byte| *byte == b'\n');
        file.set_len(whole.map_or(0, |end| end as u64 + 1))
            .with_context(failed)?;
        Ok(Journal { file, path })
    }
}

impl Journal {
    pub(crate) fn add(&mut self, record: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(record)? + "\n";
        let written: io::Result<()> = self.file.write_all(line.as_bytes());
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_journal_goes_on_from_its_last_whole_line_and_has_one_writer() {
        let root = tempfile::tempdir().unwrap();
        let folder = CampaignFolder::create(root.path()).unwrap();
        folder.write(JOURNAL, "[1]\n[2").unwrap();
        let mut journal = folder.open_journal().unwrap();
        assert!(folder.open_journal().is_err());
        journal.add(&[3]).unwrap();
        assert_eq!(folder.read_journal::<[u8; 1]>().unwrap(), [[1], [3]]);
    }

    #[test]
    fn a_report_that_panics_leaves_a_page_that_says_so_and_is_no_error() {
        let root = tempfile::tempdir().unwrap();
        let folder = CampaignFolder::create(root.path()).unwrap();
        folder.write_report(|| "whole".into()).unwrap();
        assert_eq!(
            fs::read_to_string(folder.root.join(REPORT)).unwrap(),
            "whole"
        );
        folder.write_report(|| panic!("no page")).unwrap();
        assert!(
            fs::read_to_string(folder.root.join(REPORT))
                .unwrap()
                .contains("zoobreak crashed")
        );
    }

    #[test]
    fn a_plan_of_another_kind_or_a_newer_format_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let folder = CampaignFolder::create(root.path()).unwrap();
        folder.write_plan("compare", &7).unwrap();
        assert_eq!(folder.read_plan::<u8>("compare").unwrap(), 7);
        assert!(folder.read_plan::<u8>("nightly").is_err());
        folder
            .write(PLAN, r#"{"format": 99, "kind": "compare", "plan": {}}"#)
            .unwrap();
        assert!(
            folder
                .read_plan::<u8>("compare")
                .unwrap_err()
                .to_string()
                .contains("upgrade")
        );
    }
}
