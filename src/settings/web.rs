//! How the routes are served, and to whom.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use crate::domain::spelled::spelled;
use crate::settings::secret::Secret;
use crate::settings::security::{Identity, Store, TlsVersion};

/// What takes a restart to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebSettings {
    /// The first of these that can be bound is used.
    pub listen: Vec<SocketAddr>,
    pub metrics_path: String,
    pub reload_route: bool,
    /// Notes are taken also from clients that have not proved who they are.
    pub anonymous_notes: bool,
}

#[derive(Clone, Debug, Default)]
pub struct WebSecurity {
    pub tls: Option<ServerTls>,
    /// Each user's bcrypt hash. If there are none, no password is asked for.
    pub users: BTreeMap<String, Secret>,
    /// Added to every response.
    pub headers: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct ServerTls {
    pub identity: Identity,
    pub client_auth: ClientAuth,
    /// If there are none, the system's are used.
    pub client_roots: Vec<Store>,
    /// If there are any, a client's certificate must have one as an alternative name.
    pub client_names: Vec<String>,
    pub min_version: TlsVersion,
    pub max_version: TlsVersion,
    /// By their IANA names.
    pub cipher_suites: Vec<String>,
    pub curves: Vec<String>,
}

impl ServerTls {
    pub fn new(identity: Identity) -> Self {
        Self {
            identity,
            client_auth: ClientAuth::None,
            client_roots: Vec::new(),
            client_names: Vec::new(),
            min_version: TlsVersion::V1_2,
            max_version: TlsVersion::V1_3,
            cipher_suites: Vec::new(),
            curves: Vec::new(),
        }
    }
}

spelled! {
    ClientAuth {
        None = "NoClientCert",
        Request = "RequestClientCert",
        RequireAny = "RequireAnyClientCert",
        VerifyIfGiven = "VerifyClientCertIfGiven",
        RequireAndVerify = "RequireAndVerifyClientCert",
    }
}
