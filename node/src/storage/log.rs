//! Writing the transaction log.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use zoobreak_formats::data_dir;
use zoobreak_formats::data_folder::DataFolder;
use zoobreak_formats::txn_log::{self, FILE_HEADER, LogReader};

use super::error::{At, Result};
use super::files;
use crate::database::Entry;
use crate::settings::StorageSettings;

/// A file is extended when this little of it is left.
const PREALLOCATION_MARGIN: u64 = 4096;

#[derive(Debug)]
pub(super) struct Log {
    settings: StorageSettings,
    /// A file is never appended to after a restart, so a torn record is always its last.
    open: Option<OpenFile>,
}

#[derive(Debug)]
struct OpenFile {
    path: PathBuf,
    file: File,
    unwritten: Vec<u8>,
    written: u64,
    allocated: u64,
}

impl Log {
    pub(super) fn new(settings: StorageSettings) -> Self {
        Self {
            settings,
            open: None,
        }
    }

    pub(super) fn append(&mut self, entry: &Entry) -> Result<()> {
        let open = match &mut self.open {
            Some(open) => open,
            None => {
                let path = self.settings.log_dir.join(data_dir::log_name(entry.zxid));
                let file = File::create(&path).at(&path)?;
                files::sync_parent(&path)?;
                self.open.insert(OpenFile {
                    path,
                    file,
                    unwritten: FILE_HEADER.to_vec(),
                    written: 0,
                    allocated: 0,
                })
            }
        };
        txn_log::write_record(&mut open.unwritten, entry.bytes());
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        match &mut self.open {
            Some(open) if !open.unwritten.is_empty() => open.flush(&self.settings).at(&open.path),
            _ => Ok(()),
        }
    }

    /// The next entry starts a new file.
    pub(super) fn roll(&mut self) {
        self.open = None;
    }

    /// Works from the end, so that a crash leaves no hole.
    pub(super) fn truncate(&mut self, last_kept: i64) -> Result<()> {
        self.roll();
        let folder = &self.settings.log_dir;
        let mut logs = DataFolder::at(folder).at(folder)?.logs;
        while let Some(log) = logs.pop_if(|log| log.zxid > last_kept) {
            files::remove(&log.path)?;
        }
        let Some(log) = logs.pop() else { return Ok(()) };
        let mut records = LogReader::open(&log.path)
            .at(&log.path)?
            .map_while(std::result::Result::ok);
        if let Some(first_dropped) = records.find(|record| record.header.zxid > last_kept) {
            let file = File::options().write(true).open(&log.path).at(&log.path)?;
            file.set_len(first_dropped.offset)
                .and_then(|()| file.sync_all())
                .at(&log.path)?;
        }
        Ok(())
    }
}

impl OpenFile {
    fn flush(&mut self, settings: &StorageSettings) -> io::Result<()> {
        self.written += self.unwritten.len() as u64;
        if self.written + PREALLOCATION_MARGIN > self.allocated {
            self.allocated =
                (self.written + PREALLOCATION_MARGIN).next_multiple_of(settings.preallocation);
            self.file.write_all_at(&[0], self.allocated - 1)?;
        }
        self.file.write_all(&self.unwritten)?;
        self.unwritten.clear();
        if settings.sync_log {
            self.file.sync_data()
        } else {
            Ok(())
        }
    }
}
