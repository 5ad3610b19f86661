//! Starts the tail once the topic exists, watches its progress, and replays when it must.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use prometheus::IntCounter;
use rdkafka::error::KafkaError;
use uuid::Uuid;

use super::apply::Folder;
use super::client::gathering_delay;
use super::consume::{Counters, PartitionClock, Run, Shared, lock};
use super::direct;
use crate::domain::address::Address;
use crate::domain::clock::ClockReading;
use crate::domain::filter::Filters;
use crate::domain::ledger::{Ledger, TailCursor};
use crate::domain::moves::Horizon;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::shard::Shard;
use crate::domain::snapshot::{Cycle, Generation, Partition, Topic};
use crate::domain::units::Offset;
use crate::settings::cluster::{ClusterSettings, KafkaSettings};

/// A partition that has readable records and does not advance for this long is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(60);
/// Each run reads the whole topic, so a run that keeps failing must not be hurried.
const MIN_RUN_SPACING: Duration = Duration::from_secs(5);
const MAX_RUN_SPACING: Duration = Duration::from_secs(300);
const CHECK_EVERY: Duration = Duration::from_millis(10);

pub struct Tail {
    kafka: KafkaSettings,
    poll_interval: Duration,
    filters: Filters,
    shard: Shard,
    counters: Counters,
    running: Option<Running>,
    last_start: Option<Instant>,
    spacing: Duration,
}

#[derive(Debug, thiserror::Error)]
enum RunError {
    #[error(transparent)]
    Librdkafka(#[from] KafkaError),
    #[error(transparent)]
    Direct(#[from] direct::Ended),
}

struct Running {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<Result<(), RunError>>>,
    topic_id: Option<Uuid>,
    shard: Shard,
    /// Each partition's position at the last poll, and since when it has had work and not moved.
    watched: Vec<(Offset, Option<Instant>)>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.stop.store(true, Ordering::Relaxed);
    }
}

impl Tail {
    pub fn new(settings: &ClusterSettings, records: IntCounter, undecodable: IntCounter) -> Self {
        Self {
            kafka: settings.kafka.clone(),
            poll_interval: settings.poll.interval,
            filters: settings.filters.clone(),
            shard: settings.shard,
            counters: Counters { records, undecodable },
            running: None,
            last_start: None,
            spacing: MIN_RUN_SPACING,
        }
    }

    /// Goes on with the run of a tail that had other settings, if it reads the same. That saves a replay.
    pub fn take_over(&mut self, other: Self) {
        // A pattern can be compared only by how it is shown.
        let reads = |tail: &Self| (tail.poll_interval, format!("{:?}", (&tail.filters, tail.shard)));
        if self.kafka == other.kafka && reads(self) == reads(&other) {
            (self.running, self.last_start, self.spacing) = (other.running, other.last_start, other.spacing);
        }
        if let Some(running) = &self.running {
            *lock(&running.shared.counters) = Some(self.counters.clone());
        }
    }

    /// Starts, stops or restarts the tail to suit what the poll that `began` then has found.
    pub fn steer(&mut self, cycle: &Cycle, began: Instant, horizon: Horizon) {
        // librdkafka's FindCoordinator would create the topic, so nothing may run without it.
        let Some(topic) = cycle.topics.get(OFFSETS_TOPIC) else {
            self.running = None;
            return;
        };
        if let Some(cause) = self.running.as_mut().and_then(|running| running.fault(topic)) {
            tracing::warn!(cause, "replaying the offsets topic");
            self.running = None;
        }
        let since_start = self.last_start.map(|at| at.elapsed());
        if self.running.is_none() && since_start.is_none_or(|elapsed| elapsed >= self.spacing) {
            let failing = since_start.is_some_and(|elapsed| elapsed < MAX_RUN_SPACING * 2);
            self.spacing = if failing { MAX_RUN_SPACING.min(self.spacing * 2) } else { MIN_RUN_SPACING };
            self.last_start = Some(Instant::now());
            self.running = self.start(cycle, topic, horizon);
        }
        if let Some(running) = &self.running {
            for (clock, partition) in lock(&running.shared.clocks).iter_mut().zip(&topic.partitions) {
                clock.end = partition.end.ok().map(|end| (end, began));
            }
        }
    }

