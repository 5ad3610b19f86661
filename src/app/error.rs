//! Why the program cannot start, or cannot take up new settings.

use super::reshard::ReshardError;
use super::watcher::Refusal;
use crate::config::ConfigError;
use crate::otlp::settings::SettingsError;
use crate::state::StateError;
use crate::tls::error::TlsError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Otlp(#[from] SettingsError),
    #[error(transparent)]
    Reshard(#[from] ReshardError),
    #[error("cannot start again with the Kerberos environment: {0}")]
    Kerberos(#[source] std::io::Error),
    #[error("cannot start: {0}")]
    Runtime(#[source] std::io::Error),
    #[error("--cluster: there is no cluster named {0:?}")]
    NoSuchCluster(String),
    #[error("--url is for the commands that ask a daemon, such as offsetwatch check --url")]
    UrlWithoutCommand,
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {0}: {1}; choose another web.listen-address")]
    Listen(String, #[source] std::io::Error),
    #[error("cannot start: {0}")]
    System(#[from] std::io::Error),
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Https(#[from] TlsError),
    #[error("a new Kerberos identity takes a restart")]
    NewIdentity,
}
