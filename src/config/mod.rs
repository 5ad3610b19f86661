//! File, environment and flags into one validated value.

mod build;
mod file;
pub mod flags;
mod keys;
pub mod parse;
mod policies;
#[cfg(test)]
mod tests;
mod values;

use std::net::SocketAddr;
use std::path::Path;

use crate::model::{ClusterSettings, spelled};
pub use values::{ConfigError, Values};

#[derive(Clone, Debug)]
pub struct Config {
    pub clusters: Vec<ClusterSettings>,
    pub web: WebSettings,
    pub log: LogSettings,
}

#[derive(Clone, Debug)]
pub struct WebSettings {
    /// The first of these that can be bound is used.
    pub listen: Vec<SocketAddr>,
}

#[derive(Clone, Copy, Debug)]
pub struct LogSettings {
    pub level: LogLevel,
    pub format: LogFormat,
}

spelled! {
    LogLevel {
        Error = "error",
        Warn = "warn",
        Info = "info",
        Debug = "debug",
        Trace = "trace",
    }
}

spelled! {
    LogFormat {
        Text = "text",
        Json = "json",
    }
}

/// Flags beat the environment, which beats the file.
pub fn load(
    flags: Values,
    environment: impl IntoIterator<Item = (String, String)>,
) -> Result<Config, ConfigError> {
    let given = flags.over(Values::from_environment(environment)?);
    let file = given.optional(&keys::CONFIG_FILE, parse::text)?.map(|path| file::read(Path::new(&path)));
    build::config(&given.over(file.transpose()?.unwrap_or_default()))
}
