//! Handwritten histories, each lawful one beside the damage that makes it a violation.

mod acls;
mod ephemerals;
mod expiring;
mod invariants;
mod model;
mod persistent_watches;
mod reads;
mod script;
mod sessions;
mod watches;
mod writes;
