//! What is read from a cluster, how often, and in which order.

mod configs;
mod follow_up;
mod gaps;
mod groups;
mod logs;
mod poller;
mod zookeeper;

use std::time::SystemTime;

pub use poller::Poller;

use crate::model::Timestamp;

/// The wall clock, which record timestamps and deadlines are compared with.
pub fn now() -> Timestamp {
    SystemTime::now().into()
}
