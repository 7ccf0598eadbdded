//! The keys that a step takes, learnt from the reader's complaints so that no list can go stale.

use itertools::Itertools;
use toml::Table;

use super::wording;
use crate::{Action, FaultStep, Step};

/// No key has this name, and no word this spelling.
const NONSENSE: &str = "?";

impl Step {
    /// Each with what it takes, where that can be told. `None` if there is no such step.
    pub fn keys_of(verb: &str) -> Option<Vec<(String, String)>> {
        let complaint = |key: &str| {
            let pairs = [("do", verb), (key, NONSENSE)];
            let table = Table::from_iter(pairs.map(|(key, value)| (key.into(), value.into())));
            Self::from_table(table).err().unwrap_or_default()
        };
        let unknown = complaint(NONSENSE);
        let mut keys = listed(unknown.strip_prefix("unknown field")?).collect_vec();
        if !Action::VERBS.contains(&verb) {
            let is_aimed = keys.contains(&"node");
            keys.extend(
                FaultStep::KEYS
                    .iter()
                    .filter(|key| is_aimed || **key != "zone"),
            );
        }
        let row = |key: &str| (key.to_owned(), takes(key, &complaint(key)));
        Some(keys.into_iter().map(row).collect())
    }
}

/// The names that a complaint says were expected.
fn listed(complaint: &str) -> impl Iterator<Item = &str> {
    let (_, expected) = complaint.split_once(", expected ").unwrap_or_default();
    expected.split('`').skip(1).step_by(2)
}

fn takes(key: &str, complaint: &str) -> String {
    let by_type = || {
        let sentence = wording::about_value(complaint)?;
        Some(
            sentence
                .rsplit_once(" where ")?
                .1
                .strip_suffix(" belongs")?
                .to_owned(),
        )
    };
    match key {
        "node" | "peer" => {
            "an id, a role such as \"leader\" or \"followers\", a name, or a list of them".into()
        }
        "zone" => "in place of `node`: a zone's name, or \"leader\" for the leader's".into(),
        _ if complaint.starts_with("unknown variant") => listed(complaint).join(", "),
        _ => match complaint.split_once("` is not ") {
            Some((_, kind)) => kind.into(),
            None => by_type().unwrap_or("text in quotes".into()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FaultKind;

    #[test]
    fn every_step_tells_its_keys_and_what_they_take() {
        let faults = FaultKind::ALL.iter().map(|kind| kind.name());
        for verb in faults.chain(Action::VERBS) {
            assert!(Step::keys_of(verb).is_some(), "{verb}");
        }
        let slow = Step::keys_of("slow").unwrap();
        let takes = |wanted| &slow.iter().find(|(key, _)| key == wanted).unwrap().1;
        assert!(takes("delay").starts_with("a duration") && takes("for").starts_with("a duration"));
        assert!(takes("direction").contains("both"));
        assert_eq!(takes("background"), "true or false");
        assert_eq!(Step::keys_of("leader-kill"), None);
    }
}
