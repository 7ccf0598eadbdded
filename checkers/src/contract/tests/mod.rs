//! Handwritten histories, each lawful one beside the damage that makes it a violation.

mod ephemerals;
mod invariants;
mod reads;
mod script;
mod watches;
mod writes;
