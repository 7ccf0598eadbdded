//! Settings with which ZooKeeper gives up a promise, and so may lose data without a bug.

use zoobreak_faults::FaultKind;
use zoobreak_history::{History, RunInfo};

/// A key, its value, the fault that it lets through, and how.
const LOOPHOLES: [(&str, &str, FaultKind, &str); 2] = [
    (
        "forceSync",
        "no",
        FaultKind::PowerLoss,
        "a server acknowledges writes that it has not synced, and a power loss takes them",
    ),
    (
        "snapshot.trust.empty",
        "true",
        FaultKind::Damage,
        "a server whose snapshots are gone starts from its logs alone",
    ),
];

/// A sentence for each that the run had, together with its fault.
pub(crate) fn open_in(info: &RunInfo, history: &History) -> Vec<String> {
    let setting = |key: &str| {
        info.settings
            .zoo_cfg
            .get(key)
            .map(String::as_str)
            .or_else(|| {
                let flags = info.settings.jvm_flags.as_ref()?.split_whitespace();
                let prefix = format!("-Dzookeeper.{key}=");
                flags.rev().find_map(|flag| flag.strip_prefix(&prefix))
            })
    };
    let faults = history.faults();
    let open = LOOPHOLES.iter().filter(|(key, value, kind, _)| {
        setting(key) == Some(value) && faults.iter().any(|span| span.fault.kind == kind.name())
    });
    open.map(|(key, value, _, how)| format!("{key}={value} allows a loss of data: {how}."))
        .collect()
}
