//! A set that only grows, in O(n log n) of the file's size.
//!
//! Each read must contain all smaller reads. That fixes the order of the reads and of the
//! additions between them, which is then compared with real time.

use super::register::ValueId;
use super::timed::{Contradiction, Timed};

pub(super) enum SetAction {
    Add(ValueId),
    /// Without repeats.
    Read(Vec<ValueId>),
}

type Op = Timed<SetAction>;

/// An element appears between the first call and the first return of the operations that add it.
#[derive(Clone, Copy)]
struct Element<'o> {
    first_called: &'o Op,
    first_returned: &'o Op,
    read: bool,
}

pub(super) fn check(ops: &[Op], values: usize) -> Result<(), Contradiction> {
    let mut elements: Vec<Option<Element>> = vec![None; values];
    let mut reads = Vec::new();
    for op in ops {
        match &op.action {
            SetAction::Read(found) => reads.push((op, found)),
            SetAction::Add(value) => {
                let element = elements[*value as usize].get_or_insert(Element {
                    first_called: op,
                    first_returned: op,
                    read: false,
                });
                if op.returned < element.first_returned.returned {
                    element.first_returned = op;
                }
            }
        }
    }
    reads.sort_by_key(|(op, found)| (found.len(), op.called));

    // Of the operations ordered so far, the one called last.
    let mut latest: Option<&Op> = None;
    let mut previous: Option<(&Op, usize)> = None;
    for &(read, found) in &reads {
        let mut known = 0;
        let earlier = latest;
        for &value in found {
            let Some(element) = &mut elements[value as usize] else {
                let why = "A read holds an element that nothing added, or only an add that failed";
                return Err(Contradiction::new("never-added", why, [read.id]));
            };
            if std::mem::replace(&mut element.read, true) {
                known += 1;
                continue;
            }
            follows(element.first_returned, earlier, previous)?;
            latest = called_last(latest, element.first_called);
        }
        if let Some((smaller, size)) = previous
            && known < size
        {
            let why = "Each of two reads holds an element that the other lacks";
            return Err(Contradiction::new("forked", why, [smaller.id, read.id]));
        }
        follows(read, latest, previous)?;
        latest = called_last(latest, read);
        previous = Some((read, found.len()));
    }
    let mut unread = elements.iter().flatten().filter(|element| !element.read);
    unread.try_for_each(|element| follows(element.first_returned, latest, previous))
}

fn called_last<'o>(latest: Option<&'o Op>, op: &'o Op) -> Option<&'o Op> {
    latest.filter(|other| other.called > op.called).or(Some(op))
}

/// `op` must come after `earlier`. If that is an add, `last_read` is what shows it.
fn follows(
    op: &Op,
    earlier: Option<&Op>,
    last_read: Option<(&Op, usize)>,
) -> Result<(), Contradiction> {
    let Some(earlier) = earlier.filter(|earlier| op.returned < earlier.called) else {
        return Ok(());
    };
    let mut ids = vec![op.id, earlier.id];
    let (kind, why) = match (&op.action, &earlier.action) {
        (_, SetAction::Read(_)) => (
            "lost",
            "A read lacks an element that was already in the set",
        ),
        (SetAction::Read(_), _) => ("early", "A read holds an element before it was added"),
        (SetAction::Add(_), _) => {
            ids.extend(last_read.map(|(read, _)| read.id));
            (
                "lost",
                "A read holds a later element but lacks an earlier one",
            )
        }
    };
    Err(Contradiction::new(kind, why, ids))
}
