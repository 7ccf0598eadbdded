//! What each workload's recipe promises its user.

pub(crate) mod constant_total;
pub(crate) mod counter;
pub(crate) mod fencing;
pub(crate) mod queue;
pub(crate) mod unique_ids;
