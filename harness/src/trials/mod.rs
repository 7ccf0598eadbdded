//! The director that plays the crash-state search's trials, one after another on one cluster.

mod folder;
mod judging;
mod trace;
mod trial;

use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use tokio::sync::mpsc::UnboundedReceiver;
use zoobreak_faults::edits;

use crate::cluster::{Cluster, Ending, Files, Halt, Names};
use crate::controller::{Director, print_line};
use crate::script::Player;
use crate::servers::ServerOptions;
pub use folder::{Change, Contents, Folder};
use trace::Trace;
pub use trial::{Happening, Judgement, Report, Symptom, Trial};
pub use zoobreak_workloads::{Left, Write};

/// Takes each [`Trial`] as a line of JSON, and prints its [`Report`] as one.
pub(crate) struct Trials(pub UnboundedReceiver<String>);

impl Director for Trials {
    async fn direct(mut self, cluster: &Rc<Cluster>) -> Result<()> {
        let disks = cluster.ensemble.nodes().flat_map(|node| &node.machine.disk);
        disks.for_each(|disk| disk.pretend_to_sync());
        prove_servers(cluster).await?;
        let trace = Trace::attach(cluster);
        while let Some(line) = self.0.recv().await {
            print_line(&play(cluster, &trace, &serde_json::from_str(&line)?).await?);
        }
        Ok(())
    }
}

/// Servers that do not form an ensemble from empty folders would make every crash state a suspect.
async fn prove_servers(cluster: &Cluster) -> Result<()> {
    let all = cluster.ensemble.ids();
    cluster.start(&all).await?;
    let formed = cluster.wait_until_formed().await;
    cluster.ensemble.end(&all, Ending::Kill).await;
    formed.map_err(|halt| match halt {
        Halt::Stuck(why) => anyhow!("the servers of trials fail without any fault: {why}"),
        Halt::Broken(error) => error,
    })
}

async fn play(cluster: &Rc<Cluster>, trace: &Trace, trial: &Trial) -> Result<Report> {
    let ensemble = &cluster.ensemble;
    for (node, folder) in ensemble.nodes().zip(&trial.folders) {
        restore(folder, &node.machine.files)?;
        node.machine.write_back();
        File::create(&node.machine.log)?;
    }
    cluster.clients.label.replace(trial.label.clone());
    trace.begin(trial);
    let (player, lent) = (Player::new(cluster, ServerOptions::default()), Names::new());
    let steps_done = Cell::new(0);
    let steps = async {
        player.play(&trial.traps, &lent).await?;
        for step in trial.steps.chunks(1) {
            trace.add(Happening::Step);
            player.play(step, &lent).await?;
            steps_done.update(|done| done + 1);
        }
        Ok(())
    };
    // As in a run, only what is still wrong once everything is healed counts.
    if let Ok(Err(Halt::Broken(error))) = judging::watch(cluster, trace, steps).await {
        return Err(error);
    }
    let traced = trace.end();
    let written = traced.iter().filter_map(Happening::write);
    let acknowledged = Vec::from_iter(trial.acknowledged.iter().chain(written));
    let mut judgement = judging::judge(cluster, trace, &acknowledged).await?;
    ensemble.end(&ensemble.ids(), Ending::Kill).await;
    cluster.clients.disconnect();
    judging::add_error(cluster, &mut judgement);
    Ok(Report {
        trace: traced,
        steps_done: steps_done.get(),
        judgement,
    })
}

fn restore(folder: &Folder, files: &Files) -> io::Result<()> {
    edits::wipe(&files.existing())?;
    files.all().iter().try_for_each(fs::create_dir_all)?;
    for (name, contents) in folder {
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut contents.reader(), &mut bytes)?;
        fs::write(files.path_of(&**name), bytes)?;
    }
    Ok(())
}
