//! One broker's failure costs only its own series.

use crate::support::*;

#[test]
fn one_broker_of_three_freezes_and_then_stops() {
    let cluster = Cluster::start(KRAFT, 3, &[]);
    cluster.create_topic_on("safe", &[&[0, 1, 2], &[1, 2, 0]], &["min.insync.replicas=3"]);
    cluster.create_topic_on("single", &[&[0], &[2]], &[]);
    let writer = cluster.writer();
    for topic in ["safe", "single"] {
        (0..2).for_each(|partition| writer.write(topic, partition, 10));
    }
    let on_broker = |id| {
        (0..)
            .map(|n| format!("g{n}"))
            .find(|name| eventually("a coordinator", || cluster.coordinator_of(name)) == cluster.address(id))
    };
    let (near, far) = (on_broker(0).unwrap(), on_broker(2).unwrap());
    for group in [&near, &far] {
        ["safe", "single"].iter().for_each(|topic| cluster.commit(group, topic, &[(0, 4), (1, 4)]));
    }
    let exporter = Exporter::start(&cluster, &["--kafka.timeout=2s"]);
    let healthy = [
        &format!("_lag_sum g={near} t=single == 12"),
        &format!("_lag_sum g={far} t=safe == 12"),
        &format!("_offset_expiry_info g={far} t=safe basis=exact == 1"),
        "kafka_topic_partition_under_min_isr t=safe p=0 == 0",
        "kafka_topic_partition_replica_out_of_sync == absent",
        "offsetwatch_source_up source=log_offsets == 1",
    ];
    exporter.expect(&healthy);

    // Until it is fenced, the frozen broker is still in the metadata.
    cluster.signal_broker(2, Signal::STOP);
    exporter.expect(&[
        "offsetwatch_up == 1",
        "offsetwatch_source_up source=log_offsets == 0",
        &format!("_lag_sum g={near} t=safe == 12"),
        &format!("_lag g={near} t=single p=0 == 6"),
        &format!("_lag g={near} t=single p=1 == absent"),
        &format!("_lag_sum g={near} t=single == absent"),
        &format!("_offset_expiry_timestamp_seconds g={far} t=safe > 0"),
    ]);

    cluster.kill_broker(2);
    exporter.expect(&[
        "kafka_topic_partition_in_sync_replica t=safe p=0 == 2",
        "kafka_topic_partition_replicas t=safe p=0 == 3",
        "kafka_topic_partition_under_replicated_partition t=safe p=0 == 1",
        "kafka_topic_partition_under_min_isr t=safe p=0 == 1",
        "kafka_topic_partition_replica_out_of_sync t=safe p=0 broker=2 == 1",
        "kafka_topic_partition_offline t=single p=1 == 1",
        "kafka_topic_partition_leader t=single p=1 == absent",
        "kafka_topic_partition_leader_is_preferred t=single p=1 == 0",
        "kafka_topic_partition_current_offset t=single p=1 == absent",
        &format!("_current_offset g={near} t=single p=1 == 4"),
        &format!("_unknown_partitions g={near} t=single value=lag reason=no_leader == 1"),
        &format!("_offset_below_log_start g={near} t=single == absent"),
        &format!("_lag_sum g={far} t=safe == 12"),
    ]);

    cluster.start_broker(2);
    exporter.expect(&healthy);
}
