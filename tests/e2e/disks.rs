//! Sizes against the files on the brokers' disks, and a reassignment from its start to its end.

use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, BrokerId};
use rdkafka::producer::BaseRecord;

use crate::support::*;

/// The bytes of the segments in the broker's directories whose names start with `prefix`.
fn on_disk(cluster: &Cluster, broker: usize, prefix: &str) -> u64 {
    let entries = |path: std::path::PathBuf| path.read_dir().into_iter().flatten().flatten();
    let logs =
        entries(cluster.log_dir(broker)).filter(|log| log.file_name().to_string_lossy().starts_with(prefix));
    let segments = logs
        .flat_map(|log| entries(log.path()))
        .filter(|file| file.path().extension() == Some("log".as_ref()));
    segments.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
}

on_versions! {
    sizes_and_a_reassignment_follow_the_brokers:
    on_4_4(KRAFT);
    on_3_9(ZOOKEEPER_MODE),
    on_2_4("2.4.1"),
}

fn sizes_and_a_reassignment_follow_the_brokers(version: &'static str) {
    let cluster = &Cluster::start(version, 2, &["offsets.topic.num.partitions=1"]);
    cluster.create_topic_on("copied", &[&[0, 1], &[1, 0]], &[]);
    cluster.create_topic("moved", 1, &[]);
    let writer = cluster.writer();
    [("copied", 0, 100), ("copied", 1, 50), ("moved", 0, 10)]
        .into_iter()
        .for_each(|(topic, id, count)| writer.write(topic, id, count));
    let exporter = Exporter::start(cluster, &["--poll.config-interval=1s"]);
    let [copied, moved] = ["copied", "moved"].map(|topic| on_disk(cluster, 0, topic));
    assert!(copied > 15_000 && moved > 1000);
    let scrape = exporter.expect(&[
        &format!("kafka_topic_size_bytes t=copied == {}", 2 * copied),
        &format!("kafka_topic_size_bytes t=moved == {moved}"),
        &format!("kafka_broker_size_bytes id=0 == {}", copied + moved),
        &format!(
            "kafka_broker_log_dir_size_bytes id=1 directory={} == {copied}",
            cluster.log_dir(1).display()
        ),
        "kafka_broker_log_dir_offline id=1 == 0",
        "kafka_reassigning_partitions == 0",
    ]);
    let volume = rustix::fs::statvfs(cluster.log_dir(0)).unwrap();
    let capacity = cluster.at_least([3, 3]).then_some((volume.f_blocks * volume.f_frsize) as f64);
    assert_eq!(scrape.get("kafka_broker_log_dir_capacity_bytes id=0"), capacity);
    let is_some_free =
        scrape.get("kafka_broker_log_dir_free_bytes id=0").map(|free| 0.0 < free && Some(free) < capacity);
    assert_eq!(is_some_free, capacity.map(|_| true));

    // A throttle keeps the move under way. It shows long before the next sums are due.
    let unhurried = Exporter::start(cluster, &["--poll.config-interval=1h"]);
    unhurried.expect(&["kafka_reassigning_partitions == 0"]);
    cluster.set_config(TOPIC_RESOURCE, "moved", "leader.replication.throttled.replicas", "*");
    cluster.set_config(BROKER_RESOURCE, "0", "leader.replication.throttled.rate", "1");
    writer.write("moved", 0, 30_000);
    let target = ReassignablePartition::default().with_replicas(Some(vec![BrokerId(1)]));
    let topic = ReassignableTopic::default().with_name(text("moved")).with_partitions(vec![target]);
    let request = AlterPartitionReassignmentsRequest::default().with_topics(vec![topic]);
    check(call(&cluster.controller(), 0, &request).unwrap().responses[0].partitions[0].error_code).unwrap();
    unhurried
        .expect(&["kafka_reassigning_partitions == 1", "kafka_topic_partition_reassigning t=moved p=0 == 1"]);
    cluster.set_config(BROKER_RESOURCE, "0", "leader.replication.throttled.rate", "1000000000");
    unhurried.expect(&[
        "kafka_reassigning_partitions == 0",
        "kafka_topic_partition_reassigning == absent",
        "kafka_topic_partition_leader t=moved == 1",
    ]);

    // Half of a topic is not its size.
    cluster.stop_broker(1);
    exporter.expect(&[
        "kafka_topic_size_bytes t=copied == absent",
        "kafka_broker_size_bytes id=1 == absent",
        &format!("kafka_broker_size_bytes id=0 == {copied}"),
    ]);
}

#[test]
fn size_headroom_allows_for_what_compaction_has_removed() {
    const LIMIT: f64 = 4_000_000.0;

    let cluster = Cluster::shared_kraft();
    let topic = [
        "cleanup.policy=compact,delete",
        "retention.bytes=4000000",
        "segment.ms=500",
        "min.cleanable.dirty.ratio=0.01",
    ];
    cluster.create_topic("thinned", 1, &topic);
    let writer = cluster.writer();
    // All have one key.
    writer.write("thinned", 0, 20_000);
    let mut end = 20_000;
    wait_until("compaction", || {
        writer.write("thinned", 0, 1);
        end += 1;
        on_disk(cluster, 0, "thinned") < 20_000
    });
    let write_distinct = |keys: std::ops::Range<i32>| {
        for key in keys.map(i32::to_be_bytes) {
            writer
                .0
                .send(BaseRecord::to("thinned").key(&key).payload(&[b'x'; 1000]))
                .map_err(|(error, _)| error)
                .unwrap();
        }
        writer.flush();
    };
    write_distinct(0..1000);
    cluster.commit("thinned", "thinned", &[(0, end)]);
    let exporter = Exporter::start_on(cluster, "thinned", &[]);
    let unread = |lag: i64| {
        exporter.expect(&[&format!("_lag == {lag}")]);
        LIMIT - exporter.after_polls(2).value("_retention_headroom_bytes")
    };
    // By the log's average, these would take 50,000 bytes.
    assert!((1_000_000.0..1_050_000.0).contains(&unread(1000)), "{}", unread(1000));
    write_distinct(1000..1500);
    unread(1500);
    cluster.commit("thinned", "thinned", &[(0, end + 1400)]);
    // They take 101,000 bytes, or a fifth less if the burst fell between a poll's end and its size.
    // By the log's average it would be 7,000.
    assert!((80_000.0..120_000.0).contains(&unread(100)), "{}", unread(100));
}
