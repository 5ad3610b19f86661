//! Groups with an incident, an acknowledgement and a history each, to tell whether a move loses any.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use super::{Cluster, Scrape, eventually, now, offsetwatch, wait_until};

const GROUPS: usize = 8;

/// Daemons are given by their addresses. They watch the names that start with the topic's.
pub struct Keepsakes<'a> {
    cluster: &'a Cluster,
    topic: &'a str,
}

fn ask(daemon: &str, arguments: &[&str]) -> String {
    let output = offsetwatch().args(arguments).arg(format!("--url=http://{daemon}")).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

impl<'a> Keepsakes<'a> {
    pub fn stage(cluster: &'a Cluster, topic: &'a str) -> Self {
        cluster.create_topic(topic, 1, &[]);
        cluster.writer().write(topic, 0, 3000);
        let keepsakes = Self { cluster, topic };
        keepsakes.commit(2900);
        keepsakes
    }

    /// Each group commits a little further than the one before.
    fn commit(&self, offset: i64) {
        for index in 0..GROUPS {
            self.cluster.commit(
                &format!("{}-{index}", self.topic),
                self.topic,
                &[(0, offset + index as i64)],
            );
        }
    }

    /// Waits until each group has the series in exactly one daemon. Gives that daemon, and the value.
    fn one_each(&self, daemons: &[String], query: &str) -> BTreeMap<String, (String, f64)> {
        eventually(query, || {
            let mut found = BTreeMap::new();
            for (daemon, scrape) in daemons.iter().map(|daemon| (daemon, Scrape::of(daemon))) {
                for (labels, value) in scrape.select(query) {
                    assert!(
                        found.insert(labels["consumergroup"].clone(), (daemon.clone(), value)).is_none(),
                        "twice: {labels:?}"
                    );
                }
            }
            if found.len() == GROUPS { Ok(found) } else { Err(format!("{found:?}")) }
        })
    }

    /// Returns when each incident was noticed.
    pub fn rewind(&self, daemons: &[String]) -> Vec<f64> {
        self.one_each(daemons, "_lag_sum");
        self.commit(100);
        self.incident_times(daemons)
    }

    pub fn incident_times(&self, daemons: &[String]) -> Vec<f64> {
        self.one_each(daemons, "_incident_timestamp_seconds kind=rewound")
            .values()
            .map(|(_, at)| *at)
            .collect()
    }

    /// Returns a time at which the history has the rewound offsets. The groups have moved on since.
    pub fn acknowledge_and_move_on(&self, daemons: &[String]) -> String {
        for (group, (daemon, _)) in self.one_each(daemons, "kafka_risk kind=incident") {
            ask(&daemon, &["ack", "--group", &group, "--for=2h", "--reason=a replay"]);
        }
        self.wait_for_samples(daemons);
        let time = now();
        // A merged sample bears the time of the last shard's.
        self.wait_for_samples(daemons);
        self.commit(110);
        self.wait_for_samples(daemons);
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_secs_f64(time)).to_string()
    }

    fn wait_for_samples(&self, daemons: &[String]) {
        let samples = |daemon: &String| Scrape::of(daemon).value("offsetwatch_history_samples_total");
        for (daemon, before) in daemons.iter().zip(daemons.iter().map(samples).collect::<Vec<_>>()) {
            wait_until("more samples", || samples(daemon) > before + 2.0);
        }
    }

    /// Asks each group's own daemon for all of it.
    pub fn assert_kept(&self, daemons: &[String], incident_times: &[f64], time: &str) {
        let owners = self.one_each(daemons, "kafka_risk kind=incident severity=notice");
        assert!(daemons.iter().all(|daemon| owners.values().any(|(owner, _)| owner == daemon)), "{owners:?}");
        self.wait_for_samples(daemons);
        assert_eq!(self.incident_times(daemons), incident_times);
        for (index, (group, (daemon, _))) in owners.iter().enumerate() {
            let line = |offset: usize| format!("{},0,{}\n", self.topic, offset + index);
            assert_eq!(ask(daemon, &["offsets", "--group", group, "--before-incident"]), line(2900));
            assert_eq!(ask(daemon, &["offsets", "--group", group, "--at", time]), line(100));
            assert_eq!(ask(daemon, &["offsets", "--group", group, "--at=now"]), line(110));
            let timeline = ask(daemon, &["timeline", "--group", group]);
            assert_eq!(timeline.matches("a replay").count(), 1, "{timeline}");
        }
    }
}
