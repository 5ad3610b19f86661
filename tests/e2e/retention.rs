//! Time lag and headroom, against real record timestamps and real deletion.

use std::time::Duration;

use crate::support::*;

on_shared_clusters!(
    time_lag_is_known_in_the_first_poll,
    time_lag_follows_record_timestamps_as_they_arrive,
    headroom_runs_out_before_time_retention_overtakes,
    headroom_runs_out_before_size_retention_overtakes,
    topics_that_delete_nothing_have_no_headroom,
    time_lag_is_not_misled_by_older_records_at_the_log_start,
    compaction_limits_the_safe_downtime,
);

const DAY: f64 = 86_400.0;
const POLLED_AT: &str = "offsetwatch_source_last_success_timestamp_seconds source=metadata";

fn time_lag_is_known_in_the_first_poll(cluster: &Cluster) {
    cluster.create_topic("age", 3, &["retention.ms=604800000"]);
    let (writer, written) = (cluster.writer(), now());
    // Five days at a rate that keeps falling; hours of quiet and then a burst; 45 minutes.
    let logs: [Vec<f64>; 3] = [
        (0..2000).map(|at| 5.0 * DAY * (1.0 - (f64::from(at) / 2000.0).powi(2))).collect(),
        [[4.0 * 3600.0; 100], [10.0; 100]].concat(),
        (0..270).map(|at| 2700.0 - 10.0 * f64::from(at)).collect(),
    ];
    for (partition, ages) in (0..).zip(&logs) {
        ages.iter().for_each(|age| writer.send("age", partition, age + now() - written));
    }
    writer.flush();
    let positions = [(0, 3), (0, 700), (0, 1500), (0, 1999), (1, 50), (1, 100), (1, 150), (2, 0), (2, 200)];
    for (partition, offset) in positions {
        cluster.commit(&format!("age-{partition}-{offset}"), "age", &[(partition, offset)]);
    }
    cluster.commit("age-done", "age", &[(1, 200)]);

    let exporter = Exporter::start_on(cluster, "age", &["--poll.interval=15s"]);
    let scrape = exporter.expect(&["offsetwatch_up == 1", &format!("{POLLS} == 1")]);
    for (partition, offset) in positions {
        let age = logs[partition as usize][offset as usize] + scrape.value(POLLED_AT) - written;
        let tolerance = (0.02 * age).max(15.0);
        let lag = scrape.value(&format!("_lag_seconds g=age-{partition}-{offset}"));
        assert!((lag - age).abs() <= tolerance, "{partition}/{offset}: lag {lag}, age {age}");
        let headroom =
            scrape.value(&format!("_retention_headroom_seconds g=age-{partition}-{offset} limit=time"));
        let understated = 7.0 * DAY - age - headroom;
        assert!(
            (-0.1..=2.0 * tolerance).contains(&understated),
            "{partition}/{offset}: understated by {understated}"
        );
    }
    scrape.assert(&["_lag_seconds g=age-done == 0", "_retention_headroom_seconds g=age-done == absent"]);

    let capped = Exporter::start_on(cluster, "age", &["--poll.max-lookups=2"]);
    let scrape = capped.expect(&["_lag_seconds g=age-0-3 > 0", "_unknown_partitions == absent"]);
    assert!(scrape.value("offsetwatch_time_lookups_total") <= 2.0 * (scrape.value(POLLS) + 1.0));
}

fn time_lag_follows_record_timestamps_as_they_arrive(cluster: &Cluster) {
    cluster.create_topic("live", 2, &[]);
    cluster.commit("live-fresh", "live", &[(0, 0)]);
    cluster.commit("live-backfill", "live", &[(1, 0)]);
    let exporter = Exporter::start_on(cluster, "live", &["--poll.interval=1s"]);
    exporter.expect(&["_lag_seconds g=live-fresh == 0"]);

    let (writer, written) = (cluster.writer(), now());
    for _ in 0..10 {
        writer.send("live", 0, now() - written);
        writer.send("live", 1, DAY);
    }
    writer.flush();
    cluster.commit("live-fresh", "live", &[(0, 5)]);
    let scrape = exporter.after_polls(2);
    let (lag, age) = (scrape.value("_lag_seconds g=live-fresh"), scrape.value(POLLED_AT) - written);
    assert!((lag - age).abs() <= 1.0, "lag {lag}, age {age}");
    scrape.assert(&["_lag_seconds g=live-backfill > 86000"]);
}

/// Waits until retention has passed the commit at offset 5, and checks the gap.
fn assert_overtaken(exporter: &Exporter, name: &str) {
    let scrape = exporter.expect(&[&format!("_offset_below_log_start g={name} > 0")]);
    let start = scrape.value(&format!("kafka_topic_partition_oldest_offset t={name}"));
    scrape.assert(&[
        &format!("_offset_below_log_start g={name} == {}", start - 5.0),
        &format!("_lag_seconds g={name} == absent"),
    ]);
}

