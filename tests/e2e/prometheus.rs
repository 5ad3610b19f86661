//! The output, as Prometheus and promtool see it.

use std::io::Read;
use std::process::Command;

use crate::support::*;

#[test]
fn promtool_accepts_each_granularity_and_prometheus_scrapes_it() {
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("prom", 2, &["retention.bytes=10000000"]);
    (0..2).for_each(|partition| cluster.writer().write("prom", partition, 10));
    cluster.commit("prom \"a\"\\\n", "prom", &[(0, 1), (1, 2)]);
    let scratch = Scratch::new();

    let exporters =
        [("partition", 2, 2), ("mixed", 2, 1), ("topic", 0, 1)].map(|(granularity, lags, headrooms)| {
            let flags = ["--metrics.granularity", granularity, "--cluster.name", granularity];
            let exporter = Exporter::start_on(cluster, "prom", &flags);
            let scrape = exporter.expect(&[
                "_lag_sum == 17",
                "_unknown_partitions == absent",
                "_offset_expiry_info basis=exact == 1",
            ]);
            assert_eq!(
                (scrape.select("_lag").len(), scrape.select("_retention_headroom_bytes").len()),
                (lags, headrooms)
            );

            let page = std::fs::File::open(scratch.write("page", &scrape.text)).unwrap();
            let output = Command::new("promtool")
                .args(["check", "metrics"])
                .stdin(page)
                .output()
                .expect("promtool; use scripts/test");
            assert!(output.status.success(), "{output:?}");
            exporter
        });

    let response =
        http_get(&format!("http://{}/metrics", exporters[0].address), &[("Accept-Encoding", "gzip")])
            .unwrap();
    assert_eq!(response.headers()["content-encoding"], "gzip");
    let mut text = String::new();
    flate2::read::GzDecoder::new(response.body().as_slice()).read_to_string(&mut text).unwrap();
    Scrape::parse(text).assert(&["_lag_sum kafka_cluster=partition == 17", "process_open_fds > 0"]);

    let targets: Vec<&str> = exporters.iter().map(|exporter| exporter.address.as_str()).collect();
    let settings = format!(
        "scrape_configs: [{{job_name: kafka, scrape_interval: 1s, static_configs: [{{targets: {targets:?}}}]}}]"
    );
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = Command::new("prometheus");
    command.args([
        "--config.file",
        &scratch.write("prometheus.yml", settings),
        "--web.listen-address",
        &address,
    ]);
    let mut prometheus =
        Process::spawn(command.arg("--storage.tsdb.path").arg(scratch.path("data")), &scratch.path("log"));
    let series = eventually("Prometheus to scrape", || {
        prometheus.assert_running();
        let body =
            http_get(&format!("http://{address}/api/v1/query?query=kafka_consumergroup_lag_sum"), &[])?
                .into_body();
        let answer: serde_json::Value = serde_json::from_slice(&body).map_err(|error| error.to_string())?;
        answer["data"]["result"]
            .as_array()
            .filter(|series| series.len() == 3)
            .cloned()
            .ok_or(answer.to_string())
    });
    for one in series {
        assert_eq!(
            (&one["metric"]["consumergroup"], &one["value"][1]),
            (&"prom \"a\"\\\n".into(), &"17".into())
        );
    }
}
