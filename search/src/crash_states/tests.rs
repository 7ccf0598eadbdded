//! The search on traces that are written by hand.

use std::cell::RefCell;
use std::collections::BTreeSet;

use zoobreak_faults::FaultKind::{self, Kill, Pause, PowerLoss, Reset, TrapFile, TrapMessage};
use zoobreak_faults::{Call, Message, Parameters, Scenario, Step};
use zoobreak_harness::trials::{Change, Contents, Write};
use zoobreak_history::Zxid;

use super::disk::Disk;
use super::*;

fn change(call: Call, name: &str, text: &str) -> Change {
    let old_name = (call == Call::Rename).then(|| format!("{name}.tmp").into());
    let contents = (call != Call::Delete).then(|| Contents::of(text.as_bytes()));
    let name = name.into();
    Change {
        call,
        name,
        contents,
        old_name,
        syncs_folder: false,
    }
}

/// The four calls with which a server stores an epoch.
fn store(node: NodeId, name: &str, epoch: &str) -> Vec<Happening> {
    let draft = format!("{name}.tmp");
    let changes = [
        change(Call::Create, &draft, ""),
        change(Call::Write, &draft, epoch),
        change(Call::Sync, &draft, epoch),
        change(Call::Rename, name, epoch),
    ];
    changes.map(|change| Happening::Call(node, change)).into()
}

/// The first two nodes of the choice agree on an epoch, and a client writes.
fn trace_of(choice: &Choice) -> Vec<Happening> {
    let (leader, follower) = (choice.played.first[0], choice.played.first[1]);
    let (path, zxid) = ("/a".into(), Zxid(1));
    let epoch = (choice.state.lives.len() + 1).to_string();
    let parts = [
        vec![Happening::Step, Happening::Step],
        store(leader, "acceptedEpoch", &epoch),
        vec![Happening::Message(leader, follower, Message::LeaderInfo)],
        store(follower, "acceptedEpoch", &epoch),
        store(leader, "currentEpoch", &epoch),
        vec![Happening::Acknowledged(Write {
            path,
            zxid,
            ..Write::default()
        })],
    ];
    parts.concat()
}

fn explored(
    faults: &[FaultKind],
    trials: usize,
    judge: impl Fn(&Choice) -> Judgement,
) -> (Explorer, Vec<Trial>) {
    let mut explorer = Explorer::new(Scope::new(3, 1, faults).unwrap(), 1);
    let tried = (0..trials).map(|_| {
        let choice = explorer.choose();
        let (trial, trace, judgement) = (choice.trial(), trace_of(&choice), judge(&choice));
        let steps_done = trial.steps.len();
        explorer.learn(
            choice,
            &Report {
                trace,
                steps_done,
                judgement,
            },
            &Probes::default(),
        );
        trial
    });
    let tried = tried.collect();
    (explorer, tried)
}

/// A node cannot start from a draft of its currentEpoch.
fn judge_drafts(choice: &Choice) -> Judgement {
    let folders = (1..).zip(&choice.state.folders);
    let has_draft = folders.filter(|(_, folder)| folder.contains_key("currentEpoch.tmp"));
    match has_draft.map(|(id, _)| id).collect_vec() {
        nodes if nodes.is_empty() => Judgement::Sound,
        nodes => Judgement::Suspect {
            symptom: Symptom::DoesNotStart,
            error: Some(format!("no epoch in /data/{}", nodes[0])),
            nodes,
        },
    }
}

#[test]
fn cuts_let_a_node_lag_but_never_run_ahead_of_a_message() {
    let call = |node| Happening::Call(node, change(Call::Write, "log.1", ""));
    let trace = [
        Happening::Step,
        call(1),
        Happening::Message(1, 2, Message::Proposal),
        call(1),
        call(2),
    ];
    let mut rng = zoobreak_faults::rng(1, Concern::Search);
    let found = cuts::cuts(&trace, 2, &mut rng)
        .into_iter()
        .map(|cut| cut.calls);
    assert_eq!(found.collect_vec(), [[1, 0], [1, 1], [2, 0], [2, 1]]);
}

