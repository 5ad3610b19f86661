//! The settings that go with `--url`.

use super::error::Built;
use super::keys;
use super::parse::{self, ValueError};
use super::security::{file, secret};
use super::values::Values;
use crate::settings::daemon::DaemonSettings;
use crate::settings::security::{Identity, Store};

#[derive(Debug, thiserror::Error)]
enum DaemonError {
    #[error("it is of no use without {0}")]
    Needs(&'static str),
    #[error("it is for https, but the URL starts with http://")]
    Plaintext,
}

pub fn settings(values: &Values) -> Built<Option<DaemonSettings>> {
    let needs = |key, other| Err(values.error(key, DaemonError::Needs(other)));
    let Some(url) = values.optional(&keys::DAEMON_URL, base_url)? else {
        // A file may hold the login for daemons whose URLs are typed.
        let stray = keys::all().find(|key| key.is_under(&["daemon."]) && values.is_flag(key));
        return stray.map_or(Ok(None), |key| needs(key, "--url"));
    };
    let password = secret(values, &keys::DAEMON_PASSWORD, &keys::DAEMON_PASSWORD_FILE)?;
    let login = match (values.optional(&keys::DAEMON_USERNAME, parse::text)?, password) {
        (Some(_), None) => {
            return needs(&keys::DAEMON_USERNAME, "daemon.password-file or OFFSETWATCH_DAEMON__PASSWORD");
        }
        (None, Some(_)) if values.has(&keys::DAEMON_PASSWORD) => {
            return needs(&keys::DAEMON_PASSWORD, "daemon.username");
        }
        (None, Some(_)) => return needs(&keys::DAEMON_PASSWORD_FILE, "daemon.username"),
        (user, password) => user.zip(password),
    };
    let for_tls = [&keys::DAEMON_CA_FILE, &keys::DAEMON_CERT_FILE].into_iter().find(|key| values.has(key));
    if let Some(key) = for_tls.filter(|_| !url.to_lowercase().starts_with("https:")) {
        return Err(values.error(key, DaemonError::Plaintext));
    }
    let key = values.optional(&keys::DAEMON_KEY_FILE, file)?;
    let key_password = secret(values, &keys::DAEMON_KEY_PASSWORD, &keys::DAEMON_KEY_PASSWORD_FILE)?;
    let identity = match values.optional(&keys::DAEMON_CERT_FILE, file)? {
        None if key.is_some() => return needs(&keys::DAEMON_KEY_FILE, "daemon.cert-file"),
        found => found.map(|content| Identity { certificate: content.into(), key, key_password }),
    };
    Ok(Some(DaemonSettings {
        url,
        login,
        roots: values.list(&keys::DAEMON_CA_FILE, |path| file(path).map(Store::from))?,
        identity,
        timeout: values.required(&keys::DAEMON_TIMEOUT, parse::duration)?,
    }))
}

/// An address that is copied from a browser may end in a search, an anchor or a slash.
pub fn base_url(value: &str) -> Result<String, ValueError> {
    let url = parse::http_url(value)?;
    Ok(url.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/').into())
}
