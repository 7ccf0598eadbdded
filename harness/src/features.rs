//! The parts of ZooKeeper that a run uses only when it is asked to, and what they need of a server.

use zoobreak_faults::{Action, Step, WorkloadKind, WriteKind, ZooCfg};
use zoobreak_history::{NodeInfo, RunInfo};

use crate::settings::OBSERVER_MASTERS;
use crate::{DEFAULT_RELEASE, Error, sasl};

pub(crate) fn check_values(settings: &ZooCfg) -> Result<(), Error> {
    match settings.get(RunInfo::CLIENT_TLS) {
        Some(text) if text.trim().parse::<u16>().is_err() => Err(Error::Input(format!(
            "{} is `{text}`, and must be a port, or 0",
            RunInfo::CLIENT_TLS
        ))),
        _ => Ok(()),
    }
}

/// For a run in which some node is the built-in one.
pub(crate) fn check_builtin_node(info: &RunInfo) -> Result<(), Error> {
    let sets_acl = |step: &Step| {
        matches!(
            step,
            Step::Action(
                Action::WriteWithAcl { .. }
                    | Action::ShareAcl { .. }
                    | Action::Write {
                        kind: WriteKind::SetAcl,
                        ..
                    }
            )
        )
    };
    let lacking = if !info.workload.is_basic() {
        format!("cannot run the workload `{}`", info.workload)
    } else if info.is_on(RunInfo::LOCAL_SESSIONS) {
        format!("has no local sessions (`{}`)", RunInfo::LOCAL_SESSIONS)
    } else if info.settings.zoo_cfg.contains_key(OBSERVER_MASTERS) {
        format!("has no observer masters (`{OBSERVER_MASTERS}`)")
    } else if sasl::uses_sasl(&info.scenario) {
        "has no SASL".into()
    } else if info.has_quorum_tls() || info.has_client_tls() {
        "has no TLS, which --tls=off leaves out".into()
    } else if info.schedule.iter().flat_map(Step::flatten).any(sets_acl) {
        "does not enforce ACLs, which `write-with-acl`, `share-acl` and `set-acl` need".into()
    } else {
        return Ok(());
    };
    Err(Error::Input(format!(
        "the built-in node {lacking}. Use --target {DEFAULT_RELEASE}"
    )))
}

/// The workloads that some node's release cannot run.
pub(crate) fn lacking(info: &RunInfo) -> &'static [WorkloadKind] {
    let is_old = |node: &NodeInfo| node.version.starts_with("Apache ZooKeeper 3.5.");
    match info.nodes.iter().any(is_old) {
        true => &[WorkloadKind::PersistentWatch, WorkloadKind::Model],
        false => &[],
    }
}

pub(crate) fn check_releases(info: &RunInfo) -> Result<(), Error> {
    match lacking(info).contains(&info.workload) {
        true => Err(Error::Input(format!(
            "the workload `{}` needs ZooKeeper 3.6 or later. Use --target {DEFAULT_RELEASE}",
            info.workload
        ))),
        false => Ok(()),
    }
}
