//! Applications whose copies talk to each other, and that cannot be changed.

use std::path::Path;
use std::process::Command;

use zoobreak_checkers::Verdict;
use zoobreak_faults::Objective;

use crate::applications::{ROOT, copy_into};
use crate::support::{Home, Run};

/// Two peers without a session, each of which makes progress by reaching the other, and their client.
const PEERS: &str = r#"
[[app]]
name = "peer"
command = "python3 -u peer.py"
keep-running = true
lines.ready = "^listening"
lines.progress = "^reached"
lines.acquired = 'term (?<token>\d+)'

[[app]]
name = "client"
copies = 1
command = "while bash -c ': <>/dev/tcp/${ZOOBREAK_HOSTS%%,*}/7000'; do echo zoobreak: progress; sleep 0.1; done"
finally = "bash -c ': <>/dev/tcp/${ZOOBREAK_HOSTS%%,*}/7000'"
"#;

const PEER: &str = r#"
import os, socket, threading, time
own = int(os.environ["ZOOBREAK_APP"])
other = os.environ["ZOOBREAK_HOSTS"].split(",")[2 - own]
time.sleep(1)
server = socket.create_server((os.environ["ZOOBREAK_HOST"], 7000))
threading.Thread(target=lambda: any(server.accept()[0].close() for _ in iter(int, 1))).start()
first = os.environ["ZOOBREAK_SHARED"] + "/first"
while own == 2 and not os.path.exists(first):
    time.sleep(0.01)
print("listening in term", os.environ.get("TERM_OF_ALL", own))
open(first, "w").close()
while True:
    try:
        socket.create_connection((other, 7000), 0.2).close()
        print("reached")
    except OSError:
        pass
    time.sleep(0.05)
"#;

fn peers(step: &str) -> Home {
    let home = Home::new();
    home.write("peer.py", PEER);
    let ready = "{ do = 'wait', until = 'app-ready' }";
    home.write("peers.toml", &format!("steps = [{step}, {ready}]\n{PEERS}"));
    home
}

#[test]
#[ignore = "needs namespaces"]
fn a_copy_is_cut_from_its_peers_and_not_from_its_client_needs_switch() {
    let cut = "{ do = 'isolate', app = 1, traffic = 'peers', for = '4s' }";
    let run = peers(cut).run("peers.toml --require app-outage=3s");
    run.assert_took_effect("isolate");
    let check = run.check("application");
    assert_eq!(check.verdict, Verdict::Valid, "{}", check.summary);
    assert!(
        check.summary.contains(
            "`client`: progress after the last heal, the final command passed, no session"
        )
    );
    let [peer, client] = &run.results.metrics.app_outages[..] else {
        panic!("{}", run.finished.stdout);
    };
    assert!(peer.duration_ms > 3500.0 && client.duration_ms < peer.duration_ms);
    let missed = &run.results.objectives[0];
    assert!(missed.objective == Objective::AppOutage && missed.verdict > Some(Verdict::Valid));
    assert!(
        missed.text.contains("in `peer` after \"isolate app 1"),
        "{}",
        missed.text
    );
}

#[test]
fn copies_reach_each_other_on_the_proxy_where_one_token_for_two_is_caught() {
    let home = peers("{ do = 'wait', for = '200ms' }");
    let mut command = home.command("run peers.toml --network proxy --out out");
    let finished = command.env("TERM_OF_ALL", "5").output().unwrap().into();
    let run = Run::read(home, finished);
    let story = run.assert_violates("application");
    assert!(
        story.starts_with("`peer`: ") && story.contains("with the token 5"),
        "{story}"
    );
    let summary = &run.check("application").summary;
    assert!(
        summary.starts_with("`peer`: token held twice, progress after the last heal"),
        "{summary}"
    );

    let cut = peers("{ do = 'isolate', app = 1, traffic = 'all' }");
    (cut.zoobreak("run peers.toml --network proxy")).assert_error(2, "between the copies");
}

#[test]
fn a_bad_pattern_is_refused_with_its_line() {
    let home = Home::new();
    home.write(
        "bad.toml",
        "steps = [{ do = 'heal' }]\n[[app]]\ncommand = 'true'\nlines.ready = 'a(b'",
    );
    home.zoobreak("run bad.toml")
        .assert_error(2, "bad.toml:4: `a(b` is no regular expression");
}

#[test]
#[ignore = "needs Maven and namespaces"]
fn soak_kafka_loses_records_only_with_acks_1_needs_switch() {
    let example = Path::new(ROOT).join("examples/kafka");
    let mut maven = Command::new("mvn");
    maven.args(["--batch-mode", "--quiet", "dependency:copy-dependencies"]);
    assert!(maven.current_dir(&example).status().unwrap().success());
    let run = |scenario: &str, deployment: &str| {
        let home = Home::new();
        copy_into(&home, &example, "kafka");
        let target = crate::support::NEWEST;
        home.run(&format!(
            "{scenario} --deployment kafka/{deployment}.toml --target {target}"
        ))
    };
    for scenario in ["leader-kill", "app-isolated", "kafka/broker-cut.toml"] {
        run(scenario, "kafka").assert_valid();
    }
    let story = run("kafka/broker-cut.toml", "unsafe").assert_violates("application");
    assert!(story.contains("acknowledged records are lost"), "{story}");
}
