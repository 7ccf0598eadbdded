//! Which known bugs a target has.

use itertools::Itertools;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct BugTable {
    /// Those that need least first.
    pub bugs: Vec<BugRow>,
    /// Which release removes the most of those that showed.
    pub upgrade: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct BugRow {
    pub bug: String,
    pub ticket: Option<String>,
    pub harm: String,
    pub needs: String,
    /// `None` if no run could tell.
    pub shown: Option<bool>,
    /// What `shown` leaves unsaid.
    pub remark: Option<String>,
    pub fixed_in: Vec<String>,
    /// Only if the target has it.
    pub workaround: Option<String>,
    /// The folder of a run of its scenario.
    pub run: Option<String>,
}

impl BugTable {
    pub const HEADINGS: [&str; 6] = ["Bug", "Harm", "Needs", "Shown", "Fixed in", "What to do"];

    pub fn remarks(&self) -> Vec<String> {
        let remark = |it: &BugRow| Some(format!("{}: {}.", it.bug, it.remark.as_ref()?));
        self.bugs.iter().filter_map(remark).collect()
    }

    pub fn workarounds(&self) -> Vec<&str> {
        let all = self.bugs.iter().filter_map(|it| it.workaround.as_deref());
        all.unique().collect()
    }
}

impl BugRow {
    /// Under [`BugTable::HEADINGS`].
    pub fn cells(&self) -> [String; 6] {
        let shown = match self.shown {
            Some(true) => "yes",
            Some(false) => "no",
            None => "unknown",
        };
        [
            self.bug.clone(),
            self.harm.clone(),
            self.needs.clone(),
            shown.into(),
            self.fixed_in.join(", "),
            self.workaround.clone().unwrap_or_default(),
        ]
    }
}
