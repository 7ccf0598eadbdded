//! Where a run's files are, and reading them back.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zoobreak_formats::text;

use crate::{AppId, Entry, FORMAT, History, NodeId, Recorder, RunInfo};

/// Far above the longest event, a listing of a million children.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// Far above the largest, a corpus of crash states.
const MOST_FILE_MIB: u64 = 2048;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{0} already holds files or is in use; give --out a new or empty folder")]
    NotEmpty(PathBuf),
    #[error("{0} is not a run folder: it has no run.json")]
    NotARun(PathBuf),
    #[error("{path} has format {format}, and this zoobreak reads up to {FORMAT}; upgrade zoobreak")]
    TooNew { path: PathBuf, format: u32 },
    #[error("{path}:{line}: {cause}")]
    Malformed {
        path: PathBuf,
        line: usize,
        cause: String,
    },
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
}

#[derive(Clone, Debug)]
pub struct RunFolder {
    root: PathBuf,
    /// A lock on the folder, held by whoever created it.
    _claim: Option<Arc<File>>,
}

impl RunFolder {
    /// Inside a node's folder.
    pub const DATA_DIR: &str = "data";
    pub const LOG_DIR: &str = "datalog";

    /// Makes the folder, or takes an empty one. Nobody else can take it while this value lives.
    pub fn create(root: &Path) -> Result<Self, FolderError> {
        fs::create_dir_all(root).map_err(cannot_write(root))?;
        let claim = File::open(root).map_err(cannot_read(root))?;
        // Locked first, or two commands could both find it empty. Not every file system has locks.
        let is_taken = matches!(claim.try_lock(), Err(TryLockError::WouldBlock));
        let mut files = fs::read_dir(root).map_err(cannot_read(root))?;
        if is_taken || files.next().is_some() {
            return Err(FolderError::NotEmpty(root.into()));
        }
        Ok(Self {
            root: root.into(),
            _claim: Some(claim.into()),
        })
    }

    pub fn open(root: &Path) -> Result<Self, FolderError> {
        let folder = Self {
            root: root.into(),
            _claim: None,
        };
        if !folder.info_path().is_file() {
            return Err(FolderError::NotARun(root.into()));
        }
        Ok(folder)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn history_path(&self) -> PathBuf {
        self.root.join("history.jsonl")
    }

    pub fn results_path(&self) -> PathBuf {
        self.root.join("results.json")
    }

    pub fn report_path(&self) -> PathBuf {
        self.root.join("report.html")
    }

    pub fn capture_path(&self) -> PathBuf {
        self.root.join("capture.pcapng")
    }

    pub fn node_dir(&self, node: NodeId) -> PathBuf {
        self.root.join("nodes").join(node.to_string())
    }

    /// From the folder, as a page links to it.
    pub fn app_log_name(app: AppId) -> String {
        format!("apps/{app}.log")
    }

    /// Its dataDir and, in a run that has one, its dataLogDir.
    pub fn data_dirs(&self, node: NodeId) -> [PathBuf; 2] {
        [Self::DATA_DIR, Self::LOG_DIR].map(|name| self.node_dir(node).join(name))
    }

    pub fn node_log_path(&self, node: NodeId) -> PathBuf {
        self.node_dir(node).join("node.log")
    }

    pub fn info_path(&self) -> PathBuf {
        self.root.join("run.json")
    }

    /// Also starts an empty history, so that the folder can be checked from here on.
    pub fn write_info(&self, info: &RunInfo) -> Result<(), FolderError> {
        let history = self.history_path();
        File::create_new(&history).map_err(cannot_write(&history))?;
        write_json(&self.info_path(), info)
    }

    pub fn write_results(&self, results: &impl Serialize) -> Result<(), FolderError> {
        write_json(&self.results_path(), results)
    }

    pub fn recorder(&self) -> Result<Recorder, FolderError> {
        let path = self.history_path();
        let file = File::options()
            .append(true)
            .open(&path)
            .map_err(cannot_write(&path))?;
        Ok(Recorder::new(file))
    }

    pub fn read_info(&self) -> Result<RunInfo, FolderError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = self.info_path();
        let Versioned { format } = read_json(&path)?;
        if format > FORMAT {
            return Err(FolderError::TooNew { path, format });
        }
        read_json(&path)
    }

    pub fn read_results<T: DeserializeOwned>(&self) -> Result<T, FolderError> {
        read_json(&self.results_path())
    }

    /// A last line that a killed controller left torn is dropped.
    pub fn read_history(&self) -> Result<History, FolderError> {
        let path = self.history_path();
        let file = File::open(&path).map_err(cannot_read(&path))?;
        let mut reader = BufReader::with_capacity(1 << 20, text::decoded(file));
        let mut entries: Vec<Entry> = Vec::new();
        let mut bytes = Vec::new();
        for number in 1.. {
            bytes.clear();
            let mut limited = reader.by_ref().take(MAX_LINE_BYTES);
            match limited
                .read_until(b'\n', &mut bytes)
                .map_err(cannot_read(&path))? as u64
            {
                0 => break,
                MAX_LINE_BYTES => return Err(malformed(&path, number, "the line is over 64 MiB")),
                _ => {}
            }
            let line = bytes.trim_ascii();
            if line.is_empty() {
                continue;
            }
            match serde_json::from_slice::<Entry>(line) {
                Ok(entry) if entries.last().is_some_and(|last| entry.at < last.at) => {
                    return Err(malformed(
                        &path,
                        number,
                        "it is earlier than the event before it",
                    ));
                }
                Ok(entry) => entries.push(entry),
                Err(_) if !bytes.ends_with(b"\n") => break,
                Err(error) => return Err(malformed(&path, number, error)),
            }
        }
        Ok(History { entries })
    }
}

/// Of a stored file that is read whole.
pub fn read_text(path: &Path) -> Result<String, FolderError> {
    text::read(path, MOST_FILE_MIB).map_err(cannot_read(path))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, FolderError> {
    serde_json::from_str(&read_text(path)?).map_err(|error| malformed(path, error.line(), &error))
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FolderError> {
    // Renamed into place, so that a full disk leaves the earlier file whole.
    let draft = path.with_extension("json.tmp");
    serde_json::to_string_pretty(value)
        .map_err(io::Error::from)
        .and_then(|json| fs::write(&draft, json + "\n"))
        .and_then(|()| fs::rename(&draft, path))
        .map_err(cannot_write(path))
}

fn malformed(path: &Path, line: usize, cause: impl ToString) -> FolderError {
    FolderError::Malformed {
        path: path.into(),
        line,
        cause: cause.to_string(),
    }
}

fn cannot_read(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    |cause| FolderError::Read {
        path: path.into(),
        cause,
    }
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    |cause| FolderError::Write {
        path: path.into(),
        cause,
    }
}
