//! A missing right costs only what depends on it, and is named.

use crate::support::*;

pub const TOPIC: i8 = 2;
pub const GROUP: i8 = 3;
pub const CLUSTER: i8 = 4;
pub const READ: i8 = 3;
pub const DESCRIBE: i8 = 8;
pub const DESCRIBE_CONFIGS: i8 = 10;
pub const AUTHORIZER: [&str; 2] = [
    "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found=true",
];

#[test]
fn lag_survives_missing_rights() {
    let cluster = Cluster::start(KRAFT, 1, &AUTHORIZER);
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

#[test]
fn hiding_a_group_or_a_topic_closes_no_incident() {
    let cluster = Cluster::start(KRAFT, 1, &AUTHORIZER);
    let positions = [("hidden", "seen"), ("seen", "hidden")];
    for (group, topic) in positions {
        cluster.create_topic(topic, 1, &[]);
        cluster.writer().write(topic, 0, 100);
        cluster.commit(group, topic, &[(0, 80)]);
    }
    let exporter = Exporter::start(&cluster, &[]);
    exporter.expect(&["_lag g=hidden == 20", "_lag g=seen == 20"]);
    positions.iter().for_each(|(group, topic)| cluster.commit(group, topic, &[(0, 30)]));
    let open = ["_incident_open g=hidden kind=rewound == 1", "_incident_open g=seen kind=rewound == 1"];
    exporter.expect(&open);

    cluster.deny(TOPIC, "hidden", &[DESCRIBE]);
    // Describe on the cluster would list every group. Without it, the hidden one looks deleted.
    cluster.deny(CLUSTER, "kafka-cluster", &[DESCRIBE]);
    cluster.deny(GROUP, "hidden", &[DESCRIBE]);
    wait_until("the group to be hidden", || cluster.group_names() == ["seen"]);
    exporter.expect(&["_lag == absent"]);
    exporter.after_polls(4).assert(&open);

    [TOPIC, CLUSTER, GROUP].into_iter().for_each(|kind| cluster.drop_acls(kind));
    exporter.expect(&["_lag g=hidden == 70", "_lag g=seen == 70"]);
    exporter.after_polls(2).assert(&open);
}
