//! offsetwatch: a Prometheus exporter for Kafka that warns before a consumer loses its place.
//!
//! `docs/architecture.md` says how the modules fit together.

#![forbid(unsafe_code)]
#![cfg_attr(fuzzing, no_main, allow(dead_code))]

mod app;
mod assess;
mod cli;
mod config;
mod domain;
mod engine;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod history;
mod kafka;
mod metrics;
mod otlp;
mod poll;
mod repair;
mod settings;
#[cfg(test)]
mod simulation;
mod state;
mod store;
#[cfg(test)]
mod testing;
mod tls;
mod verdict;
mod web;
mod words;
mod zookeeper;

/// `kafka-protocol` reserves memory by the array counts in a reply. The system allocator aborts
/// on a corrupt count; this one reserves address space that is never touched.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    app::run()
}