    /// The newest reading of each partition's broker's clock.
    pub fn clock_readings(&self) -> Vec<ClockReading> {
        let of_run = |running: &Running| {
            lock(&running.shared.clocks).iter().filter_map(|clock| clock.reading).collect()
        };
        self.running.as_ref().map(of_run).unwrap_or_default()
    }

    fn start(&self, cycle: &Cycle, topic: &Topic, horizon: Horizon) -> Option<Running> {
        let brokers = cycle.brokers.values().map(|broker| broker.address.clone());
        let servers: Vec<Address> = self.kafka.servers.iter().cloned().chain(brokers).collect();
        let run = Run {
            kafka: self.kafka.clone(),
            servers,
            legacy_release: cycle.oldest_generation().and_then(Generation::legacy_release),
            poll_interval: self.poll_interval,
            folder: Folder {
                filters: self.filters.clone(),
                horizon,
                poll_interval: self.poll_interval.into(),
            },
            shard: cycle.shard,
            readable: topic.partitions.iter().map(|partition| partition.readable_end().ok()).collect(),
        };
        let shared = Arc::new(Shared { counters: Some(self.counters.clone()).into(), ..Shared::default() });
        // Of another shard's partition there is nothing to replay.
        let position =
            |(id, _)| TailCursor { next: Offset(0), replayed: !cycle.shard.has_offsets_partition(id) };
        lock(&shared.ledger).partitions = topic.numbered().map(position).collect();
        lock(&shared.ledger).placement = topic.placement;
        *lock(&shared.clocks) = vec![PartitionClock::default(); topic.partitions.len()];
        let for_thread = Arc::clone(&shared);
        let thread = std::thread::Builder::new()
            .name("offsets-log".into())
            .spawn(move || match direct::is_needed(&run.kafka) {
                true => Ok(direct::read(&run, &for_thread)?),
                false => Ok(run.read(&for_thread)?),
            })
            .inspect_err(|error| tracing::error!(%error, "cannot start a thread for the offsets topic"))
            .ok()?;
        let watched = vec![(Offset(0), None); topic.partitions.len()];
        Some(Running { shared, thread: Some(thread), topic_id: topic.id, shard: cycle.shard, watched })
    }

