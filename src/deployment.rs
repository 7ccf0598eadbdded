//! `--deployment`: a file that stands in for the options that were not given.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use zoobreak_faults::{DeploymentFile, Objective, Overrides};
use zoobreak_formats::timeouts::{self, MAX_SESSION, MIN_SESSION, seconds};

use crate::exit::bad_input;
use crate::options::{RunOptions, key_and_value};
use crate::scenarios::read_small_file;

impl RunOptions {
    /// For a campaign. It starts nodes of its own, and what it measures must not pass for a cluster's.
    pub(crate) fn resolve(&mut self) -> Result<()> {
        self.read_deployment()?;
        match self.deployed.connect {
            Some(_) => Err(bad_input(
                "the deployment has `connect`, which only `run` takes. Give --target for nodes of zoobreak's own",
            )),
            None => Ok(()),
        }
    }

    /// Its paths start from its own folder.
    pub(crate) fn read_deployment(&mut self) -> Result<()> {
        let Some(name) = &self.deployment else {
            return Ok(());
        };
        let mut file = DeploymentFile::parse(name, &read_small_file(name, "deployment")?)?;
        crate::apps::anchor_beside(name, &mut file.settings.apps)?;
        let folder = Path::new(name).parent().unwrap_or(Path::new(""));
        let target = file.target.as_ref().map(|targets| {
            let beside = targets.split(',').map(|target| match target.trim() {
                path if path.contains('/') => folder.join(path).display().to_string(),
                name => name.into(),
            });
            beside.format(",").to_string()
        });
        file.connect.take_if(|_| self.target.is_some());
        self.target = self.target.take().or(target);
        let zoo_cfg = file.zoo_cfg.as_ref().map(|path| folder.join(path));
        self.zoo_cfg = self.zoo_cfg.take().or(zoo_cfg);
        self.deployed = file;
        Ok(())
    }

    /// What `--set` does to the other timeouts of the user's zoo.cfg.
    pub(crate) fn side_effects(&self) -> Result<Option<String>> {
        let changes = self.set.iter().cloned().collect();
        let moved =
            (self.deployment()?).map(|file| timeouts::side_effects(&file.settings, &changes));
        let moved = moved.filter(|moved| !moved.is_empty());
        Ok(moved.map(|moved| format!("--set also makes {}", moved.join("; "))))
    }

    /// If servers with these settings do not grant the session timeout that the user gave.
    pub(crate) fn cut_session(&self, settings: &BTreeMap<String, String>) -> Option<String> {
        let given = self
            .session_timeout
            .or(self.deployed.settings.session_timeout);
        let asked = given?.0.as_millis() as u64;
        let bound = |key| timeouts::window(settings, key);
        let granted = asked.max(bound(MIN_SESSION)?).min(bound(MAX_SESSION)?);
        let key = if granted < asked {
            MAX_SESSION
        } else {
            MIN_SESSION
        };
        let [asked, granted] = [asked, granted].map(seconds);
        (asked != granted).then(|| {
            format!("the clients ask for sessions of {asked}, and the servers grant {granted} because of {key}")
        })
    }

    /// Adds what the file has. The options win over it.
    pub(crate) fn deploy(&self, mut overrides: Overrides) -> Result<Overrides> {
        let mut settings = self.deployed.settings.clone();
        settings.overlay(&overrides.settings);
        if let listed @ 1.. = settings.zones.node_count() {
            let observers = usize::from(*overrides.observers.get_or_insert(0));
            let voters = listed
                .saturating_sub(observers)
                .try_into()
                .unwrap_or(u8::MAX);
            let count = usize::from(*overrides.nodes.get_or_insert(voters)) + observers;
            if count != listed && self.nodes.is_some() {
                settings.zones = settings.zones.dealt(1..=count as i64);
            } else if count != listed {
                let file = self.deployment.as_deref().unwrap_or("--set");
                return Err(bad_input(format!(
                    "{file}: the `zones` hold {listed} nodes, and the zoo.cfg lists {count} servers"
                )));
            }
        }
        let zones = settings.zones.or_dealt(1..=3);
        let distances = (self.deployed.round_trip).map(|it| zones.profile(it.inside, it.between));
        Ok(Overrides {
            profile: overrides.profile.or(distances),
            settings,
            ..overrides
        })
    }
}

/// With its limit as it was typed.
pub(crate) fn requirement(text: &str) -> Result<(Objective, String), String> {
    let (objective, limit) = key_and_value(text)?;
    let objective: Objective = objective.parse()?;
    objective.parse_limit(&limit).map(|_| (objective, limit))
}
