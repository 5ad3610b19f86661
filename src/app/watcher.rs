//! One look at one cluster: poll, follow up, assess.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::health::HealthLog;
use crate::kafka::offsets_log::Tail;
use crate::metrics::ClusterMetrics;
use crate::model::{
    ClusterSettings, Cycle, GroupName, Memory, Report, RequestObserver, Snapshot, Source, Span, Storage,
};
use crate::poll::{Poller, now};
use crate::risk::{self, Inputs, TimeSearch};
use crate::state::StateError;

/// How long a report waits for ZooKeeper, and for the tail, before it goes out without them.
const PATIENCE: Duration = Duration::from_secs(1);
const TAIL_STOP_PATIENCE: Duration = Duration::from_millis(700);

pub struct Watcher {
    cluster: ClusterSettings,
    poller: Poller,
    tail: Option<Tail>,
    memory: Memory,
    health: HealthLog,
    settings: risk::Settings,
    /// No new round of look-ups starts once they have taken this long.
    lookup_time: Duration,
    metrics: ClusterMetrics,
}

impl Watcher {
    pub fn new(settings: &ClusterSettings, metrics: &ClusterMetrics) -> Result<Self, StateError> {
        Ok(Self::fresh(settings, metrics))
    }

    /// What can be said before the first poll.
    pub fn first_report(&self) -> Report {
        Report::default()
    }

    /// Starts over after a panic.
    pub fn restart(&mut self) {
        *self = Self::fresh(&self.cluster.clone(), &self.metrics.clone());
    }

    fn fresh(settings: &ClusterSettings, metrics: &ClusterMetrics) -> Self {
        let observer: Arc<dyn RequestObserver> = Arc::new(metrics.clone());
        let tail = || Tail::new(settings, metrics.tail_records.clone(), metrics.tail_undecodable.clone());
        Self {
            cluster: settings.clone(),
            poller: Poller::new(settings, &observer, metrics.bad_znodes.clone()),
            tail: settings.tail_offsets_log.then(tail),
            memory: Memory::default(),
            health: HealthLog::default(),
            settings: risk::Settings {
                interval: settings.poll.interval.into(),
                max_lookups: settings.poll.max_lookups,
                offsets_retention: settings.offsets_retention.map(Span::from),
            },
            lookup_time: PATIENCE.max(settings.poll.interval / 3),
            metrics: metrics.clone(),
        }
    }

    pub async fn look(&mut self) -> Report {
        let mut snapshot = self.poller.poll(&self.expected_groups(), PATIENCE).await;
        // Ages are counted to when the ends were read, however long the look-ups take.
        let at = snapshot.kafka.as_ref().map_or_else(now, |cycle| cycle.finished);
        risk::observe_logs(&snapshot, &mut self.memory);
        let mut tail_lag = None;
        let mut tail_health = Err("there is no metadata".to_owned());
        if let Some(cycle) = &snapshot.kafka {
            if let Some(tail) = &mut self.tail {
                tail.steer(cycle);
            }
            self.search_times(&snapshot, cycle).await;
            if let Some(tail) = &self.tail {
                tail.catch_up(cycle, PATIENCE).await;
                (tail_lag, tail_health) = (tail.lag(cycle), tail.health(cycle));
            }
        }
        snapshot.sources.extend(self.tail.as_ref().map(|_| (Source::OffsetsLog, tail_health)));

        let mut assess = |ledger: Option<&_>| {
            risk::assess(
                Inputs { snapshot: &snapshot, ledger, settings: &self.settings, now: at },
                &mut self.memory,
            )
        };
        let report = tokio::task::block_in_place(|| match &self.tail {
            Some(tail) => tail.with_ledger(assess),
            None => assess(None),
        });
        Report { sources: self.health.update(&snapshot.sources, at), tail_lag, ..report }
    }

    fn expected_groups(&self) -> BTreeSet<GroupName> {
        self.memory
            .groups
            .keys()
            .filter(|key| key.storage == Storage::Kafka)
            .map(|key| key.name.clone())
            .collect()
    }

    async fn search_times(&mut self, snapshot: &Snapshot, cycle: &Cycle) {
        let started = Instant::now();
        let mut search = TimeSearch::plan(snapshot, &mut self.memory, &self.settings, cycle.finished);
        loop {
            let probes = search.next_round(&mut self.memory);
            if probes.is_empty() || started.elapsed() >= self.lookup_time {
                return;
            }
            self.metrics.time_lookups.inc_by(probes.len() as u64);
            for (probe, answer) in probes.iter().zip(self.poller.look_up(cycle, &probes).await) {
                search.learn(cycle, &mut self.memory, probe, answer);
            }
        }
    }

    pub async fn stop(&mut self) {
        if let Some(tail) = &mut self.tail {
            tail.stop(TAIL_STOP_PATIENCE).await;
        }
    }
}
