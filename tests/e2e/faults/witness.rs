//! Scrapes throughout a fault, on a cluster where nothing is written or committed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::support::*;

/// Long for a scrape, but the tests share their cores with many brokers.
const AT_ONCE: Duration = Duration::from_secs(5);
/// No fault may change these.
const FIXED: &[&str] = &[
    "_lag",
    "_lag_sum",
    "_lag_zookeeper",
    "_current_offset",
    "_current_offset_sum",
    "_oldest_offset",
    "_below_log_start",
    "_beyond_log_end",
    "_uncommitted_partitions",
    "_reset_replay_offsets",
    "_reset_skip_offsets",
    "_last_commit_timestamp_seconds",
    "kafka_topic_retention_seconds",
];

type Values = BTreeMap<(String, Labels), f64>;

fn fixed_values(scrape: &Scrape) -> Values {
    let is_fixed = |name: &str, labels: &Labels| {
        FIXED.iter().any(|end| name.ends_with(end)) && labels["topic"] != "__consumer_offsets"
    };
    let fixed = scrape.samples.iter().filter(|(name, labels, _)| is_fixed(name, labels));
    fixed.map(|(name, labels, value)| ((name.clone(), labels.clone()), *value)).collect()
}

pub struct Witness {
    truth: Values,
    complaints: Arc<Mutex<Vec<String>>>,
    _scraping: Background,
}

impl Witness {
    /// Takes `healthy` as the truth. `always` is expected of every page.
    pub fn start(exporter: &Exporter, healthy: &Scrape, always: Vec<String>) -> Self {
        let (truth, url) = (fixed_values(healthy), format!("http://{}/metrics", exporter.address));
        let complaints = Arc::new(Mutex::new(Vec::new()));
        let (known, noted) = (truth.clone(), Arc::clone(&complaints));
        let look = move || {
            let began = Instant::now();
            let body = http_get(&url, &[])?.into_body();
            if began.elapsed() > AT_ONCE {
                return Err(format!("a scrape took {:?}", began.elapsed()));
            }
            let scrape = Scrape::parse(String::from_utf8(body).unwrap());
            scrape.check(&[
                "_incident_open == absent",
                "kafka_topic_partition_incident_timestamp_seconds == absent",
            ])?;
            scrape.check(&always.iter().map(String::as_str).collect::<Vec<_>>())?;
            let wrong =
                fixed_values(&scrape).into_iter().find(|(series, value)| known.get(series) != Some(value));
            wrong.map_or(Ok(()), |wrong| Err(format!("wrong: {wrong:?}")))
        };
        let scraping =
            Background::every(Duration::from_millis(300), move || noted.lock().unwrap().extend(look().err()));
        Self { truth, complaints, _scraping: scraping }
    }

    /// Once the cluster has recovered: all is back within two polls, and nothing was wrong meanwhile.
    #[track_caller]
    pub fn assert_recovered(&self, exporter: &Exporter, fault: &str) {
        let scrape = exporter.after_polls(2);
        assert_eq!(self.complaints.lock().unwrap().first(), None, "during {fault}");
        assert_eq!(fixed_values(&scrape), self.truth, "after {fault}");
        let sources = scrape.select("offsetwatch_source_up");
        assert!(sources.iter().all(|(_, up)| *up == 1.0), "after {fault}: {sources:?}");
        scrape.assert(&["_unknown_partitions == absent"]);
    }
}
