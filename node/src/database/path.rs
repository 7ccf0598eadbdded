//! Znode paths.

use zoobreak_formats::client::ErrorCode;

pub(crate) const CONFIG: &str = "/zookeeper/config";

/// The znodes of a fresh tree, parents first. They cannot be deleted.
pub(crate) const BUILT_IN: [&str; 4] = ["/", "/zookeeper", CONFIG, "/zookeeper/quota"];

/// The parent's path and the last segment.
pub(crate) fn split(path: &str) -> Option<(&str, &str)> {
    let (parent, name) = path.rsplit_once('/').filter(|_| !path.contains('\0'))?;
    Some((if parent.is_empty() { "/" } else { parent }, name))
}

pub(crate) fn validate(path: &str) -> Result<&str, ErrorCode> {
    let forbidden = |c: char| c.is_control() || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fff0}'..);
    let allowed =
        |segment: &str| !matches!(segment, "" | "." | "..") && !segment.contains(forbidden);
    match path.strip_prefix('/') {
        Some(rest) if rest.is_empty() || rest.split('/').all(allowed) => Ok(path),
        _ => Err(ErrorCode::BAD_ARGUMENTS),
    }
}
