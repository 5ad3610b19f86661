//! Every panel's query, on Prometheus 2 and 3, at each granularity.

use std::collections::BTreeSet;

use serde_json::Value;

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
    // The topic that it leaves out has a deadline.
    let _member = cluster.join("board", "classic", &["board-overtaken"]);
    let granularities = ["partition", "mixed", "topic", "alerts"];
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

fn assert_data(prometheus: &Prometheus, granularities: [&str; 4]) {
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
            let is_served =
                |query: &PanelQuery| choice != "alerts" || query.panel.starts_with("offsetwatch-overview");
            let empty: BTreeSet<String> = shipped::panel_queries()
                .into_iter()
                .filter(is_served)
                .filter(is_empty)
                .map(|query| query.panel)
                .collect();
            (empty == expected).then_some(()).ok_or(format!("with {choice}, these are empty: {empty:?}"))
        });
        for variable in shipped::variable_queries() {
            assert!(!prometheus.query(&fill(&variable, choice)).is_empty(), "{variable}");
        }
    }
    // The rules take each granularity too, and make one page of the two partitions.
    wait_until("a page for each cluster", || {
        prometheus.query("ALERTS{alertname='KafkaConsumerLostPlace'}").len() == 4
    });
    eventually("the same alerts, in the same words, at each granularity", || {
        let of = |name: &str| {
            let alerts =
                prometheus.firing().into_iter().filter(|alert| alert["labels"]["kafka_cluster"] == name);
            let words = |alert: Value| {
                format!("{} {}", alert["labels"]["alertname"], alert["annotations"]["summary"])
            };
            alerts.map(|alert| words(alert).replace(name, "")).collect::<BTreeSet<_>>()
        };
        let (all, least) = (of("mixed"), of("alerts"));
        (all == least && !all.is_empty()).then_some(()).ok_or(format!("{all:?} and {least:?}"))
    });
    prometheus.assert_that_no_rule_failed();
}
