//! Topics without ids, and coordinators that forget when a group emptied.

use crate::support::*;

#[test]
#[ignore = "run by scripts/test-matrix"]
fn a_topic_that_is_recreated_smaller_leaves_no_offline_partitions() {
    let cluster = &Cluster::start("2.4.1", 1, &[]);
    cluster.create_topic("t", 3, &[]);
    cluster.writer().write("t", 2, 10);
    let exporter = Exporter::start(cluster, &[]);
    exporter.expect(&["kafka_topic_partition_current_offset t=t p=2 == 10"]);
    exporter.after_polls(1);
    // No log that is left is shorter than it was.
    exporter.pause_between_polls();
    cluster.delete_topic("t");
    cluster.create_topic("t", 1, &[]);
    exporter.process.signal(Signal::CONT);
    exporter.expect(&[
        "kafka_topic_partitions t=t == 1",
        "kafka_risk kind=offline == absent",
        "kafka_topic_partition_incident_timestamp_seconds t=t kind=recreated > 0",
    ]);
}

on_versions! {
    the_remedy_moves_the_deadline_and_outlasts_a_reload:;
    on_2_3("2.3.1"),
    on_2_4("2.4.1"),
}

fn the_remedy_moves_the_deadline_and_outlasts_a_reload(version: &'static str) {
    let cluster = &Cluster::start(version, 1, &["offsets.retention.minutes=1"]);
    cluster.create_topic("t", 1, &[]);
    cluster.writer().write("t", 0, 1);
    for group in ["held", "twin"] {
        let member = RawMember::join(cluster, group, "consumer", &subscription("t"), &[]);
        member.commit("t", -1);
        member.leave();
    }
    let exporter = Exporter::start(cluster, &[]);
    let remedy = eventually("the verdict", || {
        let risks = exporter.items("risks");
        let expiry = risks.iter().find(|risk| risk["kind"] == "expiry" && risk["group"] == "held");
        Ok(expiry.ok_or("")?["command"].as_str().unwrap().replace('\'', ""))
    });
    let scratch = Scratch::new();
    let mut command = offsetwatch();
    command.args(remedy.split(' ').skip(1)).arg("--quiet-for=1s").env("HOME", scratch.path(""));
    let output = command.env("OFFSETWATCH_KAFKA__SERVER", cluster.bootstrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let far = format!("_offset_expiry_timestamp_seconds g=held > {}", now() + 86_400.0);
    exporter.expect(&[&far, "kafka_risk kind=expiry g=held == absent"]);

    cluster.stop_broker(0);
    cluster.start_broker(0);
    exporter.expect(&["_incident_open g=twin kind=expired == 1", "_current_offset g=held == 1", &far]);
}
