//! Why the settings are refused.

use std::error::Error;

pub type Built<T> = Result<T, ConfigError>;

/// What is wrong at a place. Each reader of settings has a type of its own for that.
pub trait Cause: Error + Send + Sync + 'static {}

impl<E: Error + Send + Sync + 'static> Cause for E {}

/// One message that names the key and the fix.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{place}: {cause}")]
    At {
        place: String,
        #[source]
        cause: Box<dyn Error + Send + Sync>,
    },
    #[error("{0} is not a setting; remove it, or see --help for the settings")]
    Unknown(String),
    #[error("{spelt} is not a setting; did you mean {meant}?")]
    Misspelt { spelt: String, meant: String },
    #[error("{0} takes one value; give exactly one")]
    NotOneValue(String),
    #[error("{0} is set twice; remove one")]
    SetTwice(String),
    #[error("{0} must be a table of settings")]
    ClusterNotTable(String),
    #[error("{0} has no name; give each cluster one")]
    ClusterUnnamed(String),
    #[error("two clusters are named {0:?}; give each its own name")]
    ClusterNamedTwice(String),
    #[error(
        "cluster {0:?} has another Kerberos principal, keytab or krb5.conf than one before it; \
         a process has one Kerberos identity, so run one process for each"
    )]
    SecondIdentity(String),
}

impl ConfigError {
    /// The place is a key as it was written, a file, or a part of one.
    pub fn at(place: impl Into<String>, cause: impl Cause) -> Self {
        Self::At { place: place.into(), cause: Box::new(cause) }
    }

    pub(super) fn unknown_key(spelt: &str, meant: Option<String>) -> Self {
        match meant {
            Some(meant) => Self::Misspelt { spelt: spelt.into(), meant },
            None => Self::Unknown(spelt.into()),
        }
    }
}
