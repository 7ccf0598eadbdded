//! Finding the line that a problem is on.

use toml::de::{DeTable, DeValue};

/// Steps inside steps inside steps, and so on.
const MAX_NESTING: usize = 8;

/// A path from the top of the file.
#[derive(Clone, Debug, Default)]
pub(super) struct Place(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Key(String),
    Index(usize),
}

pub(super) struct Problem {
    place: Place,
    pub message: String,
}

impl Place {
    pub(super) fn key(&self, key: &str) -> Self {
        Self([self.0.as_slice(), &[Part::Key(key.into())]].concat())
    }

    pub(super) fn index(&self, index: usize) -> Self {
        Self([self.0.as_slice(), &[Part::Index(index)]].concat())
    }

    pub(super) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem {
            place: self.clone(),
            message: message.into(),
        }
    }

    pub(super) fn check_depth(&self) -> Result<(), Problem> {
        if self.0.len() > 2 * MAX_NESTING {
            return Err(self.problem(format!("steps are nested more than {MAX_NESTING} deep")));
        }
        Ok(())
    }
}

impl Problem {
    /// The same, seen from `outer`.
    pub(super) fn inside(mut self, outer: Place) -> Self {
        self.place.0.splice(..0, outer.0);
        self
    }

    /// `None` if the file has no such place, as when an option is at fault.
    pub(super) fn line(&self, text: &str) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
        let (mut value, mut offset) = (&root, None);
        for part in &self.place.0 {
            let inner = match part {
                Part::Key(key) if key == "steps" => value.get("steps").or(value.get("step")),
                Part::Key(key) => value.get(key.as_str()),
                Part::Index(index) => value.get(*index),
            };
            // What a parameter brought is put on the line that uses it.
            let Some(inner) = inner else { break };
            (value, offset) = (inner.get_ref(), Some(inner.span().start));
        }
        // In a table of several lines, the one whose key or value the message quotes first.
        let quoted = self.message.split(['`', '"']).nth(1).unwrap_or_default();
        let mut entries = value.as_table().into_iter().flatten();
        let culprit = entries.find(|(key, value)| {
            key.get_ref() == quoted || text[value.span()].trim_matches(['"', '\'']) == quoted
        });
        Some(line_at(
            text,
            culprit.map(|(key, _)| key.span().start).or(offset)?,
        ))
    }
}

pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}
