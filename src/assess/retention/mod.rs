//! How old the oldest unread record is, and how long the log will keep it.

mod goal;
pub mod headroom;
pub mod rescue;
pub mod search;
pub mod survey;
