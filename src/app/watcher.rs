//! One look at one cluster: poll, follow up, assess, save.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::block_in_place;

use super::health::{HealthLog, log_event};
use crate::assess::facts::Report;
use crate::assess::{self, Inputs, TimeSearch};
use crate::domain::incident::{Event, Incident};
use crate::domain::names::{Storage, TopicName};
use crate::domain::observer::RequestObserver;
use crate::domain::snapshot::{Cycle, Generation, Snapshot, Source};
use crate::domain::units::Timestamp;
use crate::domain::wanted::{Expected, Findings, Wanted};
use crate::kafka::offsets_log::Tail;
use crate::metrics::ClusterMetrics;
use crate::poll::{Clock, Poller};
use crate::settings::cluster::ClusterSettings;
use crate::state::{StateError, Store};
use crate::store::memory::Memory;

/// How long a report waits for ZooKeeper, the tail and the disk before it goes out without them.
const PATIENCE: Duration = Duration::from_secs(1);
const STOP_PATIENCE: Duration = Duration::from_millis(500);
/// An epoch's end, then the record at it, then the confirmation.
const FOLLOW_UP_ROUNDS: usize = 3;
/// State is saved at every incident, and else at every so many polls.
const POLLS_PER_SAVE: u32 = 4;

pub struct Watcher {
    cluster: ClusterSettings,
    settings: assess::Settings,
    metrics: ClusterMetrics,
    clock: Clock,
    poller: Poller,
    tail: Option<Tail>,
    memory: Memory,
    store: Option<Store>,
    polls_until_save: u32,
    /// The oldest broker's, as of the last poll that reached any.
    generation: Option<Generation>,
    health: HealthLog,
}

fn connect(cluster: &ClusterSettings, metrics: &ClusterMetrics, clock: &Clock) -> (Poller, Option<Tail>) {
    let observer: Arc<dyn RequestObserver> = Arc::new(metrics.clone());
    let tail = || Tail::new(cluster, metrics.tail_records.clone(), metrics.tail_undecodable.clone());
    (Poller::new(cluster, &observer, metrics.bad_znodes.clone(), clock), cluster.tail_offsets_log.then(tail))
}

impl Watcher {
    /// Locks the cluster's state directory, if it has one, and goes on from what is saved there.
    pub fn new(cluster: &ClusterSettings, metrics: &ClusterMetrics) -> Result<Self, StateError> {
        let mut watcher = Self::without_store(cluster, metrics);
        if let Some((store, memory)) = Store::open(cluster, watcher.clock.now())? {
            watcher.store = Some(store);
            watcher.adopt(memory);
        }
        Ok(watcher)
    }

    pub fn without_store(cluster: &ClusterSettings, metrics: &ClusterMetrics) -> Self {
        let clock = Clock::default();
        let (poller, tail) = connect(cluster, metrics, &clock);
        Self {
            clock,
            cluster: cluster.clone(),
            settings: cluster.into(),
            metrics: metrics.clone(),
            poller,
            tail,
            memory: Memory::default(),
            store: None,
            polls_until_save: 0,
            generation: None,
            health: HealthLog::default(),
        }
    }

    /// Goes on from a memory that was gathered under other settings, or by another process.
    pub fn adopt(&mut self, mut memory: Memory) {
        memory.narrow(&self.cluster.filters, self.cluster.zookeeper.is_some());
        self.memory = memory;
    }

    pub fn into_memory(self) -> Memory {
        self.memory
    }

    /// What can be said before the first poll.
    pub fn first_report(&self) -> Report {
        assess::report(&Snapshot::default(), &self.memory, &self.settings, self.clock.now())
    }

    /// Starts over after a panic. Only the evidence is kept, since the rest may have caused it.
    pub fn restart(&mut self) {
        (self.poller, self.tail) = connect(&self.cluster, &self.metrics, &self.clock);
        let Memory { incidents, incident_totals, .. } = std::mem::take(&mut self.memory);
        self.memory = Memory { incidents, incident_totals, ..Memory::default() };
    }

    pub async fn look(&mut self) -> Report {
        self.look_with(PATIENCE).await
    }

    /// `patience` is how long to wait for ZooKeeper.
    pub async fn look_with(&mut self, patience: Duration) -> Report {
        let began = Instant::now();
        self.tail.iter().for_each(|tail| self.clock.learn(tail.clock_readings()));
        let mut snapshot = self.poller.poll(self.expected(), self.followed(), patience).await;
        // Ages are counted to when the ends were read, however long the look-ups take.
        let at = snapshot.kafka.as_ref().map_or_else(|| self.clock.now(), |cycle| cycle.finished);
        let (mut tail_lag, mut tail_health) = (None, Err("there is no metadata".to_owned()));
        if let (Some(cycle), Some(tail)) = (&snapshot.kafka, &mut self.tail) {
            tail.steer(cycle, began);
            tail.catch_up(cycle, PATIENCE).await;
            (tail_lag, tail_health) = (tail.lag(cycle), tail.health(cycle));
        }
        snapshot.sources.extend(self.tail.as_ref().map(|_| (Source::OffsetsLog, tail_health)));

        let findings = self.follow_up(&snapshot, at).await;
        let closed_before = self.closed_incidents();
        let events = self.with_inputs(&snapshot, &findings, at, assess::observe);
        events.iter().for_each(log_event);
        if let Some(cycle) = &snapshot.kafka {
            self.note_generation(cycle);
            self.search_times(&snapshot, cycle).await;
        }
        let is_news = events.iter().any(|event| !matches!(event, Event::Vanished(..)))
            || self.closed_incidents() > closed_before;
        snapshot.sources.extend(self.save(is_news).await.map(|health| (Source::State, health)));
        let report = block_in_place(|| assess::report(&snapshot, &self.memory, &self.settings, at));
        Report {
            sources: self.health.update(&snapshot.sources, at),
            tail_lag,
            clock_skew: self.clock.skew(),
            ..report
        }
    }

