//! The gaps between acknowledged writes of the Java-like clients, while they ran.

use std::ops::Range;

use itertools::Itertools;
use zoobreak_history::{Event, History, Micros, Operation};

use super::sessions::first_measured_client;

/// A shorter gap is ordinary latency. No election is quicker, since voters wait this long.
pub(super) const OUTAGE_MICROS: Micros = 200_000;

#[derive(Clone)]
pub(super) struct Gap {
    pub(super) span: Range<Micros>,
    /// The clients' end closed it, not a write.
    pub(super) unended: bool,
}

/// In order. Together they cover the clients' time.
pub(super) struct Gaps(Vec<Gap>);

impl Gaps {
    pub(super) fn new(history: &History, operations: &[Operation]) -> Self {
        let first = first_measured_client(history);
        let measured = operations.iter().filter(|op| op.call.client >= first);
        let writes = measured.filter(|op| op.call.request.is_write());
        let acks = writes.filter_map(|write| Some(write.acknowledged()?.0));
        let acks = acks.sorted_unstable().collect_vec();
        let mut gaps = Vec::new();
        for window in client_windows(history) {
            let first = acks.partition_point(|at| *at < window.start);
            let mut from = window.start;
            for &at in acks[first..].iter().take_while(|at| **at <= window.end) {
                gaps.push(Gap {
                    span: from..at,
                    unended: false,
                });
                from = at;
            }
            gaps.push(Gap {
                span: from..window.end,
                unended: true,
            });
        }
        Self(gaps)
    }

    pub(super) fn availability(&self) -> Option<f64> {
        let lengths = || self.0.iter().map(|gap| gap.span.end - gap.span.start);
        let total: Micros = lengths().sum();
        let out: Micros = lengths().filter(|length| *length > OUTAGE_MICROS).sum();
        (total > 0).then(|| (total - out) as f64 / total as f64)
    }

    pub(super) fn longer_than(&self, length: Micros) -> impl Iterator<Item = &Gap> {
        (self.0.iter()).filter(move |gap| gap.span.end - gap.span.start > length)
    }

    pub(super) fn longest_up_to(&self, length: Micros) -> Micros {
        let lengths = self.0.iter().map(|gap| gap.span.end - gap.span.start);
        lengths.filter(|it| *it <= length).max().unwrap_or(0)
    }

    /// The longest that is running at some time from one fault's start to the next one's.
    pub(super) fn longest(&self, fault: Range<Micros>) -> Option<Gap> {
        let first = self.0.partition_point(|gap| gap.span.end <= fault.start);
        let running = self.0[first..].iter();
        running
            .take_while(|gap| gap.span.start < fault.end)
            .map(|gap| {
                let start = gap.span.start.max(fault.start);
                // The last write before the next fault opens that fault's outage, not this one's.
                let is_ours = start == fault.start || fault.end - start > OUTAGE_MICROS;
                let limit = if is_ours { Micros::MAX } else { fault.end };
                let end = gap.span.end.min(limit);
                let is_outage = start == fault.start || end - start > OUTAGE_MICROS;
                Gap {
                    span: start..end,
                    unended: gap.unended && is_outage,
                }
            })
            .max_by_key(|gap| gap.span.end - gap.span.start)
    }
}

fn client_windows(history: &History) -> Vec<Range<Micros>> {
    let mut windows = Vec::new();
    let mut since = None;
    for entry in &history.entries {
        match entry.event {
            Event::ClientsStarted => since = since.or(Some(entry.at)),
            Event::ClientsStopped => windows.extend(since.take().map(|start| start..entry.at)),
            _ => {}
        }
    }
    windows.extend(since.map(|start| start..history.end()));
    windows
}
