//! The web settings, and the file in the format of Prometheus's exporter toolkit.

use std::path::Path;

use axum::http::HeaderValue;
use config::{FileFormat, Map, Value, ValueKind};

use super::error::Built;
use super::security::{file, is_on};
use super::values::Values;
use super::{keys, parse};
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

pub fn settings(values: &Values) -> Built<WebSettings> {
    let path = |value: &str| {
        let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~".contains(c));
        match value {
            _ if !is_plain || !value.starts_with('/') => {
                Err(format!("{value:?} is not a path; write it like /metrics"))
            }
            _ if value == "/healthz" || value.starts_with("/-/") || value.starts_with("/api/") => {
                Err(format!("{value} is taken; choose another"))
            }
            _ => Ok(value.to_owned()),
        }
    };
    Ok(WebSettings {
        listen: values.required(&keys::LISTEN_ADDRESS, parse::listen_address)?,
        metrics_path: values.required(&keys::METRICS_PATH, path)?,
        reload_route: values.required(&keys::RELOAD_ROUTE, parse::switch)?,
    })
}

pub fn security(values: &Values, notices: &mut Vec<String>) -> Built<WebSecurity> {
    let from_file = |path: &str| read(Path::new(path)).map_err(|problem| format!("{path}: {problem}"));
    let mut security = values.optional(&keys::WEB_CONFIG_FILE, from_file)?.unwrap_or_default();
    if is_on(values, &keys::SERVER_TLS)? != Some(true) {
        return Ok(security);
    }
    if security.tls.is_some() {
        return Err(
            values.error(&keys::WEB_CONFIG_FILE, "it sets up TLS, and so does server.tls; keep one of them")
        );
    }
    if !values.has(&keys::SERVER_TLS) {
        notices.push("serving HTTPS, since server.tls settings are given; kafka_exporter would need server.tls.enabled".into());
    }
    let certificate = values.required(&keys::SERVER_CERT_FILE, file)?.into();
    let identity =
        Identity { certificate, key: values.optional(&keys::SERVER_KEY_FILE, file)?, key_password: None };
    let client_roots = values.list(&keys::SERVER_CA_FILE, |path| file(path).map(Store::from))?;
    let client_auth = match (values.required(&keys::SERVER_MUTUAL, parse::switch)?, client_roots.is_empty()) {
        (true, true) => return Err(values.error(&keys::SERVER_MUTUAL, "it needs server.tls.ca-file")),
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
        read: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let value = self.entries.remove(key).filter(|value| !matches!(value.kind, ValueKind::Nil));
        value
            .map(read)
            .transpose()
            .map_err(|problem| format!("{}{}: {problem}", self.prefix, key.escape_debug()))
    }

    fn section(&mut self, key: &str) -> Result<Self, String> {
        let entries = self.take(key, |value| value.into_table().map_err(|_| "it takes a mapping".into()))?;
        Ok(Self { prefix: format!("{}{key}.", self.prefix), entries: entries.unwrap_or_default() })
    }

    fn text<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let read =
            |value| Some(text(value)?).filter(|text| !text.is_empty()).map(|text| parse(&text)).transpose();
        Ok(self.take(key, read)?.flatten())
    }

    fn list(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<String, String>,
    ) -> Result<Vec<String>, String> {
        let read = |value: Value| {
            value
                .into_array()
                .map_err(|_| "it takes a list")?
                .into_iter()
                .map(|item| parse(&text(item)?))
                .collect()
        };
        Ok(self.take(key, read)?.unwrap_or_default())
    }

    fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.entries.keys().cloned().collect();
        keys.sort();
        keys
    }

    fn finish(self) -> Result<(), String> {
        self.keys().first().map_or(Ok(()), |key| {
            Err(format!("{}{} is not supported; remove it", self.prefix, key.escape_debug()))
        })
    }
}

fn text(value: Value) -> Result<String, String> {
    value.into_string().map_err(|_| "it takes text".into())
}

fn read(path: &Path) -> Result<WebSecurity, String> {
    let mut top =
        Section { prefix: String::new(), entries: super::file::read_table(path, FileFormat::Yaml)? };
    let tls = tls(top.section("tls_server_config")?, path.parent().unwrap_or(path))?;
    let mut security = WebSecurity { tls, ..WebSecurity::default() };

    let mut users = top.section("basic_auth_users")?;
    for user in users.keys() {
        let hash = |hash: &str| match hash.parse::<bcrypt::HashParts>() {
            Ok(parts) if (4..=16).contains(&parts.get_cost()) => Ok(Secret::Value(hash.into())),
            Ok(_) => Err("its cost must be from 4 to 16".into()),
            Err(_) => Err("it is not a bcrypt hash; make one with htpasswd -nBC 10".into()),
        };
        let hash =
            users.text(&user, hash)?.ok_or_else(|| format!("the user {user:?} has no password hash"))?;
        security.users.insert(user, hash);
    }

    let mut http = top.section("http_server_config")?;
    // It permits HTTP/2, which no client depends on.
    http.text("http2", parse::switch)?;
    let mut headers = http.section("headers")?;
    for name in headers.keys().into_iter().filter(|name| HEADERS.contains(&name.to_lowercase().as_str())) {
        let valid = |value: &str| {
            HeaderValue::from_str(value)
                .map(|_| value.into())
                .map_err(|_| "it is not a header's value".into())
        };
        security.headers.extend(headers.text(&name, valid)?.map(|value| (name, value)));
    }
    [headers, http, top].into_iter().try_for_each(Section::finish).map(|()| security)
}

fn tls(mut section: Section, directory: &Path) -> Result<Option<ServerTls>, String> {
    if section.entries.is_empty() {
        return Ok(None);
    }
    let mut content = |key: &str| {
        let in_file =
            section.text(&format!("{key}_file"), |path| file(&directory.join(path).to_string_lossy()))?;
        match (in_file, section.text(key, parse::text)?) {
            (Some(_), Some(_)) => {
                Err(format!("{}{key} and {key}_file are both set; keep one", section.prefix))
            }
            (in_file, inline) => Ok(in_file.or(inline.map(Secret::Value))),
        }
    };
    let (certificate, key, client_ca) = (content("cert")?, content("key")?, content("client_ca")?);
    let version = |name: &str| match name {
        "TLS12" => Ok(TlsVersion::V1_2),
        "TLS13" => Ok(TlsVersion::V1_3),
        _ => Err("it must be TLS12 or TLS13".into()),
    };
    let curve = |name: &str| match name {
        "CurveP256" | "CurveP384" | "CurveP521" => Ok(name.replace("CurveP", "P-")),
        "X25519" => Ok(name.into()),
        _ => Err("it takes CurveP256, CurveP384, CurveP521 and X25519".into()),
    };
    // The older name of RequireAnyClientCert.
    let client_auth = |name: &str| {
        if name == "RequireClientCert" { Ok(ClientAuth::RequireAny) } else { parse::choice(name) }
    };
    let certificate = certificate.ok_or("tls_server_config has no cert_file")?.into();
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
        return Err(
            "client_ca_file and client_allowed_sans need client_auth_type: RequireAndVerifyClientCert".into(),
        );
    }
    if tls.min_version > tls.max_version {
        return Err("min_version is above max_version".into());
    }
    Ok(Some(tls))
}