    /// Waits until the tail has read what the cycle saw, or `patience` is spent.
    pub async fn catch_up(&self, cycle: &Cycle, patience: Duration) {
        let deadline = Instant::now() + patience + gathering_delay(self.poll_interval);
        while self.running.is_some()
            && self.lag(cycle).is_some_and(|lag| lag > 0)
            && Instant::now() < deadline
        {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    /// Offsets left to read, on the partitions whose end the cycle has.
    pub fn lag(&self, cycle: &Cycle) -> Option<i64> {
        let topic = cycle.topics.get(OFFSETS_TOPIC)?;
        self.with_ledger(|ledger| {
            let left = |((id, partition), position): ((_, &Partition), &TailCursor)| {
                let end = partition.end.ok().filter(|_| cycle.shard.has_offsets_partition(id))?;
                Some(end.past(position.next.max(partition.start.unwrap_or_default())))
            };
            Some(topic.numbered().zip(&ledger?.partitions).filter_map(left).fold(0, i64::saturating_add))
        })
    }

    /// Whether the ledger is complete as of the cycle, or else why not.
    pub fn health(&self, cycle: &Cycle) -> Result<(), String> {
        let Some(topic) = cycle.topics.get(OFFSETS_TOPIC) else {
            // A new cluster has no such topic, and nothing to read from it.
            return match cycle.groups.is_empty() {
                true => Ok(()),
                false => Err(format!("{OFFSETS_TOPIC} is not in the metadata; it needs Describe and Read")),
            };
        };
        let running = self.running.as_ref().ok_or("waiting to replay the topic")?;
        let mut ours = topic.numbered().filter(|(id, _)| cycle.shard.has_offsets_partition(*id));
        if let Some(reason) = ours.find_map(|(_, partition)| partition.end.err()) {
            return Err(format!("a partition cannot be read: {}", reason.explain()));
        }
        if self.lag(cycle) == Some(0) {
            return Ok(());
        }
        let replayed = lock(&running.shared.ledger).partitions.iter().all(|position| position.replayed);
        let state =
            if replayed { "behind, or held up by an open transaction" } else { "replaying the topic" };
        Err(lock(&running.shared.complaint).clone().unwrap_or_else(|| state.into()))
    }

    /// Lends the ledger. The tail pauses meanwhile.
    pub fn with_ledger<T>(&self, read: impl FnOnce(Option<&mut Ledger>) -> T) -> T {
        read(self.running.as_ref().map(|running| lock(&running.shared.ledger)).as_deref_mut())
    }

    /// Stops the tail. librdkafka closes without a deadline, so the wait needs one.
    pub async fn stop(&mut self, patience: Duration) {
        let thread = self.running.take().and_then(|mut running| running.thread.take());
        let deadline = Instant::now() + patience;
        while thread.as_ref().is_some_and(|thread| !thread.is_finished()) && Instant::now() < deadline {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }
}

impl Running {
    /// Why this run's ledger can no longer be trusted, if so.
    fn fault(&mut self, topic: &Topic) -> Option<String> {
        if let Some(thread) = self.thread.take_if(|thread| thread.is_finished()) {
            return Some(match thread.join() {
                Ok(Err(error)) => error.to_string(),
                Ok(Ok(())) | Err(_) => "its reader ended".into(),
            });
        }
        if topic.id != self.topic_id || topic.partitions.len() != self.watched.len() {
            return Some("the topic was recreated or resized".into());
        }
        let ledger = lock(&self.shared.ledger);
        let partitions = topic.numbered().zip(&ledger.partitions).zip(&mut self.watched);
        for (((id, partition), position), (before, idle_since)) in partitions {
            // `before` was reached before this end was read, so a smaller end is a cut.
            if partition.end.is_ok_and(|end| end < *before) {
                return Some(format!("partition {id} was truncated"));
            }
            let has_work = self.shard.has_offsets_partition(id)
                && partition.readable_end().is_ok_and(|end| end > position.next);
            if !has_work || position.next != *before {
                *idle_since = None;
            } else if idle_since.get_or_insert_with(Instant::now).elapsed() >= STUCK_AFTER {
                return Some(format!("partition {id} makes no progress"));
            }
            *before = position.next;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(end: i64) -> Topic {
        let partition = Partition { end: Ok(Offset(end)), ..Partition::unread(None, None) };
        Topic { partitions: vec![partition], ..Topic::default() }
    }

    fn running_at(next: i64) -> Running {
        let shared = Arc::new(Shared::default());
        lock(&shared.ledger).partitions = vec![TailCursor { next: Offset(next), replayed: true }];
        Running {
            shared,
            thread: None,
            topic_id: None,
            shard: Shard::default(),
            watched: vec![(Offset(0), None)],
        }
    }

    #[test]
    fn a_cut_below_the_position_forces_a_replay() {
        let mut running = running_at(10);
        // The tail may be ahead of an end that was read a moment ago.
        assert_eq!(running.fault(&topic(8)), None);
        assert_eq!(running.fault(&topic(8)).unwrap(), "partition 0 was truncated");
    }

    #[test]
    fn no_progress_forces_a_replay_only_when_there_is_work() {
        let long_ago = Instant::now().checked_sub(STUCK_AFTER);
        for (end, stuck) in [(10, false), (11, true)] {
            let mut running = running_at(10);
            running.watched = vec![(Offset(10), long_ago)];
            assert_eq!(running.fault(&topic(end)).is_some(), stuck);
        }
    }
}
