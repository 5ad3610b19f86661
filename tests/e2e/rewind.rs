//! An unclean election cuts the log under a consumer; clean ones must never look like that.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::ElectLeadersRequest;
use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::support::*;

/// What becomes of the commits in `__consumer_offsets`.
#[derive(Clone, Copy, PartialEq)]
enum Commits {
    Keep,
    Lose,
}

on_versions! {
    the_log_is_cut:
    keep_on_4_4(KRAFT, Commits::Keep);
    lose_on_3_9(ZOOKEEPER_MODE, Commits::Lose),
    lose_on_0_8(OLDEST, Commits::Lose),
    lose_on_4_4(KRAFT, Commits::Lose),
    keep_on_3_9(ZOOKEEPER_MODE, Commits::Keep),
    keep_on_2_2("2.2.2", Commits::Keep),
    keep_on_1_1("1.1.1", Commits::Keep),
    lose_on_0_9("0.9.0.1", Commits::Lose),
}

on_versions! {
    clean_changes_are_no_incident:;
    on_4_4(KRAFT),
    on_3_9(ZOOKEEPER_MODE),
    on_2_2("2.2.2"),
    on_1_1("1.1.1"),
}

fn the_log_is_cut(version: &'static str, commits: Commits) {
    let everywhere = format!("unclean.leader.election.enable={}", commits == Commits::Lose);
    let cluster = &Cluster::start(
        version,
        3,
        &[&everywhere, "unclean.leader.election.interval.ms=1000", "offsets.topic.num.partitions=1"],
    );
    cluster.create_topic_on("r", &[&[0, 1, 2]], &["unclean.leader.election.enable=true"]);
    let znodes = (!cluster.is_kraft()).then(|| Znodes::connect(&cluster.zookeeper()));
    let zookeeper: Vec<String> =
        znodes.iter().map(|_| format!("--zookeeper.server={}", cluster.zookeeper())).collect();
    let start = |flags: &[&str]| {
        Exporter::start(
            cluster,
            &zookeeper.iter().map(String::as_str).chain(flags.iter().copied()).collect::<Vec<_>>(),
        )
    };
    let in_sync = |count| {
        wait_until("the ISR", || {
            ["r", "__consumer_offsets"]
                .iter()
                .all(|topic| matches!(cluster.leaders(topic)[..], [(0.., isr)] if isr == count))
        });
    };
    let consume_to = |offset: i64| {
        cluster.writer().write("r", 0, 1000);
        cluster.commit_with_epoch("g", "r", offset, cluster.leader_epoch("r"));
        znodes.iter().for_each(|znodes| znodes.set("/consumers/old/offsets/r/0", &offset.to_string()));
    };
    // An expectation for the group in Kafka, and the same for the one in ZooKeeper where there is one.
    let expect = |exporter: &Exporter, in_kafka: &[&str], in_zookeeper: &[&str]| {
        exporter.expect(&[in_kafka, if znodes.is_some() { in_zookeeper } else { &[] }].concat())
    };

    consume_to(1000);
    in_sync(3);
    // An old follower restarts at the high watermark that it knew, which comes with the next record.
    (0..2).for_each(|_| cluster.commit_with_epoch("g", "r", 1000, cluster.leader_epoch("r")));
    cluster.stop_broker(0);
    in_sync(2);
    consume_to(2000);
    let scratch = Scratch::new();
    let state = format!("--state.dir={}", scratch.path("state").display());
    let (watching, sleeping) = (start(&[NOTES]), start(&[&state]));
    for exporter in [&watching, &sleeping] {
        expect(
            exporter,
            &["_lag g=g == 0", "_current_offset g=g == 2000"],
            &["kafka_consumergroupzookeeper_current_offset == 2000"],
        );
        exporter.after_polls(5);
    }
    drop(sleeping);

    // Killed together, neither has time to drop the other from the ISR.
    [1, 2].iter().for_each(|id| cluster.signal_broker(*id, Signal::STOP));
    [1, 2].iter().for_each(|id| cluster.kill_broker(*id));
    let must_not_start_first = ["offsetwatch_up == 0", "kafka_broker_out_of_sync_partitions id=0 == 2"];
    watching.expect(&must_not_start_first);
    if znodes.is_some() {
        start(&[]).expect(&must_not_start_first).assert(&["kafka_broker_out_of_sync_partitions id=1 == 0"]);
    }

    // With no broker up, ZooKeeper or else the saved state says which may start first.
    let advice = offsetwatch()
        .args(["check", "--kafka.server", &cluster.bootstrap(), zookeeper.first().unwrap_or(&state)])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&advice.stdout);
    assert!(advice.status.code() == Some(3) && text.contains("Start broker 1 or 2 first"), "{advice:?}");

    cluster.start_broker(0);
    watching.expect(&[
        "kafka_topic_partition_current_offset t=r == 1000",
        "kafka_topic_partition_incident_timestamp_seconds t=r kind=truncated > 0",
        "kafka_topic_partition_incident_timestamp_seconds t=r kind=unclean_election > 0",
    ]);
    [1, 2].iter().for_each(|id| cluster.start_broker(*id));
    let in_kafka = match commits {
        Commits::Keep => [
            "_incident_open g=g kind=beyond_end == 1",
            "_incident_offsets g=g kind=beyond_end == 1000",
            "_current_offset g=g == 2000",
        ],
        Commits::Lose => [
            "_incident_open g=g kind=diverged == 1",
            "_incident_offsets g=g kind=rewound == 1000",
            "_current_offset g=g == 1000",
        ],
    };
    let in_zookeeper =
        ["_incident_open g=old kind=beyond_end == 1", "_incident_offsets g=old kind=beyond_end == 1000"];
    expect(&watching, &in_kafka, &in_zookeeper);

    cluster.writer().write("r", 0, 1500);
    let regrown = ["kafka_topic_partition_current_offset t=r == 2500", "_offset_beyond_log_end g=g == 0"];
    expect(&watching, &[&in_kafka[..], &regrown].concat(), &in_zookeeper)
        .assert(&["_reset_replay_offsets g=g == 1000"]);
    let lines: Vec<_> =
        watching.logged("incident").into_iter().filter(|line| line["consumergroup"] == "g").collect();
    assert_eq!(
        (lines.len(), &lines[0]["before"]),
        (if commits == Commits::Keep { 1 } else { 2 }, &"0:2000".into()),
        "{lines:?}"
    );

    // Two exporters see only the regrown log: one with its state from before, and one with nothing.
    if cluster.at_least([2, 4]) {
        let diverged = [
            "_incident_offsets g=g kind=diverged == 1000",
            "kafka_topic_partition_incident_timestamp_seconds t=r kind=truncated > 0",
        ];
        expect(
            &start(&[&state]),
            &diverged,
            &["_incident_open g=old kind=diverged == 1", "_offset_diverged g=old == 1000"],
        );
    }
    let undo = offsetwatch()
        .args(["offsets", "--before-incident", "--group=g", "--kafka.server", &cluster.bootstrap(), &state])
        .output()
        .unwrap();
    if cluster.at_least([2, 4]) {
        assert_eq!(String::from_utf8_lossy(&undo.stdout), "r,0,1000\n", "{undo:?}");
        assert!(
            String::from_utf8_lossy(&undo.stderr).contains("the old commit, 2000, would skip new records"),
            "{undo:?}"
        );
    }
    let late = start(&[]);
    if commits == Commits::Keep && cluster.at_least([2, 1]) {
        late.expect(&[
            "_lag g=g == 500",
            "_offset_diverged g=g == 1000",
            "_incident_open g=g kind=diverged == 1",
        ]);
    } else {
        // A commit without an epoch, or one that went back with the log, leaves no trace.
        late.expect(&["_lag g=g > 0"]);
        late.after_polls(2).assert(&["_incident_open == absent"]);
    }

    // `auto.offset.reset=smallest` replays the topic. Going to the cut instead is the repair.
    znodes.iter().for_each(|znodes| znodes.set("/consumers/old/offsets/r/0", "20"));
    expect(
        &watching,
        &[],
        &["_incident_open g=old kind=rewound == 1", "_incident_offsets g=old kind=rewound == 1980"],
    );
    let operator = Operator::of(&watching, cluster, &Vec::from_iter(zookeeper.first().map(String::as_str)));
    // On Kafka 0.8, only the offsets in ZooKeeper can be restored.
    let groups = if cluster.at_least([0, 9]) { "--all-groups" } else { "--group=old" };
    let restore = operator.execute(&["restore", "--before-incident", groups]);
    // A commit that went back with the log is at the cut already.
    let has_moved = znodes.is_some() || commits == Commits::Keep;
    let cut = "-> 1000, in place of 2000: the log has been cut at 1000";
    restore.assert(0, &[if has_moved { cut } else { "it is there already" }]);
    expect(
        &watching,
        &["_current_offset g=g == 1000"],
        &[
            "kafka_consumergroupzookeeper_current_offset == 1000",
            "_incident_open g=old kind=rewound == 0",
            "_incident_open g=old kind=skipped == absent",
        ],
    );
    if commits == Commits::Keep {
        watching.expect(&[
            "_incident_open g=g kind=beyond_end == 0",
            "_incident_open g=g kind=rewound == absent",
            "_offset_diverged g=g == absent",
        ]);
    }
}

