//! serde's complaints, in the words of someone who writes TOML.

use crate::checked::advice;

/// For a key or word that is unknown or missing. `other_keys` are those that serde does not list.
pub(super) fn about_name(message: &str, other_keys: &[&str]) -> String {
    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("the key {key} is missing");
    }
    let (rest, others) = if let Some(rest) = message.strip_prefix("unknown field `") {
        (rest, other_keys)
    } else if let Some(rest) = message.strip_prefix("unknown variant `") {
        (rest, &[][..])
    } else {
        return message.to_owned();
    };
    match rest.rsplit_once("`, expected ") {
        Some((word, listed)) => {
            let known = listed.split('`').skip(1).step_by(2);
            let known = known.chain(others.iter().copied());
            format!("unknown `{word}`; {}", advice(word, known))
        }
        None => format!(
            "unknown `{}",
            rest.replace(", there are no fields", "; this step takes no keys")
        ),
    }
}

/// For a value of the wrong type or size, to follow its key: `has a list where a number belongs`.
pub(super) fn about_value(message: &str) -> Option<String> {
    let (found, expected) = message
        .strip_prefix("invalid ")?
        .rsplit_once(", expected ")?;
    if let Some(number) = found.strip_prefix("value: integer ") {
        return Some(format!("has {number}, which is out of range"));
    }
    let found = found.split_once(' ')?.1;
    let found = match found.split_once(' ').unwrap_or((found, "")) {
        ("string", text) => format!("the text {text}"),
        ("integer" | "boolean", value) => value.to_owned(),
        ("floating", value) => value.trim_start_matches("point ").to_owned(),
        ("sequence", _) => "a list".to_owned(),
        ("map", _) => "a table".to_owned(),
        (length, _) if length.parse::<usize>().is_ok() => format!("a list of {length}"),
        _ => "something else".to_owned(),
    };
    let expected = match expected {
        "u8" | "u32" | "i32" | "i64" => "a whole number",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "a tuple of size 2" | "2 elements in sequence" => "a pair such as [1, 2]",
        _ if expected == "a map" || expected.starts_with("struct ") => "a table",
        _ => "a word in quotes",
    };
    Some(format!("has {found} where {expected} belongs"))
}
