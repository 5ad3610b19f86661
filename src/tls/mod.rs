//! OpenSSL contexts for both ends, from files that may be replaced at any time.

pub mod client;
mod context;
pub mod error;
pub mod http;
mod rotating;
pub mod server;
pub mod stores;

pub use rotating::{Fingerprint, Rotating};
