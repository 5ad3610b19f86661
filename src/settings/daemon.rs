//! How a command reaches a running daemon.

use std::time::Duration;

use crate::settings::secret::Secret;
use crate::settings::security::{Identity, Store};

#[derive(Clone, Debug)]
pub struct DaemonSettings {
    /// Of its status page, with no slash at the end and no credentials.
    pub url: String,
    pub login: Option<(String, Secret)>,
    /// If there are none, the system's are used.
    pub roots: Vec<Store>,
    pub identity: Option<Identity>,
    pub timeout: Duration,
}
