//! What is wrong with the files, or with a handshake.

use openssl::error::ErrorStack;
use openssl::ssl;
use openssl::x509::X509VerifyResult;

use crate::settings::secret::{FileError, SecretError};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// It has the store's name only, since the store may hold a key.
    #[error("{0}: {1}")]
    Store(String, #[source] StoreError),
    #[error(transparent)]
    Password(#[from] SecretError),
    #[error("OpenSSL refuses the certificates: {}", reason(.0))]
    Certificates(#[source] ErrorStack),
    #[error("OpenSSL refuses the settings: {}", reason(.0))]
    Settings(#[source] ErrorStack),
    #[error("the private key cannot be used for HTTPS: {0}")]
    HttpKey(#[source] ureq::Error),
    #[error("{0:?} is not a cipher suite")]
    CipherSuite(String),
    #[error("{0:?} is not a host name")]
    HostName(String),
    #[error("{}", reason(.0))]
    OpenSsl(#[from] ErrorStack),
    #[error(transparent)]
    Handshake(ssl::Error),
    #[error(transparent)]
    Task(#[from] tokio::task::JoinError),

    #[error(
        "the certificate is for {names:?}, not for the host name {host:?}; connect by one of its names, \
         or set tls.verify-hostname=false"
    )]
    WrongName { names: Vec<String>, host: String },
    #[error("the certificate comes from an unknown CA, {0:?}; add that CA to tls.ca-file")]
    UnknownIssuer(String),
    #[error("a {0}; renew it, or check the clock")]
    OutOfDate(#[source] X509VerifyResult),
    #[error("the certificate is not trusted: {0}")]
    Untrusted(#[source] X509VerifyResult),
    #[error("none of the names {0:?} is in client_allowed_sans")]
    ClientNotAllowed(Vec<String>),

    #[error("the other side hung up on the handshake; if the port is plaintext, turn tls.enabled off")]
    HungUp,
    #[error("the port does not speak TLS; check the port, or turn tls.enabled off")]
    PlaintextPort,
    #[error("the port expects TLS; set tls.enabled")]
    Expected,
    #[error("the broker wants a client certificate that it trusts ({alert}); check tls.cert-file")]
    CertificateRefused { alert: String },
    #[error("the broker refused the handshake ({alert}); check tls.cert-file and tls.min-version")]
    Refused { alert: String },
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("it is not PEM, DER, JKS or PKCS12")]
    UnknownFormat,
    #[error("it is a JCEKS store; convert it to PKCS12 with keytool")]
    Jceks,
    #[error("its encryption needs OpenSSL's legacy provider; install that, or convert the store")]
    LegacyEncryption,
    #[error("the {0} needs a password")]
    Locked(&'static str),
    #[error("the password of the {0} is wrong, or it is damaged")]
    WrongPassword(&'static str),
    #[error("the JKS store is damaged or cut short")]
    DamagedJks,
    #[error("it is damaged or cut short; or was it saved as text?")]
    DamagedDer,
    #[error("a PEM block in it has no END line")]
    UnendedPem,
    #[error("a certificate in it is damaged")]
    DamagedCertificate(#[source] ErrorStack),
    #[error("the private key in it is damaged")]
    DamagedKey(#[source] ErrorStack),
    #[error("it holds no certificate")]
    NoCertificate,
    #[error("it holds no private key")]
    NoKey,
    #[error("it holds no private key; give the key too")]
    KeyNotGiven,
    #[error("no certificate in it belongs to the private key")]
    ForeignKey,
}

/// OpenSSL's reason, without its codes and source lines.
pub(super) fn reason(stack: &ErrorStack) -> &str {
    stack.errors().iter().rev().find_map(|error| error.reason()).unwrap_or("OpenSSL gave no reason")
}
