//! Log lines in the layout that ZooKeeper ships with, in UTC.

use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use crate::messages::LogLine;
use crate::units::Sid;

#[derive(Debug, Clone, Copy)]
pub(super) struct Logger(pub(super) Sid);

impl Logger {
    #[track_caller]
    pub(super) fn info(self, message: String) {
        self.write(&LogLine::new("INFO", message));
    }

    #[track_caller]
    pub(super) fn warn(self, message: String) {
        self.write(&LogLine::new("WARN", message));
    }

    pub(super) fn write(self, entry: &LogLine) {
        let (level, origin, message) = (entry.level, entry.origin, &entry.message);
        let now = SystemTime::now().max(SystemTime::UNIX_EPOCH);
        let time = humantime::format_rfc3339_millis(now).to_string();
        let time = time
            .trim_end_matches('Z')
            .replace('T', " ")
            .replace('.', ",");
        let file = origin.file().trim_end_matches("/mod.rs");
        let module = Path::new(file).file_stem().unwrap_or_default().display();
        let (id, line) = (self.0, origin.line());
        let text = format!(
            "{time} [myid:{id}] - {level:<5} [QuorumPeer[myid={id}]:{module}@{line}] - {message}\n"
        );
        // A log that cannot be written is no reason to stop serving.
        let _ = std::io::stdout().write_all(text.as_bytes());
    }
}
