use std::io::{self, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsPartialSuccess, ExportMetricsServiceResponse,
};
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::{Metric, NumberDataPoint};
use prost::Message;
use ureq::http::Response;

use super::batch::{self, MAX_POINTS, Times, attribute};
use super::receiver::judge;
use super::settings::{PushSettings, SettingsError};
use super::text::Scrape;

const ENDPOINT: (&str, &str) = ("EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1/otlp/");

fn read(variables: &[(&str, &str)]) -> Result<Option<PushSettings>, SettingsError> {
    PushSettings::read(|wanted| {
        let found = variables.iter().rfind(|(name, _)| wanted.strip_prefix("OTEL_") == Some(name));
        found.map(|(_, value)| value.to_string())
    })
}

#[test]
fn it_pushes_only_when_a_variable_asks_for_it() {
    let endpoint = |variables: &[_]| read(variables).unwrap().map(|settings| settings.endpoint.to_string());
    assert_eq!(endpoint(&[("EXPORTER_OTLP_PROTOCOL", "grpc"), ("EXPORTER_OTLP_ENDPOINT", " ")]), None);
    assert_eq!(endpoint(&[ENDPOINT, ("SDK_DISABLED", "TRUE")]), None);
    assert_eq!(endpoint(&[ENDPOINT, ("METRICS_EXPORTER", "none")]), None);
    assert_eq!(endpoint(&[ENDPOINT]).unwrap(), "http://127.0.0.1:1/otlp/v1/metrics");
    assert_eq!(
        endpoint(&[("METRICS_EXPORTER", "console, otlp")]).unwrap(),
        "http://localhost:4318/v1/metrics"
    );
    let whole = ("EXPORTER_OTLP_METRICS_ENDPOINT", "https://127.0.0.1:2/in");
    assert_eq!(endpoint(&[ENDPOINT, whole]).unwrap(), whole.1);
}

