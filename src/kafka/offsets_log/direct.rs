//! A run of the tail on the pollers' kind of connection, for the settings that librdkafka cannot follow.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use kafka_protocol::messages::fetch_response::PartitionData;
use rdkafka::message::{OwnedMessage, Timestamp};
use tokio::time::{sleep, timeout};

use super::batches::{self, BadBatch, Place, Record};
use super::client::gathering_delay;
use super::consume::{Run, Shared, lock};
use super::fetch::{FETCH_BYTES, FetchRecords};
use crate::domain::filter::NameFilter;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::observer::Unobserved;
use crate::domain::units::{BrokerId, Offset, PartitionId};
use crate::domain::unknown::Unknown;
use crate::kafka::wire::error::check_item;
use crate::kafka::wire::{Aside, Brokers, ListOffsets, NoBroker, OffsetQuery, Target, WireError};
use crate::settings::cluster::KafkaSettings;
use crate::settings::security::Sasl;

/// How soon a request to stop is noticed.
const TICK: Duration = Duration::from_millis(200);
const FETCH_WAIT: Duration = Duration::from_millis(500);
/// The leaders are looked up again after a pause that grows from the one to the other.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// Only a new replay can help.
#[derive(Debug, thiserror::Error)]
pub enum Ended {
    #[error("cannot start its reader: {0}")]
    Runtime(#[from] io::Error),
    #[error("partition {0} was truncated")]
    Cut(PartitionId),
    #[error("partition {0} has a batch that cannot be read: {1}")]
    Batch(PartitionId, #[source] BadBatch),
}

#[derive(Debug, thiserror::Error)]
enum Setback {
    #[error(transparent)]
    Ended(#[from] Ended),
    #[error(transparent)]
    NoBroker(#[from] NoBroker),
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error("Read on topic {OFFSETS_TOPIC} is denied")]
    Denied,
    #[error("a partition cannot be read: {}", .0.explain())]
    Partition(Unknown),
}

impl From<Unknown> for Setback {
    fn from(reason: Unknown) -> Self {
        if reason == Unknown::Denied { Self::Denied } else { Self::Partition(reason) }
    }
}

/// librdkafka cannot expect another name than a broker's own, and its Rust binding sends no SASL extensions.
pub fn is_needed(settings: &KafkaSettings) -> bool {
    settings.tls.as_ref().is_some_and(|tls| tls.server_name.is_some())
        || matches!(&settings.sasl, Some(Sasl::Bearer { extensions, .. }) if !extensions.is_empty())
}

/// Reads until told to stop, or until only a new replay can help.
pub fn read(run: &Run, shared: &Shared) -> Result<(), Ended> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let tail = Direct { run, shared, places: RefCell::default(), warned_at: Cell::new(None) };
    let stopped = async {
        while !shared.stop.load(Ordering::Relaxed) {
            sleep(TICK).await;
        }
    };
    let outcome = runtime.block_on(async {
        tokio::select! {
            Err(ended) = tail.follow_leaders() => Err(ended),
            () = stopped => Ok(()),
        }
    });
    runtime.shutdown_background();
    outcome
}

struct Direct<'a> {
    run: &'a Run,
    shared: &'a Shared,
    places: RefCell<BTreeMap<PartitionId, Place>>,
    warned_at: Cell<Option<Instant>>,
}

impl Direct<'_> {
    async fn follow_leaders(&self) -> Result<Infallible, Ended> {
        let settings = KafkaSettings { servers: self.run.servers.clone(), ..self.run.kafka.clone() };
        let (mut brokers, mut pause) = (Brokers::new(settings, Arc::new(Unobserved)), Duration::ZERO);
        loop {
            let began = Instant::now();
            let mut led = self
                .leaders(&mut brokers)
                .await
                .or_else(|setback| self.note(setback).map(|()| BTreeMap::new()))?;
            let has_all_leaders = led.remove(&None).is_none();
            let read =
                |(id, partitions): (Option<BrokerId>, _)| Some(self.follow(brokers.aside(id?)?, partitions));
            let mut readers: FuturesUnordered<_> = led.into_iter().filter_map(read).collect();
            if has_all_leaders && let Some(Err(setback)) = readers.next().await {
                self.note(setback)?;
            }
            let was_steady = began.elapsed() > LONGEST_PAUSE;
            pause =
                if was_steady { SHORTEST_PAUSE } else { (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE) };
            // One leader's trouble does not hold up the others.
            let others = async {
                while let Some(Err(setback)) = readers.next().await {
                    self.note(setback)?;
                }
                std::future::pending::<Result<(), Ended>>().await
            };
            timeout(pause, others).await.unwrap_or(Ok(()))?;
            brokers.change_informant();
        }
    }

