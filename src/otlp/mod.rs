//! Pushes what a scrape would serve to an OpenTelemetry receiver. `docs/otlp.md` describes it.
//!
//! The messages are the OpenTelemetry project's. Its SDK is not used, since that exports only what
//! its own instruments hold, and would keep a second copy of every series.

mod batch;
pub mod pusher;
mod receiver;
pub mod settings;
#[cfg(test)]
mod tests;
mod text;
