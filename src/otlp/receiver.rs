//! One request of OTLP over HTTP, and what its answer means.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsServiceRequest, ExportMetricsServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::metrics::v1::{Metric, ResourceMetrics, ScopeMetrics};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use ureq::Agent;
use ureq::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use ureq::http::{Response, StatusCode};

use super::batch::attribute;
use super::settings::PushSettings;
use crate::tls::error::TlsError;
use crate::tls::http;
use crate::words::printable;

const MAX_ANSWER_BYTES: u64 = 64 << 10;
const MAX_QUOTED_CHARACTERS: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum PushError {
    #[error("{0}; it must take OTLP over HTTP, as a collector does on port 4318")]
    Unreachable(ureq::Error),
    #[error("it took too long; see OTEL_EXPORTER_OTLP_TIMEOUT and OTEL_METRIC_EXPORT_TIMEOUT")]
    Slow,
    #[error("it answers {0}: {1}; check the endpoint's path")]
    WrongPath(StatusCode, String),
    #[error("it answers {0}: {1}; check OTEL_EXPORTER_OTLP_HEADERS")]
    Denied(StatusCode, String),
    #[error("it answers {0}: {1}")]
    Failed(StatusCode, String),
    /// The other requests of the push may still be taken.
    #[error("it rejects some series: {0}")]
    Rejected(String),
    #[error("it answers with a web page, so it is no OTLP receiver; check the endpoint")]
    WebPage,
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// For one push, so that each reads the certificates anew.
pub struct Receiver<'a> {
    settings: &'a PushSettings,
    agent: Agent,
    deadline: Instant,
}

impl<'a> Receiver<'a> {
    pub fn new(settings: &'a PushSettings) -> Result<Self, PushError> {
        let mut config = http::client(&settings.roots, settings.identity.as_ref(), settings.request_timeout)?;
        // Plain HTTP is for a collector nearby, which no proxy can reach.
        if settings.endpoint.scheme_str() != Some("https") {
            config = config.proxy(None);
        }
        Ok(Self { settings, agent: config.build().into(), deadline: Instant::now() + settings.push_timeout })
    }

    pub fn send(&self, metrics: Vec<Metric>) -> Result<(), PushError> {
        let PushSettings { endpoint, headers, compresses, request_timeout, .. } = self.settings;
        let patience = self.deadline.saturating_duration_since(Instant::now()).min(*request_timeout);
        if patience == Duration::ZERO {
            return Err(PushError::Slow);
        }
        let mut request = self.agent.post(endpoint).config().timeout_global(Some(patience)).build();
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let mut body = self.message(metrics).encode_to_vec();
        if *compresses {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
            gzip.write_all(&body)?;
            (body, request) = (gzip.finish()?, request.header(CONTENT_ENCODING, "gzip"));
        }
        let answer =
            request.content_type("application/x-protobuf").send(body).map_err(|error| match error {
                ureq::Error::Timeout(_) => PushError::Slow,
                _ => PushError::Unreachable(error),
            })?;
        let (head, body) = answer.into_parts();
        let mut bytes = Vec::new();
        body.into_reader().take(MAX_ANSWER_BYTES).read_to_end(&mut bytes)?;
        judge(&Response::from_parts(head, bytes))
    }

    fn message(&self, metrics: Vec<Metric>) -> ExportMetricsServiceRequest {
        let attributes = self.settings.resource.iter().map(|(key, value)| attribute((key, value.clone())));
        let scope = InstrumentationScope { name: env!("CARGO_PKG_NAME").into(), ..Default::default() };
        ExportMetricsServiceRequest {
            resource_metrics: vec![ResourceMetrics {
                resource: Some(Resource { attributes: attributes.collect(), ..Default::default() }),
                scope_metrics: vec![ScopeMetrics { scope: Some(scope), metrics, ..Default::default() }],
                ..Default::default()
            }],
        }
    }
}

pub(super) fn judge(answer: &Response<Vec<u8>>) -> Result<(), PushError> {
    let (status, body) = (answer.status(), answer.body().as_slice());
    let said = || excerpt(&String::from_utf8_lossy(body));
    let is_page =
        answer.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    match status.as_u16() {
        200..300 if is_page => Err(PushError::WebPage),
        200..300 => match ExportMetricsServiceResponse::decode(body).map(|answer| answer.partial_success) {
            Ok(Some(partial)) if partial.rejected_data_points > 0 => {
                Err(PushError::Rejected(excerpt(&partial.error_message)))
            }
            _ => Ok(()),
        },
        400 => Err(PushError::Rejected(said())),
        401 | 403 => Err(PushError::Denied(status, said())),
        300..400 | 404 | 405 => Err(PushError::WrongPath(status, said())),
        _ => Err(PushError::Failed(status, said())),
    }
}

fn excerpt(text: &str) -> String {
    printable(&text.trim().chars().take(MAX_QUOTED_CHARACTERS).collect::<String>())
}
