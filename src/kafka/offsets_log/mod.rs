//! The tail of `__consumer_offsets`. It adds what no API tells; lag never depends on it.

pub mod apply;
pub(super) mod batches;
mod client;
mod consume;
pub mod decode;
mod direct;
mod fetch;
mod tail;

pub use tail::Tail;
