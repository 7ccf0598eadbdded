//! `run --connect`, on servers that the test starts itself and reaches through a real sshd.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Stdio};

use itertools::Itertools;
use zoobreak_checkers::Verdict;
use zoobreak_workloads::Tls;
use zookeeper_client::{Acls, Client, CreateMode};

use crate::interruption::{Running, eventually};
use crate::support::{Home, NEWEST, Run};

/// The user may have no shell or name, which ssh and sshd both want.
const AS_TESTER: &str =
    "env LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=$PWD/passwd NSS_WRAPPER_GROUP=/etc/group";

struct Staging {
    home: Option<Home>,
    sshd: Child,
    plain: Vec<String>,
    secure: Vec<String>,
}

fn shell(home: &Home, script: &str) {
    let done = home.program("sh").args(["-ec", script]).status();
    assert!(done.unwrap().success(), "{script}");
}

/// On a loopback address that no other test uses.
fn free_ports(count: usize) -> (Ipv4Addr, Vec<u16>) {
    let [.., high, low] = std::process::id().to_be_bytes();
    let host = Ipv4Addr::new(127, high | 1, low, 254);
    let held = Vec::from_iter((0..count).map(|_| TcpListener::bind((host, 0)).unwrap()));
    let ports = held.iter().map(|it| it.local_addr().unwrap().port());
    (host, ports.collect())
}

impl Staging {
    fn start() -> Self {
        let (home, (host, ports)) = (Home::new(), free_ports(13));
        let (ssh_port, nodes) = (ports[0], Vec::from_iter(ports[1..].chunks(4)));
        home.write("staging.sh", include_str!("staging.sh"));
        home.write(
            "tls.pem",
            &Tls::certificate(vec![host.to_string()]).unwrap(),
        );
        home.write("digest", "operator:sesame\r\n");
        let servers = (1..).zip(&nodes);
        let mut servers =
            servers.map(|(id, own)| format!("server.{id}={host}:{}:{}", own[2], own[3]));
        let servers = servers.join("\n");
        for (id, own) in (1..).zip(&nodes) {
            shell(
                &home,
                &format!("mkdir -p node{id}/data; echo {id} >node{id}/data/myid"),
            );
            let settings = format!(
                "tickTime=500\ninitLimit=20\nsyncLimit=6\ndataDir=./data\npreAllocSize=1024\n\
                 admin.enableServer=false\n4lw.commands.whitelist=\n{servers}\n\
                 clientPortAddress={host}\nclientPort={}\nsecureClientPortAddress={host}\nsecureClientPort={}\n\
                 serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\n\
                 ssl.keyStore.location=../tls.pem\nssl.trustStore.location=../tls.pem\n",
                own[0], own[1]
            );
            home.write(&format!("node{id}/zoo.cfg"), &settings);
        }
        let (here, jars) = (home.path("").display().to_string(), home.cache(NEWEST));
        shell(
            &home,
            &format!(
                "ln -s {}/lib lib; echo \"tester:x:$(id -u):$(id -g)::$PWD:/bin/sh\" >passwd
             for key in host user; do {AS_TESTER} ssh-keygen -q -t ed25519 -N '' -f $key; done
             for node in 1 2 3; do sh staging.sh start $node; done",
                jars.display()
            ),
        );
        let sshd = format!(
            "exec {AS_TESTER} /usr/sbin/sshd -D -E $PWD/sshd.log -f /dev/null -h $PWD/host -o ListenAddress={host}:{ssh_port} \
             -o AuthorizedKeysFile=$PWD/user.pub -o StrictModes=no -o PidFile=none"
        );
        let sshd = home.program("sh").args(["-c", &sshd]).spawn().unwrap();
        let ssh = format!(
            "{AS_TESTER} ssh -F none -i user -p {ssh_port} -o BatchMode=yes -o StrictHostKeyChecking=no \
             -o UserKnownHostsFile=known \"tester@$ZOOBREAK_HOST\" sh {here}staging.sh"
        );
        let verbs = ["kill", "start", "pause", "resume", "log"];
        let commands = verbs.map(|verb| format!("{verb} = '{ssh} {verb} $ZOOBREAK_NODE'"));
        let addresses =
            |which: usize| Vec::from_iter(nodes.iter().map(|own| format!("{host}:{}", own[which])));
        let (plain, secure) = (addresses(0), addresses(1));
        let backwards = plain.iter().rev().join(",");
        home.write(
            "staging.toml",
            &format!(
                "connect = '{backwards}'\n[commands]\n{}",
                commands.join("\n")
            ),
        );
        let staging = Self {
            home: Some(home),
            sshd,
            plain,
            secure,
        };
        eventually(|| TcpStream::connect((host, ssh_port)).is_ok());
        staging
    }