    fn note(&self, setback: Setback) -> Result<(), Ended> {
        match setback {
            Setback::Ended(ended) => return Err(ended),
            passing => *lock(&self.shared.complaint) = Some(passing.to_string()),
        }
        Ok(())
    }

    async fn leaders(
        &self,
        brokers: &mut Brokers,
    ) -> Result<BTreeMap<Option<BrokerId>, Vec<PartitionId>>, Setback> {
        let topics = brokers.begin_poll(&NameFilter::default()).await?;
        let mut led: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, partition) in topics.get(OFFSETS_TOPIC).ok_or(Unknown::NoTopic)?.numbered() {
            if self.run.shard.has_offsets_partition(id) {
                led.entry(partition.leader.filter(|id| brokers.ids().any(|known| known == *id)))
                    .or_default()
                    .push(id);
            }
        }
        Ok(led)
    }

    async fn follow(
        &self,
        mut leader: Aside,
        mut partitions: Vec<PartitionId>,
    ) -> Result<Infallible, Setback> {
        self.find_starts(&mut leader, &partitions).await?;
        let min_bytes = if gathering_delay(self.run.poll_interval).is_zero() { 1 } else { FETCH_BYTES };
        let wait = FETCH_WAIT.min(self.run.kafka.timeout / 2);
        loop {
            // The first partition can fill a reply, so they take turns.
            partitions.rotate_left(1);
            let places =
                partitions.iter().filter_map(|id| Some((*id, *self.places.borrow().get(id)?))).collect();
            let reply = leader.ask(&FetchRecords { places, min_bytes, wait }).await?;
            let mut answers = reply.responses.iter().flat_map(|topic| &topic.partitions);
            let is_throttled = reply.throttle_time_ms > 0;
            let is_drained = !is_throttled
                && answers.clone().all(|data| data.records.as_ref().is_none_or(|bytes| bytes.is_empty()));
            answers.try_for_each(|data| self.take(data, is_drained))?;
            if is_throttled {
                sleep(Duration::from_millis(reply.throttle_time_ms.unsigned_abs().into())).await;
            }
        }
    }

    async fn find_starts(&self, leader: &mut Aside, partitions: &[PartitionId]) -> Result<(), Setback> {
        let target = |id: &PartitionId| Target {
            topic: OFFSETS_TOPIC.into(),
            partition: *id,
            leader_epoch: None,
            detail: OffsetQuery::Start,
        };
        let question = ListOffsets(
            partitions.iter().filter(|id| !self.places.borrow().contains_key(id)).map(target).collect(),
        );
        for (target, start) in question.0.iter().zip(leader.ask(&question).await?) {
            let next = start?.ok_or(Unknown::BrokerError)?.offset;
            self.places.borrow_mut().insert(target.partition, Place { next, epoch: None });
        }
        Ok(())
    }

    /// `is_drained` says that the reply had room for records, and has none.
    fn take(&self, data: &PartitionData, is_drained: bool) -> Result<(), Setback> {
        let (id, mut places) = (PartitionId(data.partition_index), self.places.borrow_mut());
        let Some(place) = places.get_mut(&id) else { return Ok(()) };
        let health = check_item(data.error_code);
        if health == Err(Unknown::OutOfRange) || data.diverging_epoch.end_offset >= 0 {
            return Err(Ended::Cut(id).into());
        }
        health?;
        let aborted =
            data.aborted_transactions.iter().flatten().map(|one| (one.first_offset, one.producer_id.0));
        let (mut messages, mut warned_at) = (Vec::new(), self.warned_at.get());
        let deliver = |Record { offset, timestamp, key, value }: Record<'_>| {
            let (key, value, time) =
                (key.map(Vec::from), value.map(Vec::from), Timestamp::CreateTime(timestamp));
            messages.push(OwnedMessage::new(value, key, String::new(), time, id.0, offset.0, None));
        };
        batches::read(data.records.as_deref().unwrap_or_default(), aborted.collect(), place, deliver)
            .map_err(|problem| Ended::Batch(id, problem))?;
        self.run.records(self.shared, &messages, &mut warned_at);
        self.warned_at.set(warned_at);
        let end =
            Offset(if data.last_stable_offset >= 0 { data.last_stable_offset } else { data.high_watermark });
        // Markers and aborted records are not delivered, and compaction may have left nothing before the end.
        if let Some(cursor) = lock(&self.shared.ledger).partitions.get_mut(id.index()) {
            cursor.next = cursor.next.max(if is_drained { place.next.max(end) } else { place.next });
        }
        if is_drained || place.next >= end {
            self.run.reached_end(self.shared, id);
        }
        Ok(())
    }
}
