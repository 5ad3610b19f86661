//! A broker that withholds what managed services do.

use crate::permissions::{AUTHORIZER, CLUSTER, DESCRIBE, DESCRIBE_CONFIGS, GROUP, TOPIC};
use crate::support::*;

#[test]
fn what_a_service_withholds_can_be_declared_and_gives_no_false_bound() {
    let cluster = &Cluster::start(KRAFT, 1, &AUTHORIZER);
    cluster.create_topic("t", 1, &["retention.bytes=10000000"]);
    cluster.writer().write("t", 0, 10);
    ["old", "unlisted"].iter().for_each(|group| cluster.commit(group, "t", &[(0, 3)]));
    let withhold = || {
        cluster.deny(TOPIC, "__consumer_offsets", &[DESCRIBE]);
        cluster.deny(TOPIC, "t", &[DESCRIBE_CONFIGS]);
        cluster.deny(CLUSTER, "kafka-cluster", &[DESCRIBE, DESCRIBE_CONFIGS]);
    };
    withhold();
    cluster.deny(GROUP, "unlisted", &[DESCRIBE]);
    wait_until("the ACLs", || cluster.group_names() == ["old"]);

    let undeclared = Exporter::start(cluster, &["--kafka.absent=topic_configs,broker_configs"]);
    undeclared.expect(&["kafka_risk kind=partly_blind source=configs == 1"]);
    wait_until("the advice", || undeclared.process.log().contains("or kafka.absent=log_dirs if"));
    drop(undeclared);

    let absent = "--kafka.absent=topic_configs,broker_configs,log_dirs,reassignments,offsets_log";
    let flags = [absent, "--kafka.offsets-retention=7d"];
    let exporter = Exporter::start(cluster, &flags);
    exporter.expect(&["_lag g=old == 7", "_lag_seconds g=old > 0"]);
    let scrape = exporter.after_polls(2);
    scrape.assert(&[
        "kafka_risk kind=partly_blind == absent",
        "kafka_risk kind=unreadable == absent",
        "offsetwatch_requests_total api=DescribeConfigs == absent",
        "offsetwatch_requests_total api=DescribeLogDirs == absent",
        "offsetwatch_requests_total api=ListPartitionReassignments == absent",
        "_retention_headroom_seconds == absent",
    ]);
    assert_eq!(exporter.logged("source is incomplete").len(), 0);
    let doctor =
        offsetwatch().args(["doctor", "--kafka.server", &cluster.bootstrap()]).args(flags).output().unwrap();
    assert!(doctor.status.success(), "{doctor:?}");

    // One group drops out of the listing for a while, and the other comes into it. Neither is new.
    let deadline = scrape.value("_offset_expiry_timestamp_seconds g=old");
    cluster.deny(GROUP, "old", &[DESCRIBE]);
    exporter.expect(&["_lag g=old == absent"]);
    exporter.after_polls(2).assert(&["_incident_open == absent"]);
    cluster.drop_acls(GROUP);
    exporter.expect(&["_lag g=old == 7", "_lag g=unlisted == 7"]).assert(&[
        "_offset_expiry_info g=old basis=upper_bound == 1",
        &format!("_offset_expiry_timestamp_seconds g=old == {deadline}"),
        "_offset_expiry_info g=unlisted basis=upper_bound == 1",
    ]);
    cluster.delete_group("old");
    exporter.expect(&["_offset_expiry_info g=old == absent"]);
}
