//! The tail of `__consumer_offsets`. It adds what no API tells; lag never depends on it.

pub mod apply;
mod client;
mod consume;
pub mod decode;
mod tail;

pub use tail::Tail;
