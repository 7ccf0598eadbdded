use std::collections::BTreeSet;

/// The global sessions in a serving node's answer to `dump`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dump {
    pub sessions: BTreeSet<i64>,
    /// A leader lists the sessions that it times, and a learner those that it has applied.
    pub is_leader: bool,
}

impl Dump {
    /// `None` unless it lists as many as it announces. A leader's list can skip a session that is
    /// being renewed or expired.
    pub fn parse(text: &str) -> Option<Self> {
        let (tracker, _) = text.split_once("ephemeral nodes dump:")?;
        let global = tracker
            .split_once("Global ")
            .map_or(tracker, |(_local, global)| global);
        let (heading, list) = global.split_once("):")?;
        let announced: usize = heading.rsplit('(').next()?.parse().ok()?;
        let sessions: BTreeSet<i64> = (list.split_whitespace())
            .filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok())
            .map(|id| id as i64)
            .collect();
        (sessions.len() == announced).then(|| Self {
            sessions,
            is_leader: heading.contains("Sets"),
        })
    }
}
