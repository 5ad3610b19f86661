//! Talking to Kafka: questions over the wire protocol, and the tail of the offsets topic.

mod consumer_protocol;
pub mod examine;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod offsets_log;
mod reader;
pub mod security;
mod transport;
pub mod wire;
pub mod write;