#[test]
fn the_more_particular_variable_wins_and_no_token_is_shown() {
    let variables = [
        ("EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1?key=hush"),
        ("EXPORTER_OTLP_HEADERS", "general=1"),
        ("EXPORTER_OTLP_METRICS_HEADERS", "Authorization=Basic%20aGk=, x-team = a%2Cb,"),
        ("RESOURCE_ATTRIBUTES", "service.name=other,region=eu%201"),
        ("SERVICE_NAME", "kafka"),
    ];
    let settings = read(&variables).unwrap().unwrap();
    assert_eq!(format!("{:?}", settings.headers), r#"{"authorization": "Basic aGk=", "x-team": "a,b"}"#);
    assert_eq!(format!("{:?}", settings.resource), r#"{"region": "eu 1", "service.name": "kafka"}"#);
    assert_eq!(settings.endpoint.query(), Some("key=hush"));
    assert_eq!(settings.shown_endpoint(), "http://127.0.0.1:1/v1/metrics");
}

#[test]
fn a_bad_variable_is_named_and_its_value_is_not() {
    for (name, value, complaint) in [
        ("EXPORTER_OTLP_ENDPOINT", "hush:4317", "must be an http:// or https:// URL"),
        ("EXPORTER_OTLP_METRICS_ENDPOINT", "http://me:hush@127.0.0.1:1", "must be an http"),
        ("EXPORTER_OTLP_PROTOCOL", "grpc", "must be http/protobuf"),
        ("EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta", "must be cumulative"),
        ("EXPORTER_OTLP_COMPRESSION", "zstd", "must be gzip or none"),
        ("EXPORTER_OTLP_HEADERS", "Bearer hush", "must be name=value pairs"),
        ("EXPORTER_OTLP_HEADERS", "key=hush%0A", "has a name or value"),
        ("EXPORTER_OTLP_CLIENT_KEY", "hush.pem", "needs"),
        ("METRIC_EXPORT_INTERVAL", "15s", "must be a number of milliseconds"),
        ("METRIC_EXPORT_INTERVAL", "0", "must be a number of milliseconds"),
        ("METRIC_EXPORT_TIMEOUT", "99999999999999999999", "must be a number of milliseconds"),
    ] {
        let error = read(&[ENDPOINT, (name, value)]).err().unwrap().to_string();
        assert!(error.starts_with(&format!("OTEL_{name} {complaint}")) && !error.contains("hush"), "{error}");
    }
    let error = read(&[ENDPOINT, ("EXPORTER_OTLP_CERTIFICATE", "/no/such.pem")]).err().unwrap().to_string();
    assert!(error.contains("/no/such.pem"), "{error}");
}

fn scrape(text: &str) -> Scrape {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let parts = gzip.finish().unwrap();
    Scrape(parts.chunks(7).flat_map(|part| [Bytes::copy_from_slice(part), Bytes::new()]).collect())
}

fn batches(current: &str, previous: &str) -> Vec<Vec<Metric>> {
    let (mut batches, times) = (Vec::new(), Times { counted_since: 1, now: 2 });
    let keep = |batch| {
        batches.push(batch);
        io::Result::Ok(())
    };
    batch::convert(&scrape(current), Some(&scrape(previous)), times, keep).unwrap();
    batches
}

fn gauge_points(batch: &[Metric]) -> Vec<NumberDataPoint> {
    let points = |metric: &Metric| match &metric.data {
        Some(Data::Gauge(gauge)) => gauge.data_points.clone(),
        other => panic!("{other:?}"),
    };
    batch.iter().flat_map(points).collect()
}

#[test]
fn a_series_that_has_ended_is_sent_once_more_without_a_value() {
    let page = |lines: &str| format!("# HELP risk A risk.\n# TYPE risk gauge\n{lines}\n");
    let ended = r#"risk{group="a \"b\",c=\"\\\n} 7",team=""} 1"#;
    let sent = batches(&page("risk{group=\"x\"} 2"), &page(&format!("{ended}\nrisk{{group=\"x\"}} 1")));
    let points: Vec<_> = gauge_points(&sent[0]).into_iter().map(|one| (one.attributes, one.flags)).collect();
    let group = |name: &str| vec![attribute(("group", name.into()))];
    assert_eq!(points, [(group("x"), 0), (group("a \"b\",c=\"\\\n} 7"), 1)]);
}

#[test]
fn no_request_has_more_points_than_the_limit() {
    let lines: String = (0..2 * MAX_POINTS + 1).map(|id| format!("lag{{id=\"{id}\"}} 1\n")).collect();
    let sent = batches(&format!("# HELP lag Lag.\n# TYPE lag gauge\n{lines}"), "");
    let sizes: Vec<_> = sent.iter().map(|batch| (&*batch[0].name, gauge_points(batch).len())).collect();
    assert_eq!(sizes, [("lag", MAX_POINTS), ("lag", MAX_POINTS), ("lag", 1)]);
}

#[test]
fn an_answer_that_is_no_success_says_what_to_look_at() {
    let complaint = |status: u16, kind: &str, body: &[u8]| {
        let answer = Response::builder().status(status).header("content-type", kind).body(body.to_vec());
        judge(&answer.unwrap()).err().map(|error| error.to_string()).unwrap_or_default()
    };
    let partial = |rejected_data_points| {
        let partial = ExportMetricsPartialSuccess { rejected_data_points, error_message: "too old".into() };
        ExportMetricsServiceResponse { partial_success: Some(partial) }.encode_to_vec()
    };
    assert_eq!(complaint(200, "application/x-protobuf", &partial(0)), "");
    assert_eq!(complaint(200, "application/x-protobuf", &partial(3)), "it rejects some series: too old");
    assert!(complaint(200, "text/html; charset=utf-8", b"<p>Log in").contains("no OTLP receiver"));
    assert!(complaint(401, "text/plain", b"who?").ends_with("who?; check OTEL_EXPORTER_OTLP_HEADERS"));
    let flood = complaint(503, "text/plain", "\x1b[2J".repeat(9_000).as_bytes());
    assert!(flood.len() < 1_000 && !flood.contains('\x1b'), "{flood}");
}

#[test]
fn counters_and_histograms_count_from_the_start() {
    let page = "# HELP n_total N.\n# TYPE n_total counter\nn_total 4\n# HELP h H.\n# TYPE h histogram\n\
                h_bucket{c=\"a\",le=\"0.5\"} 2\nh_bucket{c=\"a\",le=\"1\"} 2\nh_bucket{c=\"a\",le=\"+Inf\"} 5\n\
                h_sum{c=\"a\"} 7.5\nh_count{c=\"a\"} 5\n";
    let data: Vec<_> = batches(page, page).concat().into_iter().filter_map(|metric| metric.data).collect();
    let [Data::Sum(sum), Data::Histogram(histogram)] = &data[..] else { panic!("{data:?}") };
    assert!(sum.is_monotonic && sum.data_points[0].start_time_unix_nano == 1);
    let [point] = &histogram.data_points[..] else { panic!("{histogram:?}") };
    assert_eq!((&point.explicit_bounds[..], &point.bucket_counts[..]), (&[0.5, 1.0][..], &[2, 0, 3][..]));
    assert_eq!(
        (point.count, point.sum, &point.attributes[..]),
        (5, Some(7.5), &[attribute(("c", "a".into()))][..])
    );
}
