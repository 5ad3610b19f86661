//! A missing right costs only what depends on it, and is named.

use crate::support::*;

const TOPIC: i8 = 2;
const CLUSTER: i8 = 4;
const READ: i8 = 3;
const DESCRIBE: i8 = 8;
const DESCRIBE_CONFIGS: i8 = 10;

#[test]
fn lag_survives_missing_rights() {
    let authorizer = [
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found=true",
    ];
    let cluster = Cluster::start(KRAFT, 1, &authorizer);
    for topic in ["unreadable", "hidden", "no-configs"] {
        cluster.create_topic(topic, 1, &["retention.bytes=10000000"]);
        cluster.writer().write(topic, 0, 10);
        cluster.commit("g", topic, &[(0, 3)]);
    }
    // The broker will not describe a KIP-848 group that reads a hidden topic.
    let member = cluster.join("new", "consumer", &["unreadable", "hidden"]);
    member.commit("unreadable", &[(0, 3)]);
    cluster.deny(TOPIC, "unreadable", &[READ]);
    cluster.deny(TOPIC, "hidden", &[DESCRIBE]);
    cluster.deny(TOPIC, "no-configs", &[DESCRIBE_CONFIGS]);
    let exporter = Exporter::start(&cluster, &["--poll.config-interval=1s"]);
    exporter.expect(&[
        "_lag_seconds g=g t=unreadable > 0",
        "_retention_headroom_seconds g=g t=unreadable limit=time > 0",
        "_retention_headroom_bytes g=g t=unreadable > 0",
        "_lag g=g t=hidden == absent",
        "_lag g=g t=no-configs == 7",
        "_retention_headroom_seconds t=no-configs == absent",
        "_unknown_partitions g=g t=no-configs value=headroom reason=denied == 1",
        "_lag g=new t=unreadable == 7",
        "_offset_expiry_info g=new t=unreadable rule=none basis=exact == 1",
    ]);
    let named =
        |exporter: &Exporter, right: &str| wait_until(right, || exporter.process.log().contains(right));
    named(&Exporter::start(&cluster, &[]), "it needs DescribeConfigs on the topic");

    cluster.deny(TOPIC, "__consumer_offsets", &[READ]);
    cluster.deny(CLUSTER, "kafka-cluster", &[DESCRIBE, DESCRIBE_CONFIGS]);
    exporter.expect(&["_offset_retention_seconds == absent"]);
    let exporter = Exporter::start(&cluster, &[]);
    exporter.expect(&[
        "_lag g=g t=unreadable == 7",
        "_retention_headroom_bytes == absent",
        "_unknown_partitions g=g t=unreadable value=headroom reason=denied == 1",
        "_offset_expiry_timestamp_seconds == absent",
        "_offset_expiry_info g=g t=unreadable rule=last_commit basis=unknown == 1",
        "offsetwatch_source_up source=offsets_log == 0",
        "offsetwatch_source_up source=configs == 0",
    ]);
    named(&exporter, "it needs DescribeConfigs on the cluster");
    named(&exporter, "Read on topic __consumer_offsets is denied");
}
