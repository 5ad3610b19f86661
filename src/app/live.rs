//! A real cluster and a real disk, as the engine sees them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::block_in_place;

use super::health::log_event;
use super::memory;
use crate::domain::incident::Event;
use crate::domain::ledger::Ledger;
use crate::domain::note::Note;
use crate::domain::observer::RequestObserver;
use crate::domain::snapshot::{Cycle, Snapshot, Source};
use crate::domain::units::Timestamp;
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::{Findings, Followed, FoundRecord, TimeProbe, Wanted};
use crate::engine::cluster::Cluster;
use crate::kafka::offsets_log::Tail;
use crate::metrics::ClusterMetrics;
use crate::poll::{Clock, Poller};
use crate::settings::cluster::ClusterSettings;
use crate::state::{Inbox, StateDir};
use crate::store::Store;

/// How long a report waits for ZooKeeper, the tail and the disk before it goes out without them.
pub const PATIENCE: Duration = Duration::from_secs(1);
pub const STOP_PATIENCE: Duration = Duration::from_millis(500);
/// State is saved at every incident, and else at every so many polls.
const POLLS_PER_SAVE: u32 = 4;

pub struct Live {
    pub clock: Clock,
    pub state: Option<StateDir>,
    pub inbox: Inbox,
    /// How long to wait for ZooKeeper.
    pub patience: Duration,
    /// Offsets that the tail had yet to read after the last poll.
    pub tail_lag: Option<i64>,
    /// It outlasts a reload that does not concern it.
    pub tail: Option<Tail>,
    metrics: ClusterMetrics,
    poller: Poller,
    /// `None` until a save has worked.
    polls_until_save: Option<u32>,
    time_for_lookups: Duration,
    /// When that time is spent in this cycle, once it has begun.
    lookups_end: Option<Instant>,
}

impl Live {
    pub fn new(cluster: &ClusterSettings, metrics: &ClusterMetrics, clock: Clock) -> Self {
        let observer: Arc<dyn RequestObserver> = Arc::new(metrics.clone());
        let tail = || Tail::new(cluster, metrics.tail_records.clone(), metrics.tail_undecodable.clone());
        Self {
            poller: Poller::new(cluster, &observer, metrics.bad_znodes.clone(), &clock),
            tail: cluster.tail_offsets_log.then(tail),
            clock,
            state: None,
            inbox: Inbox::new(cluster),
            patience: PATIENCE,
            tail_lag: None,
            metrics: metrics.clone(),
            polls_until_save: None,
            time_for_lookups: PATIENCE.max(cluster.poll.interval / 3),
            lookups_end: None,
        }
    }

    /// The routine save. It comes after the report is out, and nothing waits for the disk.
    pub async fn save_if_due(&mut self, store: &Store) {
        if let Some(state) = &mut self.state
            && self.polls_until_save == Some(0)
            && state.save(store).await
        {
            self.polls_until_save = Some(POLLS_PER_SAVE);
        }
    }

    /// Gives the tail a moment, then says how many offsets it has left if it is still replaying.
    pub async fn replay_left(&self, cycle: &Cycle) -> Option<i64> {
        let tail = self.tail.as_ref()?;
        tail.catch_up(cycle, PATIENCE).await;
        let is_replaying = tail.with_ledger(|ledger| {
            ledger.is_some_and(|ledger| ledger.partitions.iter().any(|cursor| !cursor.replayed))
        });
        tail.lag(cycle).filter(|left| is_replaying && *left > 0)
    }

    pub async fn stop(&mut self, store: &Store) {
        if let Some(state) = &mut self.state {
            state.finish(STOP_PATIENCE).await;
            state.save(store).await;
            state.finish(STOP_PATIENCE).await;
        }
    }
}

impl Cluster for Live {
    async fn poll(&mut self, followed: Followed) -> Snapshot {
        let (began, horizon) = (Instant::now(), followed.horizon);
        self.tail.iter().for_each(|tail| self.clock.learn(tail.clock_readings()));
        let mut snapshot = self.poller.poll(followed, self.patience).await;
        let mut tail_health = Err("there is no metadata".to_owned());
        (self.tail_lag, self.lookups_end) = (None, None);
        if let (Some(cycle), Some(tail)) = (&snapshot.kafka, &mut self.tail) {
            tail.steer(cycle, began, horizon);
            tail.catch_up(cycle, PATIENCE).await;
            (self.tail_lag, tail_health) = (tail.lag(cycle), tail.health(cycle));
        }
        memory::give_back();
        snapshot.sources.extend(self.tail.as_ref().map(|_| (Source::OffsetsLog, tail_health)));
        snapshot
    }

    async fn notes(&mut self) -> Vec<Note> {
        let mut notes = match &mut self.state {
            Some(state) => state.take_notes(PATIENCE).await,
            None => Vec::new(),
        };
        for posted in self.inbox.take() {
            let is_new = self.state.as_mut().zip(posted.file).is_none_or(|(state, file)| state.claim(file));
            notes.extend(is_new.then_some(posted.note));
        }
        notes
    }

    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn compute<T>(&self, step: impl FnOnce() -> T) -> T {
        block_in_place(step)
    }

    fn with_ledger<T>(&mut self, step: impl FnOnce(Option<&mut Ledger>) -> T) -> T {
        block_in_place(|| match &self.tail {
            Some(tail) => tail.with_ledger(step),
            None => step(None),
        })
    }

    async fn follow_up(&mut self, cycle: &Cycle, wanted: Wanted, findings: &mut Findings) {
        self.metrics.time_lookups.inc_by(wanted.records.len() as u64);
        self.poller.follow_up(cycle, wanted, findings).await;
    }

    async fn look_up(
        &mut self,
        cycle: &Cycle,
        probes: &[TimeProbe],
    ) -> Option<Vec<Known<Option<FoundRecord>>>> {
        if Instant::now() >= *self.lookups_end.get_or_insert(Instant::now() + self.time_for_lookups) {
            return None;
        }
        let answers = self.poller.look_up(cycle, probes).await;
        let asked = answers.iter().filter(|answer| **answer != Err(Unknown::Pending));
        self.metrics.time_lookups.inc_by(asked.count() as u64);
        Some(answers)
    }

    /// An incident is on disk before it is published, unless the disk is slow.
    async fn keep(&mut self, store: &Store, events: &[Event], is_news: bool) -> Option<Result<(), String>> {
        events.iter().for_each(log_event);
        // What the commits and the look-ups took, before the report needs it.
        memory::give_back();
        let state = self.state.as_mut()?;
        let is_idle = state.finish(if is_news { PATIENCE } else { Duration::ZERO }).await;
        let is_routine = !is_news && state.health().is_ok();
        self.polls_until_save =
            self.polls_until_save.filter(|_| is_routine).map(|polls| polls.saturating_sub(1));
        if self.polls_until_save.is_none() && is_idle && state.save(store).await {
            state.finish(PATIENCE).await;
            self.polls_until_save = state.health().is_ok().then_some(POLLS_PER_SAVE);
        }
        Some(state.health())
    }
}
