//! The assessment, fed with snapshots that a test makes up and a clock that it moves.

mod expiry;
mod hazards;
mod healthy;
pub mod incidents;
mod limits;
mod progress;
mod time;
pub mod world;
