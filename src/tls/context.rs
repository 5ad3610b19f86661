//! What both ends do alike.

use std::net::IpAddr;

use openssl::error::ErrorStack;
use openssl::ssl::{SslContextBuilder, SslVersion};
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{GeneralName, X509, X509Ref};

use super::stores::KeyPair;
use crate::settings::security::TlsVersion;

pub fn version(version: TlsVersion) -> Option<SslVersion> {
    Some(match version {
        TlsVersion::V1_2 => SslVersion::TLS1_2,
        TlsVersion::V1_3 => SslVersion::TLS1_3,
    })
}

pub fn present(context: &mut SslContextBuilder, pair: &KeyPair) -> Result<(), ErrorStack> {
    context.set_certificate(&pair.certificate)?;
    context.set_private_key(&pair.key)?;
    pair.chain.iter().try_for_each(|issuer| context.add_extra_chain_cert(issuer.clone()))
}

/// Trusts these alone, or the system's if there are none.
pub fn trust(context: &mut SslContextBuilder, roots: &[X509]) -> Result<(), ErrorStack> {
    let mut store = X509StoreBuilder::new()?;
    if roots.is_empty() {
        store.set_default_paths()?;
    }
    roots.iter().try_for_each(|root| store.add_cert(root.clone()))?;
    // As in Java and Go, whatever is trusted ends a chain, also if it is not self-signed.
    store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    context.set_verify_cert_store(store.build())
}

pub fn alternative_names(certificate: &X509Ref) -> Vec<String> {
    let ip = |bytes: &[u8]| {
        <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
    };
    let text = |name: GeneralName| match name.dnsname().or(name.email()).or(name.uri()) {
        Some(text) => Some(text.to_owned()),
        None => Some(ip(name.ipaddress()?)?.to_string()),
    };
    certificate.subject_alt_names().into_iter().flatten().filter_map(text).collect()
}
