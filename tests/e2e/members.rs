//! Who owns what in a group, and how often that changes.

use crate::support::*;

on_shared_clusters!(members_and_rebalances_are_counted);

fn members_and_rebalances_are_counted(cluster: &Cluster) {
    cluster.create_topic("crew-wide", 3, &[]);
    cluster.create_topic("crew-narrow", 1, &[]);
    // This leader hands out two of the three partitions.
    let _careless = RawMember::join(
        cluster,
        "crew-careless",
        "consumer",
        &subscription("crew-wide"),
        &assignment("crew-wide", 2),
    );
    let protocols = &["classic", "consumer"][..if cluster.is_kraft() { 2 } else { 1 }];
    let groups: Vec<String> = protocols.iter().map(|protocol| format!("crew-{protocol}")).collect();
    let join = |topics: &'static [&str]| -> Vec<Subscriber> {
        groups.iter().zip(protocols).map(|(group, protocol)| cluster.enter(group, protocol, topics)).collect()
    };
    let _first = join(&["crew-narrow"]);
    let tailed = Exporter::start_on(cluster, "crew-", &[]);
    let tailless = Exporter::start_on(cluster, "crew-", &["--no-offsets-log.enabled"]);
    let expect = |lines: &[&str]| {
        let of_group = |group| lines.iter().map(move |line| line.replacen(' ', &format!(" g={group} "), 1));
        let lines: Vec<String> = groups.iter().flat_map(of_group).collect();
        [&tailed, &tailless]
            .map(|exporter| exporter.expect(&lines.iter().map(String::as_str).collect::<Vec<_>>()))
    };
    let before = expect(&["_idle_members == 0", "_assigned_partitions t=crew-narrow == 1"]);
    before[0].assert(&[
        "_topic_members g=crew-careless t=crew-wide == 1",
        "_assigned_partitions g=crew-careless t=crew-wide == 2",
        "_unowned_partitions g=crew-careless t=crew-wide == 1",
    ]);

    let _second = join(&["crew-narrow"]);
    expect(&["_members == 2", "_idle_members == 1", "_topic_members t=crew-narrow == 1"]);
    let _third = join(&["crew-wide"]);
    expect(&[
        "_assigned_partitions t=crew-wide == 3",
        "_unowned_partitions t=crew-wide == 0",
        "_idle_members == 1",
    ]);
    for (exporter, before) in [&tailed, &tailless].into_iter().zip(before) {
        for total in groups.iter().map(|group| format!("_rebalances_total g={group}")) {
            exporter.expect(&[&format!("{total} > {}", before.value(&total) + 1.0)]);
        }
        exporter.expect(&["_rebalances_total g=crew-careless == 0", "kafka_risk kind=unsettled == absent"]);
    }
}

#[test]
fn the_offsets_topic_shows_the_rebalances_between_two_polls() {
    let cluster = Cluster::shared_kraft();
    let join = || RawMember::join(cluster, "fleeting", "consumer", &subscription("fleeting"), &[]);
    cluster.create_topic("fleeting", 1, &[]);
    let member = join();
    member.commit_offsets("fleeting", &[(0, 0)], -1);
    let exporter = Exporter::start_on(cluster, "fleeting", &[]);
    exporter.expect(&["_last_commit_timestamp_seconds > 0", "_rebalances_total == 0"]);
    exporter.pause_between_polls();
    member.leave();
    join().leave();
    let _member = join();
    exporter.process.signal(Signal::CONT);
    exporter.expect(&["_rebalances_total == 4"]);
}
