//! Finding a scenario: among the built-in ones, or in a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use zoobreak_faults::Scenario;

use crate::exit::bad_input;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

#[derive(Clone)]
pub(crate) struct Source {
    pub name: String,
    /// For error messages.
    pub file: String,
    pub text: String,
}

impl Source {
    pub(crate) fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN
            .files()
            .map(|file| Self::new(file.path(), file.contents_utf8().unwrap_or_default().into()))
    }

    pub(crate) fn find(name: &str) -> Result<Self> {
        if let Some(found) = Self::built_in().find(|source| source.name == name) {
            return Ok(found);
        }
        let path = Path::new(name);
        if !path.exists() && !name.contains(['.', '/']) {
            let names = Self::built_in().map(|source| source.name);
            let meant = names
                .min_by_key(|known| strsim::damerau_levenshtein(name, known))
                .unwrap_or_default();
            return Err(bad_input(format!(
                "there is no scenario `{name}`; did you mean `{meant}`? `zoobreak list` shows them all"
            )));
        }
        let mut text = String::new();
        File::open(path)
            .and_then(|file| {
                file.take(Scenario::MAX_FILE_BYTES as u64 + 1)
                    .read_to_string(&mut text)
            })
            .map_err(|error| bad_input(format!("cannot read the scenario {name}: {error}")))?;
        Ok(Self::new(path, text))
    }

    fn new(path: &Path, text: String) -> Self {
        let name = path.file_stem().unwrap_or_default().display().to_string();
        Self {
            name,
            file: path.display().to_string(),
            text,
        }
    }
}
