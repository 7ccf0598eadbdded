//! Seeded schedules of crashes, partitions, pauses and stalled disks, under a client load.

use std::collections::BTreeSet;
use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zoobreak_formats::client::{Acl, Create, Mode, Request};
use zoobreak_formats::quorum::PacketKind;

use super::{Client, Ensemble, STEP, settings};
use crate::defect::Defect;
use crate::units::{Millis, Sid};

const TROUBLE: Millis = 5000;
const RECOVERY_BOUND: Millis = 9000;
const CLIENTS: usize = 3;

/// Each seed also picks its own ensemble and its own mix of trouble.
fn play(seed: u64, defect: Option<Defect>) -> Ensemble {
    let mut random = ChaCha8Rng::seed_from_u64(!seed);
    let (voters, observers) = *[(3, 0), (3, 0), (3, 1), (5, 0), (4, 0), (2, 0)]
        .choose(&mut random)
        .unwrap();
    let mut settings = settings(voters, observers, defect);
    settings.snap_count = *[4, 30, 1000].choose(&mut random).unwrap();
    settings.commit_log_count = *[1, 5, 500].choose(&mut random).unwrap();
    let mut pick = |chances: &[f64]| *chances.choose(&mut random).unwrap();
    let mut ensemble = Ensemble::new(settings, seed);
    (ensemble.pace, ensemble.fragility) = (pick(&[0.5, 0.8, 0.95]), pick(&[0.0, 0.02, 0.1]));
    let (trouble, load) = (pick(&[0.01, 0.03, 0.08]), pick(&[0.01, 0.1, 0.4]));
    ensemble.clients.resize_with(CLIENTS, Client::default);
    ensemble.heal();
    while ensemble.now < TROUBLE && ensemble.invariants.violation.is_none() {
        if ensemble.random.random_bool(trouble) {
            ensemble.make_trouble();
        }
        if ensemble.random.random_bool(0.05) {
            let sid = ensemble.any_node();
            ensemble.restore(sid);
        }
        if ensemble.random.random_bool(load) {
            ensemble.act_as_client();
        }
        ensemble.step();
    }
    (ensemble.pace, ensemble.fragility) = (0.95, 0.0);
    ensemble.heal();
    ensemble.demand_recovery();
    ensemble
}

impl Ensemble {
    fn any_node(&mut self) -> Sid {
        self.random.random_range(1..=self.nodes.len() as Sid)
    }

    fn make_trouble(&mut self) {
        let leader = self
            .ids()
            .into_iter()
            .find(|sid| self.mode(*sid) == Some(Mode::Leader));
        let (any, other) = (self.any_node(), self.any_node());
        let victim = leader
            .filter(|_| self.random.random_bool(0.4))
            .unwrap_or(any);
        match self.random.random_range(0..12) {
            0..3 => self.crash(victim),
            3 => self.ids().into_iter().for_each(|sid| self.crash(sid)),
            4 | 5 => self.isolate(victim),
            6 => self.network.cut.extend([(victim, other)]),
            7 => self.network.cut.extend([(other, victim)]),
            8 | 9 => self.network.reset(victim, other),
            10 => self.node(victim).paused = true,
            _ => self.node(victim).disk.stalled = true,
        }
    }

    pub(super) fn isolate(&mut self, victim: Sid) {
        for sid in self.ids() {
            self.network.cut.extend([(victim, sid), (sid, victim)]);
        }
    }

    fn restore(&mut self, sid: Sid) {
        self.network.cut.retain(|(from, _)| *from != sid);
        let node = self.node(sid);
        (node.paused, node.disk.stalled) = (false, false);
        self.start(sid);
    }

    fn heal(&mut self) {
        self.ids().into_iter().for_each(|sid| self.restore(sid));
    }

    fn act_as_client(&mut self) {
        let (client, sid) = (self.random.random_range(0..CLIENTS), self.any_node());
        if self.clients[client].place.is_none() || self.random.random_bool(0.08) {
            self.connect(client, sid);
        } else if self.clients[client].connected {
            for _ in 0..self.random.random_range(1..4) {
                let request = any_request(&mut self.random, true);
                self.request(client, request);
            }
        }
    }

