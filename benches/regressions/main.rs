//! How many seeded regressions a night with `--against` catches, and how soon.
//!
//! Arguments: a budget for each night, the number of seeds or a range such as `4-6`, then any of
//! `open`, `unopened` and regressions' names. By default five minutes, three seeds and both lists. With `timer` among them
//! the faults come by a timer, and with `aimed` each regression's own run is played in place of a night.

#[allow(dead_code, reason = "shared with other benchmarks")]
#[path = "../support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::Deserialize;
use serde_json::Value;

use support::{arguments, nightly, zoobreak};

const RELEASE: &str = "3.9.6";
const JAVASSIST: &str = "org.javassist:javassist:3.30.2-GA";
const LISTS: [(&str, &str); 2] = [
    ("open", include_str!("open.toml")),
    ("unopened", include_str!("unopened.toml")),
];

#[derive(Deserialize)]
struct List {
    regression: Vec<Regression>,
}

#[derive(Deserialize)]
struct Regression {
    name: String,
    class: String,
    method: String,
    site: String,
    code: String,
    check: String,
    aimed: String,
}

fn succeed(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}

/// Returns the folder of the release's jars.
fn fetch(home: &Path) -> PathBuf {
    if !home.join("javassist.jar").exists() {
        succeed(&mut zoobreak(
            home,
            &format!("run smoke --target {RELEASE}"),
        ));
        let mut maven = Command::new("mvn");
        maven.args([
            "--quiet",
            "dependency:copy",
            "-DoutputDirectory=.",
            "-Dmdep.stripVersion",
        ]);
        succeed(
            maven
                .arg(format!("-Dartifact={JAVASSIST}"))
                .current_dir(home),
        );
    }
    let usual = || env::home_dir().unwrap().join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(usual, PathBuf::from);
    cache.join(format!("zoobreak/releases/{RELEASE}/lib"))
}

impl Regression {
    /// Returns a new folder with the changed release in `target`.
    fn build(&self, home: &Path, jars: &Path) -> PathBuf {
        let folder = home.join(&self.name);
        let _ = fs::remove_dir_all(&folder);
        let target = folder.join("target");
        fs::create_dir_all(&target).unwrap();
        for jar in fs::read_dir(jars).unwrap().map(Result::unwrap) {
            fs::copy(jar.path(), target.join(jar.file_name())).unwrap();
        }
        let mut java = Command::new("java");
        java.arg("-cp").arg(home.join("javassist.jar"));
        java.arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/benches/regressions/Mutate.java"
        ));
        java.arg(target.join(format!("zookeeper-{RELEASE}.jar")));
        succeed(java.args([&self.class, &self.method, &self.site, &self.code]));
        folder
    }

    fn shows_when_aimed(&self, folder: &Path) -> bool {
        fs::write(folder.join("aimed.toml"), &self.aimed).unwrap();
        let mut run = zoobreak(folder, "run aimed.toml --target ./target --out aimed");
        run.status().unwrap();
        let results = results(&folder.join("aimed"));
        let mut checks = results["checks"].as_array().unwrap().iter();
        checks.any(|it| it["name"] == self.check && it["verdict"] == "invalid")
    }
}

fn results(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("results.json")).unwrap()).unwrap()
}

/// The seconds until the night had settled that something is a regression, and its name.
fn night(folder: &Path, budget: &str, is_timed: bool, seed: usize) -> Option<(f64, String)> {
    let out = format!("night-{seed}");
    let options = format!(
        "--target ./target --against {RELEASE} --seed {seed} --out {out} --budget {budget}"
    );
    let (began, mut caught) = (Instant::now(), None);
    let mut night = nightly(folder, &options, is_timed).spawn().unwrap();
    let mut log = fs::File::create(folder.join(format!("{out}.log"))).unwrap();
    for line in BufReader::new(night.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap)
    {
        writeln!(log, "{line}").unwrap();
        if let (Some((_, name)), None) = (line.split_once("s  regression: "), &caught) {
            caught = Some((began.elapsed().as_secs_f64(), name.into()));
            kill(Pid::from_raw(night.id().cast_signed()), Signal::SIGINT).unwrap();
        }
    }
    night.wait().unwrap();
    caught.filter(|_| results(&folder.join(out))["regression"] == true)
}

fn main() {
    let arguments = arguments();
    let budget = arguments.first().map_or("5m", String::as_str);
    let seeds = arguments.get(1).map_or("3", String::as_str);
    let (first, last) = seeds.split_once('-').unwrap_or(("1", seeds));
    let seeds = first.parse().unwrap()..=last.parse().unwrap();
    let (modes, subjects): (Vec<&str>, Vec<&str>) = (arguments.iter().skip(2).map(String::as_str))
        .partition(|it| ["timer", "aimed"].contains(it));
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("regressions");
    fs::create_dir_all(&home).unwrap();
    let jars = fetch(&home);
    for (list, text) in LISTS {
        let mut chosen = toml::from_str::<List>(text).unwrap().regression;
        chosen.retain(|it| {
            subjects.is_empty() || subjects.contains(&list) || subjects.contains(&&*it.name)
        });
        let (mut nights, mut times) = (0, Vec::new());
        for regression in &chosen {
            let (folder, name) = (regression.build(&home, &jars), &regression.name);
            if modes.contains(&"aimed") {
                println!("{name:34} shown: {}", regression.shows_when_aimed(&folder));
                continue;
            }
            for seed in seeds.clone() {
                nights += 1;
                match night(&folder, budget, modes.contains(&"timer"), seed) {
                    Some((seconds, finding)) => {
                        println!("{name:34} seed {seed}: {seconds:3.0} s  {finding}");
                        times.push(seconds);
                    }
                    None => println!("{name:34} seed {seed}: missed"),
                }
            }
        }
        let times = times.into_iter().sorted_by(f64::total_cmp).collect_vec();
        match &times[..] {
            [] if nights == 0 => {}
            [] => println!("{list}: caught in none of {nights} nights"),
            [least, ..] => println!(
                "{list}: caught in {} of {nights} nights, after a median of {:.0} s ({least:.0} to {:.0})",
                times.len(),
                times[times.len() / 2],
                times[times.len() - 1]
            ),
        }
    }
}
