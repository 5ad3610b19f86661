//! Incidents, progress and what must not be mistaken for harm, on a real broker.

use rdkafka::producer::Producer;

use crate::support::*;

on_shared_clusters!(
    a_reset_between_two_polls_is_caught,
    deleting_a_group_or_recreating_a_topic_is_no_harm,
    markers_and_aborted_records_are_nothing_to_read,
    progress_and_commit_counts_name_the_group,
);

fn a_reset_between_two_polls_is_caught(cluster: &Cluster) {
    cluster.create_topic("jump", 1, &[]);
    cluster.writer().write("jump", 0, 1000);
    cluster.commit("jump", "jump", &[(0, 100)]);
    // A group without members counts as stopped only after its window, unless it has had some.
    drop(cluster.join("jump", "classic", &["jump"]));
    let exporter = Exporter::start_on(cluster, "jump", &["--poll.interval=3s"]);
    exporter.expect(&["_reset_replay_offsets == 100", "_reset_skip_offsets == 900"]);
    exporter.after_polls(1);

    exporter.process.signal(Signal::STOP);
    cluster.delete_records("jump", 0..1, 150);
    cluster.commit("jump", "jump", &[(0, 1000)]);
    exporter.process.signal(Signal::CONT);
    exporter.expect(&[
        "_offset_below_log_start == 0",
        "_incident_open kind=overtaken == 1",
        "_incident_offsets kind=overtaken == 50",
        "_incident_offsets kind=skipped == 850",
        "_reset_skip_offsets == 850",
        "offsetwatch_incidents_total kind=skipped == 1",
    ]);
    let lines = exporter.logged("incident");
    assert!(
        lines.len() == 2 && lines.iter().all(|line| line["before"] == "0:100" && line["topic"] == "jump"),
        "{lines:?}"
    );
}

fn deleting_a_group_or_recreating_a_topic_is_no_harm(cluster: &Cluster) {
    cluster.create_topic("again", 1, &[]);
    cluster.writer().write("again", 0, 100);
    ["again-deleted", "again-kept"].iter().for_each(|group| cluster.commit(group, "again", &[(0, 90)]));
    let exporter = Exporter::start_on(cluster, "again", &[]);
    exporter.expect(&["_offset_expiry_info g=again-deleted basis=exact == 1", "_lag g=again-kept == 10"]);

    cluster.delete_group("again-deleted");
    exporter.expect(&["_lag g=again-deleted == absent"]);
    cluster.delete_topic("again");
    cluster.create_topic("again", 1, &[]);
    cluster.writer().write("again", 0, 5);
    cluster.commit("again-kept", "again", &[(0, 2)]);
    exporter.expect(&[
        "_lag g=again-kept == 3",
        "kafka_topic_partition_incident_timestamp_seconds kind=recreated > 0",
    ]);
    exporter.after_polls(2).assert(&[
        "_incident_open == absent",
        "kafka_topic_partition_incident_timestamp_seconds kind=truncated == absent",
    ]);
}

