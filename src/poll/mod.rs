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

use crate::model::{Span, Timestamp};

/// The wall clock, which record timestamps and deadlines are compared with.
pub fn now() -> Timestamp {
    let since_epoch = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Timestamp(0) + Span::from(since_epoch)
}
