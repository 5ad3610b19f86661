//! The client's end, and what its failures mean.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;

use openssl::ssl::{self, Ssl, SslContext, SslMethod, SslMode, SslRef, SslVerifyMode};
use openssl::x509::{X509, X509NameRef, X509VerifyResult};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::context::{alternative_names, present, trust, version};
use super::error::{TlsError, reason};
use super::stores::{self, KeyPair};
use crate::settings::security::{TlsSettings, Verification};

// From OpenSSL's x509_vfy.h.
const NOT_YET_VALID: i32 = 9;
const EXPIRED: i32 = 10;
const UNKNOWN_ISSUER: [i32; 5] = [2, 18, 19, 20, 21];
const WRONG_NAME: [i32; 2] = [62, 64];

/// What the files held at one time.
#[derive(Clone)]
pub struct Loaded {
    pub roots: Vec<X509>,
    pub pair: Option<KeyPair>,
    context: SslContext,
}

pub fn load(settings: &TlsSettings) -> Result<Loaded, TlsError> {
    let roots = stores::roots(&settings.roots)?;
    let pair = settings.identity.as_ref().map(stores::key_pair).transpose()?;
    let build = || {
        let mut context = SslContext::builder(SslMethod::tls_client())?;
        context.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
        context.set_min_proto_version(version(settings.min_version))?;
        if settings.verification != Verification::Nothing {
            context.set_verify(SslVerifyMode::PEER);
            trust(&mut context, &roots)?;
        }
        pair.iter().try_for_each(|pair| present(&mut context, pair))?;
        Ok(context.build())
    };
    let context = build().map_err(TlsError::Certificates)?;
    Ok(Loaded { roots, pair, context })
}

pub async fn connect(
    tcp: TcpStream,
    host: &str,
    settings: &TlsSettings,
    loaded: &Loaded,
) -> Result<SslStream<TcpStream>, TlsError> {
    let name = settings.server_name.as_deref().unwrap_or(host).trim_end_matches('.');
    if name.is_empty() || name.contains('\0') {
        return Err(TlsError::HostName(name.into()));
    }
    let mut ssl = Ssl::new(&loaded.context)?;
    let ip = name.parse::<IpAddr>().ok();
    if ip.is_none() {
        ssl.set_hostname(name)?;
    }
    match ip {
        _ if settings.verification != Verification::ChainAndName => {}
        Some(ip) => ssl.param_mut().set_ip(ip)?,
        None => ssl.param_mut().set_host(name)?,
    }
    let mut stream = SslStream::new(ssl, tcp)?;
    match Pin::new(&mut stream).connect().await {
        Ok(()) => Ok(stream),
        Err(error) => {
            let verifies = settings.verification != Verification::Nothing;
            Err(distrust(stream.ssl(), name).filter(|_| verifies).unwrap_or_else(|| failure(&error)))
        }
    }
}

fn distrust(ssl: &SslRef, name: &str) -> Option<TlsError> {
    let verdict = Some(ssl.verify_result()).filter(|verdict| *verdict != X509VerifyResult::OK)?;
    let mut chain = ssl.peer_cert_chain().into_iter().flatten();
    Some(match (verdict.as_raw(), chain.next()) {
        (code, Some(own)) if WRONG_NAME.contains(&code) => {
            TlsError::WrongName { names: alternative_names(own), host: name.into() }
        }
        (code, Some(own)) if UNKNOWN_ISSUER.contains(&code) => {
            TlsError::UnknownIssuer(distinguished(chain.last().unwrap_or(own).issuer_name()))
        }
        (EXPIRED | NOT_YET_VALID, _) => TlsError::OutOfDate(verdict),
        _ => TlsError::Untrusted(verdict),
    })
}

fn failure(error: &ssl::Error) -> TlsError {
    let Some(stack) = error.ssl_error() else { return TlsError::HungUp };
    match reason(stack) {
        reason if reason.contains("unexpected eof") => TlsError::HungUp,
        "wrong version number" | "packet length too long" | "record layer failure" => TlsError::PlaintextPort,
        reason => alert(reason).unwrap_or_else(|| stack.clone().into()),
    }
}

fn alert(reason: &str) -> Option<TlsError> {
    let alert = reason.split_once("alert ")?.1.to_owned();
    Some(if alert.contains("certificate") || alert == "unknown ca" {
        TlsError::CertificateRefused { alert }
    } else {
        TlsError::Refused { alert }
    })
}

/// In TLS 1.3 a client learns only at its first read that its certificate was refused.
pub fn refusal(error: &io::Error) -> Option<TlsError> {
    alert(reason(error.get_ref()?.downcast_ref::<ssl::Error>()?.ssl_error()?))
}

/// The name as RFC 2253 writes it, which is how Kafka makes a principal of it.
pub fn distinguished(name: &X509NameRef) -> String {
    let escaped = |value: &[u8]| {
        let escape = |c: char| r#",+"\<>;"#.contains(c).then_some('\\').into_iter().chain([c]);
        String::from_utf8_lossy(value).chars().flat_map(escape).collect::<String>()
    };
    let mut parts: Vec<String> = name
        .entries()
        .map(|entry| {
            format!(
                "{}={}",
                entry.object().nid().short_name().unwrap_or("?"),
                escaped(entry.data().as_slice())
            )
        })
        .collect();
    parts.reverse();
    parts.join(",")
}
