//! Faults leave values absent at worst, and nothing behind.

mod brokers;
mod clock;
mod witness;
