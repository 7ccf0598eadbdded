//! The numbers and votes in a message.

use zoobreak_formats::election::PeerState;

use super::Notification;

pub(super) fn notification(text: &str) -> Option<Notification> {
    let is_new = text.starts_with("my state:");
    let is_3_4 = !is_new && text.contains("(n.peerEpoch)");
    let [sender, state, leader, zxid, round, peer_epoch] = if is_new {
        // `my state:LOOKING; n.sid:1, n.state:LOOKING, n.leader:1, ...`
        let mut values = text.split(':').skip(2);
        let [sender, state, leader, round, epoch, zxid] = [(); 6].map(|()| values.next());
        [sender, state, leader, zxid, round, epoch]
    } else {
        // `2 (message format version), 1 (n.leader), 0x0 (n.zxid), ...`
        let mut values = text
            .split(", ")
            .skip_while(|value| !value.ends_with("(n.leader)"));
        let [leader, zxid, round, state, sender, epoch] = [(); 6].map(|()| values.next());
        [sender, state, leader, zxid, round, epoch]
    };
    let state = match state?.get(..4)? {
        "LOOK" => PeerState::Looking,
        "FOLL" => PeerState::Following,
        "LEAD" => PeerState::Leading,
        "OBSE" => PeerState::Observing,
        _ => return None,
    };
    Some(Notification {
        sender: decimal(sender?)?,
        state,
        leader: decimal(leader?)?,
        zxid: hex(zxid?)?,
        round: hex(round?)?,
        peer_epoch: hex(peer_epoch?)?,
        is_looking: match is_new {
            true => text.starts_with("my state:LOOKING"),
            false => text.contains("LOOKING (my state)"),
        },
        is_3_4,
    })
}

pub(super) fn after<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    Some(text.split_once(words)?.1)
}

/// The number that `text` starts with.
pub(super) fn decimal<T: std::str::FromStr>(text: &str) -> Option<T> {
    let text = text.trim_start();
    let length = text
        .bytes()
        .take_while(|byte| byte.is_ascii_digit() || *byte == b'-')
        .count();
    text[..length].parse().ok()
}

/// Java prints a negative number as its 64 bits.
pub(super) fn hex(text: &str) -> Option<i64> {
    bare_hex(text.trim_start().strip_prefix("0x")?)
}

pub(super) fn bare_hex(text: &str) -> Option<i64> {
    let length = text.bytes().take_while(u8::is_ascii_hexdigit).count();
    u64::from_str_radix(&text[..length], 16)
        .ok()
        .map(u64::cast_signed)
}
