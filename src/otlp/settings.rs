//! OpenTelemetry's standard variables.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};

use crate::config::parse;
use crate::settings::secret::Secret;
use crate::settings::security::{Identity, Store};
use crate::tls::error::TlsError;
use crate::tls::http;

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const PATH: &str = "/v1/metrics";

pub struct PushSettings {
    pub endpoint: Uri,
    pub headers: HeaderMap,
    pub compresses: bool,
    pub roots: Vec<Store>,
    pub identity: Option<Identity>,
    pub request_timeout: Duration,
    pub push_timeout: Duration,
    pub interval: Duration,
    pub resource: BTreeMap<String, String>,
}

/// None shows a value, which may hold a token.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{0} must be an http:// or https:// URL, without a user or password")]
    Endpoint(String),
    #[error("{0} must be {1}")]
    Unsupported(String, &'static str),
    #[error("{0} must be a number of milliseconds, from 1 to 2147483647")]
    Milliseconds(String),
    #[error("{0} must be name=value pairs with commas between them, and other commas as %2C")]
    Pairs(String),
    #[error("{0} has a name or value that no HTTP header can have")]
    Header(String),
    #[error("{0} needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE")]
    KeyAlone(String),
    #[error("the certificates for OTLP: {0}")]
    Tls(#[from] TlsError),
}

struct Variable {
    name: String,
    value: String,
}

impl PushSettings {
    pub fn from_environment() -> Result<Option<Self>, SettingsError> {
        Self::read(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into()))
    }

    /// `None` if nothing asks for a push.
    pub(super) fn read(lookup: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, SettingsError> {
        let get = |name: &str| {
            let value = lookup(name)?.trim().to_owned();
            (!value.is_empty()).then(|| Variable { name: name.into(), value })
        };
        let of_metrics = |name: &str| get(&format!("OTEL_EXPORTER_OTLP_METRICS_{name}"));
        let option = |name: &str| of_metrics(name).or_else(|| get(&format!("OTEL_EXPORTER_OTLP_{name}")));
        let is_wanted = match get("OTEL_METRICS_EXPORTER") {
            Some(list) => list.value.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
            None => option("ENDPOINT").is_some(),
        };
        if !is_wanted || get("OTEL_SDK_DISABLED").is_some_and(|switch| switch.is("true")) {
            return Ok(None);
        }

        require(option("PROTOCOL"), &["http/protobuf"], "http/protobuf; a collector takes it on port 4318")?;
        require(of_metrics("TEMPORALITY_PREFERENCE"), &["cumulative"], "cumulative")?;
        require(option("COMPRESSION"), &["gzip", "none"], "gzip or none")?;
        let file = |variable: Variable| Secret::File(variable.value.into());
        let identity = match (option("CLIENT_CERTIFICATE"), option("CLIENT_KEY")) {
            (None, Some(key)) => return Err(SettingsError::KeyAlone(key.name)),
            (certificate, key) => certificate.map(|certificate| Identity {
                certificate: file(certificate).into(),
                key: key.map(file),
                key_password: None,
            }),
        };
        let mut resource = BTreeMap::from_iter(pairs(get("OTEL_RESOURCE_ATTRIBUTES").as_ref())?);
        resource.extend(get("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name.value)));
        let settings = Self {
            endpoint: endpoint(of_metrics("ENDPOINT"), get("OTEL_EXPORTER_OTLP_ENDPOINT"))?,
            headers: option("HEADERS").map(headers).transpose()?.unwrap_or_default(),
            compresses: option("COMPRESSION").is_some_and(|compression| compression.is("gzip")),
            roots: option("CERTIFICATE").map(file).map(Store::from).into_iter().collect(),
            identity,
            request_timeout: milliseconds(option("TIMEOUT"), 10_000)?,
            push_timeout: milliseconds(get("OTEL_METRIC_EXPORT_TIMEOUT"), 30_000)?,
            interval: milliseconds(get("OTEL_METRIC_EXPORT_INTERVAL"), 60_000)?,
            resource,
        };
        http::client(&settings.roots, settings.identity.as_ref(), settings.request_timeout)?;
        Ok(Some(settings))
    }

    /// The endpoint without its query, which may hold a token.
    pub fn shown_endpoint(&self) -> String {
        self.endpoint.to_string().split('?').take(1).collect()
    }
}

impl Variable {
    fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }
}

fn require(variable: Option<Variable>, words: &[&str], wanted: &'static str) -> Result<(), SettingsError> {
    match variable {
        Some(variable) if !words.iter().any(|word| variable.is(word)) => {
            Err(SettingsError::Unsupported(variable.name, wanted))
        }
        _ => Ok(()),
    }
}

/// That of the metrics is whole. The general one is a base, which all signals share.
fn endpoint(whole: Option<Variable>, base: Option<Variable>) -> Result<Uri, SettingsError> {
    let Variable { name, value } = whole.unwrap_or_else(|| {
        let base = base.as_ref().map_or(DEFAULT_ENDPOINT, |base| &base.value);
        let (start, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        let value = format!("{}{PATH}{query}", start.trim_end_matches('/'));
        Variable { name: "OTEL_EXPORTER_OTLP_ENDPOINT".into(), value }
    });
    parse::http_url(&value).ok().and_then(|url| url.parse().ok()).ok_or(SettingsError::Endpoint(name))
}

fn milliseconds(variable: Option<Variable>, default: u64) -> Result<Duration, SettingsError> {
    let Some(Variable { name, value }) = variable else { return Ok(Duration::from_millis(default)) };
    match value.parse::<i32>() {
        Ok(count @ 1..) => Ok(Duration::from_millis(count.unsigned_abs().into())),
        _ => Err(SettingsError::Milliseconds(name)),
    }
}

fn pairs(variable: Option<&Variable>) -> Result<Vec<(String, String)>, SettingsError> {
    let Some(Variable { name, value }) = variable else { return Ok(Vec::new()) };
    let decode = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into_owned());
    let pair = |text: &str| {
        let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
        decode(key).zip(decode(value))
    };
    let items = value.split(',').filter(|item| !item.trim().is_empty());
    items.map(pair).collect::<Option<_>>().ok_or_else(|| SettingsError::Pairs(name.clone()))
}

fn headers(variable: Variable) -> Result<HeaderMap, SettingsError> {
    let header = |(name, value): (String, String)| {
        HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
    };
    let headers = pairs(Some(&variable))?.into_iter().map(header);
    headers.collect::<Option<_>>().ok_or(SettingsError::Header(variable.name))
}
