//! Records that are only in remote storage, on the implementation that Kafka's own tests use.

use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};

use crate::support::*;

const PARTITIONS: i32 = 40;
const HOUR: f64 = 3600.0;
const EARLIEST_LOCAL: i64 = -4;

#[test]
#[ignore = "run by scripts/test-matrix"]
fn time_lag_reaches_into_remote_storage_and_floods_no_reader() {
    let remote = Scratch::new();
    let settings = [
        "remote.log.storage.system.enable=true",
        "remote.log.storage.manager.class.name=org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
        &format!("rsm.config.dir={}", remote.path("").display()),
        "remote.log.metadata.manager.listener.name=PLAINTEXT",
        "rlmm.config.remote.log.metadata.topic.replication.factor=1",
        "rlmm.config.remote.log.metadata.topic.min.isr=1",
        "rlmm.config.remote.log.metadata.topic.num.partitions=1",
        "remote.log.manager.task.interval.ms=500",
        "remote.log.reader.threads=2",
        "remote.log.reader.max.pending.tasks=10",
    ];
    let cluster = &Cluster::start(TIERED, 1, &settings);
    let topic = [
        "remote.storage.enable=true",
        "retention.ms=86400000",
        "retention.bytes=100000000",
        "local.retention.ms=1000",
        "segment.ms=600000",
    ];
    cluster.create_topic("cold", PARTITIONS as usize, &topic);
    // Each hour's ten records get a segment of their own.
    let (writer, written) = (cluster.writer(), now());
    for hours in [3.0, 2.0, 1.0, 0.0] {
        (0..PARTITIONS * 10).for_each(|record| writer.send("cold", record % PARTITIONS, hours * HOUR));
        writer.flush();
    }
    wait_until("the local copies to go", || local_starts(cluster).iter().all(|start| *start >= 30));
    cluster.commit("g", "cold", &(0..PARTITIONS).map(|id| (id, 15)).collect::<Vec<_>>());

    let exporter = Exporter::start(cluster, &["--metrics.granularity=partition"]);
    let scrape = exporter.expect(&["_lag_seconds g=g t=cold p=0 > 0", "_unknown_partitions == absent"]);
    for id in 0..PARTITIONS {
        let age = scrape.value(&format!("_lag_seconds g=g t=cold p={id}"));
        assert!((age / (2.0 * HOUR + now() - written) - 1.0).abs() < 0.03, "partition {id}: {age}");
    }
    scrape.assert(&[
        "kafka_topic_partition_oldest_offset t=cold p=0 == 0",
        "_offset_below_log_start g=g t=cold p=0 == 0",
        "_retention_headroom_seconds g=g t=cold p=0 limit=time > 75000",
        "_retention_headroom_seconds g=g t=cold p=0 limit=time < 79200",
        "_retention_headroom_bytes == absent",
    ]);
    assert!(!cluster.broker_log(0).contains("RejectedExecutionException"));

    // All at once, they are too many for this broker.
    let flood = list_offsets(cluster, ((written - 2.5 * HOUR) * 1000.0) as i64);
    assert!(flood.iter().any(Result::is_err));
    wait_until("the refusal in its log", || cluster.broker_log(0).contains("RejectedExecutionException"));
}

fn local_starts(cluster: &Cluster) -> Vec<i64> {
    list_offsets(cluster, EARLIEST_LOCAL).into_iter().map(|start| start.unwrap_or(0)).collect()
}

fn list_offsets(cluster: &Cluster, time: i64) -> Vec<Result<i64, String>> {
    let partition = |id| ListOffsetsPartition::default().with_partition_index(id).with_timestamp(time);
    let topic = ListOffsetsTopic::default()
        .with_name(text("cold"))
        .with_partitions((0..PARTITIONS).map(partition).collect());
    let request = ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(vec![topic]);
    let partitions = call(&cluster.any_broker(), 8, &request).unwrap().topics.remove(0).partitions;
    partitions.iter().map(|partition| check(partition.error_code).map(|()| partition.offset)).collect()
}
