//! The built binary against real brokers. Run with `scripts/test`, which fetches them.

mod alerting;
mod expiry;
mod faults;
mod lag;
mod lifecycle;
mod permissions;
mod production;
mod prometheus;
mod retention;
mod support;
mod zookeeper;
