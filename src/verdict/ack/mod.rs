//! Acknowledgements: what a person may ask for, what that covers, and when it ends.

pub mod judge;
pub mod listing;
pub mod request;
