//! The client's end, and what its failures mean.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;

use openssl::error::ErrorStack;
use openssl::ssl::{self, Ssl, SslContext, SslMethod, SslMode, SslRef, SslVerifyMode};
use openssl::x509::{X509, X509NameRef, X509VerifyResult};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::context::{alternative_names, present, reason, trust, version};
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

pub fn load(settings: &TlsSettings) -> Result<Loaded, String> {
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
    let context = build().map_err(|stack| format!("OpenSSL refuses the certificates: {}", reason(&stack)))?;
    Ok(Loaded { roots, pair, context })
}

pub async fn connect(
    tcp: TcpStream,
    host: &str,
    settings: &TlsSettings,
    loaded: &Loaded,
) -> Result<SslStream<TcpStream>, String> {
    let name = settings.server_name.as_deref().unwrap_or(host).trim_end_matches('.');
    if name.is_empty() || name.contains('\0') {
        return Err(format!("{name:?} is not a host name"));
    }
    let prepare = || -> Result<_, ErrorStack> {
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
        SslStream::new(ssl, tcp)
    };
    let mut stream = prepare().map_err(|stack| reason(&stack))?;
    match Pin::new(&mut stream).connect().await {
        Ok(()) => Ok(stream),
        Err(error) => {
            let verifies = settings.verification != Verification::Nothing;
            Err(distrust(stream.ssl(), name).filter(|_| verifies).unwrap_or_else(|| failure(&error)))
        }
    }
}

fn distrust(ssl: &SslRef, name: &str) -> Option<String> {
    let verdict = Some(ssl.verify_result()).filter(|verdict| *verdict != X509VerifyResult::OK)?;
    let mut chain = ssl.peer_cert_chain().into_iter().flatten();
    Some(match (verdict.as_raw(), chain.next()) {
        (code, Some(own)) if WRONG_NAME.contains(&code) => format!(
            "the certificate is for {:?}, not for the host name {name:?}; connect by one of its names, \
             or set tls.verify-hostname=false",
            alternative_names(own),
        ),
        (code, Some(own)) if UNKNOWN_ISSUER.contains(&code) => format!(
            "the certificate comes from an unknown CA, {:?}; add that CA to tls.ca-file",
            distinguished(chain.last().unwrap_or(own).issuer_name()),
        ),
        (EXPIRED | NOT_YET_VALID, _) => format!("a {verdict}; renew it, or check the clock"),
        _ => format!("the certificate is not trusted: {verdict}"),
    })
}

fn failure(error: &ssl::Error) -> String {
    let reason = error.ssl_error().map(reason).filter(|reason| !reason.contains("unexpected eof"));
    match reason.as_deref() {
        None => {
            "the other side hung up on the handshake; if the port is plaintext, turn tls.enabled off".into()
        }
        Some("wrong version number" | "packet length too long" | "record layer failure") => {
            "the port does not speak TLS; check the port, or turn tls.enabled off".into()
        }
        Some(reason) => alert(reason).unwrap_or_else(|| reason.into()),
    }
}

fn alert(reason: &str) -> Option<String> {
    let (_, alert) = reason.split_once("alert ")?;
    Some(if alert.contains("certificate") || alert == "unknown ca" {
        format!("the broker wants a client certificate that it trusts ({alert}); check tls.cert-file")
    } else {
        format!("the broker refused the handshake ({alert}); check tls.cert-file and tls.min-version")
    })
}

/// In TLS 1.3 a client learns only at its first read that its certificate was refused.
pub fn refusal(error: &io::Error) -> Option<String> {
    alert(&reason(error.get_ref()?.downcast_ref::<ssl::Error>()?.ssl_error()?))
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
