//! Tests through the binary, as a user without root would run it.
//!
//! Those that need ZooKeeper or another package are ignored; `scripts/test` installs and runs them.

mod builtin_node;
mod command_line;
mod disks_and_traps;
mod incidents;
mod interruption;
mod jepsen_files;
mod known_bugs;
mod scenarios;
mod support;
mod workloads;
