//! How connections to Kafka are secured.

use std::fmt;
use std::path::PathBuf;

use crate::domain::spelled::{Spelled, spelled};
use crate::settings::secret::Secret;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsSettings {
    /// If there are none, the system's are used.
    pub roots: Vec<Store>,
    pub identity: Option<Identity>,
    /// Stands in for every broker's host name.
    pub server_name: Option<String>,
    pub verification: Verification,
    pub min_version: TlsVersion,
}

/// Certificates, and perhaps a key, as PEM, DER, JKS or PKCS12.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    pub content: Secret,
    pub password: Option<Secret>,
}

impl From<Secret> for Store {
    fn from(content: Secret) -> Self {
        Self { content, password: None }
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.content.path() {
            Some(path) => path.display().fmt(f),
            None => f.write_str("the inline PEM"),
        }
    }
}

/// A certificate and its private key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub certificate: Store,
    /// Absent if the key is with the certificate.
    pub key: Option<Secret>,
    pub key_password: Option<Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    ChainAndName,
    Chain,
    Nothing,
}

spelled! {
    TlsVersion {
        V1_2 = "1.2",
        V1_3 = "1.3",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sasl {
    Password { mechanism: PasswordMechanism, username: String, password: Secret },
    Bearer { source: TokenSource, extensions: Vec<(String, String)> },
    Kerberos { service: String, identity: KerberosIdentity },
}

impl Sasl {
    /// The name that brokers know it by.
    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Password { mechanism, .. } => mechanism.as_str(),
            Self::Bearer { .. } => "OAUTHBEARER",
            Self::Kerberos { .. } => "GSSAPI",
        }
    }
}

spelled! {
    PasswordMechanism {
        Plain = "PLAIN",
        ScramSha256 = "SCRAM-SHA-256",
        ScramSha512 = "SCRAM-SHA-512",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TokenSource {
    File(PathBuf),
    ClientCredentials(TokenEndpoint),
    MskIam { region: String, profile: Option<String>, role: Option<AwsRole> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AwsRole {
    pub arn: String,
    pub session_name: String,
    pub external_id: Option<String>,
    /// The region of the token service that is asked for it.
    pub region: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenEndpoint {
    pub url: String,
    pub client_id: String,
    pub client_secret: Secret,
    pub scopes: Vec<String>,
    /// If there are none, the system's are used.
    pub roots: Vec<Store>,
}

/// The Kerberos library keeps this per process, so all clusters share one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KerberosIdentity {
    /// By default, the keytab's first or the ticket cache's.
    pub principal: Option<String>,
    pub proof: KerberosProof,
    pub config: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KerberosProof {
    Keytab(PathBuf),
    Password(Secret),
    /// Something else keeps it fresh.
    TicketCache(Option<String>),
}