/// Reads `t` as a member of `group`, and commits as it goes.
fn consuming(cluster: &Cluster, group: &str) -> Background {
    let settings = [
        &format!("group.id={group}"),
        "auto.offset.reset=earliest",
        "auto.commit.interval.ms=200",
        "heartbeat.interval.ms=500",
    ];
    let consumer: BaseConsumer = cluster.client(&settings).create().unwrap();
    consumer.subscribe(&["t"]).unwrap();
    Background::every(Duration::ZERO, move || _ = consumer.poll(Duration::from_millis(100)))
}

/// Reads partition 0 and commits with leader epoch 0 whatever the true one is, as sarama does.
fn committing_epoch_0(cluster: &Arc<Cluster>) -> Background {
    let consumer: BaseConsumer =
        cluster.client(&["group.id=unused", "enable.auto.commit=false"]).create().unwrap();
    consumer.assign(&offset_list("t", &[(0, 0)])).unwrap();
    let cluster = Arc::clone(cluster);
    Background::every(Duration::from_millis(700), move || {
        let read = std::iter::from_fn(|| consumer.poll(Duration::ZERO))
            .filter_map(|message| Some(message.ok()?.offset()));
        read.last().into_iter().for_each(|offset| cluster.commit_with_epoch("sarama", "t", offset + 1, 0));
    })
}

