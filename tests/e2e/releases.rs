//! Targets by number and by folder, and the flags of their JVMs.

use std::fs;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::thread;

use itertools::Itertools;
use zoobreak_history::Event;

use crate::support::{Finished, Home, NEWEST, RELEASES, Run, cached};

const ONE_WRITE: &str = "steps = [{ do = 'write', node = 1 }]\nworkload.start = false\n";

fn home() -> Home {
    let home = Home::new();
    home.write("write.toml", ONE_WRITE);
    home
}

fn finish(command: &mut Command) -> Finished {
    command.output().unwrap().into()
}

/// Asks for a release that is not cached, of a Maven whose only repository is `mirror`.
fn fetch_from(home: &Home, mirror: &str) -> Finished {
    let made = home.program("mkdir").arg(".m2").status();
    assert!(made.unwrap().success());
    let mirror = format!("<id>test</id><mirrorOf>*</mirrorOf><url>{mirror}</url>");
    home.write(
        ".m2/settings.xml",
        &format!("<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>"),
    );
    let options = format!("-Duser.home={}", home.path("").display());
    let finished = finish(
        home.command("run --target 3.9.99")
            .env("MAVEN_OPTS", options),
    );
    assert!(!home.path("cache/zoobreak/releases/3.9.99").exists());
    finished
}

#[test]
#[ignore = "needs Maven"]
fn maven_has_each_release_with_one_logger() {
    for release in RELEASES {
        let jars = fs::read_dir(cached(release).join("lib")).unwrap();
        let jars = jars.map(|jar| jar.unwrap().file_name().into_string().unwrap());
        let logging = jars.filter(|jar| jar.contains("4j") || jar.contains("logback"));
        let (api, binding) = logging.sorted().collect_tuple().unwrap();
        assert_eq!(api.replace("slf4j-api", "slf4j-simple"), binding);
    }
}

#[test]
#[ignore = "needs Maven"]
fn an_unknown_release_is_bad_input() {
    let home = Home::new();
    let empty = format!("file://{}", home.path("empty").display());
    fetch_from(&home, &empty).assert_error(2, "has no ZooKeeper 3.9.99");
}

#[test]
#[ignore = "needs Maven"]
fn a_repository_that_cannot_be_reached_is_the_hosts_fault() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().take(100).for_each(drop));
    fetch_from(&Home::new(), &mirror).assert_error(4, "Check the network");
}

#[test]
fn a_release_that_is_too_old_is_refused() {
    (Home::new().zoobreak("run --target 3.4.14")).assert_error(2, "3.4.14 is too old");
}

#[test]
#[ignore = "needs Maven"]
fn cached_releases_mix_and_follow_each_other_without_maven() {
    let home = Home::new();
    home.write(
        "upgrade.toml",
        &format!(
            "workload.start = false
            steps = [
                {{ do = 'write', node = 1 }},
                {{ do = 'kill', node = 1 }},
                {{ do = 'start', node = 1, target = '{NEWEST}' }},
            ]"
        ),
    );
    // A Maven that can only fail.
    std::os::unix::fs::symlink("/bin/false", home.path("mvn")).unwrap();
    let path = format!(
        "{}:{}",
        home.path("").display(),
        std::env::var("PATH").unwrap()
    );
    let arguments = format!("run upgrade.toml --target 3.9.3,builtin,{NEWEST} --out out");
    let finished = finish(home.command(&arguments).env("PATH", path));
    let run = Run::read(home, finished);
    let on_node_1 = run.assert_valid().events().filter_map(|event| match event {
        Event::NodeStarted {
            node: 1, target, ..
        } => target.strip_prefix("Apache ZooKeeper "),
        _ => None,
    });
    assert_eq!(on_node_1.collect_vec(), ["3.9.3", NEWEST, NEWEST]);
    assert_eq!(run.home.json("out/run.json")["nodes"][0]["target"], "3.9.3");
}

/// Runs node 1 on `target`, after `script` has laid out the newest release's jars, which are in `$1`.
fn assert_runs_from_folder(script: &str, target: &str) {
    let home = home();
    let jars = home.cache(NEWEST).join("lib");
    let mut shell = home.program("sh");
    shell.args(["-ec", script, "-"]).arg(jars);
    assert!(shell.stdout(Stdio::null()).status().unwrap().success());
    let run = home.run(&format!("write.toml --target {target},builtin,builtin"));
    let node = &run.assert_valid().home.json("out/run.json")["nodes"][0];
    let label = if target == "checkout" {
        " (checkout)"
    } else {
        ""
    };
    assert_eq!(node["version"], format!("Apache ZooKeeper {NEWEST}{label}"));
    assert_eq!(node["target"], run.home.path(target).to_str().unwrap());
}