    /// A write commits, the silent clients' sessions expire, and every node serves the same tree.
    fn demand_recovery(&mut self) {
        self.clients = vec![Client::default()];
        for _ in 0..RECOVERY_BOUND / (10 * STEP) {
            if self.invariants.violation.is_some() || self.has_recovered() {
                return;
            }
            match &self.clients[0] {
                Client { place: None, .. } if self.clients[0].writes_acknowledged == 0 => {
                    self.connect(0, 1)
                }
                Client {
                    connected: true,
                    writes_acknowledged: 0,
                    ..
                } => self.request(0, set_data("/", 1)),
                Client {
                    connected: true, ..
                } => self.request(0, Request::CloseSession),
                _ => {}
            }
            self.run_for(10 * STEP);
        }
        let all_serve = self.ids().into_iter().all(|sid| self.mode(sid).is_some());
        self.invariants.report(
            if all_serve {
                "sessions linger, or no write commits"
            } else {
                "a node never serves"
            }
            .into(),
        );
    }

    fn has_recovered(&self) -> bool {
        self.clients[0].writes_acknowledged > 0
            && self
                .nodes
                .values()
                .filter_map(|node| node.server.as_ref())
                .all(|server| {
                    let tree = server.tree();
                    server.mode().is_some()
                        && server.applied_zxid() == self.invariants.last_committed()
                        && tree.sessions.is_empty()
                        && tree
                            .znodes
                            .iter()
                            .all(|znode| znode.stat.ephemeral_owner == 0)
                })
    }
}

fn set_data(path: &str, size: usize) -> Request {
    Request::SetData {
        path: path.into(),
        data: Some(vec![0; size]),
        version: -1,
    }
}

fn any_request(random: &mut ChaCha8Rng, outside_multi: bool) -> Request {
    let path = (*["/a", "/b", "/a/c"].choose(random).unwrap()).to_owned();
    match random.random_range(0..if outside_multi { 10 } else { 6 }) {
        0 | 1 => Request::Create(Create {
            path,
            data: None,
            acl: Acl::open(),
            flags: random.random_range(0..2),
        }),
        2 => Request::Delete { path, version: -1 },
        3 => set_data(&path, random.random_range(0..50)),
        4 | 5 => set_data("/", random.random_range(0..50)),
        6 => Request::Multi((0..2).map(|_| any_request(random, false)).collect()),
        7 => Request::Sync { path },
        _ => Request::GetChildren2 {
            path: "/".into(),
            watch: false,
        },
    }
}

/// `SIMULATION_SEEDS=FROM..TO` plays other schedules.
fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("SIMULATION_SEEDS") else {
        return 0..2000;
    };
    let (from, to) = range
        .split_once("..")
        .expect("SIMULATION_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn no_schedule_breaks_an_invariant() {
    let (mut kinds, mut epochs) = (BTreeSet::new(), 0);
    for seed in seeds() {
        let ensemble = play(seed, None);
        assert_eq!(ensemble.invariants.violation, None, "seed {seed}");
        kinds.extend(ensemble.network.kinds_sent);
        epochs += ensemble.invariants.epochs_led();
    }
    let hard_cases = [
        PacketKind::Trunc,
        PacketKind::Snap,
        PacketKind::Inform,
        PacketKind::Revalidate,
    ];
    assert!(
        kinds.is_superset(&hard_cases.into()),
        "only {kinds:?} were reached"
    );
    assert!(epochs > 2 * seeds().count(), "leaders hardly changed");
}

/// Leaves out those of `storage/`, which need the real disk.
#[test]
fn every_defect_breaks_one() {
    for (defect, symptom) in [
        (Defect::MinorityQuorum, "not on a majority"),
        (Defect::EpochNotStored, "two leaders"),
        (Defect::VoteIgnoresZxid, "not on a majority"),
        (Defect::CommitBeforeQuorum, "not on a majority"),
        (Defect::NoTruncate, "history forks"),
        (Defect::AckBeforeLog, "not on a majority"),
        (Defect::ServeStaleSession, "a session went back"),
        (Defect::ForgetSessions, "sessions linger"),
        (Defect::StrictRejoin, "a node never serves"),
    ] {
        let mut violations =
            (0..2000).filter_map(|seed| play(seed, Some(defect)).invariants.violation);
        assert!(
            violations.any(|violation| violation.contains(symptom)),
            "{defect}"
        );
    }
}
