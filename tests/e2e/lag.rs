//! Commits, lag and groups of every kind.

use std::collections::BTreeMap;

use crate::support::*;

on_shared_clusters!(
    lag_is_what_kafkas_tool_prints,
    a_partition_without_a_commit_is_counted_not_guessed,
    stopped_groups_keep_their_lag_and_deleted_ones_vanish,
    odd_groups_cost_nothing,
    commits_outside_the_log_are_measured,
    filters_apply_before_requests,
);

fn lag_is_what_kafkas_tool_prints(cluster: &Cluster) {
    let writer = cluster.writer();
    cluster.create_topic("tool-a", 4, &[]);
    cluster.create_topic("tool-b", 2, &[]);
    (0..4).for_each(|partition| writer.write("tool-a", partition, 50 + 7 * partition as usize));
    // The tool counts transaction markers, and records of an open transaction.
    let transactional = cluster.transactional_writer("tool");
    for (partition, commits) in [(0, true), (1, false)] {
        rdkafka::producer::Producer::begin_transaction(&transactional.0).unwrap();
        transactional.write("tool-b", partition, 40);
        if commits {
            rdkafka::producer::Producer::commit_transaction(&transactional.0, PATIENCE).unwrap();
        }
    }
    let protocols = if cluster.is_kraft() { &["classic", "consumer"][..] } else { &["classic"] };
    let _members: Vec<_> = (protocols.iter())
        .map(|protocol| {
            let member = cluster.join(&format!("tool-{protocol}"), protocol, &["tool-a", "tool-b"]);
            member.commit("tool-a", &[(0, 0), (1, 57), (2, 13)]);
            member.commit("tool-b", &[(0, 40), (1, 0)]);
            member
        })
        .collect();
    cluster.join("tool-stopped", "classic", &["tool-a"]).commit("tool-a", &[(0, 5), (3, 70)]);
    cluster.commit("tool-assign", "tool-a", &[(2, 1)]);

    let exporter = Exporter::start_on(cluster, "tool-", &[]);
    let scrape =
        exporter.expect(&["_lag g=tool-classic t=tool-b p=0 == 1", "_lag g=tool-classic t=tool-b p=1 == 40"]);
    let groups: Vec<String> =
        protocols.iter().chain(&["stopped", "assign"]).map(|kind| format!("--group=tool-{kind}")).collect();
    let arguments: Vec<&str> =
        groups.iter().map(String::as_str).chain(["--describe", "--timeout=60000"]).collect();
    let table = cluster.tool("consumer.group.ConsumerGroupCommand", &arguments);
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let printed: BTreeMap<_, _> = rows
        .filter_map(|row| {
            Some((
                row.get(..3)?.join(" "),
                (row.get(3)?.parse::<f64>().ok()?, row.get(5)?.parse::<f64>().ok()?),
            ))
        })
        .collect();
    let exported = scrape.select("_lag").into_iter().map(|(labels, lag)| {
        let [group, topic, partition] = ["consumergroup", "topic", "partition"].map(|label| &labels[label]);
        (
            format!("{group} {topic} {partition}"),
            (scrape.value(&format!("_current_offset g={group} t={topic} p={partition}")), lag),
        )
    });
    assert_eq!(printed.len(), 3 + 5 * protocols.len(), "{table}");
    assert_eq!(exported.collect::<BTreeMap<_, _>>(), printed);

    for protocol in protocols {
        scrape.assert(&[
            &format!("_info g=tool-{protocol} state=Stable protocol={protocol} coordinator=0 == 1"),
            &format!("_members g=tool-{protocol} == 1"),
            &format!("_offset_expiry_timestamp_seconds g=tool-{protocol} == absent"),
        ]);
    }
    scrape.assert(&[
        "_info g=tool-stopped state=Empty protocol=classic == 1",
        "_info g=tool-assign protocol=assign == 1",
    ]);
}

fn a_partition_without_a_commit_is_counted_not_guessed(cluster: &Cluster) {
    cluster.create_topic("fresh", 2, &[]);
    cluster.writer().write("fresh", 0, 10);
    cluster.writer().write("fresh", 1, 5000);
    cluster.delete_records("fresh", 1..2, 5000);
    let member = cluster.join("fresh-half", "classic", &["fresh"]);
    member.commit("fresh", &[(0, 7)]);
    let _idle = cluster.join("fresh-none", "classic", &["fresh"]);

    Exporter::start_on(cluster, "fresh", &[]).expect(&[
        "_lag g=fresh-half p=0 == 3",
        "_lag g=fresh-half p=1 == absent",
        "_current_offset g=fresh-half p=1 == absent",
        "_lag_sum g=fresh-half == 3",
        "_current_offset_sum g=fresh-half == 7",
        "_uncommitted_partitions g=fresh-half == 1",
        "_uncommitted_partitions g=fresh-none == 2",
        "_lag_sum g=fresh-none == absent",
        "_offset_below_log_start g=fresh-none == absent",
        "kafka_topic_partition_oldest_offset t=fresh p=1 == 5000",
    ]);
}

fn stopped_groups_keep_their_lag_and_deleted_ones_vanish(cluster: &Cluster) {
    let (writer, topics) = (cluster.writer(), ["life-a", "life-b"]);
    topics.iter().for_each(|topic| cluster.create_topic(topic, 1, &[]));
    let member = cluster.join("life", "classic", &topics);
    topics.iter().for_each(|topic| member.commit(topic, &[(0, 0)]));
    let exporter = Exporter::start_on(cluster, "life", &[]);

    member.subscribe(&["life-a"]);
    writer.write("life-b", 0, 4);
    exporter.expect(&["_lag g=life t=life-b == 4", "_members g=life == 1"]);
    drop(member);
    topics.iter().for_each(|topic| writer.write(topic, 0, 2));
    exporter.expect(&["_lag g=life t=life-a == 2", "_lag g=life t=life-b == 6", "_members g=life == 0"]);

    cluster.delete_group("life");
    let scrape = exporter.after_polls(1);
    assert!(!scrape.text.contains("consumergroup=\"life\""), "{}", scrape.text);
}

