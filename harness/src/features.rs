//! The parts of ZooKeeper that a run uses only when it is asked to, and what they need of a server.

use std::collections::BTreeMap;

use zoobreak_faults::{Action, Step};
use zoobreak_history::RunInfo;
use zoobreak_workloads::{Conduct, Work};

use crate::{DEFAULT_RELEASE, Error};

const MOST_IN_FLIGHT: u32 = 256;

/// Adds the lines of zoo.cfg that a workload cannot do without, unless the user has set them.
pub(crate) fn enable(work: Work, settings: &mut BTreeMap<String, String>) {
    let key = match work {
        Work::Lifetimes => "extendedTypesEnabled",
        // From 3.7 on, a read-only server opens no other kind of session.
        Work::ReadOnly => RunInfo::LOCAL_SESSIONS,
        _ => return,
    };
    settings.entry(key.into()).or_insert("true".into());
}

/// The system properties that a workload needs.
pub(crate) fn properties(work: Work) -> &'static str {
    match work {
        // The check counts on these. By default a leader looks for such znodes once a minute.
        Work::Lifetimes => {
            "-Dznode.container.checkIntervalMs=100 -Dznode.container.maxPerMinute=1000000 \
             -Dznode.container.maxNeverUsedIntervalMs=0"
        }
        Work::ReadOnly => "-Dreadonlymode.enabled=true",
        _ => "",
    }
}

pub(crate) fn conduct(info: &RunInfo, work: Work) -> Conduct {
    let mut conduct = Conduct::of(work);
    conduct.in_flight = info.in_flight();
    conduct.local_sessions = info.is_on(RunInfo::LOCAL_SESSIONS);
    conduct
}

pub(crate) fn check_values(settings: &BTreeMap<String, String>) -> Result<(), Error> {
    let check = |key: &str, wanted: &str, is_valid: fn(&str) -> bool| match settings.get(key) {
        Some(text) if !is_valid(text.trim()) => Err(Error::Input(format!(
            "{key} is `{text}`, and must be {wanted}"
        ))),
        _ => Ok(()),
    };
    check(
        RunInfo::IN_FLIGHT,
        &format!("from 1 to {MOST_IN_FLIGHT}"),
        |text| matches!(text.parse(), Ok(1..=MOST_IN_FLIGHT)),
    )?;
    check(RunInfo::CLIENT_TLS, "a port, or 0", |text| {
        text.parse::<u16>().is_ok()
    })
}

/// For a run in which some node is the built-in one.
pub(crate) fn check_builtin_node(
    info: &RunInfo,
    work: Work,
    schedule: &[Step],
) -> Result<(), Error> {
    let sets_acl = |step: &Step| matches!(step, Step::Action(Action::WriteWithAcl { .. }));
    let lacking = if !matches!(work, Work::Basic(_)) {
        format!("cannot run the workload `{}`", work.name())
    } else if info.is_on(RunInfo::LOCAL_SESSIONS) {
        format!("has no local sessions (`{}`)", RunInfo::LOCAL_SESSIONS)
    } else if info.has_quorum_tls() || info.has_client_tls() {
        "has no TLS, which --tls=off leaves out".into()
    } else if schedule.iter().flat_map(Step::flatten).any(sets_acl) {
        "does not enforce ACLs, which `write-with-acl` needs".into()
    } else {
        return Ok(());
    };
    Err(Error::Input(format!(
        "the built-in node {lacking}. Use --target {DEFAULT_RELEASE}"
    )))
}

pub(crate) fn check_releases(info: &RunInfo, work: Work) -> Result<(), Error> {
    let mut versions = info.nodes.iter().map(|node| &node.version);
    match versions.find(|version| version.starts_with("Apache ZooKeeper 3.5.")) {
        Some(old) if work == Work::PersistentWatch => Err(Error::Input(format!(
            "{old} has no persistent watches, which came with 3.6. Use --target {DEFAULT_RELEASE}"
        ))),
        _ => Ok(()),
    }
}
