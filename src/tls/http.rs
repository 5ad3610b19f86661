//! What every HTTP client of ours does alike.

use std::time::Duration;

use openssl::x509::X509;
use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig, TlsProvider};
use ureq::typestate::AgentScope;

use super::error::TlsError;
use super::stores;
use crate::settings::security::{Identity, Store};

/// Without `roots`, it trusts the system's. No status is an error.
pub fn client(
    roots: &[Store],
    identity: Option<&Identity>,
    patience: Duration,
) -> Result<ConfigBuilder<AgentScope>, TlsError> {
    let roots = certificates(&stores::roots(roots)?)?;
    let tls = TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(if roots.is_empty() { RootCerts::PlatformVerifier } else { roots.into() })
        .client_cert(identity.map(client_certificate).transpose()?);
    Ok(Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("offsetwatch/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(patience))
        .http_status_as_error(false)
        // Credentials go where the settings say, and nowhere else.
        .max_redirects(0))
}

fn certificates(all: &[X509]) -> Result<Vec<Certificate<'static>>, TlsError> {
    all.iter().map(|one| Ok(Certificate::from_der(&one.to_der()?).to_owned())).collect()
}

fn client_certificate(identity: &Identity) -> Result<ClientCert, TlsError> {
    let pair = stores::key_pair(identity)?;
    let key = PrivateKey::from_pem(&pair.key.private_key_to_pem_pkcs8()?).map_err(TlsError::HttpKey)?;
    Ok(ClientCert::new_with_certs(&certificates(&[vec![pair.certificate], pair.chain].concat())?, key))
}
