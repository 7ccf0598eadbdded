//! The user's zoo.cfg, which a comparison's advice is a diff against.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use zoobreak_formats::timeouts;

use crate::CampaignFolder;

const FILE: &str = "present.json";

type Settings = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Present {
    pub file: String,
    pub settings: Settings,
    /// For each variant, what it sets on top of the file.
    pub changes: Vec<Settings>,
}

impl Present {
    pub fn store(&self, folder: &CampaignFolder) -> Result<()> {
        folder.write_json(FILE, self)
    }

    pub(super) fn read(folder: &CampaignFolder) -> Result<Option<Self>> {
        folder.read_optional(FILE)
    }

    /// What must be changed in the file to get this variant.
    pub(super) fn edits(&self, variant: usize) -> Settings {
        timeouts::effective(&self.settings, &self.changes[variant])
    }

    pub(super) fn diff(&self, variant: usize) -> Vec<String> {
        timeouts::diff(&self.settings, &self.changes[variant])
    }
}
