use zoobreak_history::{
    CreateMode, Entry, Event, Failure, History, Invocation, Outcome, Reply, Request, RunInfo, Stat,
    Zxid,
};
use zoobreak_jepsen::files::{Format, export, parse};

/// One client's operations, one after another.
fn history(ops: Vec<(Request, Outcome)>) -> History {
    let events = ops
        .into_iter()
        .zip(0..)
        .flat_map(|((request, outcome), op)| {
            let call = Invocation {
                op,
                client: 7,
                session: 1,
                node: 2,
                request,
            };
            [Event::Invoke(call), Event::Complete { op, outcome }]
        });
    let entries = events.zip(1..).map(|(event, at)| Entry { at, event });
    History {
        entries: entries.collect(),
    }
}

fn exported(workload: &str, history: &History, format: Format) -> String {
    let info = RunInfo {
        workload: workload.parse().unwrap(),
        ..RunInfo::default()
    };
    let mut text = Vec::new();
    export(&info, history, format, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn register(other_key: &str) -> History {
    let (path, zxid) = (|key| format!("/zoobreak/register/{key}").into(), Zxid(1));
    let ok = |reply| Outcome::Ok { zxid, reply };
    let missing = Outcome::Failed {
        zxid,
        error: Failure::NoNode,
    };
    let unknown = Outcome::Unknown {
        reason: "closed".into(),
    };
    let get = |key| Request::Get {
        path: path(key),
        watch: false,
    };
    let create = Request::Create {
        path: path("0"),
        value: 5,
        mode: CreateMode::Persistent,
    };
    let cas = Request::Set {
        path: path("0"),
        value: 6,
        version: Some(0),
    };
    let stat = Stat {
        version: 1,
        ..Stat::default()
    };
    history(vec![
        (get(other_key), missing),
        (
            create,
            ok(Reply::Created {
                path: path("0"),
                stat: None,
            }),
        ),
        (Request::Sync { path: path("0") }, ok(Reply::Done)),
        (cas, unknown),
        (
            get("0"),
            ok(Reply::Data {
                value: Some(6),
                stat,
            }),
        ),
    ])
}

#[test]
fn a_register_run_becomes_a_cas_register_history() {
    let expected = "\
{:index 0, :time 1000, :type :invoke, :process 0, :f :read, :value nil, :node 2}
{:index 1, :time 2000, :type :ok, :process 0, :f :read, :value nil, :node 2}
{:index 2, :time 3000, :type :invoke, :process 0, :f :write, :value 5, :node 2}
{:index 3, :time 4000, :type :ok, :process 0, :f :write, :value 5, :node 2}
{:index 4, :time 7000, :type :invoke, :process 0, :f :cas, :value [5 6], :node 2}
{:index 5, :time 8000, :type :info, :process 0, :f :cas, :value [5 6], :node 2}
{:index 6, :time 9000, :type :invoke, :process 1, :f :read, :value nil, :node 2}
{:index 7, :time 10000, :type :ok, :process 1, :f :read, :value 6, :node 2}
";
    assert_eq!(exported("register", &register("0"), Format::Edn), expected);
}

#[test]
fn both_formats_read_back_with_keys_or_paths() {
    let cases = [
        ("register", "[0 [5 6]]"),
        ("mixed", r#"["/zoobreak/register/0" 6]"#),
    ];
    for (workload, value) in cases {
        for format in [Format::Edn, Format::Json] {
            let ops = parse(&exported(workload, &register("1"), format)).unwrap();
            assert_eq!(ops[ops.len() - 2].value.to_string(), value);
        }
    }
}

#[test]
fn an_empty_history_is_still_json() {
    let text = exported("set", &History::default(), Format::Json);
    assert_eq!(serde_json::from_str::<Vec<()>>(&text).unwrap(), []);
}