#[test]
fn a_power_loss_keeps_names_and_what_was_synced() {
    let mut disk = Disk::holding(&Arc::default());
    let mut after = |call, name, text| {
        disk = disk.after(&change(call, name, text), false);
        [&disk.cached, &disk.synced].map(|folder| {
            let file = |(name, contents): (_, &Contents)| {
                format!("{name}={}", contents.head().escape_ascii())
            };
            folder.iter().map(file).join(" ")
        })
    };
    assert_eq!(after(Call::Write, "log.1", "ab"), ["log.1=ab", "log.1="]);
    assert_eq!(after(Call::Sync, "log.1", "ab"), ["log.1=ab"; 2]);
    assert_eq!(
        after(Call::Write, "log.1", "abc"),
        ["log.1=abc", "log.1=ab"]
    );
    assert_eq!(after(Call::Truncate, "log.1", "a"), ["log.1=a"; 2]);
    assert_eq!(after(Call::Delete, "log.1", ""), [""; 2]);
    after(Call::Write, "currentEpoch.tmp", "2");
    assert_eq!(
        after(Call::Rename, "currentEpoch", "2"),
        ["currentEpoch=2", "currentEpoch="]
    );
}

#[test]
fn states_are_alike_whichever_node_is_which_and_however_late_it_is() {
    let scope = Scope::new(3, 0, &[Kill]).unwrap();
    let key = |accepted: [&str; 3], current: &str| {
        let folder = |accepted: &str| {
            let files = [("acceptedEpoch", accepted), ("currentEpoch", current)];
            Arc::new(
                files
                    .map(|(name, text)| (name.into(), Contents::of(text.as_bytes())))
                    .into(),
            )
        };
        let state = State::new(accepted.map(folder).into(), Vec::new(), Vec::new(), &scope);
        state.relations.key()
    };
    assert_eq!(key(["4", "3", "3"], "3"), key(["7", "7", "8"], "7"));
    assert_ne!(key(["4", "3", "3"], "3"), key(["4", "4", "3"], "3"));
}

#[test]
fn one_bug_is_one_suspect_that_takes_few_trials_and_becomes_a_scenario() {
    let failed_lives = RefCell::new(BTreeSet::new());
    let (explorer, _) = explored(&[Kill, PowerLoss], 300, |choice| {
        let judgement = judge_drafts(choice);
        if matches!(judgement, Judgement::Suspect { .. }) {
            (failed_lives.borrow_mut()).insert(choice.state.lives.len() + 1);
        }
        judgement
    });
    let [suspect] = explorer.suspects() else {
        panic!("{} suspects", explorer.suspects().len())
    };
    assert_eq!(suspect.description, "a node did not start (no epoch in)");
    assert!(suspect.trials < 45, "{}", suspect.trials);
    let failed_lives = failed_lives.into_inner();
    assert!(failed_lives.len() > 1, "the paths differ in length");
    assert_eq!(Some(&suspect.lives()), failed_lives.first());
    let scenario = suspect.scenario(None, explorer.scope());
    let read = Scenario::parse("found", &scenario.to_toml(), &Parameters::default(), |_| {});
    assert_eq!(read.unwrap(), scenario);
}

#[test]
fn only_the_faults_that_were_asked_for_are_used() {
    assert!(Scope::new(3, 0, &[Pause, TrapFile]).is_none());
    for faults in [&[Kill][..], &[PowerLoss, TrapFile], &[Kill, TrapMessage]] {
        let (explorer, trials) = explored(faults, 60, |_| Judgement::Sound);
        let lives = explorer.states.iter().flat_map(|state| &state.lives);
        let steps = lives
            .flat_map(|life| life.steps())
            .chain(trials.into_iter().flat_map(|trial| trial.traps));
        let mut used: BTreeSet<_> = steps.filter_map(|step| Step::fault_kind(&step)).collect();
        assert!(used.remove(&FaultKind::FreezeDisk));
        assert_eq!(used, faults.iter().copied().collect());
    }
}

#[test]
fn a_stalled_node_has_its_connections_reset_only_if_that_was_asked_for() {
    let resets = |faults: &[FaultKind]| {
        let (_, trials) = explored(faults, 100, |_| Judgement::Sound);
        let traps = trials.iter().flat_map(|trial| &trial.traps);
        let mut texts = traps.map(|trap| serde_json::to_string(trap).unwrap());
        texts.any(|text| text.contains(Reset.name()))
    };
    assert!(resets(&[Kill, TrapFile, Reset]));
    assert!(!resets(&[Kill, TrapFile]));
    assert!(!resets(&[Kill, TrapMessage, Reset]));
}

