//! Refusing a value, in words.

use std::fmt::Display;
use std::ops::RangeInclusive;

use itertools::Itertools;
use zoobreak_formats::spelling::closest;

pub(crate) type Checked = Result<(), String>;

pub(crate) fn within<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Checked {
    require(
        range.contains(&value),
        &format!(
            "`{key}` is {value}, and must be from {} to {}",
            range.start(),
            range.end()
        ),
    )
}

pub(crate) fn require(holds: bool, otherwise: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(otherwise.to_owned())
    }
}

/// What to say after "there is no such name".
pub(crate) fn advice<'k>(word: &str, known: impl Iterator<Item = &'k str> + Clone) -> String {
    const MOST_LISTED: usize = 50;
    match closest(word, known.clone()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("choose from {}", known.take(MOST_LISTED).join(", ")),
    }
}
