//! Finding a scenario: among the built-in ones, or in a file.

use std::fmt::Display;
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
        Ok(Self::new(path, read_small_file(name, "scenario")?))
    }

    /// One that does nothing.
    pub(crate) fn idle(name: &str) -> Self {
        Self::new(Path::new(name), r#"steps = [{ do = "heal" }]"#.into())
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

pub(crate) fn read_small_file(name: &str, what: &str) -> Result<String> {
    let unreadable = |why: &dyn Display| bad_input(format!("cannot read the {what} {name}: {why}"));
    let mut bytes = Vec::new();
    let limit = Scenario::MAX_FILE_BYTES;
    let read =
        File::open(name).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unreadable(&error))? > limit {
        return Err(unreadable(&"the file is over 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| unreadable(&"it is not UTF-8 text"))
}
