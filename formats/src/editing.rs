//! Changing values in a user's zoo.cfg, and no other byte of it.

use std::collections::BTreeMap;
use std::path::Path;

use crate::properties::{self, ConfigError, MARK, Properties, goes_on};

const HIDDEN: &[u8] = b"# ZooKeeper ignored this line, since a byte-order mark stood before it: ";

/// A key that the file lacks is added at its end. A byte-order mark is dropped, and a setting
/// that it hid stays without effect. `file` only names the source in errors.
pub fn with_values(
    file: &Path,
    bytes: &[u8],
    changes: &BTreeMap<String, String>,
) -> Result<Vec<u8>, ConfigError> {
    let before = Properties::parse(file, bytes)?;
    let ending = if bytes.windows(2).any(|pair| pair == b"\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let line_of = |key: &str| properties::write([(key, &changes[key])]).replace('\n', ending);
    let replaced = before
        .entries
        .iter()
        .chain(&before.hidden)
        .filter(|entry| changes.contains_key(&entry.key));
    let replaced = BTreeMap::from_iter(replaced.map(|entry| (entry.line, &entry.key)));

    let (body, mut edited) = (bytes.strip_prefix(MARK).unwrap_or(bytes), Vec::new());
    if before.hidden.is_some() && !replaced.contains_key(&1) {
        edited.extend(HIDDEN);
    }
    let mut lines = body.split_inclusive(|byte| *byte == b'\n').zip(1..);
    while let Some((mut line, number)) = lines.next() {
        let Some(key) = replaced.get(&number) else {
            edited.extend(line);
            continue;
        };
        edited.extend(line_of(key).bytes());
        while goes_on(line)
            && let Some((next, _)) = lines.next()
        {
            line = next;
        }
    }
    for key in changes
        .keys()
        .filter(|key| replaced.values().all(|it| it != key))
    {
        if !body.is_empty() && !edited.ends_with(b"\n") {
            edited.extend(ending.bytes());
        }
        edited.extend(line_of(key).bytes());
    }

    let mut wanted = values(&before);
    wanted.extend(changes.clone());
    match Properties::parse(file, &edited) {
        Ok(after) if values(&after) == wanted => Ok(edited),
        _ => Err(before.error(None, "it cannot be edited line by line; save it as ASCII or UTF-8, with lines that end in LF or CRLF")),
    }
}

fn values(file: &Properties) -> BTreeMap<String, String> {
    let entries = file.entries.iter();
    entries
        .map(|entry| (entry.key.clone(), entry.value.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(bytes: &[u8]) -> Result<Vec<u8>, ConfigError> {
        let changes = [("tickTime", "500"), ("initLimit", "40")];
        let changes = changes
            .map(|(key, value)| (key.into(), value.into()))
            .into();
        with_values(Path::new("zoo.cfg"), bytes, &changes)
    }

    #[test]
    fn comments_line_endings_and_other_bytes_stay() {
        assert_eq!(
            edit(b"\xef\xbb\xbftickTime : 1\r\n# tickTime=9\r\n\r\n tickTime = 20\\\r\n  00\r\ndataDir = /a").unwrap(),
            b"tickTime=500\r\n# tickTime=9\r\n\r\ntickTime=500\r\ndataDir = /a\r\ninitLimit=40\r\n"
        );
        assert_eq!(
            edit(b"# caf\xe9\ninitLimit=1\n").unwrap(),
            b"# caf\xe9\ninitLimit=40\ntickTime=500\n"
        );
    }

    #[test]
    fn a_setting_that_a_mark_hid_does_not_come_to_life() {
        let edited = edit(b"\xef\xbb\xbfforceSync=no\ntickTime=1\\ \nsyncLimit=2\n").unwrap();
        let rest = b"forceSync=no\ntickTime=500\nsyncLimit=2\ninitLimit=40\n";
        assert_eq!(edited, [HIDDEN, rest].concat());
    }

    #[test]
    fn an_edit_that_would_change_another_setting_is_refused() {
        assert!(edit(b"tickTime=1\rsyncLimit=2\r").is_err());
        assert!(edit(b"dataDir=/a\\\n").is_err());
    }
}
