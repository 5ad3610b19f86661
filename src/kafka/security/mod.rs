//! Credentials for Kafka. The pollers and the tail take theirs from here, so they always agree.

mod bearer;
pub mod error;
pub mod exchange;
mod http;
#[cfg(feature = "kerberos")]
pub mod kerberos;
mod msk;
mod oauth;
mod password;
mod per_setting;
mod text;
pub mod token;

use std::time::Duration;

use tokio::task::JoinError;

use self::error::SaslError;
use self::exchange::Exchange;
use self::per_setting::PerSetting;
use crate::settings::cluster::KafkaSettings;
use crate::settings::security::{Sasl, TlsSettings, TokenSource};
use crate::tls::client::{self, Loaded};
use crate::tls::error::TlsError;
use crate::tls::{Fingerprint, Rotating, stores};

#[cfg_attr(not(feature = "kerberos"), expect(unused_variables))]
pub fn start(sasl: &Sasl, host: &str, patience: Duration) -> Result<Box<dyn Exchange>, SaslError> {
    Ok(match sasl {
        Sasl::Password { mechanism, username, password } => {
            Box::new(password::Login::new(*mechanism, username, password)?)
        }
        Sasl::Bearer { source, extensions } => Box::new(token::Login::new(source, extensions, patience)?),
        #[cfg(feature = "kerberos")]
        Sasl::Kerberos { service, identity } => Box::new(kerberos::Login::new(identity, service, host)?),
        #[cfg(not(feature = "kerberos"))]
        Sasl::Kerberos { .. } => return Err(SaslError::NoKerberos),
    })
}

/// Reads every file that the settings name, and asks no server anything.
pub fn check(settings: &KafkaSettings) -> Result<(), TlsError> {
    settings.tls.as_ref().map(client::load).transpose()?;
    if let Some(Sasl::Bearer { source: TokenSource::ClientCredentials(endpoint), .. }) = &settings.sasl {
        stores::roots(&endpoint.roots)?;
    }
    Ok(())
}

/// The certificates and the key as the files have them now.
pub fn tls_files(settings: &TlsSettings) -> Result<Loaded, TlsError> {
    static LOADED: PerSetting<TlsSettings, Rotating<Loaded>> = PerSetting::new();
    let files = Fingerprint::of(&settings.roots, settings.identity.as_ref(), None);
    LOADED.get(settings).get(files, || client::load(settings))
}

/// Keeps files, key derivation and token endpoints off the threads that poll.
pub async fn blocking<T: Send + 'static, E: From<JoinError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await?
}
