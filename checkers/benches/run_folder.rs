//! Reading and checking run folders of 100,000 and of a million operations.
//!
//! An argument names a folder in which to keep them, to time `zoobreak check` on.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zoobreak_checkers::{Verdict, check_run};
use zoobreak_history::{
    CreateMode, Event, FORMAT, Invocation, Outcome, Phase, Reply, Request, RunFolder, RunInfo,
    Stat, Zxid,
};

const CLIENTS: usize = 50;
const REGISTERS: usize = 4;

/// One server, with the `register` and `set` workloads' znodes.
#[derive(Default)]
struct Server {
    transactions: u32,
    registers: [Option<(i64, Stat)>; REGISTERS],
}

impl Server {
    fn serve(&mut self, value: i64, rng: &mut impl Rng) -> (Request, Reply) {
        let key = rng.random_range(0..REGISTERS);
        let path = format!("/zoobreak/register/{key}").into();
        match (self.registers[key], rng.random_range(0..4)) {
            (None, _) => {
                let (request, reply, stat) = self.create(path, value);
                self.registers[key] = Some((value, stat));
                (request, reply)
            }
            (Some(_), 0) => {
                let (request, reply, _) =
                    self.create(format!("/zoobreak/set/{value}").into(), value);
                (request, reply)
            }
            (Some((_, mut stat)), 1) => {
                let version = Some(stat.version);
                stat.version += 1;
                stat.mzxid = self.commit();
                self.registers[key] = Some((value, stat));
                (
                    Request::Set {
                        path,
                        value,
                        version,
                    },
                    Reply::Stat(stat),
                )
            }
            (Some((value, stat)), _) => {
                let value = Some(value);
                (
                    Request::Get { path, watch: false },
                    Reply::Data { value, stat },
                )
            }
        }
    }

    fn create(&mut self, path: Box<str>, value: i64) -> (Request, Reply, Stat) {
        let zxid = self.commit();
        let stat = Stat {
            czxid: zxid,
            mzxid: zxid,
            pzxid: zxid,
            ..Stat::default()
        };
        let reply = Reply::Created {
            path: path.clone(),
            stat: Some(stat),
        };
        let mode = CreateMode::Persistent;
        (Request::Create { path, value, mode }, reply, stat)
    }

    fn commit(&mut self) -> Zxid {
        self.transactions += 1;
        Zxid::new(1, self.transactions)
    }
}

fn record(root: &Path, ops: u64) -> RunFolder {
    let folder = RunFolder::create(root).unwrap();
    let info = RunInfo {
        format: FORMAT,
        workload: "mixed".parse().unwrap(),
        ..RunInfo::default()
    };
    folder.write_info(&info).unwrap();
    let recorder = folder.recorder().unwrap();
    recorder.record(Event::Phase(Phase::Scenario));
    recorder.record(Event::ClientsStarted);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut server = Server::default();
    let mut replies = vec![None; CLIENTS];
    for op in 0..ops {
        let client = rng.random_range(0..CLIENTS);
        let (request, reply) = server.serve(op as i64, &mut rng);
        let outcome = match rng.random_bool(0.02) {
            true => Outcome::Unknown {
                reason: "timed out".into(),
            },
            false => Outcome::Ok {
                zxid: Zxid::new(1, server.transactions),
                reply,
            },
        };
        if let Some(previous) = replies[client].replace(Event::Complete { op, outcome }) {
            recorder.record(previous);
        }
        recorder.record(Event::Invoke(Invocation {
            op,
            client: client as u32,
            session: 1 << 56 | client as i64,
            node: 1,
            request,
        }));
    }
    recorder.flush().unwrap();
    folder
}

fn measure(root: &Path, ops: u64) -> Duration {
    let folder = record(&root.join(ops.to_string()), ops);
    let start = Instant::now();
    let (info, history) = (folder.read_info().unwrap(), folder.read_history().unwrap());
    let reading = start.elapsed();
    let results = check_run(&info, &history);
    let total = start.elapsed();
    let writes = results
        .checks
        .iter()
        .find(|check| check.name == "linearizable-writes");
    assert_eq!(writes.unwrap().verdict, Verdict::Valid, "{writes:#?}");
    println!(
        "{ops} operations: read in {reading:.2?}, checked in {:.2?}",
        total - reading
    );
    total
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    let root = kept.map_or_else(|| scratch.path().into(), PathBuf::from);
    let [small, large] = [100_000, 1_000_000].map(|ops| measure(&root, ops));
    println!(
        "ten times the operations took {:.1} times as long",
        large.div_duration_f64(small)
    );
}
