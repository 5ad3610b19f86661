//! Shards, the cap on groups, and the number of series.

use std::collections::BTreeMap;

use crate::support::*;

/// These change with the moment of the poll.
const RUNNING: &[&str] = &[
    "_lag_seconds",
    "_headroom_seconds",
    "_safe_downtime_seconds",
    "_incident_timestamp_seconds",
    "_since_timestamp_seconds",
];

fn of_the_cluster(scrape: &Scrape) -> impl Iterator<Item = ((String, Labels), Option<f64>)> {
    let samples = scrape
        .samples
        .iter()
        .filter(|(name, ..)| name.starts_with("kafka_") && name != "kafka_exporter_build_info");
    samples.map(|(name, labels, value)| {
        (
            (name.clone(), labels.clone()),
            Some(*value).filter(|_| !RUNNING.iter().any(|end| name.ends_with(end))),
        )
    })
}

#[test]
fn the_shards_together_say_what_one_process_says_and_nothing_twice() {
    // Offsets that expire before the records are a hazard that only a consumed topic has.
    let cluster = Cluster::start(ZOOKEEPER_MODE, 1, &["offsets.retention.minutes=1440"]);
    let (writer, znodes) = (cluster.writer(), Znodes::connect(&cluster.zookeeper()));
    for index in 0..8 {
        let topic = format!("t{index}");
        cluster.create_topic(&topic, 2, &[]);
        (0..2).for_each(|partition| writer.write(&topic, partition, 10));
        znodes.set(&format!("/consumers/z{index}/offsets/{topic}/0"), "3");
    }
    let commit = |index: usize, offset| {
        cluster.commit(&format!("g{index}"), &format!("t{}", index % 7), &[(0, offset), (1, 5)])
    };
    (0..10).for_each(|index| commit(index, 4));
    let flags = ["--zookeeper.server", &cluster.zookeeper(), "--poll.config-interval=2s"];
    let whole = Exporter::start(&cluster, &flags);
    let shards = ["0", "1", "2"].map(|index| {
        Exporter::start(&cluster, &[&flags[..], &["--shard.count=3", "--shard.index", index]].concat())
    });

    let agree = |expected: &[&str]| {
        eventually("the shards to agree with the whole", || {
            let (one, parts) = (whole.scrape(), shards.each_ref().map(Exporter::scrape));
            one.check(expected)?;
            let mut union = BTreeMap::new();
            for (series, value) in parts.iter().flat_map(of_the_cluster) {
                assert!(union.insert(series.clone(), value).is_none(), "twice: {series:?}");
            }
            let one: BTreeMap<_, _> = of_the_cluster(&one).collect();
            let differing: Vec<_> = one
                .keys()
                .chain(union.keys())
                .filter(|key| one.get(*key) != union.get(*key))
                .take(5)
                .collect();
            differing.is_empty().then_some(parts).ok_or(format!("{differing:?}"))
        })
    };
    let parts = agree(&[
        "offsetwatch_source_up source=offsets_log == 1",
        "kafka_config_hazard check=offsets_expire_before_records t=t6 == 1",
        "kafka_config_hazard t=t7 == absent",
        "_lag_seconds g=z7 > 0",
        "_unknown_partitions == absent",
    ]);
    let records = |scrape: &Scrape| scrape.value("offsetwatch_offsets_log_records_total");
    assert_eq!(parts.iter().map(records).sum::<f64>(), records(&whole.scrape()));
    for (index, part) in parts.iter().enumerate() {
        part.assert(&[
            &format!("offsetwatch_shards shard={index} == 3"),
            "offsetwatch_source_up source=log_offsets == 1",
        ]);
        assert!(records(part) > 0.0 && part.sum("kafka_topic_partitions") > 0.0);
    }

    // An incident, and a group on a topic that its shard has not followed so far.
    commit(3, 1);
    (10..13).for_each(|index| cluster.commit(&format!("g{index}"), "t7", &[(0, 2)]));
    let times =
        || shards.iter().chain([&whole]).map(|one| one.scrape().sum("_incident_offsets")).sum::<f64>();
    wait_until("the incident in the whole and in one shard", || times() == 2.0 * 3.0);
    agree(&[
        "kafka_config_hazard check=offsets_expire_before_records t=t7 == 1",
        "_unknown_partitions == absent",
    ]);
}

