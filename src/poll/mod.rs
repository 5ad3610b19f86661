//! What is read from a cluster, how often, and in which order.

mod clock;
mod configs;
mod errand;
mod follow_up;
mod gaps;
mod groups;
mod log_size;
mod logs;
mod pace;
mod poller;
mod replicas;
mod settled;
mod sizes;
mod zookeeper;

pub use clock::Clock;
pub use follow_up::ask_leaders;
pub use logs::read_bounds;
pub use pace::ask_gently;
pub use poller::Poller;
