//! The web settings, and the file in the format of Prometheus's exporter toolkit.

use std::path::Path;

use axum::http::HeaderValue;
use config::{FileFormat, Map, Value, ValueKind};

use super::error::{Built, ConfigError};
use super::file::{LayoutError, read_table};
use super::keys;
use super::parse::{self, ValueError};
use super::security::{file, is_on};
use super::values::Values;
use crate::settings::secret::Secret;
use crate::settings::security::{Identity, Store, TlsVersion};
use crate::settings::web::{ClientAuth, ServerTls, WebSecurity, WebSettings};

const HEADERS: [&str; 5] = [
    "strict-transport-security",
    "x-content-type-options",
    "x-frame-options",
    "x-xss-protection",
    "content-security-policy",
];

#[derive(Debug, thiserror::Error)]
enum WebError {
    #[error("{0:?} is not a path; write it like /metrics")]
    NotPath(String),
    #[error("{0} is taken; choose another")]
    PathTaken(String),
    #[error("it sets up TLS, and so does server.tls; keep one of them")]
    TlsTwice,
    #[error("it needs server.tls.ca-file")]
    NoClientCa,
    #[error(transparent)]
    File(#[from] LayoutError),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Within(#[from] ConfigError),
    #[error("{0} is not supported; remove it")]
    Unsupported(String),
    #[error("{prefix}{key} and {key}_file are both set; keep one")]
    SetTwice { prefix: String, key: String },
    #[error("it takes a mapping")]
    NotMapping,
    #[error("it takes a list")]
    NotList,
    #[error("it takes text")]
    NotText,
    #[error("the user {0:?} has no password hash")]
    NoHash(String),
    #[error("it is not a bcrypt hash; make one with htpasswd -nBC 10")]
    NotHash,
    #[error("its cost must be from 4 to 16")]
    HashCost,
    #[error("it is not a header's value")]
    NotHeader,
    #[error("tls_server_config has no cert_file")]
    NoCertificate,
    #[error("it takes CurveP256, CurveP384, CurveP521 and X25519")]
    NotCurve,
    #[error("it must be TLS12 or TLS13")]
    NotVersion,
    #[error("min_version is above max_version")]
    VersionsCrossed,
    #[error("client_ca_file and client_allowed_sans need client_auth_type: RequireAndVerifyClientCert")]
    ClientsUnverified,
}

pub fn settings(values: &Values) -> Built<WebSettings> {
    let path = |value: &str| {
        let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~".contains(c));
        match value {
            _ if !is_plain || !value.starts_with('/') => Err(WebError::NotPath(value.into())),
            _ if value == "/healthz" || value.starts_with("/-/") || value.starts_with("/api/") => {
                Err(WebError::PathTaken(value.into()))
            }
            _ => Ok(value.to_owned()),
        }
    };
    Ok(WebSettings {
        listen: values.required(&keys::LISTEN_ADDRESS, parse::listen_address)?,
        metrics_path: values.required(&keys::METRICS_PATH, path)?,
        reload_route: values.required(&keys::RELOAD_ROUTE, parse::switch)?,
        anonymous_notes: values.required(&keys::ANONYMOUS_NOTES, parse::switch)?,
    })
}

pub fn security(values: &Values, notices: &mut Vec<String>) -> Built<WebSecurity> {
    let from_file = |path: &str| read(Path::new(path)).map_err(|problem| ConfigError::at(path, problem));
    let mut security = values.optional(&keys::WEB_CONFIG_FILE, from_file)?.unwrap_or_default();
    if is_on(values, &keys::SERVER_TLS)? != Some(true) {
        return Ok(security);
    }
    if security.tls.is_some() {
        return Err(values.error(&keys::WEB_CONFIG_FILE, WebError::TlsTwice));
    }
    if !values.has(&keys::SERVER_TLS) {
        notices.push("serving HTTPS, since server.tls settings are given; kafka_exporter would need server.tls.enabled".into());
    }
    let certificate = values.required(&keys::SERVER_CERT_FILE, file)?.into();
    let identity =
        Identity { certificate, key: values.optional(&keys::SERVER_KEY_FILE, file)?, key_password: None };
    let client_roots = values.list(&keys::SERVER_CA_FILE, |path| file(path).map(Store::from))?;
    let client_auth = match (values.required(&keys::SERVER_MUTUAL, parse::switch)?, client_roots.is_empty()) {
        (true, true) => return Err(values.error(&keys::SERVER_MUTUAL, WebError::NoClientCa)),
        (true, false) => ClientAuth::RequireAndVerify,
        (false, false) => ClientAuth::VerifyIfGiven,
        (false, true) => ClientAuth::None,
    };
    security.tls = Some(ServerTls { client_auth, client_roots, ..ServerTls::new(identity) });
    Ok(security)
}

/// A mapping that is emptied key by key, so that what is left can be refused. No error shows a value.
struct Section {
    prefix: String,
    entries: Map<String, Value>,
}

impl Section {
    fn take<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Value) -> Result<T, WebError>,
    ) -> Result<Option<T>, WebError> {
        let value = self.entries.remove(key).filter(|value| !matches!(value.kind, ValueKind::Nil));
        value.map(read).transpose().map_err(|problem| ConfigError::at(self.spelt(key), problem).into())
    }

    fn section(&mut self, key: &str) -> Result<Self, WebError> {
        let entries = self.take(key, |value| value.into_table().map_err(|_| WebError::NotMapping))?;
        Ok(Self { prefix: format!("{}{key}.", self.prefix), entries: entries.unwrap_or_default() })
    }

    fn text<T, E: Into<WebError>>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, WebError> {
        let read = |value| {
            Some(text(value)?)
                .filter(|text| !text.is_empty())
                .map(|text| parse(&text).map_err(Into::into))
                .transpose()
        };
        Ok(self.take(key, read)?.flatten())
    }

    fn list<E: Into<WebError>>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<String, E>,
    ) -> Result<Vec<String>, WebError> {
        let read = |value: Value| {
            value
                .into_array()
                .map_err(|_| WebError::NotList)?
                .into_iter()
                .map(|item| parse(&text(item)?).map_err(Into::into))
                .collect()
        };
        Ok(self.take(key, read)?.unwrap_or_default())
    }

    fn spelt(&self, key: &str) -> String {
        format!("{}{}", self.prefix, key.escape_debug())
    }

    fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.entries.keys().cloned().collect();
        keys.sort();
        keys
    }

    fn finish(self) -> Result<(), WebError> {
        self.keys().first().map_or(Ok(()), |key| Err(WebError::Unsupported(self.spelt(key))))
    }
}

