//! What `explain` predicts of data folders, against what real servers then do on them.
//!
//! `cargo bench --bench crash_folders -- CORPUS [STATES [RELEASE [SEED]]]`, where CORPUS is the
//! `states-*.json` of a night on three nodes. Every third state gets one more damaged file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use zoobreak_faults::{Action, Condition, FaultKind, Message, Pick, Selector, Span};
use zoobreak_formats::Release;
use zoobreak_formats::recovery::{Ensemble, Join, Lack, Members, Repair, Start};
use zoobreak_harness::trials::{
    Contents, Folder, Happening, Judgement, Report, Symptom, Trial, Write,
};
use zoobreak_harness::{CONTROLLER_COMMAND, DEFAULT_RELEASE, NetworkKind, Reuse, Rig, Spec, Stop};
use zoobreak_history::{NodeId, RunFolder, Zxid};
use zoobreak_search::crash_states::Scope;
use zoobreak_workloads::Left;

const NODES: [NodeId; 3] = [1, 2, 3];
/// A reused JVM keeps a thread or two from each start.
const TRIALS_PER_RIG: usize = 500;
/// A start and a wait, for the first quorum and then for all.
const STEPS: usize = 4;

#[derive(Deserialize)]
struct Corpus {
    files: Vec<(Arc<str>, Contents)>,
    states: Vec<State>,
}

#[derive(Deserialize)]
struct State {
    folders: Vec<Vec<usize>>,
    acknowledged: Vec<Write>,
}