#[test]
fn the_series_are_as_many_as_the_docs_say_and_a_flood_meets_the_cap() {
    let cluster = Cluster::shared_kraft();
    for topic in ["flood-a", "flood-b"] {
        cluster.create_topic(topic, 5, &[]);
        (0..5).for_each(|partition| cluster.writer().write(topic, partition, 10));
    }
    for (group, topic) in
        [("flood-1", "flood-a"), ("flood-2", "flood-a"), ("flood-3", "flood-a"), ("flood-3", "flood-b")]
    {
        cluster.commit(group, topic, &[(0, 1), (1, 1), (2, 1)]);
    }
    let counts = [('P', 10), ('T', 2), ('G', 3), ('S', 4), ('C', 12)];
    for granularity in ["partition", "mixed", "topic", "alerts"] {
        let row = include_str!("../../docs/scale.md")
            .lines()
            .find(|line| line.starts_with(&format!("| `{granularity}` |")));
        let terms = row.unwrap().split('|').nth(2).unwrap().split('+').map(|term| {
            let (factor, letter) = term.trim().split_once(' ').unwrap();
            factor.parse::<usize>().unwrap()
                * counts.iter().find(|(name, _)| letter.starts_with(*name)).unwrap().1
        });
        let (expected, exporter) = (
            terms.sum::<usize>(),
            Exporter::start_on(cluster, "flood", &["--metrics.granularity", granularity]),
        );
        eventually("the documented number of series", || {
            let scrape = exporter.scrape();
            let found = scrape
                .samples
                .iter()
                .filter(|(_, labels, _)| labels.values().any(|name| name.starts_with("flood")))
                .count();
            // On top comes a notice for each position, which lacks commits on two partitions.
            let expected = expected + scrape.select("kafka_risk kind=uncommitted severity=notice").len();
            (found == expected).then_some(()).ok_or(format!("{granularity}: {found}, not {expected}"))
        });
    }

    let exporter = Exporter::start_on(cluster, "flood", &["--metrics.max-groups=5"]);
    exporter.expect(&["offsetwatch_dropped_groups == 0", "_lag_sum g=flood-2 == 27"]);
    cluster.commit("flood-2", "flood-a", &[(0, 0)]);
    (0..30).for_each(|index| cluster.commit(&format!("flood-throwaway-{index}"), "flood-b", &[(0, 10)]));
    let scrape =
        exporter.expect(&["offsetwatch_dropped_groups == 28", "_incident_open g=flood-2 kind=rewound == 1"]);
    assert_eq!(scrape.select("_policy_info").len(), 5);
}

#[test]
fn an_incident_outlives_a_change_of_the_shard_count() {
    let (cluster, scratch) = (Cluster::shared_kraft(), Scratch::new());
    cluster.create_topic("reshard", 1, &[]);
    cluster.writer().write("reshard", 0, 100);
    cluster.commit("reshard", "reshard", &[(0, 80)]);
    let state = format!("--state.dir={}", scratch.path("state").display());
    let start = |flags: &[&str]| Exporter::start_on(cluster, "reshard", &[&[state.as_str()], flags].concat());
    let whole = start(&[]);
    whole.expect(&["_lag == 20"]);
    cluster.commit("reshard", "reshard", &[(0, 30)]);
    let noticed = whole.expect(&["_incident_open kind=rewound == 1"]).value("_incident_timestamp_seconds");
    whole.stop();

    // One of the two does not have the group, and must neither close its incident nor forget it.
    for index in ["--shard.index=0", "--shard.index=1"] {
        let shard = start(&["--shard.count=2", index]);
        shard.expect(&["offsetwatch_source_up source=groups == 1"]);
        shard.after_polls(3).assert(&["offsetwatch_shards == 2"]);
        shard.stop();
    }
    start(&[]).expect(&["_lag == 70"]).assert(&[
        "_incident_open kind=rewound == 1",
        &format!("_incident_timestamp_seconds kind=rewound == {noticed}"),
    ]);
}
