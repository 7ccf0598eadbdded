//! ZooKeeper's own log, 3.4 to 3.9.
//!
//! [`Line::split`] takes a line apart, whatever its layout. A [`MessageReader`] then says what it
//! means. Both work on bytes, so that a stray one costs only its own line.

mod layout;
mod message;
mod prefix;
mod reader;
#[cfg(test)]
mod tests;
mod thread;
mod timestamp;
mod values;

pub use layout::{Body, Level, Line, Parts};
pub use message::{Failure, Limit, Message, Notification};
pub use reader::MessageReader;