fn markers_and_aborted_records_are_nothing_to_read(cluster: &Cluster) {
    let writer = cluster.transactional_writer("marks");
    let transaction = |topic, records, commits: Option<bool>| {
        writer.0.begin_transaction().unwrap();
        writer.write(topic, 0, records);
        match commits {
            Some(true) => writer.0.commit_transaction(PATIENCE).unwrap(),
            Some(false) => writer.0.abort_transaction(PATIENCE).unwrap(),
            None => {}
        }
    };
    let topics = ["marks-one", "marks-aborted", "marks-real", "marks-open"];
    for topic in topics {
        cluster.create_topic(topic, 1, &[]);
        transaction(topic, 1, Some(true));
    }
    for topic in ["marks-aborted", "marks-real"] {
        transaction(topic, 20, Some(false));
    }
    transaction("marks-real", 1, Some(true));
    transaction("marks-open", 40, None);
    let member = cluster.join("marks", "classic", &topics);
    topics.iter().for_each(|topic| member.commit(topic, &[(0, 1)]));

    let scratch = Scratch::new();
    let exporter = Exporter::start_on(cluster, "marks", &[&impatient(&scratch)]);
    let blind = Exporter::start_on(cluster, "marks", &[&impatient(&scratch), "--no-poll.check-markers"]);
    let one_marker = [
        "_lag t=marks-one == 1",
        "_lag_seconds t=marks-one == 0",
        "_progress t=marks-one status=caught_up == 1",
    ];
    exporter.expect(&[&one_marker[..], &["_progress t=marks-real status=stalled == 1"]].concat()).assert(&[
        "_lag t=marks-aborted == 22",
        "_lag_seconds t=marks-aborted == 0",
        "_progress t=marks-aborted status=caught_up == 1",
        "_retention_headroom_seconds t=marks-aborted == absent",
        "_lag t=marks-open == 41",
        "kafka_topic_partition_unstable_offsets t=marks-open == 40",
        "kafka_topic_partition_unstable_offsets t=marks-one == absent",
        "_progress t=marks-open status=caught_up == 1",
    ]);
    blind.expect(&one_marker).assert(&["offsetwatch_requests_total api=Fetch == absent"]);
    let fetches = exporter.scrape().value("offsetwatch_requests_total api=Fetch");
    assert_eq!(
        exporter.after_polls(3).value("offsetwatch_requests_total api=Fetch"),
        fetches,
        "one look settles it"
    );

    cluster.delete_records("marks-one", 0..1, 2);
    cluster.delete_records("marks-aborted", 0..1, 23);
    exporter.expect(&[
        "_offset_below_log_start t=marks-one == 1",
        "_offset_below_log_start t=marks-aborted == 22",
    ]);
    exporter.after_polls(1).assert(&["_incident_open == absent"]);
    blind.after_polls(1).assert(&["_incident_open t=marks-one == absent"]);
}

fn progress_and_commit_counts_name_the_group(cluster: &Cluster) {
    for topic in ["pace", "pace-left"] {
        cluster.create_topic(topic, 1, &["retention.ms=3600000"]);
        cluster.writer().write(topic, 0, 500);
    }
    let member = cluster.join("pace-stuck", "classic", &["pace"]);
    ["pace", "pace-left"].iter().for_each(|topic| member.commit(topic, &[(0, 5)]));
    ["pace-stopped", "pace-storm"].iter().for_each(|group| cluster.commit(group, "pace", &[(0, 0)]));
    let scratch = Scratch::new();
    let exporter = Exporter::start_on(cluster, "pace", &[&impatient(&scratch)]);
    exporter.expect(&["_commits_total g=pace-storm == 0"]);
    (301..=500).for_each(|offset| cluster.commit("pace-storm", "pace", &[(0, offset)]));
    exporter.expect(&[
        "_commits_total g=pace-storm == 200",
        "_commits_total g=pace-stopped == 0",
        "_progress g=pace-storm status=caught_up == 1",
        "_progress g=pace-stuck t=pace status=stalled == 1",
        "_progress g=pace-stuck t=pace-left status=unsubscribed == 1",
        "_progress g=pace-stopped status=stopped == 1",
        "_safe_downtime_seconds g=pace-storm cause=time == 3600",
        "_safe_downtime_seconds g=pace-stuck t=pace cause=time < 3600",
        "_policy_info g=pace-stuck page=true team=night == 1",
    ]);
}

#[test]
fn share_groups_have_start_offsets_and_lag() {
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("queue", 1, &[]);
    cluster.writer().write("queue", 0, 30);
    cluster.delete_records("queue", 0..1, 12);
    eventually("a group coordinator", || cluster.coordinator_of("queue"));
    let reset = ["--reset-offsets", "--group=queue", "--topic=queue", "--to-earliest", "--execute"];
    cluster.tool("consumer.group.ShareGroupCommand", &reset);
    Exporter::start_on(cluster, "queue", &[]).expect(&[
        "kafka_sharegroup_start_offset sharegroup=queue t=queue p=0 == 12",
        "kafka_sharegroup_lag sharegroup=queue t=queue p=0 == 18",
        "_info == absent",
        "offsetwatch_source_up source=groups == 1",
    ]);
}
