//! What is known of one cluster.

pub mod memory;
pub mod time_index;
