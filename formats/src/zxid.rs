//! A zxid is an epoch in the high half and a counter in the low half.

pub const fn new(epoch: i64, counter: u32) -> i64 {
    epoch << 32 | counter as i64
}

pub const fn epoch(zxid: i64) -> i64 {
    zxid >> 32
}

pub const fn counter(zxid: i64) -> u32 {
    zxid as u32
}
