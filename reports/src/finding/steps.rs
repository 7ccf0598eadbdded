//! A history in plain words, down to what someone would have to do or would notice.

use std::collections::HashMap;

use itertools::Itertools;
use zoobreak_history::words::source_of_sync;
use zoobreak_history::{
    DiskState, Entry, Event, FaultStart, History, Micros, Outcome, QuorumEvent, QuorumMessage,
    Unfinished, words,
};

/// Of steps that the servers repeat.
const LONGEST_ROUND: usize = 6;

#[derive(Clone)]
pub(super) struct Step {
    pub at: Micros,
    pub text: String,
    /// `None` if the servers do it by themselves.
    pub means: Option<Means>,
}

/// How a kind of step is done by hand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Means {
    Start,
    Write,
    Fault,
    DiskError,
    Look,
}

impl Means {
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Start => "Start node N with `zkServer.sh start-foreground zooN.cfg`.",
            Self::Write => {
                "Write through node N with `zkCli.sh -server 127.0.0.N`. Connect only where a step writes, since opening a session is a transaction."
            }
            Self::Fault => {
                "Kill with `kill -9`, pause with `kill -STOP`, and break a connection with `ss -K` or `iptables`. To hold a node at a message or a file call, or to stop it with its files as a step gives them, set a breakpoint with `jdb` (`stop in` suspends the server) and act while it waits there. A power loss also drops what was never synced."
            }
            Self::DiskError => {
                "Fail a file call with `strace -f -p PID -e inject=CALL:error=EIO:when=1`."
            }
            Self::Look => {
                "At the end, run `sync /` and `ls -R /` in `zkCli.sh` on each node that serves."
            }
        }
    }
}

#[derive(Default)]
struct Teller<'h> {
    steps: Vec<Step>,
    faults: HashMap<u32, &'h FaultStart>,
    epochs: HashMap<u64, i64>,
    /// The first of the writes that the last step tells of, and their number.
    writes: Option<(String, usize)>,
}

pub(super) fn of(history: &History, until: Micros) -> Vec<Step> {
    let (mut teller, mut calls) = (Teller::default(), HashMap::new());
    for Entry { at, event } in history.entries.iter().take_while(|it| it.at <= until) {
        match event {
            Event::Invoke(call) if call.request.is_write() => drop(calls.insert(call.op, call)),
            Event::Complete { op, outcome } => {
                if let (Some(call), Outcome::Ok { zxid, .. }) = (calls.remove(op), outcome) {
                    let write =
                        format!("\"{}\" as {zxid} through node {}", call.request, call.node);
                    teller.write(*at, write);
                }
            }
            event => {
                if let Some((text, means)) = teller.tell(event) {
                    teller.writes = None;
                    let at = *at;
                    teller.steps.push(Step { at, text, means });
                }
            }
        }
    }
    without_repeats(teller.steps)
}

/// A node that tries in vain to join would fill the list.
fn without_repeats(steps: Vec<Step>) -> Vec<Step> {
    let (mut kept, mut rest) = (Vec::new(), &steps[..]);
    while let Some(next) = rest.first() {
        let rounds_of = |length: usize| {
            let is_repeat = |round: &&[Step]| {
                (round.iter().zip(rest)).all(|(a, b)| a.text == b.text && a.means.is_none())
            };
            let rounds = rest.chunks_exact(length).take_while(is_repeat).count();
            (rounds > 2).then_some((length, rounds))
        };
        let Some((length, rounds)) = (1..=LONGEST_ROUND).find_map(rounds_of) else {
            kept.push(next.clone());
            rest = &rest[1..];
            continue;
        };
        let what = match length {
            1 => "that has".into(),
            _ => format!("those {length} steps have"),
        };
        kept.extend_from_slice(&rest[..length]);
        kept.push(Step {
            at: rest[length * rounds - 1].at,
            text: format!("{what} happened {rounds} times in a row"),
            means: None,
        });
        rest = &rest[length * rounds..];
    }
    kept
}

impl<'h> Teller<'h> {
    fn write(&mut self, at: Micros, write: String) {
        if let (Some((first, count)), Some(step)) = (&mut self.writes, self.steps.last_mut()) {
            *count += 1;
            step.text = format!("{count} writes are acknowledged, from {first} to {write}");
            return;
        }
        let (text, means) = (
            format!("a write is acknowledged: {write}"),
            Some(Means::Write),
        );
        self.steps.push(Step { at, text, means });
        self.writes = Some((write, 1));
    }

