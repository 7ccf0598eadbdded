//! Whole runs, one after another, on JVMs that stay up.

use std::fs::{self, File};
use std::io::{self, Read};
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::mpsc::UnboundedReceiver;
use zoobreak_history::{NodeId, RunFolder, RunInfo};

use super::script_for;
use crate::cluster::{Cluster, Site};
use crate::controller::{conduct, print_line};
use crate::servers::Jvms;
use crate::servers::java::LOG_BYTES;

/// Five voters, an observer, and one that a step adds.
pub(super) const MOST_NODES: usize = 7;

pub(super) async fn play(
    folder: &RunFolder,
    jvms: Rc<Jvms>,
    mut lines: UnboundedReceiver<String>,
    mut closed: impl Future + Unpin,
) -> Result<()> {
    let site = Site::build(&script_for(&folder.read_info()?, None)?.1, MOST_NODES).await?;
    fs::remove_file(folder.history_path())?;
    while let Some(line) = lines.recv().await {
        let info = RunInfo {
            reused_jvms: true,
            ..serde_json::from_str(&line)?
        };
        clear(folder)?;
        folder.write_info(&info)?;
        let (script, blueprint) = script_for(&info, Some(jvms.clone()))?;
        let cluster = Cluster::build_on(&site, folder, blueprint, |_| {}).await?;
        for node in cluster.ensemble.machines() {
            node.machine.disk.iter().for_each(|it| it.pretend_to_sync());
            node.pace.relax();
        }
        conduct(&cluster, script, &mut closed).await?;
        site.reset_connections();
        print_line(&());
    }
    Ok(())
}

/// From the rig's folder to the run's own.
pub(super) fn hand_over(from: &RunFolder, to: &RunFolder, info: &RunInfo) -> io::Result<()> {
    for file in [
        RunFolder::info_path,
        RunFolder::history_path,
        RunFolder::capture_path,
    ] {
        fs::rename(file(from), file(to))?;
    }
    for id in info.nodes.iter().map(|node| node.id) {
        fs::create_dir_all(to.node_dir(id))?;
        let logs = Some(RunFolder::LOG_DIR).filter(|name| from.node_dir(id).join(name).exists());
        for name in [RunFolder::DATA_DIR, "zoo.cfg"].into_iter().chain(logs) {
            fs::rename(from.node_dir(id).join(name), to.node_dir(id).join(name))?;
        }
        // One that was never started has none.
        if let Ok(log) = File::open(from.node_log_path(id)) {
            io::copy(
                &mut log.take(LOG_BYTES),
                &mut File::create(to.node_log_path(id))?,
            )?;
        }
    }
    Ok(())
}

/// A JVM has its node's folder and log open, so those stay.
fn clear(folder: &RunFolder) -> io::Result<()> {
    for id in 1..=MOST_NODES as NodeId {
        let (node, log) = (folder.node_dir(id), folder.node_log_path(id));
        for entry in fs::read_dir(&node).into_iter().flatten() {
            match entry?.path() {
                path if path == log => fs::write(path, "")?,
                path if path.is_dir() => fs::remove_dir_all(path)?,
                path => fs::remove_file(path)?,
            }
        }
    }
    Ok(())
}
