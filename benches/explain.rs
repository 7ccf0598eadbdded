//! `explain` on a gigabyte of logs, beside `grep -E` for the same markers.
//!
//! The logs are those of a run on ZooKeeper, over and over, a minute apart. That is an election
//! every few hundred lines, far more than production has.

#[allow(dead_code, reason = "shared with other benchmarks")]
mod support;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use jiff::ToSpan;
use jiff::civil::DateTime;
use support::{memory, zoobreak};

const BYTES: usize = 1_000_000_000;
const MARKERS: &str = "Notification|New election|LOOKING|FOLLOWING|LEADING|Peer state changed|ELECTION TOOK|\
    Getting a (diff|snapshot)|Truncating log|Exception when following|Shutdown called|fsync-ing|Expiring session|\
    Cannot open channel|accepted epoch|current epoch|Timeout while waiting|Unexpected exception";
const MINUTE: &str = "%Y-%m-%d %H:%M";

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = zoobreak(
        folder.path(),
        "run leader-pause --target zookeeper --out out",
    );
    assert!(run.status().unwrap().success());
    let logs = [1, 2, 3].map(|node| {
        fs::read_to_string(folder.path().join(format!("out/nodes/{node}/node.log"))).unwrap()
    });
    let copies = BYTES / logs.iter().map(String::len).sum::<usize>() + 1;
    for (log, node) in logs.iter().zip(1..) {
        let mut file =
            BufWriter::new(File::create(folder.path().join(format!("zk{node}.log"))).unwrap());
        let lines: Vec<_> = log
            .lines()
            .map(|line| {
                (
                    line.get(..16)
                        .and_then(|start| DateTime::strptime(MINUTE, start).ok()),
                    line,
                )
            })
            .collect();
        for copy in 0..copies as i64 {
            for (minute, line) in &lines {
                match minute {
                    Some(minute) => writeln!(
                        file,
                        "{}{}",
                        (*minute + copy.minutes()).strftime(MINUTE),
                        &line[16..]
                    ),
                    None => writeln!(file, "{line}"),
                }
                .unwrap();
            }
        }
        file.into_inner().unwrap().sync_all().unwrap();
    }

    let files = ["zk1.log", "zk2.log", "zk3.log"];
    let began = Instant::now();
    let grep = Command::new("grep")
        .args(["-cE", MARKERS])
        .args(files)
        .env("LC_ALL", "C")
        .current_dir(&folder)
        .output();
    assert!(grep.unwrap().status.success());
    let (grep_took, began) = (began.elapsed(), Instant::now());
    let (mut explain, mut most) = (
        zoobreak(folder.path(), "explain")
            .args(files)
            .spawn()
            .unwrap(),
        0.0,
    );
    while let Some(peak) = memory(explain.id(), "VmHWM") {
        most = peak;
        thread::sleep(Duration::from_millis(5));
    }
    assert!(explain.wait().unwrap().success());
    let took = began.elapsed();
    println!(
        "{copies} copies: grep {grep_took:.1?}, explain {took:.1?} and {most:.0} MiB; ratio {:.1}",
        took.div_duration_f64(grep_took)
    );
}