    fn tell(&mut self, event: &'h Event) -> Option<(String, Option<Means>)> {
        Some(match event {
            Event::NodeStarted { node, .. } => (format!("start node {node}"), Some(Means::Start)),
            Event::FaultStarted(fault) => {
                self.faults.insert(fault.fault, fault);
                (fault.description.clone(), Some(Means::Fault))
            }
            Event::FaultHealed { fault } => {
                let fault = self.faults.remove(fault)?;
                (format!("end of \"{}\"", fault.description), None)
            }
            Event::DiskError { node, .. } => (
                format!("a file call of node {node} fails"),
                Some(Means::DiskError),
            ),
            Event::NodeExited(exit) if !exit.expected => (
                format!("node {} ends by itself with {}", exit.node, exit.status),
                None,
            ),
            Event::Disk(disk) => {
                // Its start says all that the end of these would.
                self.faults
                    .retain(|_, it| !it.nodes.contains(&disk.node) || it.passing);
                (files(disk), None)
            }
            Event::Quorum(event) => (self.message(event)?, None),
            _ => return None,
        })
    }

    fn message(&mut self, event: &QuorumEvent) -> Option<String> {
        let (leader, learner) = (event.leader, event.learner);
        match event.message {
            QuorumMessage::LeaderInfo { epoch } => {
                self.epochs.insert(event.link, epoch);
                None
            }
            QuorumMessage::Sync { kind, zxid } => Some(format!(
                "{}, sends node {learner} {kind} {zxid}",
                source_of_sync(leader, *self.epochs.get(&event.link)?, event.relayed)
            )),
            QuorumMessage::AckNewLeader { .. } => {
                Some(format!("node {learner} acknowledges NEWLEADER"))
            }
            QuorumMessage::Closed { .. } => (self.epochs.remove(&event.link)).map(|_| {
                let role = if event.relayed { "master" } else { "leader" };
                format!("the connection of node {learner} to its {role}, node {leader}, ends")
            }),
            _ => None,
        }
    }
}

fn files(disk: &DiskState) -> String {
    let named = |name: &str, value: Option<String>| {
        value.map_or(format!("no {name}"), |value| format!("{name} {value}"))
    };
    let log = match disk.log.len() {
        0 => "no logged transaction".into(),
        1..=6 => {
            let runs = disk
                .log
                .iter()
                .map(|(first, last)| format!("{first} to {last}"));
            format!("a log of {}", runs.format(" and "))
        }
        runs => format!(
            "a log of {}, up to {}",
            words::count(runs, "range"),
            disk.log[runs - 1].1
        ),
    };
    let parts = [
        named(
            "acceptedEpoch",
            disk.accepted_epoch.map(|it| it.to_string()),
        ),
        named("currentEpoch", disk.current_epoch.map(|it| it.to_string())),
        named("snapshot", disk.snapshot.map(|it| it.to_string())),
        log,
    ];
    let unfinished = disk.unfinished.iter().map(Unfinished::to_string);
    let parts = parts
        .into_iter()
        .chain(unfinished)
        .chain(disk.damage.clone());
    format!("node {} has stopped with {}", disk.node, parts.format(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_servers_repeat_is_told_once_and_what_a_person_must_do_each_time() {
        let told = |texts: &str| {
            let step = |(at, text): (Micros, &str)| Step {
                at,
                text: text.into(),
                means: (text == "kill").then_some(Means::Fault),
            };
            let steps = without_repeats((0..).zip(texts.split(' ')).map(step).collect());
            (steps.iter().map(|it| format!("{} {}", it.at, it.text))).join(", ")
        };
        assert_eq!(
            told("a b b b c"),
            "0 a, 1 b, 3 that has happened 3 times in a row, 4 c"
        );
        assert_eq!(
            told("a b a b a b a"),
            "0 a, 1 b, 5 those 2 steps have happened 3 times in a row, 6 a"
        );
        assert_eq!(told("a a b"), "0 a, 1 a, 2 b");
        assert_eq!(told("kill kill kill"), "0 kill, 1 kill, 2 kill");
    }
}
