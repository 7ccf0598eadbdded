//! ZooKeeper's own log, 3.4 to 3.9.
//!
//! [`Line::split`] takes a line apart, whatever its layout. A [`MessageReader`] then says what it
//! means. Both work on bytes, so that a stray one costs only its own line.

mod layout;
mod message;
#[cfg(test)]
mod tests;
mod timestamp;

pub use layout::{Body, Line};
pub use message::{Failure, Limit, Message, MessageReader, Notification};
