//! The four-letter words that a monitoring system or an operator sends.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;
use zoobreak_history::{NodeId, words};
use zoobreak_workloads::Entrance;

use super::Cluster;

/// None changes anything. `conf` and `envi` are left out, since they may show a secret.
const WORDS: [&str; 9] = [
    "mntr", "stat", "cons", "dump", "wchs", "wchc", "wchp", "dirs", "isro",
];
const PATIENCE: Duration = Duration::from_secs(2);
/// Beside the node's log.
const FILE: &str = "monitor.log";

impl Cluster {
    pub(crate) fn monitor(&self, nodes: &[NodeId]) {
        let who = self.ensemble.describe(nodes);
        self.narrator.note(format!("monitor {who}"));
        let asked = words::duration(self.narrator.now());
        for node in self.ensemble.each(nodes) {
            let (address, asked) = (node.machine.monitor_address, asked.clone());
            let path = node.machine.log.with_file_name(FILE);
            let ask = async move |word: &str| {
                let mut answer = format!("## {word} at {asked}\n").into_bytes();
                // A node that is down or paused leaves it empty.
                let plain = Entrance::default();
                let _ = timeout(PATIENCE, plain.ask(address, word, &mut answer)).await;
                answer
            };
            self.background.spawn(async move {
                let answers = join_all(WORDS.map(|word| ask(word))).await.join(&b'\n');
                let mut file = File::options().create(true).append(true).open(path)?;
                Ok(file.write_all(&answers)?)
            });
        }
    }
}
