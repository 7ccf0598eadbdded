//! Scripts in `transcripts/`, each with a snapshot of what the nodes said to each other.
//!
//! Votes and packets appear only between `show` and `hide`. Review changes with `cargo insta`.

use std::fs;

use zoobreak_formats::client::{Acl, Create, Request};

use super::{Client, Ensemble, settings};
use crate::units::Sid;

impl Ensemble {
    fn obey(&mut self, command: &str) -> Vec<String> {
        let words: Vec<&str> = command.split_whitespace().collect();
        let ids = || words[1..].iter().map(|word| word.parse::<Sid>().unwrap());
        match words[..] {
            [] | ["#", ..] => {}
            ["show"] => self.network.trace = Some(Vec::new()),
            ["hide"] => self.network.trace = None,
            ["start", ..] => ids().for_each(|sid| self.start(sid)),
            ["crash", ..] => ids().for_each(|sid| self.crash(sid)),
            ["isolate", ..] => ids().for_each(|sid| self.isolate(sid)),
            ["stall", ..] => ids().for_each(|sid| self.node(sid).disk.stalled = true),
            ["unstall", ..] => ids().for_each(|sid| self.node(sid).disk.stalled = false),
            ["forge-accepted-epoch", sid, epoch] => {
                self.node(sid.parse().unwrap()).disk.epochs.accepted = epoch.parse().unwrap()
            }
            ["heal"] => self.network.cut.clear(),
            ["wait", ms] => self.run_for(ms.parse().unwrap()),
            ["connect", sid] => {
                self.clients = vec![Client::default()];
                self.connect(0, sid.parse().unwrap());
                self.run_for(100);
            }
            ["create", path] => self.request(
                0,
                Request::Create(Create {
                    path: path.into(),
                    acl: Acl::open(),
                    ..Create::default()
                }),
            ),
            ["status"] => return self.ids().into_iter().map(|sid| self.status(sid)).collect(),
            _ => panic!("unknown command: {command}"),
        }
        self.network
            .trace
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    fn status(&self, sid: Sid) -> String {
        let node = &self.nodes[&sid];
        let Some(server) = &node.server else {
            return format!("{sid} down");
        };
        let znodes = server.tree().znodes.into_iter().map(|znode| znode.path);
        let paths: Vec<_> = znodes
            .filter(|path| !path.is_empty() && !path.starts_with("/zookeeper"))
            .collect();
        let mode = server
            .mode()
            .map_or("not serving".into(), |mode| mode.to_string());
        format!(
            "{sid} {mode}: epoch {}, log {:#x}, tree {paths:?}",
            node.disk.epochs.current,
            node.disk.last_zxid()
        )
    }
}

#[test]
fn transcripts() {
    insta::glob!("transcripts/*.txt", |path| {
        let mut ensemble = Ensemble::new(settings(3, 0, None), 0);
        let mut transcript = String::new();
        for command in fs::read_to_string(path).unwrap().lines() {
            transcript += &format!("{command}\n");
            transcript.extend(
                ensemble
                    .obey(command)
                    .iter()
                    .map(|line| format!("    {line}\n")),
            );
        }
        assert_eq!(ensemble.invariants.violation, None);
        insta::assert_snapshot!(transcript);
    });
}