/// By claim, how often it held and how often it was made.
#[derive(Default)]
struct Tally(BTreeMap<&'static str, (usize, usize)>);

impl Tally {
    fn add(&mut self, claim: &'static str, holds: bool) -> bool {
        let (right, all) = self.0.entry(claim).or_default();
        (*right, *all) = (*right + usize::from(holds), *all + 1);
        holds
    }
}

struct Servers {
    release: String,
    home: PathBuf,
    rig: Option<Rig>,
    trials: usize,
}

fn main() -> Result<ExitCode> {
    let arguments = env::args()
        .skip(1)
        .filter(|it| it != "--bench")
        .collect_vec();
    let argument =
        |place: usize, usual: &str| arguments.get(place).cloned().unwrap_or(usual.into());
    match arguments.first().map(String::as_str) {
        None => bail!("name the states-*.json of a night"),
        Some(CONTROLLER_COMMAND) => {
            let folder = arguments.get(2).map(Path::new);
            return zoobreak_harness::control(folder).map(|()| ExitCode::SUCCESS);
        }
        Some(_) => {}
    }
    let Corpus { files, mut states } = serde_json::from_slice(&fs::read(&arguments[0])?)?;
    let (home, release) = (tempfile::tempdir()?, argument(2, DEFAULT_RELEASE));
    let number: Release = release.parse().map_err(anyhow::Error::msg)?;
    let mut servers = Servers {
        release,
        home: home.path().join("rig"),
        rig: None,
        trials: 0,
    };
    let (mut rng, mut tally) = (
        ChaCha8Rng::seed_from_u64(argument(3, "1").parse()?),
        Tally::default(),
    );
    states.shuffle(&mut rng);
    states.truncate(argument(1, "1000").parse()?);
    for (nth, state) in states.iter().enumerate() {
        let folder = |places: &Vec<usize>| places.iter().map(|&at| files[at].clone()).collect();
        let mut folders: Vec<Folder> = state.folders.iter().map(folder).collect();
        if nth % 3 == 2 {
            damage(&mut folders[rng.random_range(0..NODES.len())], &mut rng);
        }
        let places = lay(&folders, &home.path().join("state"))?;
        let members = Members {
            voters: NODES.into(),
            ..Members::default()
        };
        let ensemble = Ensemble::load(&places, |_| members, &|_, _| {})?;
        let writes = every_write(&ensemble, &state.acknowledged);
        let start = ensemble
            .starts(number)
            .choose(&mut rng)
            .context("no quorum")?;
        let report = servers.play(&folders, &start.quorum, &writes)?;
        let mut is_right = judge_start(&ensemble, &start, &writes, &report, &mut tally);
        let repair = ensemble
            .candidates()
            .first()
            .and_then(|&best| ensemble.repair(best));
        tally.add(
            "states with a safe order",
            repair.as_ref().is_some_and(|it| it.doubts.is_empty()),
        );
        if let Some(repair) = repair.filter(|it| !it.needs_consent()) {
            let repaired = repaired(&ensemble, &repair, &places)?;
            let report = servers.play(&repaired, &repair.first, &writes)?;
            let claim = match repair.doubts.is_empty() {
                true => "safe orders: all serve, agree and keep every write",
                false => "other orders: all serve, agree and keep every write",
            };
            let holds = matches!(report.judgement, Judgement::Sound)
                && winner(&report) == Some(repair.leader);
            if !tally.add(claim, holds) {
                is_right = false;
                println!(
                    "  {repair:?} gave {:?} under {:?}",
                    report.judgement,
                    winner(&report)
                );
            }
        }
        if !is_right {
            let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("crash-folders/{nth}"));
            lay(&folders, &kept)?;
            println!("state {nth} is kept in {}", kept.display());
        }
        if nth % 100 == 99 || nth + 1 == states.len() {
            for (claim, (right, all)) in &tally.0 {
                println!("{right:5} of {all:5}  {claim}");
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// As a bad disk, a bad copy or an operator would.
fn damage(folder: &mut Folder, rng: &mut impl Rng) {
    let names = folder.keys().cloned().collect_vec();
    let Some(name) = names.choose(rng) else {
        return;
    };
    let (mut bytes, written) = (bytes_of(&folder[name]), folder[name].head().len());
    match rng.random_range(0..5) {
        0 => return folder.clear(),
        1 => return drop(folder.remove(name)),
        2 if written > 0 => bytes[rng.random_range(0..written)] ^= 0x40,
        3 => bytes.truncate(rng.random_range(0..=written)),
        _ => bytes.clear(),
    }
    folder.insert(name.clone(), Contents::of(&bytes));
}

fn bytes_of(contents: &Contents) -> Vec<u8> {
    let mut bytes = Vec::new();
    io::copy(&mut contents.reader(), &mut bytes).expect("it is in memory");
    bytes
}

fn lay(folders: &[Folder], root: &Path) -> Result<BTreeMap<NodeId, Vec<PathBuf>>> {
    let _ = fs::remove_dir_all(root);
    let lay_one = |(id, folder): (NodeId, &Folder)| {
        let place = root.join(format!("{id}/version-2"));
        fs::create_dir_all(&place)?;
        fs::write(place.with_file_name("myid"), id.to_string())?;
        (folder.iter()).try_for_each(|(name, it)| fs::write(place.join(&**name), bytes_of(it)))?;
        Ok((id, vec![place]))
    };
    NODES.into_iter().zip(folders).map(lay_one).collect()
}

fn repaired(
    ensemble: &Ensemble,
    repair: &Repair,
    places: &BTreeMap<NodeId, Vec<PathBuf>>,
) -> Result<Vec<Folder>> {
    let one = |id: NodeId| {
        let mut folder = Folder::new();
        if !repair.emptied.contains_key(&id) {
            ensemble.replicas[&id]
                .mends()
                .try_for_each(|it| it.apply())?;
            for file in fs::read_dir(&places[&id][0])? {
                let file = file?;
                folder.insert(
                    file.file_name().to_string_lossy().into(),
                    Contents::of(&fs::read(file.path())?),
                );
            }
        }
        Ok(folder)
    };
    NODES.into_iter().map(one).collect()
}

/// Those that a client saw succeed, and the other znodes that the best replica has.
fn every_write(ensemble: &Ensemble, acknowledged: &[Write]) -> Vec<Write> {
    let best = ensemble.candidates().into_iter().take(1);
    let znodes = best.flat_map(|id| ensemble.replicas[&id].tree.znodes());
    let shown = znodes
        .filter(|(_, mark)| mark.czxid > 0)
        .map(|(id, mark)| Write {
            path: ensemble.paths.name(id).into(),
            zxid: Zxid(mark.czxid),
            left: Left::Created,
        });
    let all = acknowledged.iter().cloned().chain(shown);
    all.unique_by(|write| write.path.clone()).collect()
}

/// Whether `explain` lists the write's znode among those of which the leader lacks something.
fn would_lose(ensemble: &Ensemble, leader: NodeId, write: &Write) -> bool {
    let lacks = ensemble
        .holders(leader)
        .flat_map(|it| &ensemble.loss(leader, it).examples);
    let mut lacks = lacks.filter(|(id, _)| *ensemble.paths.name(*id) == *write.path);
    lacks.any(|(_, lack)| match write.left {
        Left::Nothing => matches!(lack, Lack::Deletion | Lack::Disputed),
        Left::Created => matches!(lack, Lack::Creation | Lack::Disputed),
        Left::Znode(..) | Left::Perishable => true,
    })
}

fn messages(report: &Report) -> impl Iterator<Item = (NodeId, NodeId, Message)> {
    report.trace.iter().filter_map(|it| match *it {
        Happening::Message(from, to, message) => Some((from, to, message)),
        _ => None,
    })
}

fn winner(report: &Report) -> Option<NodeId> {
    messages(report).find_map(|(from, _, it)| (it == Message::LeaderInfo).then_some(from))
}

fn judge_start(
    ensemble: &Ensemble,
    start: &Start,
    writes: &[Write],
    report: &Report,
    tally: &mut Tally,
) -> bool {
    let (symptom, suspects) = match &report.judgement {
        Judgement::Suspect { symptom, nodes, .. } => (Some(*symptom), nodes.clone()),
        _ => (None, Vec::new()),
    };
    let refusing = NODES
        .into_iter()
        .filter(|id| {
            matches!(
                start.joins.get(id),
                Some(Join::DoesNotStart | Join::CannotTruncate)
            )
        })
        .collect_vec();
    // A trial gives up its steps at the first node that exits, and names those that then exit again.
    let starts_as_told = match symptom {
        Some(Symptom::DoesNotStart) => suspects.iter().all(|id| refusing.contains(id)),
        _ => refusing.is_empty() || report.steps_done < STEPS,
    };
    let mut is_right =
        tally.add("starting", starts_as_told) & tally.add("winner", winner(report) == start.leader);
    // Only an ensemble that all have joined is read.
    let is_read = symptom.is_none_or(Symptom::is_in_the_data)
        && !matches!(report.judgement, Judgement::Inconclusive(_));
    if let Some(leader) = start.leader.filter(|_| is_read) {
        let is_lost = matches!(
            symptom,
            Some(Symptom::ReplicaLostWrite | Symptom::EnsembleLostWrite)
        );
        let is_lost = is_lost && suspects.contains(&leader);
        let would_lose = writes
            .iter()
            .any(|write| would_lose(ensemble, leader, write));
        is_right &= tally.add(
            if is_lost {
                "loss, where the winner lost a write"
            } else {
                "loss, where it lost none"
            },
            is_lost == would_lose,
        );
    }
    tally.add("starting, winner and loss together", is_right);
    for (&node, join) in &start.joins {
        let is_sync = |it| matches!(it, Message::Diff | Message::Trunc | Message::Snap);
        let sent = messages(report).find(|&(_, to, it)| to == node && is_sync(it));
        if let (Join::By(sync), Some((.., sent))) = (join, sent) {
            is_right &= tally.add(
                "DIFF, TRUNC or SNAP",
                format!("{sent:?}").eq_ignore_ascii_case(sync.name()),
            );
        }
    }
    if !is_right {
        let syncs = messages(report)
            .filter(|it| matches!(it.2, Message::Diff | Message::Trunc | Message::Snap));
        println!(
            "  {start:?} gave {:?} under {:?} with {:?}",
            report.judgement,
            winner(report),
            syncs.take(4).collect_vec()
        );
    }
    is_right
}

impl Servers {
    fn play(&mut self, folders: &[Folder], first: &[NodeId], writes: &[Write]) -> Result<Report> {
        let start_and_wait = |ids: &[NodeId]| {
            let nodes = || Selector(ids.iter().copied().map(Pick::Id).collect());
            let wait = Action::Wait {
                lasts: None,
                until: Some(Condition::Serving),
                node: Some(nodes()),
                trap: None,
                timeout: Some(Span::millis(15_000)),
                optional: true,
            };
            [
                Action::Start {
                    node: nodes(),
                    target: None,
                }
                .into(),
                wait.into(),
            ]
        };
        let trial = Trial {
            folders: folders.iter().cloned().map(Arc::new).collect(),
            acknowledged: writes.to_vec(),
            traps: Vec::new(),
            steps: [start_and_wait(first), start_and_wait(&NODES)].concat(),
            label: "bench".into(),
        };
        self.trials += 1;
        let kept = self
            .rig
            .take()
            .filter(|_| !self.trials.is_multiple_of(TRIALS_PER_RIG));
        let mut rig = kept.map_or_else(|| self.new_rig(), Ok)?;
        let report = rig.play(&trial, &Stop::default())?.context("interrupted")?;
        self.rig = Some(rig);
        Ok(report)
    }

    fn new_rig(&self) -> Result<Rig> {
        let scope = Scope::new(3, 0, &[FaultKind::Kill]).context("a kill is a crash")?;
        let scenario = scope.scenario();
        let spec = Spec {
            name: "crash-folders".into(),
            scenario,
            seed: 0,
            target: self.release.clone(),
            defect: None,
            network: NetworkKind::Switch,
            strict_reads: false,
            command: String::new(),
            differences: Default::default(),
        };
        let (info, folder) = (spec.prepare()?, RunFolder::create(&self.home)?);
        folder.write_info(&info)?;
        Ok(Rig::for_trials(folder, Reuse::prepare(&info)?)?)
    }
}
