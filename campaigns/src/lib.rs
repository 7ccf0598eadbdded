//! Many runs and a summary.

mod conclusion;

pub use conclusion::conclude;