fn text(value: Value) -> Result<String, WebError> {
    value.into_string().map_err(|_| WebError::NotText)
}

fn read(path: &Path) -> Result<WebSecurity, WebError> {
    let mut top = Section { prefix: String::new(), entries: read_table(path, FileFormat::Yaml)? };
    let tls = tls(top.section("tls_server_config")?, path.parent().unwrap_or(path))?;
    let mut security = WebSecurity { tls, ..WebSecurity::default() };

    let mut users = top.section("basic_auth_users")?;
    for user in users.keys() {
        let hash = |hash: &str| match hash.parse::<bcrypt::HashParts>() {
            Ok(parts) if (4..=16).contains(&parts.get_cost()) => Ok(Secret::Value(hash.into())),
            Ok(_) => Err(WebError::HashCost),
            Err(_) => Err(WebError::NotHash),
        };
        let hash = users.text(&user, hash)?.ok_or_else(|| WebError::NoHash(user.clone()))?;
        security.users.insert(user, hash);
    }

    let mut http = top.section("http_server_config")?;
    // It permits HTTP/2, which no client depends on.
    http.text("http2", parse::switch)?;
    let mut headers = http.section("headers")?;
    for name in headers.keys().into_iter().filter(|name| HEADERS.contains(&name.to_lowercase().as_str())) {
        let valid =
            |value: &str| HeaderValue::from_str(value).map(|_| value.into()).map_err(|_| WebError::NotHeader);
        security.headers.extend(headers.text(&name, valid)?.map(|value| (name, value)));
    }
    [headers, http, top].into_iter().try_for_each(Section::finish).map(|()| security)
}

fn tls(mut section: Section, directory: &Path) -> Result<Option<ServerTls>, WebError> {
    if section.entries.is_empty() {
        return Ok(None);
    }
    let mut content = |key: &str| {
        let in_file =
            section.text(&format!("{key}_file"), |path| file(&directory.join(path).to_string_lossy()))?;
        match (in_file, section.text(key, parse::text)?) {
            (Some(_), Some(_)) => Err(WebError::SetTwice { prefix: section.prefix.clone(), key: key.into() }),
            (in_file, inline) => Ok(in_file.or(inline.map(Secret::Value))),
        }
    };
    let (certificate, key, client_ca) = (content("cert")?, content("key")?, content("client_ca")?);
    let version = |name: &str| match name {
        "TLS12" => Ok(TlsVersion::V1_2),
        "TLS13" => Ok(TlsVersion::V1_3),
        _ => Err(WebError::NotVersion),
    };
    let curve = |name: &str| match name {
        "CurveP256" | "CurveP384" | "CurveP521" => Ok(name.replace("CurveP", "P-")),
        "X25519" => Ok(name.into()),
        _ => Err(WebError::NotCurve),
    };
    // The older name of RequireAnyClientCert.
    let client_auth = |name: &str| {
        if name == "RequireClientCert" { Ok(ClientAuth::RequireAny) } else { parse::choice(name) }
    };
    let certificate = certificate.ok_or(WebError::NoCertificate)?.into();
    let tls = ServerTls {
        identity: Identity { certificate, key, key_password: None },
        client_auth: section.text("client_auth_type", client_auth)?.unwrap_or(ClientAuth::None),
        client_roots: client_ca.into_iter().map(Store::from).collect(),
        client_names: section.list("client_allowed_sans", parse::text)?,
        min_version: section.text("min_version", version)?.unwrap_or(TlsVersion::V1_2),
        max_version: section.text("max_version", version)?.unwrap_or(TlsVersion::V1_3),
        cipher_suites: section.list("cipher_suites", parse::text)?,
        curves: section.list("curve_preferences", curve)?,
    };
    // Go has ignored it since 1.17.
    section.text("prefer_server_cipher_suites", parse::switch)?;
    section.finish()?;
    let verifies = matches!(tls.client_auth, ClientAuth::VerifyIfGiven | ClientAuth::RequireAndVerify);
    let restricts = !tls.client_roots.is_empty() || !tls.client_names.is_empty();
    if restricts && !verifies {
        return Err(WebError::ClientsUnverified);
    }
    if tls.min_version > tls.max_version {
        return Err(WebError::VersionsCrossed);
    }
    Ok(Some(tls))
}