#[test]
#[ignore = "needs Maven"]
fn a_folder_named_like_a_release_stays_a_folder() {
    assert_runs_from_folder(r#"cp -r "$1" 3.9.99"#, "3.9.99");
}

#[test]
#[ignore = "needs Maven"]
fn a_kafka_folder_is_a_target() {
    assert_runs_from_folder(r#"mkdir kafka; cp -r "$1" kafka/libs"#, "kafka");
}

#[test]
#[ignore = "needs Maven"]
fn a_built_checkout_is_a_target() {
    let script = r#"mkdir -p checkout/zookeeper-server/target/classes
        cd checkout/zookeeper-server
        touch pom.xml
        cp -r "$1" target/lib
        cd target/classes
        jar xf ../lib/zookeeper-3*.jar
        rm ../lib/zookeeper-3*.jar"#;
    assert_runs_from_folder(script, "checkout");
}

#[test]
fn a_checkout_that_is_not_built_gets_the_remedy() {
    let home = Home::new();
    fs::create_dir_all(home.path("checkout/zookeeper-server")).unwrap();
    home.write("checkout/zookeeper-server/pom.xml", "");
    home.zoobreak("run --target checkout")
        .assert_error(2, "run `mvn package -DskipTests` there");
}

#[test]
#[ignore = "needs ZooKeeper"]
fn the_installed_release_can_serve_through_netty() {
    let netty = "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory";
    let run = home().run(&format!(
        "write.toml --target zookeeper,builtin,builtin --set {netty}"
    ));
    assert!(
        run.assert_valid()
            .node_log(1)
            .contains("NettyServerCnxnFactory")
    );
}

#[test]
#[ignore = "needs Maven"]
fn jvm_flags_replace_the_defaults_and_are_replayed() {
    let flags = "-XX:+UseParallelGC -XX:+PrintCommandLineFlags -XX:TieredStopAtLevel=1";
    let run = home().run(&format!(
        "write.toml --target {NEWEST},builtin,builtin --jvm-flags '{flags}'"
    ));
    let home = &run.assert_valid().home;
    home.zoobreak("replay out --times 1 --out again")
        .assert_exit(0);
    for folder in ["out", "again/runs/0001"] {
        let info = home.json(&format!("{folder}/run.json"));
        assert_eq!(info["settings"]["jvm-flags"], flags);
        assert!(
            info["command"]
                .as_str()
                .unwrap()
                .contains(&format!("--jvm-flags '{flags}'"))
        );
    }
    let log = run.node_log(1);
    assert!(log.contains("-XX:+UseParallelGC") && log.contains("-XX:-UsePerfData"));
    assert!(!log.contains("UseSerialGC"));
    assert!(!home.read("out/nodes/1/zoo.cfg").contains("jvm-flags"));
}

#[test]
fn campaigns_carry_jvm_flags() {
    let home = home();
    let flags_in =
        |run: &str| home.json(&format!("{run}/run.json"))["settings"]["jvm-flags"].take();
    home.zoobreak(
        "compare write.toml --vary 'jvm-flags=-Xmx64m,-Xmx2g -Xss1m' --repeat 1 --out varied",
    )
    .assert_exit(0);
    let varied = ["varied/runs/0001", "varied/runs/0002"].map(flags_in);
    assert!(
        ["-Xmx64m", "-Xmx2g -Xss1m"]
            .iter()
            .all(|flags| varied.contains(&(*flags).into()))
    );
    home.zoobreak("nightly --jvm-flags -Xmx64m --runs 1 --faults restart --seed 1 --out night")
        .assert_exit(0);
    assert_eq!(flags_in("night/runs/0001"), "-Xmx64m");
}

#[test]
#[ignore = "needs Maven"]
fn java_says_why_it_cannot_start() {
    let home = Home::new();
    let cases = [
        ("--jvm-flags -Xmx1k", "-Da=b", 2, "Too small maximum heap"),
        ("", "-XX:+UseG1GC", 4, "Multiple garbage collectors"),
        ("", "-Xss1k", 4, "stack size specified is too small"),
    ];
    for (flags, environment, code, reason) in cases {
        let mut command = home.command(&format!("run --target {NEWEST} {flags}"));
        let finished = finish(command.env("JAVA_TOOL_OPTIONS", environment));
        finished.assert_error(code, reason);
        assert!(!finished.stderr.contains("Picked up"));
    }
}
