//! The documented ACLs are enough, and each one that is taken away costs what the docs say.

use std::collections::BTreeSet;

use super::stage::*;
use crate::support::*;

/// One series for each feature.
const FEATURES: [(&str, &str); 9] = [
    ("partitions", "kafka_topic_partition_current_offset t=t == 10"),
    ("lag", "_lag g=g t=t == 7"),
    ("time lag", "_lag_seconds g=g t=t > 0"),
    ("retention", "kafka_topic_retention_seconds t=t == 604800"),
    ("time headroom", "_retention_headroom_seconds g=g t=t limit=time > 0"),
    ("size headroom", "_retention_headroom_bytes g=g t=t > 0"),
    ("deadline", "_offset_expiry_timestamp_seconds g=g t=t > 0"),
    ("exact", "_offset_expiry_info g=g t=t basis=exact == 1"),
    ("commit time", "_last_commit_timestamp_seconds g=g t=t > 0"),
];

/// Checks what a user with these ACLs loses. Returns the doctor's exit code and report.
#[track_caller]
fn loses(user: &str, acls: &[Acl], expected: &[&str]) -> (i32, String) {
    let broker = Secured::shared();
    broker.add_user(user, acls);
    let exporter = Exporter::spawn(&mut broker.command_as(user, "sasl", &[]));
    exporter.expect(&["offsetwatch_up == 1"]);
    exporter.after_polls(4);
    let expected: BTreeSet<&str> = expected.iter().copied().collect();
    eventually("the features", || {
        let scrape = exporter.scrape();
        let lost = FEATURES.iter().filter(|(_, series)| scrape.check(&[series]).is_err());
        let lost: BTreeSet<&str> = lost.map(|(name, _)| *name).collect();
        (lost == expected).then_some(()).ok_or(format!("{user} lost {lost:?}"))
    });
    finish(&mut broker.command_as(user, "sasl", &["doctor"]))
}

#[track_caller]
fn without(user: &str, taken: Acl, expected: &[&str], remedy: &str) {
    let acls: Vec<Acl> = DOCUMENTED.into_iter().filter(|acl| *acl != taken).collect();
    let (code, report) = loses(user, &acls, expected);
    assert!(code == 1 && report.ends_with("1 check failed.\n"), "{report}");
    assert!(
        report.contains(&format!("--add --allow-principal 'User:{user}' --operation {remedy}\n")),
        "{report}"
    );
}

#[test]
fn the_documented_acls_are_enough() {
    let (code, report) = loses("complete", &DOCUMENTED, &[]);
    let notes: Vec<&str> = report.lines().filter(|line| line.starts_with("  note")).collect();
    assert!(code == 0 && notes.len() == 1 && notes[0].contains("Read on topics"), "{report}");
}

#[test]
fn without_describe_on_topics() {
    without("no-topics", DESCRIBE_TOPICS, &FEATURES.map(|(name, _)| name), "Describe --topic '*'");
}

#[test]
fn without_describe_on_groups() {
    let lost = ["lag", "time lag", "time headroom", "size headroom", "deadline", "exact", "commit time"];
    without("no-groups", DESCRIBE_GROUPS, &lost, "Describe --group '*'");
}

#[test]
fn without_topic_configs() {
    without(
        "no-topic-configs",
        TOPIC_CONFIGS,
        &["retention", "time headroom", "size headroom"],
        "DescribeConfigs --topic '*'",
    );
}

#[test]
fn without_cluster_configs() {
    without("no-cluster-configs", CLUSTER_CONFIGS, &["deadline", "exact"], "DescribeConfigs --cluster");
}

#[test]
fn without_describe_on_the_cluster() {
    without("no-cluster", DESCRIBE_CLUSTER, &["size headroom"], "Describe --cluster");
}

#[test]
fn without_read_on_the_offsets_topic() {
    without("no-tail", READ_OFFSETS, &["exact", "commit time"], "Read --topic __consumer_offsets");
}

#[test]
fn the_doctors_commands_cure_a_principal_without_rights() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let certificate = files.write("client.pem", broker.authority.issue("newcomer").with_key());
    let flags = [
        "doctor",
        "--tls.ca-file",
        &broker.ca_file,
        "--tls.cert-file",
        &certificate,
        "--no-poll.check-markers",
    ];
    let (code, report) = finish(&mut broker.command("mutual", &flags));
    assert_eq!(code, 1, "{report}");
    for (_, command) in report.lines().filter_map(|line| line.split_once("admin.properties ")) {
        let words: Vec<&str> = command.split(' ').map(|word| word.trim_matches('\'')).collect();
        let tool = ["org.apache.kafka.tools.AclCommand", "--bootstrap-server", broker.plaintext()];
        assert_eq!(finish(java(KRAFT).args(tool).args(words)).0, 0, "{command}");
    }
    eventually("a clean report", || {
        let (code, report) = finish(&mut broker.command("mutual", &flags));
        (code == 0 && !report.contains("  note")).then_some(()).ok_or(report)
    });
    let all_topics = kafka_protocol::messages::MetadataRequest::default().with_topics(None);
    let topics = format!("{:?}", call(broker.plaintext(), 1, &all_topics).unwrap().topics);
    assert!(!topics.contains("doctor"), "its made-up name became a topic");
}
