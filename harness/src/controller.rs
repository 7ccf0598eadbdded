//! The process that does one run, from inside the sandbox. It has one thread of its own; the
//! network, the tap and each node's disk have theirs.

use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::oneshot;
use tokio::task::LocalSet;
use zoobreak_history::{Doubt, RunFolder};

use crate::cluster::Cluster;
use crate::script::Script;
use crate::{NetworkKind, Progress};

/// Decides what happens next, through the cluster's verbs.
pub(crate) trait Director {
    async fn direct(self, cluster: &Rc<Cluster>) -> Result<()>;
}

/// Does the run in `folder`. Without one, only shows that a sandbox can be made here.
///
/// Call it before any thread exists.
pub fn control(folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else {
        return crate::network::try_switch();
    };
    let folder = RunFolder::open(&folder.canonicalize()?)?;
    let info = folder.read_info()?;
    let runtime = NetworkKind::of_run(&info)?.enter()?;
    LocalSet::new().block_on(&runtime, async {
        let script = Script::of_run(&info)?;
        let cluster = Cluster::build(&folder, script.blueprint(&info)?, report).await?;
        conduct(&cluster, script, stdin_closed()).await
    })
}

/// Returns when no node is left, and the history is written.
pub(crate) async fn conduct(
    cluster: &Rc<Cluster>,
    director: impl Director,
    interrupted: impl Future,
) -> Result<()> {
    tokio::select! {
        done = director.direct(cluster) => {
            done.or_else(|failure| cluster.vouch_for_history().and(Err(failure)))?
        }
        failure = cluster.heartbeat() => return Err(failure),
        _ = interrupted => cluster.narrator.doubt(Doubt::Interrupted),
    }
    cluster.shut_down().await
}

fn report(progress: &Progress) {
    let line = serde_json::to_string(progress).expect("progress is plain data");
    // If the launcher is gone, so is stdin, and that stops the run.
    let _ = writeln!(io::stdout(), "{line}");
}

fn stdin_closed() -> oneshot::Receiver<()> {
    let (closed, receiver) = oneshot::channel();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        closed.send(())
    });
    receiver
}
