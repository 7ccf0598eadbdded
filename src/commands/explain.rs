//! `zoobreak explain`: what production logs and data folders show, and what to do.

mod folders;
mod json;
mod text;

use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use zoobreak_explain::folders::{Findings, Folders};
use zoobreak_explain::logs::{LogError, Reading, Request};
use zoobreak_history::{NodeId, RunFolder};

use crate::exit::bad_input;
use crate::out_folder;
use crate::progress::say;

/// Name the cause of trouble in ZooKeeper's own logs, and find a safe order of starts for its data folders
#[derive(Args)]
#[command(
    after_help = "Example:\n  zoobreak explain zk1/ zk2/ zk3/zookeeper.log.gz --offset zk2=-1h\n  kubectl logs zk-0 | zoobreak explain"
)]
pub(crate) struct Explain {
    /// Logs of servers or clients, zoo.cfg files, pasted output, folders and archives that hold them, or the nodes' data folders; - is standard input
    #[arg(default_value = "-", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Add this to the times in a file or folder, such as zk2=-1h or zk3.log=250ms
    #[arg(long, value_name = "PATH=DURATION", value_parser = offset, allow_hyphen_values = true)]
    offset: Vec<(PathBuf, i64)>,
    /// The node that wrote a file or folder, where no line or myid file says so
    #[arg(long, value_name = "PATH=ID", value_parser = myid, allow_hyphen_values = true)]
    myid: Vec<(PathBuf, NodeId)>,
    /// Give the repair that keeps this node's data, whatever the others lose by it
    #[arg(long, value_name = "ID")]
    keep: Option<NodeId>,
    /// Print JSON, and write a report only if --out is given
    #[arg(long)]
    json: bool,
    /// A new or empty folder for report.html [default: runs/<time>-explain]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn path_and(text: &str) -> Result<(PathBuf, &str), String> {
    let (path, value) = text
        .rsplit_once('=')
        .ok_or("it needs a path, then `=` and the value")?;
    Ok((path.into(), value.trim()))
}

fn offset(text: &str) -> Result<(PathBuf, i64), String> {
    let (path, value) = path_and(text)?;
    let offset: jiff::SignedDuration = value
        .parse()
        .map_err(|_| format!("`{value}` is no duration; write it like -1h, +5h30m or 250ms"))?;
    let micros = i64::try_from(offset.as_micros()).map_err(|_| format!("`{value}` is too long"))?;
    Ok((path, micros))
}

fn myid(text: &str) -> Result<(PathBuf, NodeId), String> {
    let (path, value) = path_and(text)?;
    let id = value
        .parse()
        .map_err(|_| format!("`{value}` is no server id"))?;
    Ok((path, id))
}

impl Explain {
    pub(crate) fn run(self) -> Result<ExitCode> {
        if self.paths == [Path::new("-")] && io::stdin().is_terminal() {
            return Err(bad_input(anyhow!(
                "name the logs or their folders, or pipe a log in"
            )));
        }
        let request = Request {
            paths: self.paths,
            offsets: self.offset,
            myids: self.myid,
        };
        let found = Folders::find(&request.paths, &request.myids);
        let reading = read_logs(request, &found).map_err(bad_input)?;
        let findings = match folders::examine(&found, self.keep) {
            // The logs may be all that was meant.
            Err(why) if reading.is_some() && self.keep.is_none() => {
                say(format!("warning: the data folders are left out: {why}"));
                None
            }
            findings => findings.map_err(bad_input)?,
        };
        let (reading, findings) = (reading.as_ref(), findings.as_ref());
        let out = match self.out {
            None if !self.json => Some(out_folder::make_unlinked("explain")?),
            given => given,
        };
        let report = (out.map(|out| write_report(&out, reading, findings))).transpose()?;
        let mut stdout = BufWriter::new(io::stdout().lock());
        match (report.filter(|_| !self.json), reading) {
            (Some(report), _) => {
                let first = findings.filter(|it| it.need_attention());
                let last = findings.filter(|_| first.is_none());
                first.map_or(Ok(()), |it| folders::write(&mut stdout, it))?;
                reading.map_or(Ok(()), |it| text::write(&mut stdout, it))?;
                last.map_or(Ok(()), |it| folders::write(&mut stdout, it))?;
                writeln!(stdout, "Report: {}", report.display())?;
            }
            (None, Some(reading)) => json::write(&mut stdout, reading, findings)?,
            (None, None) => writeln!(stdout, "{:#}", serde_json::json!({"folders": findings}))?,
        }
        stdout.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A path that leads to data folders need not hold a log too. `None` if no other is left.
fn read_logs(mut request: Request, folders: &Folders) -> Result<Option<Reading>, LogError> {
    // They come first, so that a pipe is not used up by an attempt that fails.
    request
        .paths
        .sort_by_cached_key(|path| !folders.are_in(path));
    while !request.paths.is_empty() {
        let has_id = |path: &Path| request.myids.iter().any(|(it, _)| it == path);
        match zoobreak_explain::logs::explain(&request) {
            Err(LogError::NotALog(path))
                if request.paths.contains(&path) && folders.are_in(&path) =>
            {
                request.paths.retain(|it| *it != path);
                request
                    .myids
                    .retain(|(it, _)| !(it.starts_with(&path) && folders.are_in(it)));
            }
            Err(LogError::NoSuchLog(path)) if has_id(&path) && folders.are_in(&path) => {
                request.myids.retain(|(it, _)| *it != path);
            }
            reading => return reading.map(Some),
        }
    }
    let mut named = request.myids.into_iter().map(|(path, _)| path);
    named
        .find(|path| !folders.are_in(path))
        .map_or(Ok(None), |path| Err(LogError::NoSuchLog(path)))
}

fn write_report(
    out: &Path,
    reading: Option<&Reading>,
    findings: Option<&Findings>,
) -> Result<PathBuf> {
    let page = match reading {
        Some(reading) => zoobreak_campaigns::logs_page(reading, findings),
        None => String::from_iter(findings.map(zoobreak_reports::folders_report)),
    };
    let path = RunFolder::create(out)?.report_path();
    fs::write(&path, page).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
