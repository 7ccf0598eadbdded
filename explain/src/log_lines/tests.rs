use proptest::prelude::*;
use zoobreak_formats::election::PeerState;

use super::*;

/// 2026-03-01 09:30:12.345
const TIME: i64 = 1_772_357_412_345_000;
const THREAD: &str = "QuorumPeer[myid=2](plain=[0:0:0:0:0:0:0:0]:2181)(secure=disabled)";
const CLASS: &str = "org.apache.zookeeper.server.quorum.QuorumPeer";

fn layouts(message: &str) -> [String; 8] {
    let time = "2026-03-01 09:30:12,345";
    [
        format!("{time} [myid:2] - WARN  [{THREAD}:QuorumPeer@1455] - {message}"),
        format!("{time} [myid:] - INFO  [{THREAD}:o.a.z.s.q.QuorumPeer@1455] - {message}"),
        format!("{time} - ERROR [{THREAD}:QuorumPeer@1455] - {message}"),
        format!("[{time}] INFO {message} ({CLASS})"),
        format!("{time} INFO {message} ({CLASS}) [{THREAD}]"),
        format!("{time} [{THREAD}] INFO QuorumPeer - {message}"),
        format!("2026-03-01T10:30:12.345+01:00 INFO {message}\r"),
        format!("  2026-03-01T09:30:12,345Z INFO  [main] - {message}  "),
    ]
}

const PREFIXES: [(&str, &str); 8] = [
    ("", ""),
    ("2026-03-01T08:30:12.400000123Z ", ""),
    ("2026-03-01T08:30:12.400000123Z stdout F ", ""),
    ("[pod/zk-1/zk] 2026-03-01T08:30:12.4Z ", "[pod/zk-1/zk]"),
    ("zoo2-1  | ", "zoo2-1"),
    ("zoo2-1  | 2026-03-01T08:30:12.400000123Z ", "zoo2-1"),
    ("Mar  1 09:30:12 zk2 java[4711]: ", "zk2 java"),
    (
        "2026-03-01T09:30:12+0100 zk2 zkServer.sh[4711]: ",
        "zk2 zkServer.sh",
    ),
];

fn read(lines: &[&str]) -> Option<Message> {
    let mut reader = MessageReader::default();
    let messages = lines
        .iter()
        .map(|line| match Line::split(line.as_bytes()).body {
            Body::Entry { message, .. } => reader.entry(message),
            Body::Exception(text) => reader.exception(text),
            _ => None,
        });
    messages.flatten().last()
}

#[test]
fn every_layout_reads_alike_behind_every_prefix() {
    for (prefix, source) in PREFIXES {
        for layout in layouts("LEADING") {
            let text = format!("{prefix}{layout}");
            let line = Line::split(text.as_bytes());
            assert_eq!(line.source, source.as_bytes(), "{text}");
            assert!(
                matches!(line.body, Body::Entry { micros: TIME, .. }),
                "{text}"
            );
            assert_eq!(
                read(&[&text]),
                Some(Message::Role(PeerState::Leading)),
                "{text}"
            );
        }
        for layout in layouts("LEADING - LEADER ELECTION TOOK - 210 MS") {
            assert_eq!(read(&[&format!("{prefix}{layout}")]), None);
        }
        let body = |text: &str| {
            format!(
                "{:?}",
                Line::split(format!("{prefix}{text}").as_bytes()).body
            )
        };
        assert!(
            body("java.io.IOException: no: really").starts_with("Exception"),
            "{prefix}"
        );
        assert_eq!(
            body("\tat java.base/java.lang.Thread.run(Thread.java:840)"),
            "Filler"
        );
        assert_eq!(body("Using config: /conf/zoo.cfg"), "Unknown");
    }
}

#[test]
fn notifications_of_every_release_read_alike() {
    let old = "3 (n.leader), 0x10000002a (n.zxid), 0xb (n.round), FOLLOWING (n.state), 12 (n.sid)";
    let forms = [
        (format!("1 (message format version), {old}, 0x1f (n.peerEpoch) LOOKING (my state)"), true),
        (format!("2 (message format version), {old}, 0x1f (n.peerEPoch), LOOKING (my state)0 (n.config version)"), false),
        ("my state:LOOKING; n.sid:12, n.state:FOLLOWING, n.leader:3, n.round:0xb, n.peerEpoch:0x1f, \
          n.zxid:0x10000002a, message format version:0x2, n.config version:0x0".to_owned(), false),
    ];
    for (form, is_3_4) in forms {
        let expected = Notification {
            sender: 12,
            state: PeerState::Following,
            leader: 3,
            zxid: 0x1_0000_002a,
            round: 11,
            peer_epoch: 31,
            is_looking: true,
            is_3_4,
        };
        for line in layouts(&format!("Notification: {form}")) {
            assert_eq!(
                read(&[&line]),
                Some(Message::Notification(expected)),
                "{line}"
            );
        }
    }
}

#[test]
fn an_exception_takes_its_meaning_from_the_entry_before_it() {
    let timeout = "java.net.SocketTimeoutException: Read timed out";
    let following = "Exception when following the leader";
    let cases = [
        (
            following,
            timeout,
            Some(Message::LostLeader(Failure::TimedOut)),
        ),
        (
            following,
            "java.io.EOFException",
            Some(Message::LostLeader(Failure::Closed)),
        ),
        (
            following,
            "java.net.ConnectException: Connection refused",
            Some(Message::CannotReachLeader(Failure::Closed)),
        ),
        (
            following,
            "java.io.IOException: Leaders epoch, 4 is less than accepted epoch, 19",
            Some(Message::EpochBelowAccepted {
                offered: 4,
                accepted: 19,
            }),
        ),
        (
            "Unexpected exception causing shutdown while sock still open",
            timeout,
            Some(Message::LearnerTimedOut),
        ),
        (
            "Shutdown called",
            "java.lang.Exception: shutdown Leader! reason: Not sufficient followers synced, only synced with sids: [ 1 ]",
            Some(Message::QuorumLost),
        ),
        ("Exception reading or writing challenge", timeout, None),
    ];
    for (entry, exception, expected) in cases {
        assert_eq!(read(&[&layouts(entry)[0], exception]), expected, "{entry}");
    }
}

#[test]
fn a_clients_words_in_a_line_are_not_the_servers() {
    for line in layouts("Got user-level KeeperException Error Path:/a] - LEADING") {
        assert_eq!(read(&[&line]), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(8), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn a_damaged_line_yields_only_its_own_bytes(
        prefix in 0..PREFIXES.len(),
        layout in 0..8_usize,
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..4),
        cut: prop::sample::Index,
    ) {
        let message = "Notification: my state:LOOKING; n.sid:1, n.state:LOOKING, n.leader:3, n.round:0xb";
        let mut bytes = format!("{}{}", PREFIXES[prefix].0, layouts(message)[layout]).into_bytes();
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(cut.index(bytes.len() + 1));
        if let Body::Entry { message, .. } = Line::split(&bytes).body {
            prop_assert!(bytes.trim_ascii_end().ends_with(message));
            let read = MessageReader::default().entry(message);
            prop_assert!(!matches!(read, Some(Message::Notification(_))), "it lacks its zxid");
        }
    }
}
