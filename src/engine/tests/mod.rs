//! The engine on readings that a test makes up, for exact values and for replies that the simulation
//! does not give.

pub mod acks;
mod expiry;
mod hazards;
mod healthy;
pub mod incidents;
mod limits;
pub mod own_writes;
mod progress;
mod rebalances;
mod replicas;
mod reshard;
mod time;
mod verdicts;
pub mod world;