#[test]
fn the_end_of_a_trial_with_a_new_harm_is_tried_next_but_not_forever() {
    let mut explorer = Explorer::new(Scope::new(3, 0, &[Kill, TrapFile]).unwrap(), 1);
    let (mut followed, mut harmed) = (Vec::new(), None::<(usize, Vec<Step>)>);
    for _ in 0..600 {
        let choice = explorer.choose();
        if let Some((lives, traps)) = harmed {
            let past = &choice.state.lives;
            followed.push(past.len() == lives && past[lives - 1].played.traps() == traps);
        }
        let (lives, played) = (choice.state.lives.len() + 1, &choice.played);
        harmed = (!played.harms().is_empty()).then(|| (lives, played.traps()));
        let struck = (0..played.disturbances.len()).map(Happening::Trapped);
        let report = Report {
            trace: struck.chain(trace_of(&choice)).collect(),
            steps_done: choice.trial().steps.len(),
            judgement: Judgement::Sound,
        };
        explorer.learn(choice, &report, &Probes::default());
    }
    assert!(followed[0], "{followed:?}");
    assert!(followed.iter().filter(|it| **it).count() < followed.len() / 2);
}

#[test]
fn a_leader_whose_files_lack_an_acknowledged_write_is_tried_at_once_and_once() {
    let mut explorer = Explorer::new(Scope::new(3, 0, &[Kill]).unwrap(), 1);
    let mut alarms = Alarms::default();
    let mut alarms_for = |acknowledged: &[Write]| {
        let folders = vec![Arc::default(); 3];
        let state = State::new(folders, acknowledged.into(), Vec::new(), explorer.scope());
        for choice in explorer.choices_of(&state.into()) {
            alarms.check_leader(&choice);
        }
        std::iter::from_fn(|| alarms.next()).count()
    };
    let (path, zxid) = ("/a".into(), Zxid(1));
    let lacking = [Write {
        path,
        zxid,
        ..Write::default()
    }];
    assert_eq!(alarms_for(&[]), 0);
    assert_eq!(alarms_for(&lacking), 1);
    assert_eq!(alarms_for(&lacking), 0);
}

#[test]
fn disturbances_come_one_at_a_time_and_then_in_pairs() {
    let (_, trials) = explored(&[Kill, TrapFile], 300, |_| Judgement::Sound);
    let sizes = trials
        .iter()
        .map(|trial| trial.traps.len())
        .filter(|&traps| traps > 0);
    assert!(sizes.clone().take(10).all(|traps| traps == 1));
    assert_eq!(sizes.max(), Some(2));
}

#[test]
fn a_corpus_reads_back_and_one_that_is_damaged_or_of_another_ensemble_is_refused() {
    let (explorer, _) = explored(&[Kill], 40, judge_drafts);
    let text = serde_json::to_string(&explorer.corpus()).unwrap();
    let resume = |scope: &Scope, text: &str| {
        Explorer::resume(scope.clone(), 2, serde_json::from_str(text).unwrap())
    };
    let again = resume(explorer.scope(), &text).unwrap();
    let folders = |explorer: &Explorer| {
        explorer
            .states
            .iter()
            .map(|it| it.folders.clone())
            .collect_vec()
    };
    assert_eq!(folders(&again), folders(&explorer));
    assert_eq!(
        (again.states(), again.suspects().len()),
        (explorer.states(), 1)
    );
    assert!(resume(&Scope::new(5, 0, &[Kill]).unwrap(), &text).is_none());
    let escaping = text.replace("\"acceptedEpoch.tmp\"", "\"log./../x\"");
    assert!(resume(explorer.scope(), &escaping).is_none());
}

#[test]
fn a_write_to_a_deleted_log_leaves_no_file() {
    let unlinked = Change {
        contents: None,
        ..change(Call::Write, "log.1 (deleted)", "")
    };
    let calls = [
        change(Call::Create, "log.1", ""),
        change(Call::Delete, "log.1", ""),
        unlinked,
    ];
    let disk = calls
        .iter()
        .fold(Disk::holding(&Arc::default()), |disk, call| {
            disk.after(call, false)
        });
    assert!(disk.cached.is_empty() && disk.synced.is_empty());
}

