//! Ids and times.

/// A server's id.
pub(crate) type Sid = i64;
pub(crate) type Millis = u64;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Time {
    /// Drives every timer.
    pub(crate) monotonic: Millis,
    /// Only stamps transactions and seeds session ids.
    pub(crate) wall_ms: i64,
}
