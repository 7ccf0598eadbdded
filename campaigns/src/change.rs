//! A change to the user's zoo.cfg as advice: the lines to edit, and the stages to roll them out in.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_faults::ZooCfg;
use zoobreak_formats::properties::Properties;
use zoobreak_formats::rollout::Rollout;
use zoobreak_formats::timeouts::{self, TICK, seconds};
use zoobreak_history::RunInfo;
use zoobreak_summaries::rollout::RolloutAdvice;

use crate::folder::refuse;

const RESTARTS: &str =
    "Restart one server at a time, the leader last, each once the one before serves again.";

/// Where the file's lines are not simply its settings, which a diff must show to be followed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spelling {
    /// The values of the keys that stand in it never, or several times.
    written: BTreeMap<String, Vec<String>>,
    /// The key behind a byte-order mark.
    hidden: Option<String>,
}

impl Spelling {
    /// It holds values only for `settings`, which are those that a run takes over.
    pub fn read(file: &Path, settings: &ZooCfg) -> Result<Self> {
        let file = Properties::read(file).map_err(|why| refuse(why.to_string()))?;
        let values = |key: &String| {
            let entries = file.entries.iter().filter(|entry| entry.key == *key);
            (
                key.clone(),
                entries.map(|it| it.value.clone()).collect_vec(),
            )
        };
        let written = settings.keys().map(values);
        Ok(Self {
            written: written.filter(|(_, values)| values.len() != 1).collect(),
            hidden: file.hidden.map(|entry| entry.key),
        })
    }

    pub(crate) fn diff(&self, before: &ZooCfg, changes: &ZooCfg) -> Vec<String> {
        let edits = timeouts::effective(before, changes);
        let hidden = self.hidden.iter().filter(|key| edits.contains_key(*key));
        let hidden = hidden.map(|key| {
            format!(" # Line 1 goes, with its byte-order mark: ZooKeeper ignores the {key} there")
        });
        hidden
            .chain(timeouts::diff(before, &self.written, changes))
            .collect()
    }
}

/// It speaks only of the settings in which servers are known to have to agree.
pub(crate) fn rollout(before: &ZooCfg, edits: &ZooCfg) -> RolloutAdvice {
    let rollout = Rollout::of(before, edits);
    let listed = |held: &ZooCfg| {
        held.iter()
            .map(|(key, value)| format!("{key}={value}"))
            .join(", ")
    };
    let two_stages = |first: String, slow: &ZooCfg| {
        let ping = seconds(timeouts::window(slow, TICK).unwrap_or(0) / 2);
        vec![
            format!(
                "Roll this out in two stages, or servers with the short timeouts may meet a leader that pings only every {ping}. {RESTARTS}"
            ),
            format!("Stage 1: {first}."),
            "Stage 2, once every server runs stage 1: the new file as it is.".into(),
        ]
    };
    let mut steps = match &rollout {
        Rollout::TickFirst(held) => {
            two_stages(format!("the new file, but with {}", listed(held)), before)
        }
        Rollout::WindowsFirst(held) => {
            two_stages(format!("the old file, but with {}", listed(held)), edits)
        }
        Rollout::AtOnce if edits.keys().any(|key| timeouts::is_timeout(key)) => {
            vec![format!(
                "The timeouts can be rolled out in one stage. {RESTARTS}"
            )]
        }
        Rollout::AtOnce => Vec::new(),
    };
    let stages = match steps.is_empty() {
        true => Vec::new(),
        false => rollout.stages(before, edits),
    };
    if edits.contains_key(RunInfo::QUORUM_TLS) {
        steps.push("Servers that differ in sslQuorum cannot talk to each other. Give every server portUnification=true and its key stores before any of this, and take portUnification out afterwards.".into());
    }
    RolloutAdvice { stages, steps }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_removes_the_lines_that_the_file_has_and_no_other() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}tickTime=400\nsyncLimit=9\nsyncLimit=5\ntoken=a\ntoken=b\n";
        std::fs::write(&file, text).unwrap();
        let settings = |pairs: &[(&str, &str)]| -> ZooCfg {
            pairs
                .iter()
                .map(|&(key, value)| (key.into(), value.into()))
                .collect()
        };
        let before = settings(&[("tickTime", "3000"), ("syncLimit", "5")]);
        let changes = settings(&[("tickTime", "50"), ("syncLimit", "21"), ("a", "C:\\zk")]);
        let spelling = Spelling::read(file.path(), &before).unwrap();
        assert!(!spelling.written.contains_key("token"));
        let mut diff = spelling.diff(&before, &changes);
        assert!(diff[0].contains("byte-order mark"));
        diff.retain(|line| !line.starts_with(' '));
        assert_eq!(
            diff.join(" "),
            r"+tickTime=50 -syncLimit=9 -syncLimit=5 +syncLimit=21 +a=C:\\zk"
        );
    }
}
