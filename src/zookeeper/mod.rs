//! Reading ZooKeeper.

mod consumers;
mod session;
mod topics;

pub use consumers::read_groups;
pub use session::with_session;
pub use topics::{read_overrides, read_partitions, topic_names};
