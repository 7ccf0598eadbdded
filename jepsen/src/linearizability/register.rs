//! A register with compare-and-set. A mutex is one too, of two values.

use super::search::Action;
use super::timed::{Contradiction, Timed};

/// Values are numbered densely, from the initial one.
pub(super) type ValueId = u32;
pub(super) const INITIAL: ValueId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Access {
    Read(ValueId),
    Write(ValueId),
    Cas(ValueId, ValueId),
}

impl Access {
    pub(super) const ACQUIRE: Self = Self::Cas(INITIAL, 1);
    pub(super) const RELEASE: Self = Self::Cas(1, INITIAL);

    pub(super) fn expects(self) -> Option<ValueId> {
        match self {
            Self::Read(value) | Self::Cas(value, _) => Some(value),
            Self::Write(_) => None,
        }
    }

    pub(super) fn writes(self) -> Option<ValueId> {
        match self {
            Self::Write(value) | Self::Cas(_, value) => Some(value),
            Self::Read(_) => None,
        }
    }
}

impl Action for Access {
    type State = ValueId;

    fn step(self, value: ValueId) -> Option<ValueId> {
        match self {
            Self::Read(seen) => (seen == value).then_some(value),
            Self::Write(new) => Some(new),
            Self::Cas(old, new) => (old == value).then_some(new),
        }
    }

    fn is_read(self) -> bool {
        matches!(self, Self::Read(_))
    }

    fn overwrites(self) -> bool {
        matches!(self, Self::Write(_))
    }

    fn as_overwrite(self) -> Option<Self> {
        self.writes().map(Self::Write)
    }

    fn needs(self) -> Option<Self> {
        self.expects().map(Self::Write)
    }
}

/// Drops the updates of unknown outcome that could explain nothing, as nobody saw their value.
pub(super) fn drop_unobserved(ops: &mut Vec<Timed<Access>>, values: usize) {
    let mut observed = vec![false; values];
    for value in ops.iter().filter_map(|op| op.action.expects()) {
        observed[value as usize] = true;
    }
    ops.retain(|op| !op.optional || op.action.writes().is_some_and(|new| observed[new as usize]));
}

/// A search would try every order of all that came before, to find the same.
pub(super) fn find_unwritten(ops: &[Timed<Access>], values: usize) -> Result<(), Contradiction> {
    let mut written = vec![false; values];
    written[INITIAL as usize] = true;
    for value in ops.iter().filter_map(|op| op.action.writes()) {
        written[value as usize] = true;
    }
    let is_unwritten = |value: ValueId| !written[value as usize];
    let mut certain = ops.iter().filter(|op| !op.optional);
    let found = certain.find(|op| op.action.expects().is_some_and(is_unwritten));
    found.map_or(Ok(()), |op| Err(never_written([op.id])))
}

pub(super) fn never_written(ops: impl IntoIterator<Item = u32>) -> Contradiction {
    let why = "An operation found a value that nothing wrote, or only an operation that failed";
    Contradiction::new("never-written", why, ops)
}
