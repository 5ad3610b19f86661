//! Held and released groups beside twins that are left alone, judged by the broker's tombstones.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, TopicPartitionList};

use crate::support::*;

const RETENTION: f64 = 60.0;
/// One sweep, and an allowance for a slow machine.
const LATENESS: f64 = 1.0 + 9.0;
const FATES: [&str; 4] = ["held", "released", "protected", "twin"];
const METADATA: &str = "stream time: 12 \u{1}é";

on_versions! {
    held_groups_outlive_their_twins:
    on_4_4(KRAFT);
    on_3_9(ZOOKEEPER_MODE),
    on_2_4("2.4.1"),
    on_0_9("0.9.0.1"),
}

fn held_groups_outlive_their_twins(version: &'static str) {
    // On 0.9, ApiVersions makes a network thread drop whatever else it has in hand at that moment.
    let threads = if version.starts_with("0.9") { "num.network.threads=64" } else { "" };
    let cluster = &Cluster::start(version, 1, &["offsets.retention.minutes=1", threads]);
    let exporter = Exporter::start(cluster, &[NOTES]);
    let operator = Operator::of(&exporter, cluster, &[]);
    // Two replicas, which know nothing of each other.
    let policy = operator.home.write("policy.toml", "[[groups]]\nmatch = 'protected|sleepy'\nprotect = true");
    let replicas = ["one", "two"].map(|name| {
        let state = format!("--state.dir={}", operator.home.path(name).display());
        // Before 0.11 a broker does not tell its retention.
        Exporter::start(cluster, &["--config.file", &policy, &state, "--kafka.offsets-retention=1m"])
    });
    // librdkafka never finds the leader of a topic with one partition on a lone 0.9 broker.
    cluster.create_topic("t", if cluster.at_least([0, 10]) { 1 } else { 2 }, &[]);
    cluster.writer().write("t", 0, 10);
    let kinds: &[&str] = if cluster.is_kraft() {
        &["streams", "consumer", "classic", "assign"]
    } else {
        &["classic", "assign"]
    };
    let groups = |fate: &str| kinds.iter().map(|kind| format!("{kind}-{fate}")).collect::<Vec<_>>();
    let commit = |group: &str| {
        let (offset, _epoch, metadata) = cluster.committed(group, "t", 0);
        (offset, metadata)
    };
    let mut before = BTreeMap::new();
    // Its one commit grows older than the retention while it runs.
    let sleepy = cluster.is_kraft().then(|| {
        eventually("a coordinator", || cluster.coordinator_of("sleepy"));
        let (member, offsets) = (cluster.join("sleepy", "consumer", &["t"]), offset_list("t", &[(0, 10)]));
        let commit = || member.consumer.commit(&offsets, rdkafka::consumer::CommitMode::Sync);
        eventually("a member's commit", || commit().map_err(|error| error.to_string()));
        member
    });
    // Each kind is held at once, since a slow machine takes the whole retention period over them all.
    for kind in kinds {
        let names = FATES.map(|fate| format!("{kind}-{fate}"));
        run_and_stop(cluster, &exporter, kind, &names);
        before.extend(names[..3].iter().map(|group| (group.clone(), commit(group))));
        exporter.expect(&[&format!("_current_offset g={kind}-twin == 10")]);
        let pattern = format!("--group-match={kind}-(held|released)");
        operator.execute(&["hold", &pattern]).assert(0, &["2 groups held."]);
    }
    assert!(before.values().all(|(offset, metadata)| *offset == 10 && !metadata.is_empty()), "{before:?}");
    let assert_unmoved =
        || before.iter().for_each(|(group, then)| assert_eq!(commit(group), *then, "{group}"));
    run_and_stop(cluster, &exporter, "classic", &["restored".into()]);
    let stopped = now();
    let file = operator.home.write("offsets.csv", "t,0,4");
    operator
        .execute(&["restore", "--group=restored", "--from-file", &file])
        .assert(0, &["1 group restored."]);

    // A retention of one minute leaves no time to do it after the restart.
    for group in groups("protected") {
        exporter.expect(&[&format!("kafka_risk kind=held g={group} == 1")]);
    }
    cluster.stop_broker(0);
    cluster.start_broker(0);
    assert_unmoved();
    let tombstones = cluster.watch_tombstones();
    operator.execute(&["hold", "--group-match=held"]).assert(0, &["it is held already", "nothing to write"]);

    // Late enough to tell a new retention period from the rest of the old one.
    wait_for_clock(stopped + LATENESS + 2.0);
    let (releasing, count) = (now(), format!("{} groups released.", kinds.len()));
    operator.execute(&["release", "--group-match=released"]).assert(0, &[&count]);
    let released = now();
    assert_unmoved();

    let deleted =
        |group: &String| eventually(group, || tombstones.time(group, "t").ok_or("no tombstone".into()));
    assert!(groups("twin").iter().all(|twin| deleted(twin) < releasing + RETENTION));
    for group in groups("released") {
        let kept = deleted(&group) - releasing;
        eprintln!("{version} {group}: deleted {kept:.1} s after the release began");
        assert!((RETENTION..=released - releasing + RETENTION + LATENESS).contains(&kept), "{group}: {kept}");
    }
    // From 2.1 an ordinary commit would have gone with the twins.
    assert!(!cluster.at_least([2, 1]) || commit("restored").0 == 4);

    cluster.writer().write("t", 0, 10);
    for kind in kinds {
        for group in [format!("{kind}-held"), format!("{kind}-protected")] {
            assert_eq!(tombstones.time(&group, "t"), None);
            exporter.expect(&[&format!("kafka_risk kind=expiry g={group} == absent")]);
            assert_eq!(first_record(cluster, kind, &group), 10, "{group}");
        }
    }
    if let Some(member) = sleepy {
        drop(member);
        // Whether the hold or the sweep came first.
        replicas[0].expect(&["kafka_risk kind=held g=sleepy == 1"]);
        assert_eq!(first_record(cluster, "consumer", "sleepy"), 10);
    }
    let scrapes =
        replicas.each_ref().map(|replica| replica.expect(&["kafka_risk kind=unprotected == absent"]));
    let counted: f64 =
        scrapes.iter().map(|scrape| scrape.value("offsetwatch_protections_total outcome=done")).sum();
    let logged: usize = replicas.iter().map(|replica| replica.logged("protected a group").len()).sum();
    assert!(counted >= kinds.len() as f64 && logged >= kinds.len(), "{counted} {logged}");
    assert_eq!(first_record(cluster, "assign", "assign-twin"), 0);

    // One command puts back all that has expired.
    let incidents = |open: u8| {
        for twin in groups("twin") {
            exporter.expect(&[&format!("_incident_open g={twin} kind=expired == {open}")]);
        }
    };
    incidents(1);
    let restored = operator.execute(&["restore", "--before-incident", "--group-match=twin"]);
    restored.assert(0, &["no offset -> 10", &format!("{} groups restored.", kinds.len())]);
    incidents(0);
    assert_eq!(first_record(cluster, "classic", "classic-twin"), 10);
}

