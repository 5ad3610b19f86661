//! Names, offsets, times, unknowns and readings: the plain data that every other module shares.

pub mod ack;
pub mod address;
pub mod clock;
pub mod configs;
pub mod expiry;
pub mod filter;
pub mod hazard;
pub mod incident;
pub mod ledger;
pub mod moves;
pub mod names;
pub mod note;
pub mod observer;
pub mod past;
pub mod policy;
pub mod progress;
pub mod rhythm;
pub mod selection;
pub mod shard;
pub mod snapshot;
pub mod spelled;
pub mod subject;
pub mod units;
pub mod unknown;
pub mod wanted;
pub mod writes;
