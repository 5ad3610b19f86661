//! Starting, stopping, and leaving a cluster as it was.

use std::time::{Duration, Instant};

use crate::support::*;

#[test]
fn a_new_kraft_cluster() {
    starts_before_kafka_and_changes_nothing(KRAFT);
}

#[test]
fn a_new_zookeeper_mode_cluster() {
    starts_before_kafka_and_changes_nothing(ZOOKEEPER_MODE);
}

fn starts_before_kafka_and_changes_nothing(version: &'static str) {
    let cluster = Cluster::stopped(version, 1, &[]);
    let mut exporter = Exporter::start(&cluster, &[]);
    exporter.after_polls(2).assert(&[
        "offsetwatch_up == 0",
        "offsetwatch_source_up source=metadata == 0",
        "kafka_brokers == absent",
    ]);
    for path in ["/-/ready", "/-/healthy", "/healthz", "/"] {
        assert_eq!(exporter.get(path).0, 200, "{path}");
    }
    let complaints = exporter.logged("Kafka is unreachable");
    assert_eq!(complaints.len(), 1, "{complaints:?}");
    assert!(complaints[0]["problem"].as_str().unwrap().contains(&cluster.bootstrap()));

    cluster.start_all();
    exporter.expect(&[
        "offsetwatch_up == 1",
        "kafka_brokers == 1",
        "kafka_broker_offsets_retention_seconds id=0 == 604800",
    ]);
    let scrape = exporter.after_polls(4);
    assert_eq!(scrape.sum("offsetwatch_source_up"), 5.0, "{}", scrape.text);
    assert_eq!((cluster.metadata().topics, cluster.group_names()), (vec![], vec![]));

    // With the tail running, the one commit stays the only record.
    cluster.create_topic("t", 1, &[]);
    cluster.commit("g", "t", &[(0, 0)]);
    let records = |scrape: Scrape| scrape.sum("kafka_topic_partition_current_offset t=__consumer_offsets");
    let before = records(exporter.expect(&["_offset_expiry_info g=g basis=exact == 1"]));
    exporter.after_polls(4);
    assert_ends_in_time(&mut exporter);
    assert_eq!((cluster.metadata().topics.len(), cluster.group_names()), (2, vec!["g".into()]));
    assert_eq!(records(Exporter::start(&cluster, &[]).expect(&["_lag g=g == 0"])), before);
    assert!(before <= 2.0, "{before} records");

    // A frozen broker holds a poll and the tail in the middle of a request.
    let flags = ["--kafka.timeout=10m", "--metrics.max-age=5s"];
    let mut exporter = Exporter::start(&cluster, &flags);
    let deadline = exporter
        .expect(&["_offset_expiry_info g=g basis=exact == 1"])
        .value("_offset_expiry_timestamp_seconds g=g");
    cluster.signal_broker(0, Signal::STOP);
    let still_served = [
        &format!("_offset_expiry_timestamp_seconds g=g == {deadline}"),
        "_offset_expiry_info g=g rule=last_commit basis=lower_bound == 1",
    ];
    let scrape = exporter.expect(&["offsetwatch_up == 0"]);
    scrape.assert(&[
        "_lag == absent",
        "kafka_topic_partition_current_offset == absent",
        "offsetwatch_source_up source=groups == 0",
    ]);
    scrape.assert(&still_served);
    assert_ends_in_time(&mut exporter);

    cluster.signal_broker(0, Signal::CONT);
    let exporter = Exporter::start(&cluster, &[]);
    exporter.expect(&["_offset_expiry_info g=g basis=exact == 1"]);
    cluster.kill_broker(0);
    exporter.expect(&["offsetwatch_up == 0", "_lag == absent"]).assert(&still_served);
}

fn assert_ends_in_time(exporter: &mut Exporter) {
    let asked = Instant::now();
    exporter.process.signal(Signal::TERM);
    let status = eventually("the exporter to end", || exporter.process.exit_status().ok_or(String::new()));
    assert!(
        status.success() && asked.elapsed() < Duration::from_secs(2),
        "{status} after {:?}",
        asked.elapsed()
    );
}

#[test]
fn a_bad_setting_ends_it_with_one_line() {
    let output = offsetwatch().arg("--poll.interval=soon").output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
    assert!(message.starts_with("error: --poll.interval: \"soon\" is not a duration"), "{message}");
}

#[test]
fn a_port_in_use_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let output =
        offsetwatch().args(["--web.listen-address", &address, "--kafka.server", &address]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains(&format!("cannot listen on {address}")));
}