    /// Gives the tail a moment, then says how many offsets it has left if it is still replaying.
    pub async fn replay_left(&self, cycle: &Cycle) -> Option<i64> {
        let tail = self.tail.as_ref()?;
        tail.catch_up(cycle, PATIENCE).await;
        let is_replaying = tail.with_ledger(|ledger| {
            ledger.is_some_and(|ledger| ledger.partitions.iter().any(|position| !position.replayed))
        });
        tail.lag(cycle).filter(|left| is_replaying && *left > 0)
    }

    fn closed_incidents(&self) -> usize {
        let all = self.memory.incidents.values().flat_map(|topics| topics.values().flatten());
        all.filter(|incident| !Incident::is_open(incident)).count()
    }

    fn with_inputs<T>(
        &mut self,
        snapshot: &Snapshot,
        findings: &Findings,
        now: Timestamp,
        step: impl FnOnce(Inputs<'_>, &mut Memory) -> T,
    ) -> T {
        let run = |ledger: Option<&_>| {
            step(Inputs { snapshot, ledger, findings, settings: &self.settings, now }, &mut self.memory)
        };
        block_in_place(|| match &self.tail {
            Some(tail) => tail.with_ledger(run),
            None => run(None),
        })
    }

    fn expected(&self) -> Expected {
        let remembered = self.memory.groups.iter().filter(|(key, _)| key.storage == Storage::Kafka);
        // Only old brokers need to be told the topics, and the groups that they do not list.
        let is_old = self.generation.is_none_or(|generation| generation <= Generation::V0_10);
        let mut expected: Expected = remembered
            .map(|(key, group)| (key.name.clone(), group.topics.keys().filter(|_| is_old).cloned().collect()))
            .collect();
        if let Some(tail) = self.tail.as_ref().filter(|_| is_old) {
            tail.with_ledger(|ledger| {
                for (name, group) in ledger
                    .iter()
                    .flat_map(|ledger| &ledger.groups)
                    .filter(|(_, group)| !group.commits.is_empty())
                {
                    expected.entry(name.clone()).or_default().extend(group.commits.keys().cloned());
                }
            });
        }
        expected
    }

    /// The topics that a shard's groups have commits or incidents on.
    fn followed(&self) -> BTreeSet<TopicName> {
        let Memory { groups, incidents, .. } = &self.memory;
        let topics = groups.values().flat_map(|group| group.topics.keys());
        topics.chain(incidents.values().flat_map(|topics| topics.keys())).cloned().collect()
    }

    fn note_generation(&mut self, cycle: &Cycle) {
        let oldest = cycle.oldest_generation().or(self.generation);
        if oldest != self.generation && oldest.is_some_and(|oldest| oldest <= Generation::V0_10_2) {
            tracing::info!(
                "a broker is older than 0.11; what it cannot tell is absent, as docs/versions.md lists"
            );
        }
        self.generation = oldest;
    }

    async fn follow_up(&mut self, snapshot: &Snapshot, at: Timestamp) -> Findings {
        let mut findings = Findings::default();
        let Some(cycle) = &snapshot.kafka else { return findings };
        for _ in 0..FOLLOW_UP_ROUNDS {
            let wanted =
                self.with_inputs(snapshot, &findings, at, |inputs, memory| assess::wanted(inputs, memory));
            let is_last = wanted.epoch_ends.is_empty() && wanted.records.is_empty();
            if wanted != Wanted::default() {
                self.metrics.time_lookups.inc_by(wanted.records.len() as u64);
                self.poller.follow_up(cycle, wanted, &mut findings).await;
            }
            if is_last {
                break;
            }
        }
        findings
    }

    async fn search_times(&mut self, snapshot: &Snapshot, cycle: &Cycle) {
        let deadline = Instant::now() + PATIENCE.max(self.cluster.poll.interval / 3);
        let mut search =
            block_in_place(|| TimeSearch::plan(snapshot, &mut self.memory, &self.settings, cycle.finished));
        loop {
            let probes = search.next_round(&mut self.memory);
            if probes.is_empty() || Instant::now() >= deadline {
                return;
            }
            self.metrics.time_lookups.inc_by(probes.len() as u64);
            for (probe, answer) in probes.iter().zip(self.poller.look_up(cycle, &probes).await) {
                search.learn(cycle, &mut self.memory, probe, answer);
            }
        }
    }

    /// Saves if it is due. An incident is on disk before it is published, unless the disk is slow.
    async fn save(&mut self, is_news: bool) -> Option<Result<(), String>> {
        let store = self.store.as_mut()?;
        self.polls_until_save = if is_news { 0 } else { self.polls_until_save.saturating_sub(1) };
        if self.polls_until_save == 0 && store.save(&self.memory).await {
            store.finish(PATIENCE).await;
            self.polls_until_save = if store.health().is_ok() { POLLS_PER_SAVE } else { 0 };
        }
        Some(store.health())
    }

    pub async fn stop(&mut self) {
        if let Some(store) = &mut self.store {
            store.save(&self.memory).await;
            store.finish(STOP_PATIENCE).await;
        }
        if let Some(tail) = &mut self.tail {
            tail.stop(STOP_PATIENCE).await;
        }
    }
}
