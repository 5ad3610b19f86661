//! From 4.1, the controller may wait for a replica that is outside the last ISR (KIP-966).

use crate::support::*;

#[test]
#[ignore = "run by scripts/test-matrix"]
fn the_start_order_names_the_broker_that_the_controller_waits_for() {
    let cluster = &Cluster::start(KRAFT, 2, &[]);
    cluster.create_topic_on("t", &[&[0, 1]], &["min.insync.replicas=2"]);
    cluster.writer().write("t", 0, 10);
    let exporter = Exporter::start(cluster, &[]);
    let advises = |action: &str| {
        eventually(action, || {
            let risks = exporter.items("risks");
            let offline = risks.iter().find(|risk| risk["kind"] == "offline").ok_or("nothing is offline")?;
            offline["action"].as_str().unwrap().starts_with(action).then_some(()).ok_or(offline.to_string())
        });
    };
    cluster.stop_broker(1);
    exporter.expect(&["kafka_topic_partition_in_sync_replica t=t == 1"]);
    exporter.after_polls(1);
    cluster.kill_broker(0);
    advises("Start broker 0 or 1 first.");

    // The last member of the ISR has crashed, so the controller no longer trusts it.
    cluster.start_broker(0);
    advises("Start broker 1 first.");
    assert_eq!(cluster.leaders("t")[0].0, -1);
    cluster.start_broker(1);
    exporter.expect(&[
        "kafka_topic_partition_leader t=t == 1",
        "kafka_topic_partition_current_offset t=t == 10",
        "kafka_topic_partition_incident_timestamp_seconds == absent",
    ]);
}
