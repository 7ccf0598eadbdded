//! Java properties files, the syntax of zoo.cfg.

use std::fmt::{self, Write};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_8, WINDOWS_1252};
use java_properties::{LineContent, PropertiesIter};

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// Displays as `file:line: reason`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub reason: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file.display(), self.reason)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Property {
    pub key: String,
    /// Trimmed, as ZooKeeper does.
    pub value: String,
    pub line: usize,
}

impl Property {
    /// Whether the value ends in what its writer took for a comment. Java knows none after a value.
    pub fn ends_in_comment(&self) -> bool {
        self.value.contains(" #") || self.value.contains("\t#")
    }

    /// Java reads Latin-1, which garbles what an editor saved as UTF-8.
    fn legible_value(&self) -> String {
        match WINDOWS_1252.encode(&self.value) {
            (ref bytes, _, false) if let Ok(text) = str::from_utf8(bytes) => text.into(),
            _ => self.value.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Properties {
    pub file: PathBuf,
    /// In file order, duplicates included.
    pub entries: Vec<Property>,
}

impl Properties {
    pub fn read(file: &Path) -> Result<Self, ConfigError> {
        let error = |reason| ConfigError {
            file: file.to_owned(),
            line: None,
            reason,
        };
        let mut bytes = Vec::new();
        let limit = MAX_FILE_BYTES as u64 + 1;
        File::open(file)
            .and_then(|input| input.take(limit).read_to_end(&mut bytes))
            .map_err(|cause| error(cause.to_string()))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(error(format!("larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Self::parse(file, &bytes)
    }

    /// `file` only names the source in errors.
    pub fn parse(file: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        let mut entries = Vec::new();
        // Decoded here, since the parser panics on a file that ends inside a character.
        let text = without_comments(&WINDOWS_1252.decode(bytes).0);
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
            let line = line.map_err(|cause| ConfigError {
                file: file.to_owned(),
                line: cause.line_number(),
                reason: "malformed \\uXXXX escape; write a backslash as \\\\".into(),
            })?;
            if let LineContent::KVPair(key, value) = line.content() {
                entries.push(Property {
                    key: key.trim().into(),
                    value: value.trim().into(),
                    line: line.line_number(),
                });
            }
        }
        Ok(Self {
            file: file.to_owned(),
            entries,
        })
    }

    /// The last entry for `key`, which is the one that counts.
    pub fn get(&self, key: &str) -> Option<&Property> {
        self.entries.iter().rfind(|entry| entry.key == key)
    }

    /// The value of `key` as a whole number of type `T`.
    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>, ConfigError> {
        let parse = |entry: &Property| {
            entry.value.parse().map_err(|_| {
                let value = entry.legible_value();
                let reason = format!("{key} must be a whole number in range, not {value:?}");
                self.bad_value(entry, reason)
            })
        };
        self.get(key).map(parse).transpose()
    }

    /// A comment after the value is named instead of `reason`, since it is the cause.
    pub(crate) fn bad_value(&self, entry: &Property, reason: String) -> ConfigError {
        if !entry.value.contains('#') {
            return self.error(Some(entry), reason);
        }
        let reason = format!(
            "{}: a comment cannot follow a value, and ZooKeeper would refuse to start; give it a line of its own",
            entry.key
        );
        self.error(Some(entry), reason)
    }

    /// An error about `entry`, or about the whole file.
    pub fn error(&self, entry: Option<&Property>, reason: impl Into<String>) -> ConfigError {
        ConfigError {
            file: self.file.clone(),
            line: entry.map(|entry| entry.line),
            reason: reason.into(),
        }
    }
}

/// Empties comment lines. The parser would expand escapes in them, and reject `# C:\users`.
fn without_comments(file: &str) -> String {
    let mut out = String::new();
    let mut continued = false;
    for line in file.split_inclusive('\n') {
        let text = line.trim_ascii();
        if !continued && text.starts_with(['#', '!']) && !text.contains('\r') {
            out.push('\n');
        } else {
            continued = text.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
            out.push_str(line);
        }
    }
    out
}

/// The text of a file with these entries: ASCII, and escaped only where Java needs it.
pub fn write<K: AsRef<str>, V: AsRef<str>>(entries: impl IntoIterator<Item = (K, V)>) -> String {
    let line = |(key, value): (K, V)| {
        let (key, value) = (escape(key.as_ref(), " :=#!"), escape(value.as_ref(), ""));
        format!("{key}={value}\n")
    };
    entries.into_iter().map(line).collect()
}

fn escape(text: &str, special: &str) -> String {
    let mut out = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit).map(char::from) {
            Ok(c) if c == '\\' || special.contains(c) => out.extend(['\\', c]),
            Ok(c @ ' '..='~') => out.push(c),
            _ => write!(out, "\\u{unit:04x}").expect("a String accepts any text"),
        }
    }
    out
}
