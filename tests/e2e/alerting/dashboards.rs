//! Every panel's query, on Prometheus 2 and 3, at each granularity.

use std::collections::BTreeSet;

use super::servers::Prometheus;
use super::shipped::{self, PanelQuery};
use crate::support::*;

/// Nothing that is staged here shows on these.
const EMPTY: [&str; 1] = ["offsetwatch-overview: Logs that were cut or replaced"];
const PER_PARTITION: &str = "offsetwatch-group: Lag by partition";

#[test]
fn every_panel_has_data_at_each_granularity() {
    let cluster = Cluster::shared_kraft();
    for topic in ["board-behind", "board-overtaken"] {
        cluster.create_topic(topic, 2, &["retention.ms=2592000000"]);
        (0..2).for_each(|partition| cluster.writer().write(topic, partition, 10));
        cluster.commit("board", topic, &[(0, 1), (1, 2)]);
    }
    cluster.delete_records("board-overtaken", 0..2, 8);
    let granularities = ["partition", "mixed", "topic"];
    let exporters = granularities.map(|name| {
        Exporter::start_on(cluster, "board", &["--metrics.granularity", name, "--cluster.name", name])
    });
    let scraped = exporters.each_ref();
    // Each takes some seconds to find its targets.
    std::thread::scope(|scope| {
        scope.spawn(|| assert_data(&Prometheus::release_3(&scraped), granularities));
        assert_data(&Prometheus::start(&scraped, None), granularities);
    });
}

fn assert_data(prometheus: &Prometheus, granularities: [&str; 3]) {
    // As Grafana does it, with one group chosen and all topics.
    let fill = |expression: &str, cluster: &str| {
        let values =
            [("$cluster", cluster), ("$group", "board"), ("$topic", ".*"), ("$__rate_interval", "1m")];
        values.iter().fold(expression.to_owned(), |text, (variable, value)| text.replace(variable, value))
    };
    for choice in granularities.into_iter().chain([".*"]) {
        let is_empty = |query: &PanelQuery| {
            let run = if query.is_instant { Prometheus::query } else { Prometheus::query_last_minute };
            run(prometheus, &fill(&query.expression, choice)).is_empty()
        };
        let expected: BTreeSet<String> =
            EMPTY.into_iter().chain((choice == "topic").then_some(PER_PARTITION)).map(String::from).collect();
        eventually("data on the panels", || {
            let empty: BTreeSet<String> =
                shipped::panel_queries().into_iter().filter(is_empty).map(|query| query.panel).collect();
            (empty == expected).then_some(()).ok_or(format!("with {choice}, these are empty: {empty:?}"))
        });
        for variable in shipped::variable_queries() {
            assert!(!prometheus.query(&fill(&variable, choice)).is_empty(), "{variable}");
        }
    }
    // The rules take each granularity too, and make one page of the two partitions.
    wait_until("a page for each cluster", || {
        prometheus.query("ALERTS{alertname='KafkaConsumerLostPlace'}").len() == 3
    });
    prometheus.assert_that_no_rule_failed();
}
