//! From the user's zoo.cfg to the tuned one, which is the only stored file that has its secrets.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use zoobreak_faults::ZooCfg;
use zoobreak_formats::{editing, properties};
use zoobreak_harness::Deployment;
use zoobreak_history::Members;

use super::Plan;
use crate::CampaignFolder;
use crate::folder::refuse;

/// It is written only once runs have confirmed it.
pub const TUNED: &str = "zoo.cfg";
/// What a tuning starts from whose plan names no file.
const STAND_IN: &str = "zoo.cfg.before";

pub(super) struct Original {
    path: PathBuf,
    bytes: Vec<u8>,
    mode: u32,
}

impl Original {
    pub(super) fn store_stand_in(plan: &Plan, folder: &CampaignFolder) -> Result<()> {
        match plan.source {
            Some(_) => Ok(()),
            None => folder.write(STAND_IN, properties::write(&plan.present)),
        }
    }

    pub(super) fn at(path: &Path) -> Result<Self> {
        let unreadable = |why| refuse(format!("cannot read {}: {why}", path.display()));
        Ok(Self {
            path: path.into(),
            bytes: fs::read(path).map_err(unreadable)?,
            mode: fs::metadata(path).map_err(unreadable)?.permissions().mode(),
        })
    }

    /// Refused if its settings are no longer those that the runs began with.
    pub(super) fn read(plan: &Plan, folder: &CampaignFolder) -> Result<Self> {
        let Some(path) = &plan.source else {
            return Self::at(&folder.root().join(STAND_IN));
        };
        if settings_in(path, plan)? != without_groups(plan.present.clone()) {
            return Err(refuse(format!(
                "{} has other settings than when this tuning began; put them back, or tune anew",
                path.display()
            )));
        }
        Self::at(path)
    }

    pub(super) fn edited(&self, edits: &ZooCfg) -> Result<Vec<u8>> {
        editing::with_values(&self.path, &self.bytes, edits).map_err(|why| refuse(why.to_string()))
    }

    /// What a run takes over from the file with these edits.
    pub(super) fn read_back(
        &self,
        plan: &Plan,
        edits: &ZooCfg,
        folder: &CampaignFolder,
    ) -> Result<ZooCfg> {
        settings_in(self.draft(edits, folder)?.path(), plan)
    }

    pub(super) fn write_tuned(&self, edits: &ZooCfg, folder: &CampaignFolder) -> Result<()> {
        let path = folder.root().join(TUNED);
        let kept = self.draft(edits, folder)?.persist(&path).map(drop);
        kept.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Its owner's alone, and read-only if the original is.
    fn draft(&self, edits: &ZooCfg, folder: &CampaignFolder) -> Result<NamedTempFile> {
        let failed = || format!("cannot write into {}", folder.root().display());
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o400 | (self.mode & 0o200)))
            .tempfile_in(folder.root())
            .with_context(failed)?;
        draft.write_all(&self.edited(edits)?).with_context(failed)?;
        Ok(draft)
    }
}

fn settings_in(path: &Path, plan: &Plan) -> Result<ZooCfg> {
    let file = Deployment::read(path, plan.spec.network, plan.force_keys)?;
    Ok(without_groups(file.settings))
}

/// Whether the runs have the file's groups was settled when the plan was made.
fn without_groups(mut settings: ZooCfg) -> ZooCfg {
    settings.retain(|key, _| !key.starts_with(Members::GROUP) && !key.starts_with(Members::WEIGHT));
    settings
}