fn odd_groups_cost_nothing(cluster: &Cluster) {
    const HOSTILE: &str = "odd-\"q\"\\\n{a=\"b\"}<i>日本";
    cluster.create_topic("odd", 1, &[]);
    cluster.writer().write("odd", 0, 10);
    let newer_subscription = [&[0, 99], &subscription("odd")[2..], b"fields of the future"].concat();
    let members = [
        RawMember::join(cluster, "odd-a-registry", "sr", br#"{"host":"x"}"#, b"{}"),
        RawMember::join(cluster, "odd-b-connect", "connect", &[0, 1, 0xff], &[0xde, 0xad]),
        RawMember::join(cluster, "odd-c-unassigned", "consumer", &newer_subscription, &[]),
        RawMember::join(
            cluster,
            "odd-d-bad-assignment",
            "consumer",
            &subscription("odd"),
            &[0, 0, 0x7f, 0xff, 0xff, 0xff],
        ),
    ];
    members[2..].iter().for_each(|member| member.commit("odd", -1));
    let mut request = commit_request("odd-metadata", "odd", &[(0, 4)]);
    request.topics[0].partitions[0].committed_metadata = Some(text("a\0b\u{1}c"));
    cluster.send_commit(2, &request);
    cluster.commit(HOSTILE, "odd", &[(0, 2)]);

    Exporter::start_on(cluster, "odd", &[]).expect(&[
        "_info g=odd-a-registry protocol=sr state=Stable == 1",
        "_members g=odd-b-connect == 1",
        "_lag g=odd-c-unassigned == 9",
        "_offset_expiry_info g=odd-c-unassigned rule=none == 1",
        "_lag g=odd-d-bad-assignment == 9",
        "_members g=odd-metadata == 0",
        "_lag g=odd-metadata == 6",
        &format!("_lag g={HOSTILE} == 8"),
        // Finding its record takes the same hash of its name as the broker's.
        &format!("_offset_expiry_info g={HOSTILE} rule=last_commit basis=exact == 1"),
        "offsetwatch_source_up source=groups == 1",
        "offsetwatch_offsets_log_undecodable_records_total == 0",
    ]);
}

fn commits_outside_the_log_are_measured(cluster: &Cluster) {
    const PARTITIONS: i32 = 200;
    cluster.create_topic("range", PARTITIONS as usize, &[]);
    let writer = cluster.writer();
    (0..PARTITIONS * 20).for_each(|record| writer.send("range", record % PARTITIONS, 0.0));
    writer.flush();
    cluster.delete_records("range", 0..PARTITIONS, 20);
    cluster.commit(
        "range-below",
        "range",
        &(0..PARTITIONS).map(|partition| (partition, 5)).collect::<Vec<_>>(),
    );
    cluster.commit("range-beyond", "range", &[(0, 27)]);

    let exporter = Exporter::start_on(cluster, "range", &["--metrics.granularity=partition"]);
    exporter.expect(&["_lag_sum g=range-below == 3000"]);
    let scrape = exporter.after_polls(3);
    assert_eq!(scrape.sum("_offset_below_log_start g=range-below"), f64::from(15 * PARTITIONS));
    scrape.assert(&[
        "_offset_below_log_start g=range-below p=199 == 15",
        "_lag_seconds == absent",
        "_retention_headroom_seconds == absent",
        "_unknown_partitions g=range-below value=time_lag reason=out_of_range == 200",
        "_offset_beyond_log_end g=range-beyond p=0 == 7",
        "_lag g=range-beyond p=0 == 0",
        "offsetwatch_time_lookups_total == 0",
    ]);
    // Requests grow with brokers, not with partitions, and a scrape causes none.
    let per_poll = scrape.sum("offsetwatch_requests_total") / scrape.value(POLLS);
    assert!(per_poll < 12.0, "{per_poll} requests a poll");
    let idle = Exporter::start_on(cluster, "range", &["--poll.interval=1h"]);
    let requests = idle.expect(&["offsetwatch_up == 1"]).sum("offsetwatch_requests_total");
    assert!((0..5).all(|_| idle.scrape().sum("offsetwatch_requests_total") == requests));
}

fn filters_apply_before_requests(cluster: &Cluster) {
    for topic in ["pick-kept", "pick-tmp"] {
        cluster.create_topic(topic, 1, &[]);
        ["pick-kept", "pick-tmp"].iter().for_each(|group| cluster.commit(group, topic, &[(0, 0)]));
    }
    let exporter = Exporter::start_on(cluster, "pick", &["--group.exclude=tmp", "--topic.exclude=tmp"]);
    let scrape = exporter
        .expect(&["_lag g=pick-kept t=pick-kept == 0", "_offset_expiry_info g=pick-kept basis=exact == 1"]);
    assert!(
        !scrape.text.contains("pick-tmp")
            && scrape.get("kafka_topic_partitions t=__consumer_offsets").is_none(),
        "{}",
        scrape.text
    );

    let nothing = Exporter::start_on(cluster, "pick", &["--group.exclude=pick"]);
    nothing.expect(&[
        "offsetwatch_source_up source=groups == 1",
        "offsetwatch_requests_total api=OffsetFetch == absent",
    ]);
}