    fn home(&self) -> &Home {
        self.home.as_ref().unwrap()
    }

    async fn session(&self, node: usize) -> Client {
        let mut connector = Client::connector();
        connector = connector.with_session_timeout(std::time::Duration::from_secs(120));
        let client = connector.connect(&self.plain[node]).await.unwrap();
        client.auth("digest", b"operator:sesame").await.unwrap();
        client
    }

    /// Each server takes a session, and has no znode but the test's own.
    async fn assert_as_it_was(&self) {
        for node in 0..3 {
            let client = self.session(node).await;
            client.sync("/").await.unwrap();
            let mut top = client.list_children("/").await.unwrap();
            top.sort();
            assert_eq!(top, ["team", "zookeeper"]);
            assert_eq!(client.list_children("/team").await.unwrap(), [""; 0]);
        }
    }

    fn run(&mut self, arguments: &str, judge: impl FnOnce(&Run)) {
        let _ = fs::remove_dir_all(self.home().path("out"));
        let run = self.home.take().unwrap().run(arguments);
        let judged = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| judge(&run)));
        self.home = Some(run.home);
        judged.unwrap();
    }

    fn start_pause(&self) -> Running {
        let home = self.home();
        fs::remove_dir_all(home.path("out")).unwrap();
        let running = Running::start(home, "run long.toml --deployment staging.toml --yes");
        let history = || fs::read_to_string(home.path("out/history.jsonl")).unwrap_or_default();
        eventually(|| history().contains("\"paused\""));
        assert!(home.read("out/owed.json").contains("resume"));
        running
    }

    /// The pause is on the far side of ssh when zoobreak is killed, and strikes only later.
    fn heal_after_a_kill_in_mid_command(&self) {
        let home = self.home();
        fs::remove_dir_all(home.path("out")).unwrap();
        let here = home.path("").display().to_string();
        let late = format!(
            "cd {here}; touch begun; until [ -e go ] || [ ! -e begun ]; do sleep 0.05; done; sh staging.sh \"$@\""
        );
        home.write("late.sh", &late);
        let commands = home.read("staging.toml");
        let commands = commands.replace("staging.sh pause", "late.sh pause");
        home.write("late.toml", &commands);
        let running = Running::start(home, "run long.toml --deployment late.toml --yes");
        eventually(|| home.path("begun").exists());
        running.signal("KILL");

        let mut heal = Running::spawn(home.command("heal out --yes"));
        heal.wait_for_line("waiting for a command");
        assert!(!home.read("out/commands.log").contains("--- resume"));
        home.write("go", "");
        heal.finish().assert_exit(0);
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if let Some(home) = &self.home {
            let kill = "for node in 1 2 3; do sh staging.sh kill $node; done";
            let _ = home.program("sh").args(["-c", kill]).status();
        }
        let _ = self.sshd.kill().and_then(|()| self.sshd.wait());
    }
}

