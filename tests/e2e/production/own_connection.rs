//! The tail where librdkafka cannot follow the settings, against the tail where it can.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;

use super::stage::*;
use crate::support::*;

on_versions! {
    both_tails_read_the_same:;
    plain(KRAFT, 0),
    gzip(KRAFT, 1),
    snappy(KRAFT, 2),
    lz4(KRAFT, 3),
    zstd(KRAFT, 4),
    on_3_9(ZOOKEEPER_MODE, 0),
}

/// Through transactions, a long replay and a restart.
fn both_tails_read_the_same(version: &'static str, codec: u8) {
    let (files, authority, port) = (Scratch::new(), Certificate::authority("CA"), free_port());
    let codec = format!("offsets.topic.compression.codec={codec}");
    let cluster = &Cluster::stopped(version, 1, &[&codec]);
    let key = files.write("broker.pem", authority.issue("kafka.example").with_key());
    cluster.add_listener(0, &format!("SSL://127.0.0.1:{port}"));
    cluster.configure(0, &format!("ssl.keystore.type=PEM\nssl.keystore.location={key}"));
    cluster.start_all();
    cluster.create_topic("t", 50, &[]);
    let all = |offset| (0..50).map(|id| (id, offset)).collect::<Vec<_>>();
    (0..200).for_each(|_| cluster.commit("busy", "t", &all(0)));
    let transactions = cluster.transactional_writer("id").0;
    let commit = |group: &str, is_kept: bool| {
        let consumer: BaseConsumer = cluster.client(&[&format!("group.id={group}")]).create().unwrap();
        transactions.begin_transaction().unwrap();
        let (offsets, member) = (offset_list("t", &all(0)), consumer.group_metadata().unwrap());
        transactions.send_offsets_to_transaction(&offsets, &member, PATIENCE).unwrap();
        let end = if is_kept { Producer::commit_transaction } else { Producer::abort_transaction };
        end(&transactions, PATIENCE).unwrap();
    };
    [true, false, true, false].into_iter().for_each(|is_kept| commit("transactional", is_kept));

    let ca = files.write("ca.pem", authority.pem());
    let flags = [
        "--kafka.server",
        &format!("127.0.0.1:{port}"),
        "--tls.ca-file",
        &ca,
        "--tls.server-name=kafka.example",
    ];
    let exporters = [Exporter::spawn(offsetwatch().args(flags)), Exporter::start(cluster, &[])];
    let agree = |groups: &[&str], records: &str| {
        let read = format!("offsetwatch_offsets_log_records_total {records}");
        let times = exporters.each_ref().map(|exporter| {
            let last = format!("_last_commit_timestamp_seconds g={} > 0", groups[groups.len() - 1]);
            exporter.expect(&[&read, &last, "offsetwatch_source_up source=offsets_log == 1"]);
            let scrape = exporter.after_polls(1);
            let time = |group| scrape.value(&format!("_last_commit_timestamp_seconds g={group}"));
            groups.iter().map(time).collect::<Vec<_>>()
        });
        assert_eq!(times[0], times[1]);
    };
    agree(&["busy", "transactional"], "== 10100");
    cluster.stop_broker(0);
    cluster.start_broker(0);
    cluster.commit("late", "t", &all(0));
    // A ZooKeeper-mode broker that starts tells of no topics at first, which brings a replay.
    agree(&["busy", "transactional", "late"], if cluster.is_kraft() { "== 10150" } else { "> 10149" });
}
