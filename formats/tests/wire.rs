//! The wire formats, against connections recorded from ZooKeeper 3.8.0.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zoobreak_formats::client::*;
use zoobreak_formats::election::{Handshake, Notification, PeerState};
use zoobreak_formats::jute::split_frame;
use zoobreak_formats::quorum::{LearnerInfo, Packet, PacketKind, SnapScanner};
use zoobreak_formats::snapshot::Snapshot;
use zoobreak_formats::txn::Txn;
use zoobreak_formats::txn_log::LogReader;
use zoobreak_formats::{DecodeError, Jute};

const REQUESTS: &[u8] = include_bytes!("recorded/client-requests.bin");
const REPLIES: &[u8] = include_bytes!("recorded/client-replies.bin");
const ELECTION: &[u8] = include_bytes!("recorded/election-dialler.bin");
const FROM_LEADER: &[u8] = include_bytes!("recorded/leader-to-learner.bin");
const FROM_LEARNER: &[u8] = include_bytes!("recorded/learner-to-leader.bin");

fn frames(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut frames = Vec::new();
    while !bytes.is_empty() {
        let (frame, size) = split_frame(bytes, MAX_REQUEST_BYTES).unwrap();
        frames.push(frame);
        bytes = &bytes[size..];
    }
    frames
}

fn packets(bytes: &[u8], chunk_size: usize) -> Result<Vec<Packet>, DecodeError> {
    let (mut packets, mut buffer, mut snapshot) = (Vec::new(), Vec::new(), None::<SnapScanner>);
    for chunk in bytes.chunks(chunk_size) {
        buffer.extend(chunk);
        loop {
            if let Some(scanner) = &mut snapshot {
                let Some(size) = scanner.feed(&buffer)? else {
                    buffer.clear();
                    break;
                };
                buffer.drain(..size);
                snapshot = None;
            }
            let (packet, size) = match Packet::decode(&buffer) {
                Err(DecodeError::Incomplete) => break,
                decoded => decoded?,
            };
            buffer.drain(..size);
            snapshot = (packet.kind == PacketKind::Snap).then(SnapScanner::default);
            packets.push(packet);
        }
    }
    Ok(packets)
}

#[test]
fn connecting_round_trips() {
    let (request, reply) = (frames(REQUESTS)[0], frames(REPLIES)[0]);
    assert_eq!(
        ConnectRequest::from_bytes(request).unwrap().to_bytes(),
        request
    );
    let response = ConnectResponse::from_bytes(reply).unwrap();
    assert_eq!((response.timeout_ms, response.session >> 56), (10_000, 2));
    assert_eq!(response.to_bytes(), reply);
}

#[test]
fn every_request_and_reply_round_trips() {
    let mut opcodes = std::collections::BTreeMap::new();
    for frame in &frames(REQUESTS)[1..] {
        let (header, size) = RequestHeader::decode(frame).unwrap();
        let request = Request::from_body(header.opcode, &frame[size..]).unwrap();
        assert_eq!(&request.to_frame(header.xid)[4..], *frame);
        opcodes.insert(header.xid, header.opcode);
    }
    let (mut errors, mut events) = (Vec::new(), Vec::new());
    for frame in &frames(REPLIES)[1..] {
        let (header, body) = (
            ReplyHeader::from_bytes(frame).unwrap(),
            &frame[ReplyHeader::SIZE..],
        );
        if header.xid == xid::WATCH_EVENT {
            let event = WatchEvent::from_bytes(body).unwrap();
            assert_eq!(event.to_bytes(), body);
            events.push((event.kind, event.path));
        } else if let Some(code) = header.error() {
            errors.push(code.to_string());
        } else {
            let response = Response::from_body(opcodes[&header.xid], body).unwrap();
            let mut written = Vec::new();
            response.write_body(&mut written);
            assert_eq!(written, body);
            errors.extend(response.multi_error().map(|code| code.to_string()));
        }
    }
    assert_eq!(errors, ["NoNode", "BadVersion", "NodeExists"]);
    assert_eq!(events, [(EventKind::DataChanged, "/a".to_owned())]);
}

#[test]
fn srvr_gives_the_mode_and_zxid() {
    let expected = Srvr {
        version: "3.8.0".into(),
        mode: Mode::Leader,
        zxid: 0x10000000d,
    };
    assert_eq!(
        Srvr::parse(include_str!("recorded/srvr.txt")),
        Some(expected)
    );
    assert_eq!(Srvr::parse(NOT_SERVING), None);
}

