//! The push over OTLP: to Prometheus 3, and to receivers that fail.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use prost::Message;

use super::servers::Prometheus;
use crate::support::*;

const GROUP: &str = "pushed \"a\",b=\"\\\n} é";
const PUSHES: &str = "offsetwatch_otlp_pushes_total";

fn pushing(cluster: &Cluster, variables: &[(&str, &str)]) -> Exporter {
    let mut command = offsetwatch();
    command.args([
        "--kafka.server",
        &cluster.bootstrap(),
        "--group.filter=^pushed",
        "--topic.filter=^pushed",
        "--thresholds.rewind-page-seconds=0",
    ]);
    Exporter::spawn(command.env("OTEL_METRIC_EXPORT_INTERVAL", "500").envs(variables.iter().copied()))
}

/// As Prometheus would hold them. Values that move with the clock are left out.
fn comparable(
    samples: impl Iterator<Item = (String, Labels, f64)>,
) -> BTreeMap<(String, Labels), Option<f64>> {
    let series = |(name, mut labels, value): (String, Labels, f64)| {
        labels
            .retain(|label, value| !value.is_empty() && !["__name__", "job", "instance"].contains(&&**label));
        let is_steady =
            name.starts_with("kafka_") && !name.ends_with("_seconds") && !name.ends_with("_bytes");
        ((name, labels), Some(value).filter(|_| is_steady))
    };
    samples.map(series).collect()
}

#[test]
#[ignore = "run by scripts/test-matrix"]
fn prometheus_gets_the_series_of_a_scrape_and_the_rules_page_on_them() {
    let (cluster, prometheus) = (Cluster::shared_kraft(), Prometheus::receiving());
    // So many partitions take more than one request.
    cluster.create_topic("pushed-wide", 250, &[]);
    cluster.create_topic("pushed", 1, &[]);
    cluster.writer().write("pushed", 0, 3000);
    cluster.commit(GROUP, "pushed", &[(0, 2900)]);
    let endpoint = format!("http://{}/api/v1/otlp", prometheus.address());
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*endpoint),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "2000"),
    ];
    let exporter = pushing(cluster, &variables);
    exporter.expect(&["_lag_sum == 100"]);
    cluster.commit(GROUP, "pushed", &[(0, 100)]);
    wait_until("the page", || {
        prometheus
            .firing()
            .iter()
            .map(|alert| &alert["labels"])
            .any(|labels| labels["alertname"] == "KafkaConsumerLostPlace" && labels["consumergroup"] == GROUP)
    });

    let agree = |expected: &str| {
        eventually("the receiver to have what a scrape has", || {
            let scrape = exporter.scrape();
            scrape.check(&[expected])?;
            let stored = prometheus.query("{job='offsetwatch', __name__=~'(kafka|offsetwatch|process)_.*'}");
            let stored = comparable(stored.iter().map(|series| {
                let labels: Labels = serde_json::from_value(series["metric"].clone()).unwrap();
                (labels["__name__"].clone(), labels, series["value"][1].as_str().unwrap().parse().unwrap())
            }));
            let scraped = comparable(scrape.samples.into_iter());
            let mut all = scraped.keys().chain(stored.keys());
            match all.find(|series| scraped.get(series) != stored.get(series)) {
                Some(series) => {
                    Err(format!("{series:?}: {:?}, not {:?}", stored.get(series), scraped.get(series)))
                }
                None => Ok(scraped.len()),
            }
        })
    };
    assert!(agree("kafka_risk kind=incident severity=critical == 1") > 2_000);
    let polls = "offsetwatch_poll_duration_seconds";
    let whole =
        format!("{polls}_bucket{{le='60'}} == ignoring (le) {polls}_count and ignoring (le) {polls}_sum > 0");
    assert_eq!(prometheus.query(&whole).len(), 1);

    // Left alone, Prometheus would show the verdict for five minutes, which is longer than this waits.
    cluster.commit(GROUP, "pushed", &[(0, 2900)]);
    cluster.delete_topic("pushed-wide");
    exporter.expect(&["kafka_topic_partitions t=pushed-wide == absent"]);
    agree("kafka_risk kind=incident severity=critical == absent");
    exporter.scrape().assert(&[&format!("{PUSHES} outcome=failed == 0")]);
    prometheus.assert_that_no_rule_failed();
}

#[test]
fn a_receiver_that_is_down_silent_or_wrong_costs_one_message_and_no_poll() {
    let (cluster, prometheus) = (Cluster::shared_kraft(), Prometheus::release_3(&[]));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let [down, silent, wrong] = [
        format!("127.0.0.1:{}", free_port()),
        silent.local_addr().unwrap().to_string(),
        prometheus.address().into(),
    ]
    .map(|address| format!("http://{address}"));
    let endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT";
    for (address, complaint) in
        [(&down, "refused"), (&silent, "too long"), (&wrong, "check the endpoint's path")]
    {
        let exporter = pushing(cluster, &[(endpoint, address), ("OTEL_EXPORTER_OTLP_TIMEOUT", "1500")]);
        exporter.expect(&[&format!("{PUSHES} outcome=failed > 1"), "offsetwatch_up == 1"]);
        let told = exporter.logged("cannot push");
        assert!(told.len() == 1 && told[0]["problem"].as_str().unwrap().contains(complaint), "{told:?}");
    }

    let hour = "3600000";
    let hung = pushing(
        cluster,
        &[(endpoint, &silent), ("OTEL_EXPORTER_OTLP_TIMEOUT", hour), ("OTEL_METRIC_EXPORT_TIMEOUT", hour)],
    );
    hung.after_polls(4).assert(&[&format!("{PUSHES} outcome=failed == 0"), "offsetwatch_up == 1"]);
    hung.stop();

    let grpc = [(endpoint, &*down), ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")];
    let exporter = pushing(cluster, &grpc);
    exporter.expect(&["offsetwatch_up == 1", &format!("{PUSHES} == absent")]);
    assert_eq!(exporter.logged("nothing is pushed").len(), 1);
    let check = offsetwatch().arg("--config.check").envs(grpc).output().unwrap();
    assert!(!check.status.success() && String::from_utf8_lossy(&check.stderr).contains("http/protobuf"));
}

#[test]
fn a_receiver_that_comes_back_gets_each_metric_of_a_scrape() {
    let address = format!("127.0.0.1:{}", free_port());
    let endpoint = format!("http://{address}");
    let exporter = pushing(Cluster::shared_kraft(), &[("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint)]);
    exporter.expect(&[&format!("{PUSHES} outcome=failed > 0"), "offsetwatch_up == 1"]);
    let listener = TcpListener::bind(address).unwrap();
    listener.set_nonblocking(true).unwrap();
    eventually("a whole push", || {
        let (mut stream, _) = listener.accept().map_err(|error| error.to_string())?;
        stream.set_nonblocking(false).unwrap();
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        assert_eq!(head[0], "POST /v1/metrics HTTP/1.1");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").unwrap();
        let request = ExportMetricsServiceRequest::decode(&*body).unwrap();
        let pushed = request.resource_metrics[0].scope_metrics[0].metrics.iter().map(|metric| &*metric.name);
        let (pushed, scrape) = (pushed.collect::<Vec<_>>(), exporter.scrape());
        let scraped = scrape.text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
        scraped.eq(pushed.iter().copied()).then_some(()).ok_or(format!("{pushed:?}"))
    });
    exporter.expect(&[&format!("{PUSHES} outcome=done > 0")]);
    assert_eq!(exporter.logged("pushing over OTLP").len(), 1);
}
