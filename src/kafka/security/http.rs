//! Blocking HTTP, for those who issue credentials.

use std::time::Duration;

use ureq::Agent;
use ureq::http::{Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsProvider};

use super::error::TokenError;
use crate::settings::security::Store;
use crate::tls::stores;

const MAX_ANSWER_BYTES: u64 = 1 << 20;

pub fn send(
    request: Request<Vec<u8>>,
    roots: &[Store],
    patience: Duration,
) -> Result<Response<Vec<u8>>, TokenError> {
    let der = stores::roots(roots)?.into_iter().filter_map(|root| root.to_der().ok());
    let roots: Vec<_> = der.map(|der| Certificate::from_der(&der).to_owned()).collect();
    let roots =
        if roots.is_empty() { RootCerts::PlatformVerifier } else { RootCerts::new_with_certs(&roots) };
    let mut config = Agent::config_builder()
        .tls_config(TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).build())
        .user_agent(concat!("offsetwatch/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(patience))
        .http_status_as_error(false)
        // Credentials go where the settings say, and nowhere else.
        .max_redirects(0);
    // Plain HTTP is for sidecars and instance metadata, which no proxy can reach.
    if request.uri().scheme_str() != Some("https") {
        config = config.proxy(None);
    }
    let (head, mut body) = Agent::from(config.build()).run(request)?.into_parts();
    let body = body.with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
    Ok(Response::from_parts(head, body))
}
