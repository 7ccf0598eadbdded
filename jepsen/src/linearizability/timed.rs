//! What the algorithms take and give.

/// The return of an operation whose outcome is unknown.
pub(super) const NEVER: u32 = u32::MAX;

/// One operation precedes another if it returned before the other was called.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timed<A> {
    /// Its index in the file's operations.
    pub id: u32,
    /// From 1, which leaves 0 for the initial state.
    pub called: u32,
    pub returned: u32,
    /// It may also not happen at all.
    pub optional: bool,
    pub action: A,
}

pub(super) enum Conclusion {
    Linearizable,
    Violation(Contradiction),
    /// The limit that was reached.
    GaveUp(&'static str),
}

/// Operations that no order can explain.
pub(super) struct Contradiction {
    pub kind: &'static str,
    pub why: String,
    pub ops: Vec<u32>,
}

impl Contradiction {
    pub(super) fn new(
        kind: &'static str,
        why: impl Into<String>,
        ops: impl IntoIterator<Item = u32>,
    ) -> Self {
        let mut ops: Vec<u32> = ops.into_iter().collect();
        ops.sort_unstable();
        ops.dedup();
        Self {
            kind,
            why: why.into(),
            ops,
        }
    }
}

impl From<Result<(), Contradiction>> for Conclusion {
    fn from(result: Result<(), Contradiction>) -> Self {
        result.map_or_else(Self::Violation, |()| Self::Linearizable)
    }
}
