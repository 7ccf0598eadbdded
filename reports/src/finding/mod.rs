//! `finding.md`: one bug of one run, for someone who has ZooKeeper and no zoobreak.

mod steps;

use itertools::Itertools;
use zoobreak_checkers::{Checker, Finds, Results, RunFinding};
use zoobreak_explain::diagnoses::Quote;
use zoobreak_history::{Event, History, Micros, NodeId, RunInfo, words};

use crate::markdown::{code, plain};
use steps::Means;

/// Of a longer run, only the last are told.
const MAX_STEPS: usize = 150;
const MAX_STACKS: usize = 12;
/// Of each kind, the newest.
const FILES_PER_NODE: usize = 3;

/// What a run's folder holds besides its history.
pub struct Evidence {
    pub quotes: Vec<Quote>,
    /// Each node's logs and snapshots, oldest first, as paths inside the run folder.
    pub files: Vec<(NodeId, Vec<String>, Vec<String>)>,
    /// Runs the `scenario.toml` of the run folder.
    pub command: String,
}

pub fn markdown(
    (info, history, results): (&RunInfo, &History, &Results),
    finding: &RunFinding,
    evidence: &Evidence,
) -> String {
    let name = RunFinding::name(&finding.signature, Some(&finding.cause));
    let steps = steps::of(history, finding.witness.at.unwrap_or(Micros::MAX));
    let mut blocks = vec![
        format!("# {}", plain(&title(info, results, finding))),
        format!(
            "{} zoobreak calls this {}.",
            plain(&finding.explanation),
            plain(&name)
        ),
    ];
    blocks.extend(finding.recognition.about_bug.iter().map(|line| plain(line)));
    blocks.extend(
        (info.defect.iter())
            .map(|defect| format!("The nodes ran with the seeded defect {}.", plain(defect))),
    );
    blocks.extend(results.outside_model.first().map(|fault| {
        let fault = plain(fault);
        format!("This need not be a bug: \"{fault}\" lies outside ZooKeeper's fault model.")
    }));
    blocks.extend(story(finding));
    blocks.extend(setup(info));
    blocks.extend(outcome(results, finding));
    blocks.extend(listed(&steps));
    blocks.extend(stacks(history, finding.witness.at.unwrap_or(Micros::MAX)));
    blocks.extend(log_lines(results, evidence));
    blocks.extend(by_hand(info, &steps, finding, evidence));
    blocks.extend([
        "## With zoobreak".into(),
        "In this folder:".into(),
        code([evidence.command.as_str()]),
    ]);
    blocks.join("\n\n") + "\n"
}

/// The harm, and the first sentence of the cause.
fn title(info: &RunInfo, results: &Results, finding: &RunFinding) -> String {
    let promise = Checker::named(&finding.check).map_or("", |checker| checker.promise);
    let harm = match Finds::of(&finding.check) {
        Finds::NoRecovery => "does not recover from a fault".into(),
        Finds::Cause | Finds::LostWrites if results.lost_writes() => {
            "loses acknowledged writes".into()
        }
        _ if finding.check == "no-committed-truncation" => "drops committed transactions".into(),
        _ => format!("breaks the promise that {promise}"),
    };
    let cause = finding.explanation.split(". ").next().unwrap_or_default();
    match cause
        .trim_end_matches('.')
        .split_at_checked(1)
        .filter(|_| finding.cause != RunFinding::NO_CAUSE)
    {
        Some((first, rest)) => format!("{} {harm}: {}{rest}", info.version, first.to_lowercase()),
        None => format!("{} {harm}", info.version),
    }
}

fn stacks(history: &History, until: Micros) -> Vec<String> {
    let entries = history.entries.iter().take_while(|it| it.at <= until);
    let stacks = entries.filter_map(|entry| match &entry.event {
        Event::Stack(stack) => Some((entry.at as f64 / 1e6, stack)),
        _ => None,
    });
    let blocks = stacks.tail(MAX_STACKS).flat_map(|(seconds, stack)| {
        let (node, occasion, thread) = (stack.node, plain(&stack.occasion), plain(&stack.thread));
        [
            format!("At {seconds:.2} s, at {occasion}, node {node} had its thread {thread} here:"),
            code(stack.frames.iter().map(|frame| format!("at {frame}"))),
        ]
    });
    let mut blocks = blocks.collect_vec();
    if !blocks.is_empty() {
        blocks.insert(0, "## Where the servers were".into());
    }
    blocks
}

fn story(finding: &RunFinding) -> [String; 2] {
    let mut lines = finding.story.iter().map(|sentence| {
        let seconds = sentence.at as f64 / 1e6;
        format!("- At {seconds:.2} s: {}", plain(&sentence.text))
    });
    ["## What led up to it".into(), lines.join("\n")]
}