/// Leaves each group without members, and with a commit of offset 10 that has metadata.
fn run_and_stop(cluster: &Cluster, exporter: &Exporter, kind: &str, groups: &[String]) {
    if kind == "streams" {
        return run_streams(cluster, exporter, groups);
    }
    for group in groups {
        let offsets = offset_list("t", &[(0, 10)]);
        offsets.find_partition("t", 0).unwrap().set_metadata(METADATA);
        if kind == "assign" {
            let mut request = commit_request(group, "t", &[(0, 10)]);
            request.topics[0].partitions[0].committed_metadata = Some(text(METADATA));
            cluster.send_commit(2, &request);
        } else {
            eventually("a coordinator", || cluster.coordinator_of(group));
            let member = cluster.join(group, kind, &["t"]);
            let commit = || member.consumer.commit(&offsets, rdkafka::consumer::CommitMode::Sync);
            eventually("a member's commit", || commit().map_err(|error| error.to_string()));
        }
    }
}

fn run_streams(cluster: &Cluster, exporter: &Exporter, groups: &[String]) {
    let (scratch, mut command) = (Scratch::new(), java(KRAFT));
    command.args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/java/StreamsApps.java"),
        &cluster.bootstrap(),
    ]);
    let mut apps =
        Process::spawn(command.arg(scratch.path("state")).arg("t").args(groups), &scratch.path("log"));
    groups.iter().for_each(|group| wait_until(group, || cluster.committed(group, "t", 0).0 == 10));
    groups.iter().for_each(|group| apps.say(group));
    for group in groups {
        exporter.expect(&[&format!("_info g={group} protocol=streams state=Empty == 1")]);
    }
}

/// The offset at which a consumer of this group starts.
fn first_record(cluster: &Cluster, kind: &str, group: &str) -> i64 {
    let protocol = format!("group.protocol={}", if kind == "consumer" { kind } else { "classic" });
    let settings =
        [&format!("group.id={group}"), &protocol, "enable.auto.commit=false", "auto.offset.reset=earliest"];
    let consumer: BaseConsumer = cluster.client(&settings).create().unwrap();
    if matches!(kind, "classic" | "consumer") {
        consumer.subscribe(&["t"]).unwrap();
    } else {
        let mut stored = TopicPartitionList::new();
        stored.add_partition_offset("t", 0, rdkafka::Offset::Stored).unwrap();
        consumer.assign(&stored).unwrap();
    }
    eventually("a record", || {
        let polled = consumer.poll(Duration::from_secs(1)).ok_or("none yet")?;
        polled.map(|record| record.offset()).map_err(|error| error.to_string())
    })
}
