//! Validated settings, in the pieces that each module is handed.

pub mod cluster;
pub mod daemon;
pub mod secret;
pub mod security;
pub mod tools;
pub mod web;
