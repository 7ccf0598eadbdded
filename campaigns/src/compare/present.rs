//! The user's zoo.cfg, which a comparison's advice is a diff against.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use zoobreak_faults::ZooCfg;
use zoobreak_formats::timeouts;

use crate::CampaignFolder;
use crate::change::Spelling;

const FILE: &str = "present.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Present {
    pub file: String,
    pub settings: ZooCfg,
    #[serde(default)]
    pub spelling: Spelling,
    /// For each variant, what it sets on top of the file.
    pub changes: Vec<ZooCfg>,
}

impl Present {
    pub fn store(&self, folder: &CampaignFolder) -> Result<()> {
        folder.write_json(FILE, self)
    }

    pub(super) fn read(folder: &CampaignFolder) -> Result<Option<Self>> {
        folder.read_optional(FILE)
    }

    /// What must be changed in the file to get this variant. Other numbers for the same windows are no change.
    pub(super) fn edits(&self, variant: usize) -> ZooCfg {
        let changes = &self.changes[variant];
        match timeouts::changes_no_window(&self.settings, changes) {
            true => ZooCfg::new(),
            false => timeouts::effective(&self.settings, changes),
        }
    }

    /// Whether this variant is the file to the letter.
    pub(super) fn is(&self, variant: usize) -> bool {
        timeouts::effective(&self.settings, &self.changes[variant]).is_empty()
    }

    pub(super) fn diff(&self, variant: usize) -> Vec<String> {
        self.spelling.diff(&self.settings, &self.edits(variant))
    }
}
