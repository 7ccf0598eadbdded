use zoobreak_history::CreateMode::{Persistent, Sequential};
use zoobreak_history::{Event, ReplicaPart, Reply, Request, Round, Znode, paths};

use super::script::{Script, data, delete, get, set, stat};

#[test]
fn a_counter_counts_each_increment_once() {
    let path = "/zoobreak/counter/0";
    let mut script = Script::with(&[path]);
    script
        .set(1, path, 1, 2, 1)
        .read(2, path, 0, 1, 0)
        .passes("counter");
    script
        .clone()
        .set(2, path, 1, 3, 2)
        .fails("counter", "increment-lost");
    script
        .clone()
        .read(2, path, 2, 3, 2)
        .fails("counter", "miscounted");
    script.send(1, set(path, 2, Some(1)));
    script
        .read(2, path, 2, 3, 2)
        .set(2, path, 3, 4, 3)
        .passes("counter");
}

#[test]
fn a_queue_is_first_in_first_out() {
    let [a, b, c] = [1, 2, 3].map(|n| format!("{}/item-{n:010}", paths::QUEUE));
    let mut script = Script::default();
    script
        .create(1, &a, 10, Sequential, 1)
        .create(1, &b, 20, Sequential, 2);
    script
        .clone()
        .ok(2, delete(&b), 3, Reply::Done)
        .fails("queue", "overtaken");
    script
        .clone()
        .ok(2, get(&c, false), 3, data(20, stat(3, 3, 0)))
        .fails("queue", "duplicated");
    script
        .clone()
        .ok(2, get(&c, false), 3, data(30, stat(3, 3, 0)))
        .fails("queue", "never-enqueued");
    script.send(3, delete(&a));
    script.ok(2, delete(&b), 4, Reply::Done).passes("queue");
    script
        .ok(1, delete(&b), 5, Reply::Done)
        .fails("queue", "dequeued-twice");
}

#[test]
fn sequence_numbers_are_unique_and_rise() {
    let then = |path| {
        let mut script = Script::default();
        script
            .create(1, "/a/0000000005", 0, Sequential, 1)
            .create(2, path, 0, Sequential, 2)
            .clone()
    };
    then("/a/0000000007").passes("unique-ids");
    then("/b/0000000005").passes("unique-ids");
    then("/a/0000000005").fails("unique-ids", "repeated");
    then("/a/0000000004").fails("unique-ids", "went-back");
}

#[test]
fn fencing_tokens_never_fall() {
    let then = |client, token| {
        let mut script = Script::with(&[paths::FENCED]);
        script
            .set(1, paths::FENCED, 5, 2, 1)
            .set(client, paths::FENCED, token, 3, 2)
            .clone()
    };
    then(1, 5).passes("fencing");
    then(2, 6).passes("fencing");
    then(2, 5).fails("fencing", "token-shared");
    then(2, 4).fails("fencing", "token-went-back");
}

const FROM: &str = "/zoobreak/multi/0";
const TO: &str = "/zoobreak/multi/1";

fn accounts() -> Script {
    let mut script = Script::default();
    script
        .create(1, FROM, 100, Persistent, 1)
        .create(1, TO, 100, Persistent, 2);
    script
}

#[test]
fn a_transfer_of_unknown_outcome_is_whole_or_nothing() {
    let mut script = accounts();
    script.send(
        1,
        Request::Multi([set(FROM, 90, Some(0)), set(TO, 110, Some(0))].into()),
    );
    script.read(2, FROM, 90, 3, 1).passes("constant-total");
    let mut whole = script.clone();
    whole
        .ok(2, get(TO, false), 3, data(110, stat(2, 3, 1)))
        .passes("constant-total");
    script.ok(2, set(TO, 100, Some(0)), 4, Reply::Stat(stat(2, 4, 1)));
    script.fails("constant-total", "total-changed");
}

#[test]
fn each_replica_ends_with_the_total() {
    let ending = |amounts: [i64; 2]| {
        let znode = |(path, amount): (&str, i64)| Znode {
            path: path.into(),
            value: Some(amount),
            stat: stat(1, 1, 0),
        };
        let part = ReplicaPart {
            node: 1,
            round: Round::AfterHeal,
            znodes: [FROM, TO].into_iter().zip(amounts).map(znode).collect(),
            last: true,
            settled: true,
        };
        accounts().event(Event::Replica(Box::new(part))).clone()
    };
    ending([90, 110]).passes("constant-total");
    ending([90, 100]).fails("constant-total", "total-changed");
}
