//! The client, and what clients do.
//!
//! The client is our own because a history needs what others hide: whether a request was sent,
//! the zxid of each reply, and every change of server. Everything here runs on one thread.

mod admin;
mod ask;
mod chroot;
mod client;
mod connection;
mod crowd;
mod entrance;
mod expected;
mod guest;
mod identity;
mod in_flight;
mod journal;
mod kinds;
mod quota;
mod sasl;
mod steps;
mod tls;
mod translate;
mod tree;
mod watches;
mod worker;
mod writes;

pub use admin::Admin;
pub use client::{Client, CutOff, Route, Stopped};
pub use crowd::{Crowd, Load};
pub use entrance::Entrance;
pub use expected::{Comparison, Expected};
pub use guest::Guest;
pub use journal::Journal;
pub use sasl::SaslLogin;
pub use tls::Tls;
pub use tree::{Tree, TreeReader, preload};
pub use writes::{Left, Write};

/// Every znode that a run makes is under this one.
pub const ROOT: &str = "/zoobreak";
