//! What several faults do alike, with its evidence and its heal.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::timeout;
use zoobreak_history::{NodeId, Role};
use zoobreak_sandbox::{Effect, FileEvent, Links, Process, Rule};

use crate::cluster::{Cluster, Ending, Evidence, FileHook, Files, Node, Sign, Struck, poll};

/// For the kernel to show what a signal or an exec did.
pub(super) const TO_SHOW: Duration = Duration::from_secs(5);

/// The heal starts those that were running.
pub(super) async fn end(cluster: &Cluster, nodes: &[NodeId], ending: Ending) -> Struck {
    let ended = cluster.ensemble.end(nodes, ending).await;
    let ids: Vec<NodeId> = ended.iter().map(|(id, _)| *id).collect();
    let sign = Sign::Role(Role::Down, ids.clone());
    let start = async move |cluster: &Cluster| cluster.ensemble.start(&ids).await;
    Struck::until(exits(&ended), start).shown_by(sign)
}

/// As a service manager would, for nodes that the fault has made exit.
pub(super) async fn start_quitters(cluster: &Cluster, nodes: &[NodeId]) -> Result<()> {
    let has_quit = |node: &Node| nodes.contains(&node.id) && node.has_quit();
    cluster.start(&cluster.ensemble.ids_where(has_quit)).await
}

pub(super) fn exits(ended: &[(NodeId, String)]) -> Evidence {
    let tell = |(id, exit): &_| format!("node {id} ended with {exit}");
    Evidence::of(ended.iter().map(tell), "no process was running")
}

/// `what` is what the rule does to a frame.
pub(super) fn rule(cluster: &Cluster, links: Links, effect: Effect, what: &'static str) -> Struck {
    let rule = cluster.network.add_rule(Rule { links, effect });
    let remove = async move |cluster: &Cluster| {
        Ok(Evidence::counted(cluster.network.remove_rule(rule), what))
    };
    Struck::until(Evidence::Elsewhere, remove).shown_by(Sign::Rule(rule))
}

pub(super) fn drop_all(cluster: &Cluster, links: Links) -> Struck {
    rule(cluster, links, Effect::Drop, cluster.network_kind.dropped())
}

/// Until what it returns is dropped.
pub(super) fn on_file_calls(
    cluster: &Cluster,
    nodes: &[NodeId],
    hook: impl Fn(FileEvent) -> io::Result<()> + Send + Sync + 'static,
) -> Arc<FileHook> {
    let hook: Arc<FileHook> = Arc::new(hook);
    for node in cluster.ensemble.each(nodes) {
        node.machine.add_hook(&hook);
    }
    hook
}

pub(super) async fn confirm(
    cluster: &Cluster,
    nodes: &[NodeId],
    test: fn(&Process) -> bool,
    what: &str,
) -> Evidence {
    let shows = |id: NodeId| cluster.ensemble.node(id).process().as_ref().map(test);
    let all_show = || nodes.iter().all(|&id| shows(id) != Some(false));
    let _ = timeout(TO_SHOW, poll(all_show)).await;
    let confirmed = nodes.iter().filter(|&&id| shows(id) == Some(true));
    let findings = confirmed.map(|id| format!("node {id}'s process {what}"));
    Evidence::of(findings, &format!("no process {what}"))
}

pub(super) async fn confirm_fake_clock(cluster: &Cluster, nodes: &[NodeId]) -> Evidence {
    let is_faked = |process: &Process| process.has_loaded("faketime");
    confirm(cluster, nodes, is_faked, "takes its time from libfaketime").await
}

/// `edit` says what it did to a stopped node's files.
pub(super) async fn edit_files(
    cluster: &Cluster,
    nodes: &[NodeId],
    mut edit: impl FnMut(NodeId, &Files) -> io::Result<Option<String>>,
) -> Result<Evidence> {
    let mut findings = Vec::new();
    let edit_each = || {
        for node in cluster.ensemble.each(nodes) {
            node.machine.write_back();
            let done = edit(node.id, &node.machine.files)?;
            findings.extend(done.map(|done| format!("node {}: {done}", node.id)));
        }
        Ok(())
    };
    cluster.ensemble.while_stopped(nodes, edit_each).await?;
    Ok(Evidence::of(findings, "there were no such files"))
}
