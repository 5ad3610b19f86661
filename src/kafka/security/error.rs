//! Why there is no login. Another party's words may echo a secret, so they are kept only `quoted`.

use std::path::PathBuf;
use std::sync::Arc;

use kafka_protocol::error::ResponseError;
use ureq::http::StatusCode;

use crate::settings::secret::SecretError;
use crate::tls::error::TlsError;

#[derive(Debug, thiserror::Error)]
pub enum SaslError {
    #[error("it takes Kafka 0.10 or later")]
    OldBroker,
    #[error("the port expects SASL; set sasl.mechanism to {offered}")]
    Expected { offered: String },
    #[error("the port does not offer {mechanism}; set sasl.mechanism to {offered}")]
    NotOffered { mechanism: String, offered: String },
    #[error("the port does not use SASL; check the port, or turn sasl.enabled off")]
    OpenPort,
    #[error(transparent)]
    Handshake(ResponseError),

    #[error(transparent)]
    Password(#[from] SecretError),
    #[error(transparent)]
    MechanismName(#[from] rsasl::mechname::MechanismNameError),
    #[error(transparent)]
    Setup(#[from] rsasl::prelude::SASLError),
    #[error("the broker asks for more than {0} rounds of hashing")]
    TooManyRounds(u64),
    #[error("{cause}")]
    BadChallenge { cause: String },
    #[error("the broker refused user {user:?} ({cause}); check sasl.username and its password")]
    UserRefused { user: String, cause: String },

    #[error(transparent)]
    Token(#[from] Arc<TokenError>),
    #[error("the broker refused the token ({cause}); check its issuer, audience and scopes")]
    TokenRefused { cause: String },
    #[error(
        "the broker refused the token ({cause}); check the region, and that the role may kafka-cluster:Connect"
    )]
    RoleRefused { cause: String },

    #[cfg(feature = "kerberos")]
    #[error(transparent)]
    Kerberos(#[from] KerberosError),
    #[cfg(not(feature = "kerberos"))]
    #[error("this build lacks the cargo feature kerberos")]
    NoKerberos,
    #[error(transparent)]
    Task(#[from] tokio::task::JoinError),
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("the token has characters that no bearer token has")]
    Malformed,
    #[error("the token has expired; renew it, or check the clock")]
    Expired,
    #[error("{0}: {1}")]
    File(PathBuf, #[source] Box<Self>),
    #[error("no token from {0}: {1}")]
    Endpoint(String, #[source] Box<Self>),
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error(transparent)]
    Roots(#[from] TlsError),
    #[error(transparent)]
    Request(#[from] ureq::http::Error),
    #[error(transparent)]
    Http(#[from] ureq::Error),
    #[error(
        "it answered {status}{}; check the URL, sasl.username and its password",
        .code.as_ref().map(|code| format!(", {code}")).unwrap_or_default()
    )]
    Refused { status: StatusCode, code: Option<String> },
    #[error("its answer has no access_token; check the URL")]
    NotInAnswer,
    #[error("the AWS profile {0:?} gives no credentials")]
    AwsProfile(String),
    #[error("cannot assume the AWS role {arn:?}: {cause}")]
    AwsRole { arn: String, cause: Box<reqsign_core::Error> },
    #[error(
        "no AWS credentials in the environment, a profile, a web identity, or the container's or instance's role"
    )]
    NoAwsCredentials,
    #[error(transparent)]
    Signing(#[from] openssl::error::ErrorStack),
}

/// GSSAPI has the text of a code only on the thread that failed, so each cause is put in words at once.
#[cfg(feature = "kerberos")]
#[derive(Clone, Debug, thiserror::Error)]
pub enum KerberosError {
    #[error(transparent)]
    Password(#[from] Arc<SecretError>),
    #[error(
        "no Kerberos ticket for {principal} ({cause}); check the principal, its keytab or password, and the KDC"
    )]
    NoTicket { principal: String, cause: String },
    #[error("{cause}")]
    ServiceName { cause: String },
    #[error("no Kerberos session with {service} ({cause}); check sasl.service-name")]
    NoSession { service: String, cause: String },
    #[error("the broker insists on a SASL security layer, which Kafka clients do not have")]
    SecurityLayer,
    #[error("the broker refused the ticket for {service} ({cause}); check sasl.service-name and the clocks")]
    Refused { service: String, cause: String },
}
