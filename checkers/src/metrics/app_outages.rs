//! For how long each application made no progress.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_faults::Apps;
use zoobreak_history::{AppEvent, FaultId, History};

use super::millis;

/// An application's longest time without progress that ended after the first fault began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppOutage {
    pub application: String,
    pub started_ms: f64,
    pub duration_ms: f64,
    /// The application never made progress again.
    pub at_least: bool,
    /// The latest that began before its first half was over.
    pub after: Option<FaultId>,
}

impl AppOutage {
    /// One for each application that reported progress.
    pub(super) fn all(apps: &Apps, history: &History) -> Vec<Self> {
        let faults = history.faults();
        let first_fault = faults.first().map_or(0, |it| it.started);
        let outages = apps.numbered().filter_map(|(app, ids)| {
            let own = history.app_events().filter(|(_, id, _)| ids.contains(id));
            let progress = own.clone().filter(|it| *it.2 == AppEvent::Progress);
            let mut times = progress.map(|(at, ..)| at).collect_vec();
            let is_back = |event: &_| {
                matches!(
                    event,
                    AppEvent::Awaited {
                        progressed: true,
                        ..
                    }
                )
            };
            let at_least = !own.clone().any(|it| is_back(it.2));
            let last_ending = own.filter(|it| *it.2 == AppEvent::Ending).last();
            times.extend(at_least.then(|| last_ending.map_or(history.end(), |it| it.0)));
            let gaps = times.into_iter().sorted().tuple_windows();
            let gaps = gaps.filter(|(_, end)| *end > first_fault);
            let (start, end) = gaps.max_by_key(|(start, end)| end - start)?;
            let after = faults.iter().rfind(|it| it.started <= start.midpoint(end));
            Some(Self {
                application: app.title(),
                started_ms: millis(start),
                duration_ms: millis(end - start),
                at_least,
                after: after.map(|it| it.fault.fault),
            })
        });
        outages.collect()
    }
}
