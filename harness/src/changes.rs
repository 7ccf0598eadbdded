//! What a schedule's changes ask of a run before it begins.

use std::collections::BTreeSet;

use itertools::Itertools;
use zoobreak_faults::{Action, Configure, Need, Procedure, Settings, Step, ZooCfg};
use zoobreak_history::{Members, NodeId, NodeInfo};

use crate::settings::{self, RECONFIG};
use crate::{Error, NetworkKind, sasl};

/// The switch has addresses for so many.
const MOST_NODES: usize = 20;

fn all(schedule: &[Step]) -> impl Iterator<Item = &Step> + Clone {
    schedule.iter().flat_map(Step::flatten)
}

fn procedures(schedule: &[Step]) -> impl Iterator<Item = Procedure> + Clone {
    all(schedule).filter_map(Step::procedure)
}

/// For each node that a step adds, whether it is an observer.
pub(crate) fn added_nodes(schedule: &[Step]) -> impl Iterator<Item = bool> {
    all(schedule).filter_map(|step| match step {
        Step::Action(Action::AddNode { observer, .. }) => Some(*observer),
        _ => None,
    })
}

pub(crate) fn add_settings(schedule: &[Step], settings: &mut Settings) {
    let reconfigures = procedures(schedule).contains(&Procedure::Reconfig);
    if reconfigures {
        settings.zoo_cfg.insert(RECONFIG.into(), "true".into());
    }
    if reconfigures || !settings.start_from.is_empty() {
        let (key, digest) = zoobreak_workloads::Admin::SETTING;
        settings.zoo_cfg.insert(key.into(), digest.into());
    }
}

/// The first thing that only Apache ZooKeeper can do.
pub(crate) fn beyond_builtin(schedule: &[Step], settings: &Settings) -> Option<String> {
    let has_groups = settings
        .zoo_cfg
        .keys()
        .any(|key| settings::is_about_quorums(key));
    let has_data = !settings.start_from.is_empty();
    let has_wildcard = Configure::all_in(schedule).any(|edit| edit.wildcard == Some(true));
    let wanted = [
        (procedures(schedule).next().is_some(), "changes of members"),
        (has_groups, "groups and weights"),
        (has_data, "--start-from"),
        (has_wildcard, "0.0.0.0 in its server line"),
    ];
    let mut faults = all(schedule).filter_map(Step::fault_kind);
    let fault = faults.find(|kind| kind.needs(Need::Apache));
    let other = wanted
        .into_iter()
        .find_map(|(is, what)| is.then(|| what.into()));
    fault.map(|kind| format!("`{kind}`")).or(other)
}

pub(crate) fn check(
    schedule: &[Step],
    settings: &Settings,
    nodes: &[NodeInfo],
    network: NetworkKind,
) -> Result<(), Error> {
    let refuse = |is_wrong: bool, why: &str| match is_wrong {
        true => Err(Error::Input(why.into())),
        false => Ok(()),
    };
    let (edits, reconfigures) = (
        Configure::all_in(schedule),
        settings.zoo_cfg.contains_key(RECONFIG),
    );
    let has_wildcard = edits.clone().any(|edit| edit.wildcard == Some(true));
    let has_own_lists = has_wildcard || edits.clone().any(|edit| edit.servers.is_some());
    refuse(
        nodes.len() > MOST_NODES,
        &format!("with those that the steps add, there would be over {MOST_NODES} nodes"),
    )?;
    refuse(
        reconfigures && (has_own_lists || !procedures(schedule).all_equal()),
        "with reconfig, ZooKeeper keeps the list of servers itself, so no step can also edit it",
    )?;
    refuse(
        network == NetworkKind::Proxy && (reconfigures || has_wildcard),
        "the proxy network gives each node other addresses for its peers, so it can do neither reconfig nor 0.0.0.0. Use --network switch, or change the members by \"rolling-restart\"",
    )?;
    let names_a_disk = |step: &Step| match step {
        Step::Fault(step) => step.fault.clone().disk_mut().is_some_and(|it| it.is_some()),
        Step::Action(_) => false,
    };
    refuse(
        all(schedule).any(names_a_disk) && !settings.has_log_disk(),
        "a step has `disk`, and the nodes have only one. Give a zoo.cfg with a dataLogDir, or --set dataLogDir=log",
    )?;
    let has_logins = settings
        .zoo_cfg
        .iter()
        .chain(edits.clone().flat_map(|edit| &edit.set))
        .any(|(key, _)| key == sasl::BETWEEN_SERVERS);
    refuse(
        edits.clone().any(|edit| edit.wrong_secret.is_some()) && !has_logins,
        "a step has `wrong-secret`, and the servers have no secrets. Set quorum.auth.enableSasl=true",
    )?;
    for (key, value) in edits.flat_map(|edit| &edit.set) {
        settings::check_change(key, value)?;
    }
    settings::given_data::check(&settings.start_from, nodes)?;
    let promotes = all(schedule).any(|step| matches!(step, Step::Action(Action::Promote { .. })));
    let voters = nodes.iter().filter(|node| promotes || !node.observer);
    check_groups(&settings.zoo_cfg, voters.map(|node| node.id).collect()).map_err(Error::Input)
}

fn check_groups(settings: &ZooCfg, voters: BTreeSet<NodeId>) -> Result<(), String> {
    if !settings.keys().any(|key| settings::is_about_quorums(key)) {
        return Ok(());
    }
    let grouped = Members::read_groups(settings)?.concat();
    let times = grouped.iter().map(|(id, _)| id).counts();
    if let Some(id) = voters.iter().find(|id| times.get(id) != Some(&1)) {
        return Err(format!(
            "with groups or weights, each voter must be in one `group.N`, and node {id} is in {}",
            times.get(id).unwrap_or(&0)
        ));
    }
    match (grouped.iter()).any(|(id, weight)| voters.contains(id) && *weight > 0) {
        true => Ok(()),
        false => Err("every voter has the weight 0, so there could be no quorum".into()),
    }
}
