//! The times at which two copies held one name, and whether they could have known.

use std::ops::Range;

use itertools::Itertools;
use zoobreak_history::words::duration;
use zoobreak_history::{AppId, Micros};

use super::{AppCopy, Hold, time};

/// What a copy that was frozen is given to find out.
pub(super) const TO_WAKE: Micros = 2_000_000;
/// A line that is printed just after the unlock it tells of may be this late.
pub(super) const SLACK: Micros = 100_000;
/// The longest are kept, since a copy that never lets go overlaps with every later hold.
const MOST_OVERLAPS: usize = 1000;

pub(super) struct Overlap<'c> {
    name: &'c str,
    /// Both had a fencing token, and so the receiver of their writes can tell them apart.
    is_fenced: bool,
    /// It held the name first.
    earlier: &'c AppCopy<'c>,
    since: Micros,
    later: &'c AppCopy<'c>,
    pub span: Range<Micros>,
    /// For how much of it neither was frozen or waking.
    pub knowingly: Micros,
}

impl<'c> Overlap<'c> {
    pub(super) fn all(copies: &'c [AppCopy<'c>]) -> Vec<Self> {
        let holds = (copies.iter()).flat_map(|copy| copy.holds.iter().map(move |it| (copy, it)));
        let holds = holds.sorted_by_key(|(_, hold)| (hold.name, hold.span.start));
        let (mut overlaps, mut open) = (Vec::new(), Vec::<(&AppCopy, &Hold)>::new());
        for (later, hold) in holds {
            open.retain(|(_, it)| it.name == hold.name && it.span.end > hold.span.start);
            for &(earlier, first) in &open {
                let span = hold.span.start..hold.span.end.min(first.span.end);
                overlaps.push(Self {
                    name: hold.name,
                    is_fenced: first.token.is_some() && hold.token.is_some(),
                    since: first.span.start,
                    knowingly: awake(&span, earlier.pauses.iter().chain(&later.pauses)),
                    earlier,
                    later,
                    span,
                });
            }
            open.push((later, hold));
        }
        overlaps.sort_by_key(|it| std::cmp::Reverse((it.is_wrong(), it.length())));
        overlaps.truncate(MOST_OVERLAPS);
        overlaps
    }

    pub(super) fn length(&self) -> Micros {
        self.span.end - self.span.start
    }

    pub(super) fn is_wrong(&self) -> bool {
        !self.is_fenced && self.knowingly > SLACK
    }

    pub(super) fn copies(&self) -> [AppId; 2] {
        [self.earlier.id, self.later.id]
    }

    /// If not, it is too short to be more than a late line.
    pub(super) fn needs_excuse(&self) -> bool {
        self.is_frozen() || self.is_fenced && self.length() > SLACK
    }

    fn is_frozen(&self) -> bool {
        self.knowingly < self.length()
    }

    pub(super) fn is_reliable(&self) -> bool {
        self.earlier.is_reliable() && self.later.is_reliable()
    }

    pub(super) fn story(&self) -> String {
        let (name, earlier, later) = (self.name, self.earlier.id, self.later.id);
        let awake = match self.is_frozen() {
            true => format!(
                ", and for {} of that neither was frozen or just waking",
                duration(self.knowingly)
            ),
            false => String::new(),
        };
        format!(
            "App {earlier} and app {later} both held `{name}` for {}{awake}. App {earlier} had acquired it at {}, and had not released it when app {later} acquired it at {}.{}",
            duration(self.length()),
            time(self.since),
            time(self.span.start),
            self.earlier.session_story(self.span.start + SLACK)
        )
    }

    pub(super) fn excuse(&self) -> String {
        let why = match self.is_fenced {
            true => " with different tokens",
            false => {
                " while one was frozen and could not know, so only fencing keeps its late writes out"
            }
        };
        format!(
            "app {} and app {} both held `{}` for {}{why}",
            self.earlier.id,
            self.later.id,
            self.name,
            duration(self.length())
        )
    }
}

/// How much of `span` lies outside the pauses and the waking after each.
pub(super) fn awake<'p>(
    span: &Range<Micros>,
    pauses: impl Iterator<Item = &'p Range<Micros>>,
) -> Micros {
    let (mut from, mut awake) = (span.start, 0);
    for pause in pauses.sorted_by_key(|pause| pause.start) {
        awake += pause.start.min(span.end).saturating_sub(from);
        from = from.max(pause.end.saturating_add(TO_WAKE));
    }
    awake + span.end.saturating_sub(from)
}
