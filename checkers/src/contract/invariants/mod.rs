//! What each workload's recipe promises its user.

pub(super) mod constant_total;
pub(super) mod counter;
pub(super) mod fencing;
pub(super) mod queue;
pub(super) mod unique_ids;
