//! `hold`, `release` and `restore`.

mod guards;
mod holding;
mod restoring;
