//! From `nightly`'s scenarios to their runs.

use anyhow::Result;
use itertools::Itertools;
use zoobreak_faults::Scenario;
use zoobreak_harness::Spec;

use crate::exit::bad_input;
use crate::options::RunOptions;
use crate::progress::say;
use crate::scenarios::Source;

impl RunOptions {
    /// A spec for each, without a seed. A `--param` goes to the scenarios that have it.
    pub(crate) fn suite(&self, names: &[String], sources: &[Source]) -> Result<Vec<Spec>> {
        let (mut specs, mut unused, mut notes) = (Vec::new(), self.param.clone(), Vec::new());
        for (name, source) in names.iter().zip(sources) {
            let own = Scenario::parameters(&source.file, &source.text)?.0;
            let mut options = self.clone();
            options.param.retain(|(key, _)| own.contains_key(key));
            unused.retain(|(key, _)| !own.contains_key(key));
            let mut spec = options.spec(name, source)?;
            spec.anchor_target();
            notes.extend(options.warnings(source)?);
            notes.extend(options.side_effects()?);
            notes.extend(options.cut_session(&spec.prepare()?.settings.zoo_cfg));
            specs.push(spec);
        }
        if let Some((key, _)) = unused.first() {
            return Err(bad_input(format!(
                "none of the scenarios has a parameter `{key}`"
            )));
        }
        notes
            .iter()
            .unique()
            .for_each(|note| say(format!("note: {note}")));
        Ok(specs)
    }
}
