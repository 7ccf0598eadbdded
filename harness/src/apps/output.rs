//! Reading what a program prints as it comes, and keeping a bounded part of it.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::adapter::strip_str;
use itertools::Itertools;
use zoobreak_history::{Micros, Recorder};
use zoobreak_sandbox::Terminal;

use super::reports::Listener;

/// A full log is renamed to `.old`, in place of the one before.
const MOST_LOG_BYTES: u64 = 4 << 20;
/// The middle of a longer line is dropped, since a report may stand at either end.
const MOST_LINE_BYTES: usize = 2000;
const LAST_LINES: usize = 8;

pub(super) struct Log {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Log {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        let (path, length) = (path.into(), file.metadata()?.len());
        Ok(Self { path, file, length })
    }

    fn add(&mut self, text: &str) -> io::Result<()> {
        if self.length + text.len() as u64 > MOST_LOG_BYTES {
            fs::rename(&self.path, self.path.with_extension("log.old"))?;
            *self = Self::open(&self.path)?;
        }
        self.length += text.len() as u64;
        self.file.write_all(text.as_bytes())
    }
}

/// Returns when the program is gone: its last lines, and when it was last seen to be there.
pub(super) fn follow(
    mut terminal: Terminal,
    mut log: Log,
    recorder: &Recorder,
    listener: &mut Option<Listener>,
) -> (String, Micros) {
    let (mut buffer, mut line, mut last) = ([0; 8192], Vec::new(), VecDeque::new());
    loop {
        let read = terminal.read(&mut buffer);
        let now = recorder.now();
        let after = now.saturating_sub(terminal.empty_at().elapsed().as_micros() as Micros);
        let unfinished: &[u8] = if line.is_empty() { b"" } else { b"\n" };
        let bytes = read.unwrap_or(unfinished);
        (listener.iter_mut()).for_each(|listener| listener.arrived(bytes.len(), now));
        let mut kept = String::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            extend_line(&mut line, piece);
            if piece.ends_with(b"\n") {
                let text = printable(&std::mem::take(&mut line));
                (listener.iter_mut()).for_each(|listener| listener.line(&text, after, now));
                kept += &format!("{:9.3} {text}\n", now as f64 / 1e6);
                last.push_back(text);
                last.drain(..last.len().saturating_sub(LAST_LINES));
            }
        }
        // A full disk ends the run by itself, at its next heartbeat.
        let _ = log.add(&kept);
        if read.is_none() {
            return (last.iter().join("\n"), after);
        }
    }
}

fn extend_line(line: &mut Vec<u8>, piece: &[u8]) {
    line.extend(piece);
    if line.len() > MOST_LINE_BYTES {
        line.drain(MOST_LINE_BYTES / 2..line.len() - MOST_LINE_BYTES / 2);
    }
}

/// It may be quoted on the user's terminal, so it keeps no colour code or control character.
fn printable(line: &[u8]) -> String {
    let text = strip_str(&String::from_utf8_lossy(line)).to_string();
    let is_control = |it: char| it.is_control() && it != '\t';
    text.trim_end().replace(is_control, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_survives_colour_and_a_long_line() {
        let coloured = b"\x1b[1;32mzoobreak:\x1b[0m\tacquired \xc3\xa9\x1b[K\r\n";
        assert_eq!(printable(coloured), "zoobreak:\tacquired \u{e9}");
        let mut line = Vec::new();
        extend_line(&mut line, &[b'.'; 5000]);
        extend_line(&mut line, b"zoobreak: acquired it\n");
        assert!(line.len() == MOST_LINE_BYTES && line.ends_with(b".zoobreak: acquired it\n"));
    }

    #[test]
    fn a_log_keeps_its_end_and_stays_bounded() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("1.log");
        let mut log = Log::open(&path).unwrap();
        (0..200).for_each(|_| log.add(&"x".repeat(100_000)).unwrap());
        log.add("the end").unwrap();
        let files = fs::read_dir(folder.path()).unwrap().flatten();
        let sizes = Vec::from_iter(files.map(|file| file.metadata().unwrap().len()));
        assert!(sizes.len() == 2 && sizes.iter().all(|&size| size <= MOST_LOG_BYTES));
        assert!(fs::read_to_string(path).unwrap().ends_with("the end"));
    }
}
