//! Hazards, from the settings that real brokers report.

use crate::support::*;

#[test]
fn each_hazard_is_found_and_sound_settings_are_not() {
    let settings = [
        "offsets.topic.segment.bytes=1000",
        "log.cleaner.enable=false",
        "broker-1:offsets.retention.minutes=20160",
    ];
    let cluster = Cluster::start(ZOOKEEPER_MODE, 2, &settings);
    cluster.create_topic_on("risky", &[&[0, 1]], &["unclean.leader.election.enable=true", "retention.ms=-1"]);
    cluster.create_topic_on("sound", &[&[0, 1]], &["min.insync.replicas=2"]);
    ["risky", "sound"].iter().for_each(|topic| cluster.commit("g", topic, &[(0, 0)]));
    let exporter = Exporter::start(&cluster, &["--poll.config-interval=1s"]);
    exporter.expect(&[
        "kafka_config_hazard check=offsets_expire_before_records t=risky == 1",
        "kafka_config_hazard check=unclean_election_enabled t=risky == 1",
        "kafka_config_hazard check=min_isr_allows_loss t=risky == 1",
        "kafka_config_hazard check=offsets_retention_differs id=0 == 1",
        "kafka_config_hazard check=offsets_retention_differs id=1 == absent",
        "kafka_config_hazard check=offsets_topic_replication_low == 1",
        "kafka_config_hazard check=log_cleaner_disabled id=1 == 1",
        "kafka_config_hazard check=offsets_topic_not_compacted == absent",
        "kafka_config_hazard check=offsets_topic_oversized == absent",
        "kafka_config_hazard t=sound == absent",
    ]);

    (0..100).for_each(|_| cluster.commit("g", "sound", &[(0, 0)]));
    cluster.set_config(TOPIC_RESOURCE, "__consumer_offsets", "cleanup.policy", "compact,delete");
    let scrape = exporter.expect(&[
        "kafka_config_hazard check=offsets_topic_not_compacted == 1",
        "kafka_config_hazard check=offsets_topic_oversized == 1",
    ]);
    assert!(scrape.sum("kafka_offsets_topic_size_bytes") > 10_000.0);
}

on_shared_clusters!(a_min_isr_above_the_replica_count_refuses_no_write);

fn a_min_isr_above_the_replica_count_refuses_no_write(cluster: &Cluster) {
    cluster.create_topic("lone", 1, &["min.insync.replicas=2"]);
    cluster.writer().write("lone", 0, 5);
    let exporter = Exporter::start_on(cluster, "lone", &[]);
    let scrape = exporter
        .expect(&["kafka_topic_partition_current_offset == 5", "kafka_topic_min_insync_replicas > 0"]);
    assert_eq!(scrape.sum("kafka_topic_partition_under_min_isr"), 0.0);
    scrape.assert(&["kafka_risk kind=under_min_isr == absent"]);
    assert_eq!(run_check(cluster, &["--topic=lone"]).0, 0);
}