#[test]
fn dump_gives_the_global_sessions_only_if_it_lists_them_all() {
    let read = |text: &str| Dump::parse(text).map(|it| (Vec::from_iter(it.sessions), it.is_leader));
    let all = vec![0x10002f544d30000, 0x20002f544d20000, 0x30002f544d80000];
    let upgraded = vec![0x10002f5552c0000];
    for (text, sessions, is_leader) in [
        (include_str!("recorded/dump-follower.txt"), &all, false),
        (include_str!("recorded/dump-leader.txt"), &all, true),
        (
            include_str!("recorded/dump-follower-local.txt"),
            &upgraded,
            false,
        ),
        (
            include_str!("recorded/dump-leader-local.txt"),
            &upgraded,
            true,
        ),
    ] {
        assert_eq!(read(text), Some((sessions.clone(), is_leader)));
        let skipping = text.replacen(&format!("{:#x}", sessions[0]), "", 1);
        assert_eq!(read(&skipping), None);
        assert_eq!(read(&text[..text.find("ephemeral").unwrap() - 9]), None);
    }
    assert_eq!(read(NOT_SERVING), None);
}

#[test]
fn a_handshake_and_a_vote_round_trip() {
    let (handshake, size) = Handshake::decode(ELECTION).unwrap();
    assert_eq!(
        handshake,
        Handshake {
            sid: 3,
            address: Some("127.0.0.1:23023".into())
        }
    );
    let vote = Notification::from_bytes(&ELECTION[size..]).unwrap();
    assert_eq!(
        (vote.state, vote.leader, vote.round),
        (PeerState::Looking, 3, 1)
    );
    assert!(vote.config.ends_with(":participant\nversion=0"));
    assert_eq!([handshake.to_bytes(), vote.to_bytes()].concat(), ELECTION);
    for end in size..ELECTION.len() {
        assert_eq!(
            Notification::decode(&ELECTION[size..end]),
            Err(DecodeError::Incomplete)
        );
    }
}

#[test]
fn the_shortest_vote_takes_its_epoch_from_the_zxid() {
    let vote = Notification::from_bytes(&((1, 2i64), (0x500000007i64, 9i64)).to_frame()).unwrap();
    assert_eq!((vote.peer_epoch, vote.round, vote.version), (5, 9, 0));
}

#[test]
fn a_stream_skips_the_snapshot_however_it_is_cut() {
    use PacketKind::{Commit, LeaderInfo, NewLeader, Proposal, Snap, UpToDate};
    let whole = packets(FROM_LEADER, FROM_LEADER.len()).unwrap();
    let kinds: Vec<_> = whole
        .iter()
        .map(|p| p.kind)
        .filter(|kind| *kind != PacketKind::Ping)
        .collect();
    assert_eq!(
        kinds[..6],
        [LeaderInfo, Snap, NewLeader, UpToDate, Proposal, Commit]
    );
    for chunk_size in 1..100 {
        assert_eq!(packets(FROM_LEADER, chunk_size).unwrap(), whole);
    }
    let proposal = whole.iter().find(|packet| packet.kind == Proposal).unwrap();
    assert_eq!(proposal.txn_header().unwrap().zxid, proposal.zxid);
}

#[test]
fn a_learner_introduces_itself() {
    let first = &packets(FROM_LEARNER, 7).unwrap()[0];
    let expected = LearnerInfo {
        sid: 3,
        protocol_version: 0x10000,
        config_version: 0,
    };
    assert_eq!(
        (first.kind, first.payload()),
        (PacketKind::FollowerInfo, Ok(expected))
    );
    assert!(FROM_LEARNER.starts_with(&first.to_bytes()));
}

#[test]
fn an_absurd_length_is_malformed_not_awaited() {
    let packet = ((2, 1i64), i32::MAX).to_bytes();
    assert!(matches!(
        Packet::decode(&packet),
        Err(DecodeError::Malformed(_))
    ));
    assert!(matches!(
        split_frame(b"srvr", MAX_REQUEST_BYTES),
        Err(DecodeError::Malformed(_))
    ));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_input_never_panics(
        source in prop::sample::select(vec![REQUESTS, REPLIES, ELECTION, FROM_LEADER]),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..8),
        start: prop::sample::Index,
        opcode in -11..22,
    ) {
        let mut bytes = source.to_vec();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        let _ = packets(&bytes, 13);
        let bytes = &bytes[start.index(bytes.len())..];
        let _ = (Request::from_body(opcode, bytes), Response::from_body(opcode, bytes));
        let _ = (Handshake::decode(bytes), Notification::decode(bytes), Txn::from_bytes(bytes));
        let _ = (Snapshot::decode(bytes), LogReader::new(bytes).count());
    }
}
