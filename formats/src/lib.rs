//! ZooKeeper's formats on the wire and on disk.
//!
//! Records implement [`Jute`]: `T::decode(bytes)` gives a value and the number of bytes it took,
//! or says whether the input is [`DecodeError::Incomplete`] or [`DecodeError::Malformed`].

pub mod client;
pub mod config;
pub mod data_dir;
pub mod editing;
pub mod election;
pub mod jute;
pub mod log_lines;
pub mod properties;
pub mod quorum;
pub mod rollout;
pub mod snapshot;
pub mod spelling;
pub mod timeouts;
pub mod txn;
pub mod txn_log;
pub mod zxid;

pub use jute::{DecodeError, Jute};
