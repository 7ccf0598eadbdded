//! What ZooKeeper promises its clients, judged by what they were told.

pub(crate) mod acls;
pub(crate) mod ephemerals;
pub(crate) mod expiring;
mod findings;
pub(crate) mod freshness;
mod grouped;
pub(crate) mod invariants;
mod ledger;
mod lifetimes;
pub(crate) mod model;
pub(crate) mod persistent_watches;
pub(crate) mod read_only;
mod refusals;
pub(crate) mod request_order;
pub(crate) mod session_order;
mod subtree;
#[cfg(test)]
mod tests;
mod versions;
pub(crate) mod watches;
pub(crate) mod writes;

pub use freshness::Staleness;
pub(crate) use ledger::{Answer, Ledger};
pub(crate) use lifetimes::Lifetimes;
