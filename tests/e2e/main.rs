//! The built binary against real brokers. Run with `scripts/test`, which fetches them.

mod alerting;
mod commands;
mod cost;
mod expiry;
mod faults;
mod golden;
mod hazards;
mod history;
mod incidents;
mod lag;
mod lifecycle;
mod old_brokers;
mod permissions;
mod production;
mod prometheus;
mod reshard;
mod retention;
mod rewind;
mod shards;
mod state;
mod status_page;
mod stories;
mod support;
mod writes;
mod zookeeper;
