//! Many runs and a summary: a comparison of settings, a search for bugs, a replay, or a shrinking.

pub mod change;
pub mod compare;
mod conclusion;
mod folder;
pub mod nightly;
mod pool;
pub mod replay;
pub mod shrink;
mod statistics;
pub mod tune;
mod write_up;

pub use conclusion::{check, conclude, logs_page, shed_data};
pub use folder::{CampaignError, CampaignFolder};
pub use pool::Pool;