#[test]
fn a_new_name_is_safe_only_after_a_sync_on_its_own_disk() {
    let calls = [
        change(Call::Create, "snapshot.1", ""),
        change(Call::Create, "log.1", ""),
        change(Call::Sync, "log.1", "a"),
        change(Call::Create, "log.2", ""),
    ];
    let safe_names = |has_log_disk| {
        let empty = Disk::holding(&Arc::default());
        let disk = calls
            .iter()
            .fold(empty, |disk, call| disk.after(call, has_log_disk));
        disk.committed.keys().join(" ")
    };
    assert_eq!([false, true].map(safe_names), ["log.1 snapshot.1", "log.1"]);
}

#[test]
fn a_sync_of_the_folder_makes_a_new_name_safe() {
    let is_safe = |syncs_folder| {
        let create = Change {
            syncs_folder,
            ..change(Call::Create, "log.1", "")
        };
        let disk = Disk::holding(&Arc::default()).after(&create, false);
        disk.committed.contains_key("log.1")
    };
    assert_eq!([false, true].map(is_safe), [false, true]);
}

#[test]
fn an_alarm_is_used_up_only_by_a_trial_that_was_judged() {
    // No file of this trace holds its acknowledged write, so every leader raises one.
    let (mut explorer, _) = explored(&[Kill], 1, |_| Judgement::Sound);
    let stored = serde_json::to_string(&explorer.corpus()).unwrap();
    let corpus = serde_json::from_str(&stored).unwrap();
    let mut next_night = Explorer::resume(explorer.scope.clone(), 2, corpus).unwrap();
    assert!(!next_night.choose().alarms.is_empty());
    assert!(next_night.choose().alarms.is_empty());

    let choice = explorer.choose();
    let alarms = &mut explorer.experience.alarms;
    while alarms.next().is_some() {}
    let mut fires_after = |was_judged| {
        alarms.settle(&choice, was_judged);
        alarms.check_leader(&choice);
        alarms.next().is_some()
    };
    assert!(fires_after(false));
    assert!(!fires_after(true));
}

#[test]
fn an_unfinished_snapshot_is_told_from_a_missing_one() {
    let own = |files: &[(&str, &str)]| {
        let files = files
            .iter()
            .map(|(name, text)| (Arc::from(*name), Contents::of(text.as_bytes())));
        relations::Summary::of(&files.collect()).own(&[], false)
    };
    assert!(own(&[("snapshot.5", "")]).has_unfinished_snapshot);
    assert!(own(&[("snapshot.5.tmp", "ZKSN")]).has_unfinished_snapshot);
    assert!(!own(&[("log.5", "")]).has_unfinished_snapshot);
}

#[test]
fn a_stored_corpus_has_seen_the_keys_that_its_states_have_today() {
    let file = "/../tests/fixtures/c6446f2/states/states-f70fdec975c53a0a-1.json";
    let stored = std::fs::read(env!("CARGO_MANIFEST_DIR").to_owned() + file).unwrap();
    let (scope, corpus) = (
        Scope::new(3, 0, &[Kill]).unwrap(),
        serde_json::from_slice(&stored),
    );
    let Explorer {
        states, experience, ..
    } = Explorer::resume(scope, 1, corpus.unwrap()).unwrap();
    assert!(states.len() > 50);
    assert!(
        states[1..]
            .iter()
            .all(|it| experience.seen.contains(&it.relations.key()))
    );
}

#[test]
fn trials_turn_to_the_files_on_which_the_wanted_code_ran() {
    let runs_it = |choice: &Choice| {
        let leader = &choice.state.folders[choice.played.leader() as usize - 1];
        (leader.get("acceptedEpoch.tmp")).is_some_and(|it| !it.head().is_empty())
    };
    let arrivals = |wanted| {
        let scope = Scope::new(3, 0, &[Kill, PowerLoss]).unwrap();
        let mut explorer = Explorer::new(scope, 1).guided_by(Guide::towards(wanted));
        let trials = (0..150).filter(|_| {
            let choice = explorer.choose();
            let has_arrived = runs_it(&choice);
            let report = Report {
                trace: trace_of(&choice),
                steps_done: choice.trial().steps.len(),
                judgement: Judgement::Sound,
            };
            explorer.learn(choice, &report, &Probes(vec![u8::from(has_arrived)]));
            has_arrived
        });
        trials.count()
    };
    let (guided, unguided) = (arrivals(vec![0]), arrivals(Vec::new()));
    assert!(2 * guided > 3 * unguided, "{guided} against {unguided}");
}
