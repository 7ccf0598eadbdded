//! What a mistyped name was meant to be.

/// No name is longer, and comparing takes the square of the length.
const LONGEST: usize = 100;

/// The known name that `word` is a slip of the fingers for, if there is one.
///
/// Case and separators do not count. Other numbers or another beginning make another name, since
/// `no-session-expired` is no way to write `session-expired`.
pub fn closest<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let word = letters(word)?;
    let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    let slips = |name: &'k str| {
        let meant = letters(name)?;
        let allowed = match word.len() {
            ..3 => 0,
            12.. if word.get(..3) == meant.get(..3) => 2,
            _ => 1,
        };
        if word.len().abs_diff(meant.len()) > allowed || digits(&word) != digits(&meant) {
            return None;
        }
        let slips = strsim::osa_distance(&word, &meant);
        (slips <= allowed).then_some((slips, name))
    };
    let (_, name) = known.into_iter().filter_map(slips).min()?;
    Some(name)
}

fn letters(name: &str) -> Option<String> {
    (name.len() <= LONGEST).then(|| name.replace(['-', '_', '.', ' '], "").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slip_gets_a_suggestion() {
        let known = "kill healthy no-leader session-expired maxClientCnxns zk-4643 B";
        for (word, meant) in [
            ("kil", Some("kill")),
            ("klil", Some("kill")),
            ("No_Leader", Some("no-leader")),
            ("maxClientCnx", Some("maxClientCnxns")),
            ("zk4643", Some("zk-4643")),
            ("b", Some("B")),
            ("A", None),
            ("disk-full", None),
            ("unhealthy", None),
            ("one-leader", None),
            ("no-session-expired", None),
            ("minClientCnxns", None),
            ("zk-4646", None),
            ("", None),
        ] {
            assert_eq!(closest(word, known.split(' ')), meant, "{word}");
        }
    }
}
