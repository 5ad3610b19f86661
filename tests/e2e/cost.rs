//! Work that is not done twice, and bounds on what is taken on.

use crate::support::*;

const LOOKUPS: &str = "offsetwatch_time_lookups_total";

#[test]
fn neither_a_reload_nor_a_restart_reads_again_what_was_known() {
    let (cluster, files) = (Cluster::shared_kraft(), Scratch::new());
    cluster.create_topic("reused", 1, &[]);
    let writer = cluster.writer();
    (0..20).for_each(|index| writer.send("reused", 0, f64::from(20 - index) * 3600.0));
    writer.write("reused", 0, 1);
    cluster.commit("reused", "reused", &[(0, 10)]);
    let write = |labels: &str| {
        files.write(
            "c.yaml",
            format!("state.dir: {}\nkafka.labels: {labels}\n", files.path("state").display()),
        )
    };
    let start = || Exporter::start_on(cluster, "reused", &["--config.file", &write("v=1")]);
    let known = ["_lag_seconds > 35000", "_lag_seconds < 37000", "_offset_expiry_info basis=exact == 1"];
    let exporter = start();
    exporter.expect(&known).assert(&[&format!("{LOOKUPS} > 0")]);
    cluster.commit("reused", "reused", &[(0, 10)]);
    exporter.expect(&["_commits_total == 1"]);

    write("v=2");
    exporter.process.signal(Signal::HUP);
    // A replay would count from zero.
    exporter.expect(&["_lag v=2 == 11"]).assert(&["_commits_total == 1", &format!("{LOOKUPS} == 0")]);
    cluster.commit("reused", "reused", &[(0, 10)]);
    exporter.expect(&["_commits_total == 2", "offsetwatch_offsets_log_records_total > 0"]);

    exporter.stop();
    start().expect(&known).assert(&[&format!("{LOOKUPS} == 0")]);
}

#[test]
fn a_flood_of_groups_is_not_read_and_costs_those_that_were_known_nothing() {
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("deluge", 1, &[]);
    cluster.writer().write("deluge", 0, 10);
    cluster.commit("deluge-wanted", "deluge", &[(0, 3)]);
    let exporter = Exporter::start_on(cluster, "deluge", &["--poll.max-groups=3"]);
    exporter.expect(&["_lag == 7", "offsetwatch_source_up source=groups == 1"]);

    (0..10).for_each(|index| cluster.commit(&format!("deluge-{index}"), "deluge", &[(0, 10)]));
    cluster.commit("deluge-wanted", "deluge", &[(0, 4)]);
    let scrape = exporter.expect(&[
        "_lag g=deluge-wanted == 6",
        "offsetwatch_source_up source=groups == 0",
        "kafka_risk kind=partly_blind source=groups == 1",
    ]);
    assert_eq!(scrape.select("_lag").len(), 3);
    assert!(exporter.process.log().contains("poll.max-groups is 3"), "{}", exporter.process.log());
}
