//! Reading ZooKeeper.

mod consumers;
mod session;

pub use consumers::read_groups;
pub use session::with_session;
