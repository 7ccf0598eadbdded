use zoobreak_jepsen::files::{BadLine, Function, Outcome, Value, parse, read_file};

const MAPS: &str = "\
{:process 0, :type :invoke, :f :write, :value 12}
{:process :nemesis, :type :info, :f :start, :value {\"n1\" #{\"n2\"}}}
{:process 1, :type :invoke, :f :cas, :value [12 3]}
{:process 0, :type :ok, :f :write, :value 12}
{:process 1, :type :info, :f :cas, :value :timed-out}
{:process 0, :type :invoke, :f :read, :value nil}
{:process 0, :type :ok, :f :read, :value 12}
";

const JSON_LINES: &str = r#"{"process":0,"type":"invoke","f":"write","value":12}
{"process":"nemesis","type":"info","f":["start"],"value":{"n1":["n2"]}}
{"process":1,"type":"invoke","f":"cas","value":[12,3]}
{"process":0,"type":"ok","f":"write","value":12}
{"process":1,"type":"info","f":"cas","value":"timed-out"}
{"process":0,"type":"invoke","f":"read"}
{"process":0,"type":"ok","f":"read","value":12}
"#;

const LOG: &str = "\
INFO  jepsen.util - 0\t:invoke\t:write\t12
INFO  jepsen.util - :nemesis\t:info\t:start\tCut off {:n1
[2020-01-01 10:00:00] INFO [jepsen worker 1] jepsen.util: 1  :invoke :cas  [12 3]
INFO [2020-01-01 10:00:00] jepsen worker 0 - jepsen.print 0\t:ok\t:write\t12
1\t:info\t:cas\t:timed-out\tindeterminate: (read timed out
0\t:invoke\t:read\tnil
0\t:ok\t:read\t12
";

fn forms() -> [String; 6] {
    let array = format!("[{}]", JSON_LINES.trim_end().replace('\n', ",\n"));
    let records = MAPS.replace("{:process", "#jepsen.history.Op{:process");
    [
        format!("[{}]", MAPS.trim_end()),
        format!("({})", records.trim_end()),
        array,
        MAPS.into(),
        JSON_LINES.into(),
        LOG.into(),
    ]
}

fn refusal(text: &str) -> BadLine {
    parse(text).expect_err(text)
}

#[test]
fn every_form_gives_the_same_operations() {
    let ops = parse(MAPS).unwrap();
    let summary: Vec<_> = ops
        .iter()
        .map(|op| (&op.f, op.value.to_string(), op.outcome, op.invoked.line))
        .collect();
    let expected = [
        (&Function::Write, "12".into(), Outcome::Ok, 1),
        (&Function::Cas, "[12 3]".into(), Outcome::Info, 3),
        (&Function::Read, "12".into(), Outcome::Ok, 6),
    ];
    assert_eq!(summary, expected);
    for form in forms() {
        assert_eq!(parse(&form).as_ref(), Ok(&ops), "{form}");
        let saved_on_windows = format!("\u{feff}{}\r\n\r\n", form.replace('\n', " \r\n"));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, saved_on_windows).unwrap();
        assert_eq!(read_file(file.path()).unwrap(), ops, "{form}");
    }
}

#[test]
fn a_named_process_is_a_client_only_if_it_invokes() {
    for form in forms() {
        assert_eq!(
            parse(&form.replace("nemesis", "reconfigurer")),
            parse(MAPS),
            "{form}"
        );
    }
    let maps = parse(
        &MAPS
            .replace("process 0", "process :a")
            .replace("process 1", "process :b"),
    )
    .unwrap();
    let log = LOG
        .replace("0\t", ":a\t")
        .replace("1\t", ":b\t")
        .replace(" 1  ", " :b ");
    assert_eq!(parse(&log).unwrap(), maps);
    assert_eq!(maps.len(), 3);
    assert_eq!(maps[1].completed.map(|place| place.line), Some(5));
    assert!(
        refusal("{:process :a :type :ok :f :read}")
            .cause
            .contains("did not invoke")
    );
}

#[test]
fn a_file_cut_anywhere_but_between_lines_is_refused() {
    for (index, form) in forms().iter().enumerate() {
        let bracketed = index < 3;
        for end in 0..form.len() {
            let (kept, lost) = form.split_at(end);
            let between_lines = kept.ends_with('\n') || lost.starts_with('\n');
            if bracketed || !between_lines {
                let last_line = kept.lines().count().max(1) as u32;
                assert_eq!(refusal(kept).line, last_line, "{kept}");
            }
        }
    }
}

#[test]
fn clojures_rarer_syntax_is_read() {
    let text = r#"; a comment
        #_{:process 9} {:type :invoke :f :write :process 0 :rate ##Inf :c \} :re #"a\"]"
         :at #inst "2020" :e #object[Foo 0x1f "é"] :ns #:a{:b 1/2} :value #_ 1 #{2N 1}}"#;
    let ops = parse(text).unwrap();
    assert_eq!(ops[0].value, Value::pair(Value::Int(1), Value::Int(2)));
    assert_eq!((ops[0].invoked.line, ops[0].completed), (2, None));
}

#[test]
fn what_is_not_a_history_is_refused_with_its_line_and_cause() {
    let invoke = "{:process 0 :type :invoke :f :read}\n";
    let cases = [
        (" \n".into(), 1, "empty"),
        ("[]".into(), 1, "no client operation"),
        ("tickTime=2000\n".into(), 1, "no client operation"),
        ("{\"name\": \"x\"}".into(), 1, "has no process"),
        (format!("{invoke}{invoke}"), 2, "invokes again"),
        (invoke.replace("invoke", "ok"), 1, "did not invoke"),
        (invoke.replace("invoke", "okay"), 1, "not invoke, ok"),
        (
            format!("{invoke}{{:process 0 :type :ok :f :add}}"),
            2,
            "invoked a read",
        ),
        (format!("[{invoke}]\n[]"), 3, "more text"),
        (format!("{invoke}42"), 2, "expected a map"),
        (format!("{invoke}{{\"f\":\n}}"), 3, "bad JSON"),
        (format!("{{:value {}", "[".repeat(100_000)), 1, "nest over"),
        (format!("{{:value {}", "#_".repeat(100_000)), 1, "nest over"),
    ];
    for (text, line, cause) in cases {
        let bad = refusal(&text);
        assert!(bad.line == line && bad.cause.contains(cause), "{bad}");
    }
}
