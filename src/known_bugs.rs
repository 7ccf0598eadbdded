//! The scenarios of all known bugs, with the user's target and settings.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use zoobreak_bugs::{Harm, KNOWN_BUGS, KnownBug};
use zoobreak_faults::{Overrides, Parameters, Settings};
use zoobreak_formats::timeouts;
use zoobreak_harness::{Spec, is_about_quorums};

use crate::options::RunOptions;
use crate::scenarios::Source;

/// In place of a scenario.
pub(crate) const SUITE: &str = "known-bugs";

pub(crate) const KEEPS_ITS_OWN: &str = "each scenario keeps its own nodes, clients, timeouts and snapshot rate, which only decide how soon its bug shows";

pub(crate) struct KnownBugs {
    /// Without seeds and commands.
    pub specs: Vec<Spec>,
    /// Each with the reason.
    pub unplayable: BTreeMap<String, String>,
}

impl RunOptions {
    /// `like` gives the target and the network.
    pub(crate) fn known_bugs(&self, like: &Spec) -> Result<KnownBugs> {
        let (mut specs, mut unplayable) = (Vec::new(), BTreeMap::new());
        let given = self.overrides()?.settings;
        // A node that cannot rejoin is told best from a slow one on an idle host.
        for bug in KNOWN_BUGS
            .iter()
            .sorted_by_key(|bug| bug.harm == Harm::NoRejoin)
        {
            // A build may have the later code. On a release, the scenario only meets other bugs.
            if like
                .target
                .parse()
                .is_ok_and(|release| bug.is_later_than(release))
            {
                unplayable.insert(bug.scenario.clone(), "it came with a later release".into());
                continue;
            }
            let spec = self.spec_of_bug(bug, like, given.clone())?;
            match spec.prepare() {
                Ok(_) => specs.push(spec),
                Err(why) => drop(unplayable.insert(spec.name, why.to_string())),
            }
        }
        Ok(KnownBugs { specs, unplayable })
    }

    fn spec_of_bug(&self, bug: &KnownBug, like: &Spec, given: Settings) -> Result<Spec> {
        let source = Source::find(&bug.scenario)?;
        let mut scenario = source.parse(&Parameters::default(), &Overrides::default())?;
        let own = &mut scenario.settings;
        // Whether a feature is on is the user's to say, also by leaving it out of a zoo.cfg.
        let is_decided = |key: &&String| self.zoo_cfg.is_some() || given.zoo_cfg.contains_key(*key);
        if let Some(key) = bug.setting.as_ref().filter(is_decided) {
            own.zoo_cfg.remove(key);
        }
        for (key, value) in given.zoo_cfg {
            if !timeouts::is_timeout(&key) && !is_about_quorums(&key) {
                own.zoo_cfg.entry(key).or_insert(value);
            }
        }
        own.jvm_flags = own.jvm_flags.take().or(given.jvm_flags);
        own.debug = given.debug;
        Ok(Spec {
            name: source.name,
            scenario,
            command: String::new(),
            ..like.clone()
        })
    }
}