fn headroom_runs_out_before_time_retention_overtakes(cluster: &Cluster) {
    cluster.create_topic("by-time", 1, &["retention.ms=30000", "segment.ms=600000"]);
    let exporter = Exporter::start_on(cluster, "by-time", &[]);
    exporter.expect(&["kafka_topic_retention_seconds t=by-time == 30"]);
    cluster.commit("by-time", "by-time", &[(0, 5)]);
    let writer = cluster.writer();
    writer.write("by-time", 0, 20);
    let scrape = exporter.expect(&["_retention_headroom_seconds g=by-time limit=time > 0"]);
    let deadline = scrape.value(POLLED_AT) + scrape.value("_retention_headroom_seconds g=by-time limit=time");

    // While its segment is written to, the broker spares the record. The bound does not count on that.
    let writing = Background::every(Duration::from_secs(1), move || writer.write("by-time", 0, 1));
    exporter.expect(&[
        "_retention_headroom_seconds g=by-time limit=time < 0",
        "_offset_below_log_start g=by-time == 0",
    ]);
    assert!(now() >= deadline - 1.0);
    drop(writing);
    assert_overtaken(&exporter, "by-time");
}

fn headroom_runs_out_before_size_retention_overtakes(cluster: &Cluster) {
    const MIB: f64 = 1_048_576.0;
    cluster.create_topic(
        "by-size",
        1,
        &["retention.ms=-1", "retention.bytes=1048576", "segment.bytes=1048576"],
    );
    let writer = cluster.writer();
    writer.write("by-size", 0, 2000);
    cluster.commit("by-size", "by-size", &[(0, 5)]);
    let exporter = Exporter::start_on(cluster, "by-size", &[]);
    // A record takes about 112 bytes. Nothing is being written, so there is no time to give.
    let scrape = exporter
        .expect(&["_retention_headroom_bytes g=by-size > 0", "_retention_headroom_seconds == absent"]);
    let used = MIB - scrape.value("_retention_headroom_bytes g=by-size");
    assert!((200_000.0..260_000.0).contains(&used), "{used}");

    writer.write("by-size", 0, 2000);
    exporter.expect(&["_retention_headroom_seconds g=by-size limit=size > 0"]);
    writer.write("by-size", 0, 6000);
    exporter.expect(&[
        "_retention_headroom_bytes g=by-size < 0",
        "_retention_headroom_seconds g=by-size limit=size < 0.001",
        "_offset_below_log_start g=by-size == 0",
    ]);
    writer.write("by-size", 0, 12_000);
    assert_overtaken(&exporter, "by-size");
}

fn topics_that_delete_nothing_have_no_headroom(cluster: &Cluster) {
    for (topic, policy, retention) in [
        ("keep-compact", "compact", 60_000),
        ("keep-all", "delete", -1),
        ("keep-both", "compact,delete", 3_600_000),
    ] {
        cluster.create_topic(
            topic,
            1,
            &[&format!("cleanup.policy={policy}"), &format!("retention.ms={retention}")],
        );
        cluster.writer().write(topic, 0, 1000);
        cluster.commit("keep", topic, &[(0, 0)]);
    }
    Exporter::start_on(cluster, "keep", &[]).expect(&[
        "_lag t=keep-compact == 1000",
        "_lag_seconds t=keep-compact > 0",
        "_retention_headroom_seconds t=keep-compact == absent",
        "_retention_headroom_seconds t=keep-all == absent",
        "kafka_topic_retention_seconds t=keep-compact == absent",
        "kafka_topic_retention_seconds t=keep-all == absent",
        "_retention_headroom_seconds t=keep-both limit=time > 3000",
        "_unknown_partitions == absent",
    ]);
}

fn time_lag_is_not_misled_by_older_records_at_the_log_start(cluster: &Cluster) {
    cluster.create_topic("unordered", 1, &["segment.ms=100000"]);
    let (writer, written) = (cluster.writer(), now());
    for age in [3000.0, 6000.0, 100.0, 50.0] {
        (0..10).for_each(|_| writer.send("unordered", 0, age + now() - written));
        writer.flush();
    }
    cluster.delete_records("unordered", 0..1, 12);
    cluster.commit("unordered", "unordered", &[(0, 25)]);
    let scrape = Exporter::start_on(cluster, "unordered", &[]).expect(&["_lag_seconds > 0"]);
    let (lag, age) = (scrape.value("_lag_seconds"), 100.0 + scrape.value(POLLED_AT) - written);
    assert!((lag - age).abs() <= 0.05 * age, "lag {lag}, age {age}");
}

/// A group that stops for longer than `delete.retention.ms` can miss a tombstone.
fn compaction_limits_the_safe_downtime(cluster: &Cluster) {
    cluster.create_topic("table", 1, &["cleanup.policy=compact", "delete.retention.ms=3600000"]);
    cluster.writer().write("table", 0, 10);
    cluster.commit("table", "table", &[(0, 10)]);
    let exporter = Exporter::start_on(cluster, "table", &[]);
    exporter.expect(&["_offset_expiry_info basis=exact == 1", "_safe_downtime_seconds > 0"]);
    for (downtime, code) in [("--downtime=30m", 0), ("--downtime=2h", 2)] {
        let mut check = offsetwatch();
        check.args([
            "check",
            "--group=table",
            "--topic=table",
            downtime,
            "--kafka.server",
            &cluster.bootstrap(),
        ]);
        let output = check.output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
    }
    exporter.expect(&["_safe_downtime_seconds cause=compaction == 3600"]);
}
