//! Clients that other people wrote.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use zoobreak_formats::client::Mode;
use zookeeper_client::{Acls, Client, CreateMode, Error, EventType};

use super::loopback::{Ensemble, Server};

fn hosts(ensemble: &Ensemble) -> String {
    [1, 2, 3]
        .map(|id| ensemble.address(id).to_string())
        .join(",")
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zkcli_manages_znodes() {
    let ensemble = Ensemble::serving(3, Server::Builtin, "");
    let mut shell = Command::new("/usr/share/zookeeper/bin/zkCli.sh");
    shell
        .args(["-server", &hosts(&ensemble)])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut shell = shell.spawn().unwrap();
    let commands = "create /a one\ncreate -s -e /a/b two\nget -w /a\nset /a three\nget -s /a\nls /a\n\
                    delete /a\ndeleteall /a\nls /\nquit\n";
    shell
        .stdin
        .take()
        .unwrap()
        .write_all(commands.as_bytes())
        .unwrap();
    let output = shell.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    for expected in [
        "Created /a/b0000000000",
        "type:NodeDataChanged path:/a",
        "three",
        "dataVersion = 1",
        "[b0000000000]",
        "Node not empty: /a",
        "[zookeeper]",
    ] {
        assert!(text.contains(expected), "no {expected:?} in {text}");
    }
}

#[tokio::test]
async fn the_zookeeper_client_crate_keeps_its_session_and_watch_through_a_leader_kill() {
    let mut ensemble = Ensemble::serving(3, Server::Builtin, "");
    let client = Client::connect(&hosts(&ensemble)).await.unwrap();
    let options = CreateMode::EphemeralSequential.with_acls(Acls::anyone_all());
    let (stat, sequence) = client.create("/e", b"one", &options).await.unwrap();
    assert_eq!(stat.ephemeral_owner, client.session_id().0);
    let path = format!("/e{sequence}");
    let (.., watcher) = client.get_and_watch_data(&path).await.unwrap();

    ensemble.kill(ensemble.node_in(Mode::Leader));
    while let Err(error) = client.sync("/").await {
        assert!(
            !matches!(error, Error::SessionExpired | Error::ClientClosed),
            "{error}"
        );
    }

    let mut multi = client.new_multi_writer();
    multi.add_check_version(&path, 0).unwrap();
    multi.add_set_data(&path, b"two", None).unwrap();
    multi.add_create("/f", b"", &options).unwrap();
    multi.commit().await.unwrap();
    assert_eq!(
        watcher.changed().await.event_type,
        EventType::NodeDataChanged
    );
    assert_eq!(client.get_data(&path).await.unwrap().0, b"two");
    assert_eq!(client.delete(&path, Some(0)).await, Err(Error::BadVersion));
}

#[test]
#[ignore = "needs kazoo, which scripts/test installs"]
fn kazoos_recipes_hold_through_a_leader_kill() {
    let mut ensemble = Ensemble::serving(3, Server::Builtin, "");
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = Command::new(root.join("target/venv/bin/python"));
    python
        .arg(root.join("tests/e2e/builtin_node/kazoo_recipes.py"))
        .arg(hosts(&ensemble));
    let mut python = python
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(python.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "kill the leader");
    ensemble.kill(ensemble.node_in(Mode::Leader));
    drop(python.stdin.take());
    assert!(python.wait().unwrap().success());
}
