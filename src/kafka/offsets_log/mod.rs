//! The tail of `__consumer_offsets`. It adds what no API tells; lag never depends on it.

pub(super) mod apply;
mod client;
mod consume;
pub(super) mod decode;
mod tail;

pub use tail::Tail;
