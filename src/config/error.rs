//! Why the settings are refused.

pub type Built<T> = Result<T, ConfigError>;

/// One message that names the key and the fix.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);
