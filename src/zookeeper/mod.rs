//! Reading ZooKeeper, and setting the offsets that it holds.

mod consumers;
mod session;
mod topics;
pub mod write;

pub use consumers::read_groups;
pub use session::{SessionError, with_session};
pub use topics::{read_overrides, read_partitions, topic_names};
