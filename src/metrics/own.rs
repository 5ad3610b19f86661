//! The exporter's own counters and histograms, which the `prometheus` crate holds.

use std::time::{Duration, SystemTime};

use prometheus::core::Collector;
use prometheus::{
    CounterVec, Gauge, Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, Result,
};

use super::families;
use super::metric::{Kind, Metric};
use crate::domain::observer::RequestObserver;
use crate::history::recorder::HistoryMetrics;
use crate::settings::cluster::ClusterSettings;

const fn counter(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Metric {
    Metric::gauge(name, labels, help).of_kind(Kind::Counter)
}

macro_rules! catalogue {
    ($($constant:ident = $metric:expr;)+) => {
        $(const $constant: Metric = $metric;)+
        #[cfg(test)]
        pub const METRICS: &[Metric] = &[$($constant),+];
    };
}

catalogue! {
    BUILD = Metric::gauge("offsetwatch_build_info", &["version"], "Always 1.");
    COMPATIBLE_BUILD = Metric::gauge(
        "kafka_exporter_build_info",
        &["branch", "goarch", "goos", "goversion", "revision", "tags", "version"],
        "Always 1. Kept for queries written for kafka_exporter; tags is offsetwatch.",
    );
    RELOAD_SUCCESSFUL = Metric::gauge("offsetwatch_config_last_reload_successful", &[], "0 if the last reload failed and the settings from before it are in use, else 1.");
    RELOAD_TIME = Metric::gauge("offsetwatch_config_last_reload_success_timestamp_seconds", &[], "When the settings in use were read.");
    OTLP_PUSHES = counter("offsetwatch_otlp_pushes_total", &["outcome"], "Pushes over OTLP: done or failed. Absent unless it pushes.");
    POLL_INTERVAL = Metric::gauge("offsetwatch_poll_interval_seconds", &[], "The time between two polls.");
    POLL_DURATION = Metric::gauge("offsetwatch_poll_duration_seconds", &[], "How long polls take, from the first request to the published report.")
        .of_kind(Kind::Histogram);
    POLLER_RESTARTS = counter("offsetwatch_poller_restarts_total", &[], "Times that the poller panicked and was started again.");
    TASKS = Metric::gauge("offsetwatch_tasks", &[], "Tasks alive in the pollers' runtime, which all clusters share.");
    REQUESTS = counter("offsetwatch_requests_total", &["api"], "Requests sent to brokers, not counting the tail's.");
    REQUEST_ERRORS = counter("offsetwatch_request_errors_total", &["api"], "Requests that failed as a whole: no connection, no answer in time, or a refusal.");
    THROTTLED = counter("offsetwatch_throttled_seconds_total", &["api"], "The pauses that brokers have asked for, because of a quota. Absent until one has.");
    TIME_LOOKUPS = counter("offsetwatch_time_lookups_total", &[], "Records looked up by timestamp.");
    TAIL_RECORDS = counter("offsetwatch_offsets_log_records_total", &[], "Records read from __consumer_offsets.");
    TAIL_UNDECODABLE = counter("offsetwatch_offsets_log_undecodable_records_total", &[], "Records of __consumer_offsets skipped for an unknown or broken layout.");
    BAD_ZNODES = counter("offsetwatch_zookeeper_bad_nodes_total", &[], "Reads of ZooKeeper offset nodes whose name or content is not a number.");
    PROTECTIONS = counter("offsetwatch_protections_total", &["outcome"], "Attempts to hold a group for a protect policy: done, yielded to a consumer, or failed. Absent without such a policy.");
    HISTORY_BYTES = Metric::gauge("offsetwatch_history_size_bytes", &[], "The size of the history's files. Absent without state.dir, as are the other series of the history.");
    HISTORY_SAMPLES = counter("offsetwatch_history_samples_total", &[], "Samples written to the history.");
    HISTORY_THINNED = counter("offsetwatch_history_thinned_samples_total", &[], "Samples removed early, to stay within history.max-size.");
    HISTORY_ERRORS = counter("offsetwatch_history_errors_total", &[], "Times that the history could not be written.");
}

const POLL_BUCKETS: &[f64] = &[0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0];

fn options(metric: &Metric) -> Opts {
    Opts::new(metric.name, metric.help)
}

fn register<C: Collector + Clone + 'static>(registry: &Registry, collector: Result<C>) -> Result<C> {
    let collector = collector?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

/// What there is one of per process.
pub struct ProcessMetrics {
    pub registry: Registry,
    reload_successful: Gauge,
    reload_time: Gauge,
}

impl ProcessMetrics {
    pub fn new() -> Result<Self> {
        let registry = Registry::new();
        let version = env!("CARGO_PKG_VERSION");
        let info = |metric: &Metric| register(&registry, IntGaugeVec::new(options(metric), metric.labels));
        info(&BUILD)?.get_metric_with_label_values(&[version])?.set(1);
        info(&COMPATIBLE_BUILD)?
            .get_metric_with_label_values(&["", "", "", "", "", "offsetwatch", version])?
            .set(1);
        #[cfg(target_os = "linux")]
        registry.register(Box::new(super::process::Process::new()))?;
        let gauge = |metric: &Metric| register(&registry, Gauge::with_opts(options(metric)));
        let metrics = Self {
            reload_successful: gauge(&RELOAD_SUCCESSFUL)?,
            reload_time: gauge(&RELOAD_TIME)?,
            registry,
        };
        metrics.note_load(true);
        Ok(metrics)
    }

    pub fn otlp_pushes(&self) -> Result<IntCounterVec> {
        register(&self.registry, IntCounterVec::new(options(&OTLP_PUSHES), OTLP_PUSHES.labels))
    }

    pub fn note_load(&self, succeeded: bool) {
        self.reload_successful.set(succeeded.into());
        if succeeded {
            self.reload_time.set(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
        }
    }
}

/// What there is one of per cluster.
#[derive(Clone)]
pub struct ClusterMetrics {
    pub registry: Registry,
    pub poll_duration: Histogram,
    pub tasks: Gauge,
    pub poller_restarts: IntCounter,
    pub time_lookups: IntCounter,
    pub tail_records: IntCounter,
    pub tail_undecodable: IntCounter,
    pub bad_znodes: IntCounter,
    pub history: HistoryMetrics,
    pub protections: IntCounterVec,
    requests: IntCounterVec,
    request_errors: IntCounterVec,
    throttled: CounterVec,
}

impl ClusterMetrics {
    /// Whether some series has a label of this name already.
    pub fn has_label(name: &str) -> bool {
        let mut labels = families::all()
            .filter(|family| !family.overrides_labels)
            .flat_map(|family| family.metric.label_names());
        name == "le" || REQUESTS.labels.contains(&name) || labels.any(|label| label == name)
    }

    pub fn new(settings: &ClusterSettings) -> Result<Self> {
        let registry = Registry::new();
        let options =
            |metric: &Metric| options(metric).const_labels(settings.labels.iter().cloned().collect());
        let counter = |metric: &Metric| register(&registry, IntCounter::with_opts(options(metric)));
        let by_label =
            |metric: &Metric| register(&registry, IntCounterVec::new(options(metric), metric.labels));
        register(&registry, Gauge::with_opts(options(&POLL_INTERVAL)))?
            .set(settings.poll.interval.as_secs_f64());
        let duration = HistogramOpts::from(options(&POLL_DURATION)).buckets(POLL_BUCKETS.to_vec());
        let unserved = Registry::new();
        let of_history = if settings.state_dir.is_some() { &registry } else { &unserved };
        let history_counter = |metric: &Metric| register(of_history, IntCounter::with_opts(options(metric)));
        let protections = by_label(&PROTECTIONS)?;
        if settings.policies.iter().any(|rule| rule.protect == Some(true)) {
            ["done", "yielded", "failed"]
                .into_iter()
                .for_each(|outcome| _ = protections.with_label_values(&[outcome]));
        }
        Ok(Self {
            protections,
            history: HistoryMetrics {
                bytes: register(of_history, IntGauge::with_opts(options(&HISTORY_BYTES)))?,
                samples: history_counter(&HISTORY_SAMPLES)?,
                thinned: history_counter(&HISTORY_THINNED)?,
                errors: history_counter(&HISTORY_ERRORS)?,
            },
            poll_duration: register(&registry, Histogram::with_opts(duration))?,
            tasks: register(&registry, Gauge::with_opts(options(&TASKS)))?,
            poller_restarts: counter(&POLLER_RESTARTS)?,
            time_lookups: counter(&TIME_LOOKUPS)?,
            tail_records: counter(&TAIL_RECORDS)?,
            tail_undecodable: counter(&TAIL_UNDECODABLE)?,
            bad_znodes: counter(&BAD_ZNODES)?,
            requests: by_label(&REQUESTS)?,
            request_errors: by_label(&REQUEST_ERRORS)?,
            throttled: register(&registry, CounterVec::new(options(&THROTTLED), THROTTLED.labels))?,
            registry,
        })
    }
}

impl RequestObserver for ClusterMetrics {
    fn sent(&self, api: &'static str, requests: usize) {
        self.requests.with_label_values(&[api]).inc_by(requests as u64);
        // Starting at zero lets `increase` see the first error.
        self.request_errors.with_label_values(&[api]);
    }

    fn failed(&self, api: &'static str) {
        self.request_errors.with_label_values(&[api]).inc();
    }

    fn throttled(&self, api: &'static str, pause: Duration) {
        self.throttled.with_label_values(&[api]).inc_by(pause.as_secs_f64());
    }
}
