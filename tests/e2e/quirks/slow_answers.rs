//! A broker that is slow on purpose, or slow only at its disks.

use kafka_protocol::messages::AlterClientQuotasRequest;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};

use crate::support::*;

#[test]
fn a_quotas_pauses_are_counted() {
    lag_arrives_under_a_quota(Cluster::shared_kraft(), 1, "10s");
}

/// Their commits take five requests in a row.
#[test]
#[ignore = "run by scripts/test-matrix"]
fn a_quotas_pauses_are_no_timeout() {
    lag_arrives_under_a_quota(&Cluster::start(KRAFT, 1, &[]), 1000, "3s");
}

fn lag_arrives_under_a_quota(cluster: &Cluster, groups: usize, timeout: &str) {
    cluster.create_topic("rationed", 1, &[]);
    cluster.writer().write("rationed", 0, 10);
    (0..groups).for_each(|number| cluster.commit(&format!("rationed-{number}"), "rationed", &[(0, 3)]));
    let client =
        EntityData::default().with_entity_type(text("client-id")).with_entity_name(Some(text("rationed")));
    let share = OpData::default().with_key(text("request_percentage")).with_value(0.000_01);
    let quota = EntryData::default().with_entity(vec![client]).with_ops(vec![share]);
    let request = AlterClientQuotasRequest::default().with_entries(vec![quota]);
    check(call(&cluster.any_broker(), 0, &request).unwrap().entries[0].error_code).unwrap();

    // Each answer now comes with a pause of a second.
    let flags = [
        "--kafka.client-id=rationed",
        &format!("--kafka.timeout={timeout}"),
        "--metrics.max-age=1h",
        "--no-offsets-log.enabled",
    ];
    let exporter = Exporter::start_on(cluster, "rationed", &[&flags[..], &["--poll.max-lookups=0"]].concat());
    exporter.expect(&["_lag g=rationed-0 == 7", "offsetwatch_throttled_seconds_total api=OffsetFetch > 0.9"]);
}

#[test]
fn disks_that_hang_cost_only_the_sizes() {
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("hung-disk", 1, &["retention.bytes=10000000"]);
    cluster.writer().write("hung-disk", 0, 10);
    cluster.commit("hung-disk", "hung-disk", &[(0, 3)]);
    let proxy = Proxy::in_front_of(cluster);
    proxy.ignore(Some(DESCRIBE_LOG_DIRS));
    let flags = ["--kafka.timeout=3s", "--group.filter=^hung-disk", "--topic.filter=^hung-disk"];
    let exporter = Exporter::spawn(offsetwatch().args(["--kafka.server", &proxy.address()]).args(flags));
    exporter.expect(&[
        "offsetwatch_request_errors_total api=DescribeLogDirs > 0",
        "offsetwatch_source_up source=configs == 0",
        "_retention_headroom_bytes == absent",
        // It takes look-ups, which come after the sizes.
        "_lag_seconds g=hung-disk > 0",
    ]);
    let failures = |scrape: Scrape| scrape.value("offsetwatch_request_errors_total api=DescribeLogDirs");
    assert!(
        failures(exporter.scrape()) + 5.0 > failures(exporter.after_polls(5)),
        "polls wait for the disks"
    );
    let doctor =
        offsetwatch().args(["doctor", "--kafka.server", &proxy.address()]).args(flags).output().unwrap();
    let report = String::from_utf8(doctor.stdout).unwrap();
    assert!(report.contains("FAIL  Describe on the cluster: not checked"), "{report}");
    assert!(
        report.contains("ok    Read on __consumer_offsets") && doctor.status.code() == Some(1),
        "{report}"
    );
    proxy.ignore(None);
    exporter.expect(&["_retention_headroom_bytes > 0", "offsetwatch_source_up source=configs == 1"]);
}