fn clean_changes_are_no_incident(version: &'static str) {
    let cluster =
        Arc::new(Cluster::start(version, 3, &["min.insync.replicas=2", "offsets.topic.num.partitions=3"]));
    cluster.create_topic_on("t", &[&[0, 1, 2], &[1, 2, 0], &[2, 0, 1]], &[]);
    let writer = cluster.writer();
    let writing = Background::every(Duration::from_millis(100), move || {
        (0..30).for_each(|record| writer.send("t", record % 3, 0.0))
    });
    let (_member, sarama) = (consuming(&cluster, "app"), committing_epoch_0(&cluster));
    let exporter = Exporter::start(&cluster, &["--kafka.timeout=3s"]);
    let all_move_on = |exporter: &Exporter| {
        let end = exporter
            .expect(&["kafka_topic_partition_current_offset t=t p=0 > 0"])
            .value("kafka_topic_partition_current_offset t=t p=0");
        exporter.expect(&[
            &format!("_current_offset g=app p=0 > {end}"),
            &format!("_current_offset g=sarama p=0 > {end}"),
        ])
    };
    all_move_on(&exporter);

    for id in 0..3 {
        cluster.stop_broker(id);
        cluster.start_broker(id);
        wait_until("full ISRs", || {
            ["t", "__consumer_offsets"]
                .iter()
                .flat_map(|topic| cluster.leaders(topic))
                .filter(|(_, isr)| *isr == 3)
                .count()
                == 6
        });
    }
    wait_until("the preferred leaders", || {
        if cluster.at_least([2, 2]) {
            let _ = call(
                &cluster.controller(),
                0,
                &ElectLeadersRequest::default().with_topic_partitions(None).with_timeout_ms(5000),
            );
        } else {
            let partitions =
                (0..3).map(|id| format!(r#"{{"topic":"t","partition":{id}}}"#)).collect::<Vec<_>>().join(",");
            Znodes::connect(&cluster.zookeeper()).set(
                "/admin/preferred_replica_election",
                &format!(r#"{{"version":1,"partitions":[{partitions}]}}"#),
            );
        }
        cluster.leaders("t").iter().map(|(leader, _)| *leader).eq(0..3)
    });
    let second = consuming(&cluster, "app");
    exporter.expect(&["_members g=app == 2", "_info g=app state=Stable == 1"]);
    drop(second);
    all_move_on(&exporter);

    // At rest, the epoch-0 commit lies far past the end of its epoch, also to a new exporter.
    drop(sarama);
    let late = Exporter::start(&cluster, &[]);
    late.expect(&["_lag g=sarama > 50"]);
    drop(writing);
    for exporter in [exporter, late] {
        let scrape = exporter.after_polls(2);
        // A client without membership that catches up in one leap looks like a reset, and is noted.
        let is_doubt = |line: &serde_json::Value| {
            line["consumergroup"] == "sarama" && line["kind"] == "skipped" && line["certain"] == false
        };
        let incidents = exporter.logged("incident");
        assert!(incidents.iter().all(is_doubt), "{incidents:?}");
        assert_eq!(scrape.sum("_incident_open"), 0.0);
        scrape.assert(&[
            "_incident_open g=app == absent",
            "kafka_risk kind=incident == absent",
            "_offset_diverged == absent",
            "kafka_topic_partition_incident_timestamp_seconds == absent",
        ]);
        assert_eq!(
            scrape.sum("offsetwatch_requests_total api=OffsetForLeaderEpoch") > 0.0,
            cluster.at_least([2, 1])
        );
    }
}
