//! Credentials for Kafka. The pollers and the tail take theirs from here, so they always agree.

mod http;
#[cfg(feature = "kerberos")]
pub mod kerberos;
mod msk;
mod oauth;
mod password;
pub mod token;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::settings::cluster::KafkaSettings;
use crate::settings::security::{Sasl, TlsSettings, TokenSource};
use crate::tls::client::{self, Loaded};
use crate::tls::{Fingerprint, Rotating, stores};

/// The client's side of one SASL authentication. Any step may block.
pub trait Exchange: Send {
    /// There is no challenge at the first step.
    fn step(&mut self, challenge: Option<&[u8]>) -> Result<Step, String>;

    /// What to tell the operator when the broker refuses, for the given cause.
    fn refused(&self, cause: &str) -> String;
}

pub enum Step {
    Send(Vec<u8>),
    Done,
}

#[cfg_attr(not(feature = "kerberos"), expect(unused_variables))]
pub fn start(sasl: &Sasl, host: &str, patience: Duration) -> Result<Box<dyn Exchange>, String> {
    Ok(match sasl {
        Sasl::Password { mechanism, username, password } => {
            Box::new(password::Login::new(*mechanism, username, password)?)
        }
        Sasl::Bearer { source, extensions } => Box::new(token::Login::new(source, extensions, patience)?),
        #[cfg(feature = "kerberos")]
        Sasl::Kerberos { service, identity } => Box::new(kerberos::Login::new(identity, service, host)?),
        #[cfg(not(feature = "kerberos"))]
        Sasl::Kerberos { .. } => return Err("this build lacks the cargo feature kerberos".into()),
    })
}

/// Reads every file that the settings name, and asks no server anything.
pub fn check(settings: &KafkaSettings) -> Result<(), String> {
    settings.tls.as_ref().map(client::load).transpose()?;
    if let Some(Sasl::Bearer { source: TokenSource::ClientCredentials(endpoint), .. }) = &settings.sasl {
        stores::roots(&endpoint.roots)?;
    }
    Ok(())
}

/// The certificates and the key as the files have them now.
pub fn tls_files(settings: &TlsSettings) -> Result<Loaded, String> {
    static LOADED: PerSetting<TlsSettings, Rotating<Loaded>> = PerSetting::new();
    let files = Fingerprint::of(&settings.roots, settings.identity.as_ref(), None);
    LOADED.get(settings).get(files, || client::load(settings))
}

/// Keeps files, key derivation and token endpoints off the threads that poll.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?
}

/// One value for all who have equal settings: a cluster's links, its tail, and other clusters.
struct PerSetting<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K: Clone + PartialEq, V: Default> PerSetting<K, V> {
    const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    fn get(&self, settings: &K) -> Arc<V> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = known.iter().find(|(key, _)| key == settings) {
            return Arc::clone(value);
        }
        let value = Arc::default();
        known.push((settings.clone(), Arc::clone(&value)));
        value
    }
}

/// Another party's words, made fit for one line of a log. They might echo what we sent.
fn quoted(text: &str, secret: &str) -> String {
    // Blanking a short one, such as "a" or "password", in a well-known sentence would give it away.
    let text = if secret.len() < 12 { text.into() } else { text.replace(secret, "<secret>") };
    text.chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Everything but RFC 3986's unreserved characters is escaped.
fn url_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