fn setup(info: &RunInfo) -> [String; 3] {
    let ids = |observer| {
        let nodes = info.nodes.iter().filter(|node| node.observer == observer);
        words::nodes(nodes.map(|node| node.id))
    };
    let settings =
        (info.settings.entries().into_iter()).map(|(key, value)| format!("{key}={value}"));
    let data = match !info.settings.start_from.is_empty() {
        true => "copies of given data",
        false => "empty data folders",
    };
    [
        "## Version and settings".into(),
        format!(
            "{}, from {data}. Voters: {}. Observers: {}. Each zoo.cfg has these lines besides its addresses and folders:",
            plain(&info.version),
            ids(false),
            ids(true)
        ),
        code(settings),
    ]
}

fn outcome(results: &Results, finding: &RunFinding) -> Vec<String> {
    let promise = Checker::named(&finding.check).map_or("", |checker| checker.promise);
    let others = (results.violated()).filter(|check| check.name != finding.check);
    let others = others.filter_map(|check| check.witnesses.first());
    let mut blocks = vec![
        "## Expected and got".into(),
        format!("Expected: {}.", plain(promise)),
        format!("Got: {}", plain(&finding.witness.text)),
    ];
    blocks.extend(others.map(|witness| format!("Also in this run: {}", plain(&witness.text))));
    blocks
}

fn listed(steps: &[steps::Step]) -> Vec<String> {
    let skipped = steps.len().saturating_sub(MAX_STEPS);
    let lines = steps.iter().zip(1..).skip(skipped).map(|(step, number)| {
        let seconds = step.at as f64 / 1e6;
        format!("{number}. At {seconds:.2} s: {}.", plain(&step.text))
    });
    let note = (skipped > 0).then(|| {
        format!("The first {skipped} steps are left out. `zoobreak shrink` makes a shorter run.")
    });
    let blocks = ["## Steps, as they happened".into()]
        .into_iter()
        .chain(note);
    blocks.chain([lines.format("\n").to_string()]).collect()
}

fn log_lines(results: &Results, evidence: &Evidence) -> Vec<String> {
    let quotes = (evidence.quotes.iter()).map(|it| format!("{}:{}: {}", it.file, it.line, it.text));
    let exits = results.metrics.unexpected_exits.iter().filter_map(|exit| {
        let error = exit.last_error.as_ref()?;
        Some(format!("nodes/{}/node.log: {error}", exit.node))
    });
    let exceptions = (results.exceptions.iter()).map(|it| format!("{}: {it}", it.place()));
    let lines = quotes.chain(exits).chain(exceptions).unique().collect_vec();
    match lines.is_empty() {
        true => Vec::new(),
        false => vec!["## Log lines".into(), code(lines)],
    }
}

fn by_hand(
    info: &RunInfo,
    steps: &[steps::Step],
    finding: &RunFinding,
    evidence: &Evidence,
) -> Vec<String> {
    let servers = info.nodes.iter().map(|node| {
        let (id, role) = (node.id, if node.observer { ":observer" } else { "" });
        format!("server.{id}=127.0.0.{id}:2888:3888{role};127.0.0.{id}:2181")
    });
    let means = steps
        .iter()
        .filter_map(|step| step.means)
        .chain([Means::Look]);
    let means = means.sorted().dedup().map(|it| format!("- {}", it.words()));
    let concerned = &finding.witness.nodes;
    let files = (evidence.files.iter())
        .filter(|(node, ..)| concerned.is_empty() || concerned.contains(node));
    let commands = files.flat_map(|(node, logs, snapshots)| {
        let newest = |tool: &str, files: &[String]| {
            let files = files.iter().tail(FILES_PER_NODE);
            files.map(|file| format!("{tool} {file}")).collect_vec()
        };
        [
            vec![format!("grep . nodes/{node}/data/version-2/*Epoch*")],
            newest("zkTxnLogToolkit.sh", logs),
            newest("zkSnapShotToolkit.sh", snapshots),
        ]
        .concat()
    });
    vec![
        "## With nothing but ZooKeeper".into(),
        "Give each node N an empty `dataDir` with its `myid`, and a file `zooN.cfg` with that folder, the settings above, `admin.enableServer=false` and these lines:".into(),
        code(servers),
        "Then follow the steps in their order. Their times do not matter, and what the servers do in them follows by itself.".into(),
        means.format("\n").to_string(),
        "This folder also keeps each node's log, `nodes/N/node.log`, and its data as the run left it, `nodes/N/data`. A server can be started on a copy of that, and ZooKeeper's own tools show it:".into(),
        code(commands),
    ]
}
