//! Brokers that lack ApiVersions, DescribeConfigs, timestamps, or a way to ask for all commits.

use crate::support::*;

on_versions! {
    what_a_version_cannot_give_is_absent:
    on_0_8(OLDEST);
    on_0_9("0.9.0.1"),
    on_0_10_0("0.10.0.1"),
    on_0_10_2("0.10.2.2"),
    on_0_11("0.11.0.3"),
    on_1_1("1.1.1"),
}

fn what_a_version_cannot_give_is_absent(version: &'static str) {
    let cluster = &Cluster::start(version, 1, &["offsets.retention.minutes=1"]);
    cluster.create_topic("t", 2, &["retention.ms=3600000", "retention.bytes=10000000"]);
    cluster.create_topic("defaults", 1, &[]);
    let zookeeper = format!("--zookeeper.server={}", cluster.zookeeper());
    let exporter = Exporter::start(cluster, &[&zookeeper, "--kafka.offsets-retention=1m"]);
    exporter.expect(&["offsetwatch_up == 1"]);
    exporter.after_polls(2);
    assert_eq!(cluster.metadata().topics.len(), 2, "nothing is created");

    (0..2).for_each(|partition| cluster.writer().write("t", partition, 10));
    Znodes::connect(&cluster.zookeeper()).set("/consumers/old/offsets/t/1", "3");
    cluster.commit("simple", "t", &[(0, 4)]);
    let member = cluster
        .at_least([0, 9])
        .then(|| RawMember::join(cluster, "idle", "consumer", &subscription("t"), &[]));
    member.iter().for_each(|member| member.commit("t", -1));
    let from = |release, query: &str| {
        format!("{query} {}", if cluster.at_least(release) { "> 0" } else { "== absent" })
    };
    let has_timestamps = if version == "0.10.0.1" { [0, 11] } else { [0, 10] };
    let scrape = exporter.expect(&[
        "_lag g=simple p=0 == 6",
        "_uncommitted_partitions g=simple == 1",
        "_offset_expiry_info g=simple basis=exact == 1",
        "kafka_consumergroupzookeeper_lag_zookeeper g=old p=1 == 7",
        "kafka_topic_retention_seconds t=t == 3600",
        &from([0, 9], "_members g=idle"),
        &from([0, 9], "_offset_expiry_timestamp_seconds g=idle"),
        &from(has_timestamps, "_lag_seconds g=simple"),
        &from(has_timestamps, "_retention_headroom_seconds g=simple limit=time"),
        &from([0, 11], "kafka_topic_retention_seconds t=defaults"),
        &from([0, 11], "kafka_broker_offsets_retention_seconds"),
        &from([1, 0], "_retention_headroom_bytes g=simple"),
    ]);
    let deadline = scrape.value("_offset_expiry_timestamp_seconds g=simple");
    wait_until("every source", || exporter.scrape().sum("offsetwatch_source_up") == 6.0);

    assert!((deadline - scrape.value("_last_commit_timestamp_seconds g=simple") - 60.0).abs() < 0.1);
    // 0.8.2 sweeps every ten minutes, whatever its setting.
    if !cluster.at_least([0, 9]) {
        return;
    }

    // Up to 2.0, being a member is no protection.
    let expired = [
        "_incident_open g=simple kind=expired == 1",
        "_incident_offsets g=simple == 4",
        "_incident_open g=idle == 1",
    ];
    let noticed = exporter.expect(&expired).value("_incident_timestamp_seconds g=simple");
    assert!((deadline..deadline + 15.0).contains(&noticed), "{deadline} predicted, noticed at {noticed}");
}