#[tokio::test(flavor = "current_thread")]
#[ignore = "needs Maven and sshd"]
async fn faults_go_through_ssh_and_the_cluster_is_left_as_it_was() {
    let mut staging = Staging::start();
    for node in 0..3 {
        staging.session(node).await;
    }
    let closed = CreateMode::Persistent.with_acls(Acls::creator_all());
    staging
        .session(0)
        .await
        .create("/team", b"", &closed)
        .await
        .unwrap();
    let steps = r#"steps = [
        { do = "kill", node = "leader" }, { do = "wait", until = "new-leader" },
        { do = "heal" }, { do = "wait", until = "healthy" },
        { do = "pause", node = "follower", for = "500ms" },
    ]"#;
    let home = staging.home();
    home.write("faults.toml", steps);
    home.write(
        "long.toml",
        r#"steps = [{ do = "pause", node = "follower", for = "10m" }]"#,
    );

    let unasked = home.zoobreak("run faults.toml --deployment staging.toml");
    unasked.assert_error(2, "give --yes");
    let first = format!("Node 1 is {}: myid 1", staging.plain[0]);
    assert!(unasked.stderr.contains(&first) && unasked.stderr.contains("staging.sh kill"));
    assert!(!home.path("runs").exists());

    staging.run("faults.toml --deployment staging.toml --yes", |run| {
        assert!(run.assert_took_effect("kill").contains("stopped serving"));
        run.assert_took_effect("pause");
        run.finished.assert_exit(0);
        assert!(run.results.metrics.elections.leader_changes >= 1);
        assert!(
            run.results
                .not_applicable
                .contains(&"no-committed-truncation".into())
        );
        let page = run.home.read("out/report.html");
        assert!(page.contains("id=\"election-1\"") && page.contains("logs.html"));
        assert!(run.home.read("out/logs.html").contains("id=\"election-2\""));
        run.home
            .zoobreak("replay out")
            .assert_error(2, "contacts no host");
    });
    staging.assert_as_it_was().await;

    let live = staging.start_pause();
    let home = staging.home();
    (home.zoobreak("heal out --yes")).assert_error(2, "still going");
    assert!(home.read("out/owed.json").contains("resume"));
    live.signal("INT").assert_exit(3);
    staging.assert_as_it_was().await;

    staging.start_pause().signal("KILL");
    let mut heal = staging.home().command("heal out");
    let mut heal = heal.stdin(Stdio::piped()).spawn().unwrap();
    heal.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    assert!(heal.wait().unwrap().success());
    staging.assert_as_it_was().await;

    staging.heal_after_a_kill_in_mid_command();
    staging.assert_as_it_was().await;

    let secure = format!(
        "--connect {}/team --tls-ca tls.pem --tls-cert tls.pem",
        staging.secure.join(",")
    );
    let stranger = staging
        .home()
        .zoobreak(&format!("run {secure} --out refused"));
    stranger.assert_error(4, "may call for --digest-file");
    let watch = "--digest-file digest --duration 2s --workload mixed --rate 200";
    staging.run(&format!("{secure} {watch}"), |run| {
        run.finished.assert_exit(0);
        assert!(run.history.faults().is_empty());
        assert_eq!(run.check("watches").verdict, Verdict::Valid);
        shell(&run.home, "! grep -r sesame out");
    });
    staging.assert_as_it_was().await;
}

#[test]
fn what_cannot_be_done_is_refused_before_any_host_is_contacted() {
    let (home, server) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = server.local_addr().unwrap();
    let servers = format!("{address},{address},{address}");
    home.write(
        "d.toml",
        &format!("connect = '{servers}'\n[commands]\nkill = 'true'"),
    );
    home.write("typo.toml", "\n[commands]\nkil = 'true'");
    home.write(
        "sneaky.toml",
        &format!("connect = '{servers}'\nsteps = [{{ do = 'heal' }}]"),
    );
    for (arguments, words) in [
        (
            "run leader-kill --deployment d.toml",
            "needs `start` in the table",
        ),
        (
            "run leader-pause --deployment d.toml",
            "`pause` and `resume`",
        ),
        (
            "run power-loss --deployment d.toml",
            "needs servers that zoobreak starts",
        ),
        (
            "run --deployment d.toml --workload acl",
            "needs servers that",
        ),
        ("run --deployment d.toml --app true", "an application needs"),
        ("run --deployment d.toml --nodes 5", "--nodes needs servers"),
        (
            "run --deployment d.toml --digest-file d.toml",
            "user:password",
        ),
        (
            "run --deployment d.toml --tls-ca d.toml",
            "no certificate to trust",
        ),
        ("run --deployment typo.toml", "typo.toml:3: unknown `kil`"),
        ("run sneaky.toml", "unknown `connect`"),
        ("run --connect 'a;b,c'", "is no HOST:PORT"),
        ("run --tls-ca d.toml", "needs --connect"),
        ("nightly --deployment d.toml", "only `run` takes"),
    ] {
        home.zoobreak(arguments).assert_error(2, words);
    }
    home.zoobreak("run --deployment d.toml --target builtin --dry-run")
        .assert_exit(0);
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}
