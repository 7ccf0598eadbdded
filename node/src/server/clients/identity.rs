//! Session ids and passwords, made as ZooKeeper makes them.

use crate::units::Sid;

/// The server's id in the top byte, then 40 bits of milliseconds, then a counter.
#[derive(Debug)]
pub(super) struct SessionIds(i64);

impl SessionIds {
    pub(super) fn new(sid: Sid, started_at_ms: i64) -> Self {
        Self(sid << 56 | (started_at_ms & ((1 << 40) - 1)) << 16)
    }

    pub(super) fn next(&mut self) -> i64 {
        self.0 = self.0.wrapping_add(1);
        self.0
    }
}

/// Passwords are not replicated: every server derives them from the id with `java.util.Random`.
pub(super) fn password(session: i64) -> Vec<u8> {
    const SECRET: i64 = 0xB341_5C00;
    const MULTIPLIER: i64 = 0x5_DEEC_E66D;
    let mut state = session ^ SECRET ^ MULTIPLIER;
    let next_int = |_| {
        state = state.wrapping_mul(MULTIPLIER).wrapping_add(11);
        ((state >> 16) as u32).to_le_bytes()
    };
    (0..4).flat_map(next_int).collect()
}

#[cfg(test)]
mod tests {
    use zoobreak_formats::Jute;
    use zoobreak_formats::client::ConnectResponse;

    #[test]
    fn the_password_is_the_one_zookeeper_gave() {
        let recorded = include_bytes!("../../../../formats/tests/recorded/client-replies.bin");
        let response = ConnectResponse::from_bytes(&recorded[4..]).unwrap();
        assert_eq!(super::password(response.session), response.password);
    }
}
