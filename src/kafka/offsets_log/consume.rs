//! One run of the tail: a librdkafka consumer on a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prometheus::IntCounter;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::{Message, TopicPartitionList};

use super::apply::{Folder, Origin};
use super::client;
use super::decode::{Undecodable, decode};
use crate::domain::address::Address;
use crate::domain::clock::ClockReading;
use crate::domain::ledger::Ledger;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::shard::Shard;
use crate::domain::units::{Offset, PartitionId, Timestamp};
use crate::settings::cluster::KafkaSettings;

/// How soon a request to stop is noticed.
const TICK: Duration = Duration::from_millis(250);
/// How soon a skipped transaction marker is.
const SYNC_SPACING: Duration = Duration::from_millis(50);
/// Records that are taken in under one lock.
const BATCH: usize = 128;
const WARN_EVERY: Duration = Duration::from_secs(600);

/// What a run shares with its supervisor.
#[derive(Default)]
pub struct Shared {
    pub ledger: Mutex<Ledger>,
    /// For each partition, what its records tell of the broker's clock.
    pub clocks: Mutex<Vec<PartitionClock>>,
    /// A reload replaces them.
    pub counters: Mutex<Option<Counters>>,
    pub stop: AtomicBool,
    /// The last error that librdkafka retries by itself.
    pub complaint: Mutex<Option<String>>,
}

#[derive(Clone)]
pub struct Counters {
    pub records: IntCounter,
    pub undecodable: IntCounter,
}

#[derive(Clone, Copy, Default)]
pub struct PartitionClock {
    /// An end that a poll read, and when that poll began. Records from there on are newer.
    pub end: Option<(Offset, Instant)>,
    pub reading: Option<ClockReading>,
}

/// The data under these locks is whole after every statement, so a panic does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Run {
    pub kafka: KafkaSettings,
    pub servers: Vec<Address>,
    pub legacy_release: Option<&'static str>,
    pub poll_interval: Duration,
    pub folder: Folder,
    pub shard: Shard,
    /// For each partition, an offset that was readable before the run began.
    pub readable: Vec<Option<Offset>>,
}

impl Run {
    /// Reads until told to stop, or until only a new replay can help.
    pub fn read(&self, shared: &Shared) -> KafkaResult<()> {
        let consumer = client::create(&self.kafka, &self.servers, self.legacy_release, self.poll_interval)?;
        let mut assignment = TopicPartitionList::new();
        let partitions = (0..self.readable.len()).map(PartitionId::from_index);
        for partition in partitions.filter(|id| self.shard.has_offsets_partition(*id)) {
            assignment.add_partition_offset(OFFSETS_TOPIC, partition.0, rdkafka::Offset::Beginning)?;
        }
        consumer.assign(&assignment)?;

        let (mut warned_at, mut batch) = (None, Vec::with_capacity(BATCH));
        let (mut synced_at, mut needs_sync) = (Instant::now(), false);
        while !shared.stop.load(Ordering::Relaxed) {
            let (mut wait, mut error) = (if needs_sync { SYNC_SPACING } else { TICK }, None);
            while error.is_none()
                && batch.len() < BATCH
                && let Some(polled) = consumer.poll(std::mem::take(&mut wait))
            {
                error = polled.map(|message| batch.push(message)).err();
            }
            self.records(shared, &batch, &mut warned_at);
            batch.clear();
            match error {
                Some(KafkaError::PartitionEOF(partition)) => {
                    self.reached_end(shared, PartitionId(partition));
                    needs_sync = true;
                }
                Some(error) => complain(shared, error)?,
                None => {}
            }
            if needs_sync && synced_at.elapsed() >= SYNC_SPACING {
                sync_positions(shared, &consumer.position()?);
                (synced_at, needs_sync) = (Instant::now(), false);
            }
        }
        Ok(())
    }

    pub fn records(&self, shared: &Shared, messages: &[impl Message], warned_at: &mut Option<Instant>) {
        let mut undecodable = 0;
        let mut ledger = lock(&shared.ledger);
        let mut clocks = lock(&shared.clocks);
        for message in messages {
            let (partition, place) = (PartitionId(message.partition()), Offset(message.offset()));
            let written_at = message.timestamp().to_millis().and_then(Timestamp::from_wire);
            let decoded = decode(message.key().unwrap_or_default(), message.payload(), written_at);
            let is_sound = decoded.is_ok();
            let record = decoded.unwrap_or_else(|error| {
                undecodable += 1;
                if warned_at.is_none_or(|at| at.elapsed() >= WARN_EVERY) {
                    *warned_at = Some(Instant::now());
                    let (partition, offset) = (partition.0, place.0);
                    tracing::warn!(partition, offset, %error, "skipping a record of the offsets topic");
                }
                match error {
                    Undecodable::Value(tombstone, _) => Some(tombstone),
                    Undecodable::UnknownType(_) | Undecodable::Key(_) => None,
                }
            });
            if let (Some(clock), Some(stamped)) = (clocks.get_mut(partition.index()), written_at)
                && let Some((_, after)) = clock.end.take_if(|(end, _)| place >= *end)
            {
                clock.reading = Some(ClockReading { stamped, after, before: Instant::now() });
            }
            if let Some(record) = record {
                let is_news = ledger.partitions.get(partition.index()).is_some_and(|cursor| cursor.replayed);
                self.folder.apply(&mut ledger, record, Origin { place, written_at, is_news, is_sound });
            }
            if let (Some(cursor), Some(readable)) =
                (ledger.partitions.get_mut(partition.index()), self.readable.get(partition.index()))
            {
                cursor.next = place.next();
                cursor.replayed |= readable.is_some_and(|readable| cursor.next >= readable);
            }
        }
        if let Some(counters) = &*lock(&shared.counters) {
            counters.records.inc_by(messages.len() as u64);
            counters.undecodable.inc_by(undecodable);
        }
    }

    pub fn reached_end(&self, shared: &Shared, partition: PartitionId) {
        if let Some(cursor) = lock(&shared.ledger).partitions.get_mut(partition.index()) {
            cursor.replayed = true;
            // Compaction may have left no record that would carry the position this far.
            let readable = self.readable.get(partition.index()).copied().flatten();
            cursor.next = cursor.next.max(readable.unwrap_or_default());
        }
        *lock(&shared.complaint) = None;
    }
}

/// Transaction markers and aborted records are never delivered, but move librdkafka's position.
fn sync_positions(shared: &Shared, positions: &TopicPartitionList) {
    let mut ledger = lock(&shared.ledger);
    for element in positions.elements() {
        let cursor = ledger.partitions.get_mut(PartitionId(element.partition()).index());
        if let (Some(cursor), rdkafka::Offset::Offset(next)) = (cursor, element.offset()) {
            cursor.next = cursor.next.max(Offset(next));
        }
    }
}

/// Notes an error, and passes it on if the run cannot continue.
fn complain(shared: &Shared, error: KafkaError) -> KafkaResult<()> {
    use RDKafkaErrorCode as Code;
    let complaint = match (&error, error.rdkafka_error_code()) {
        (KafkaError::MessageConsumptionFatal(_), _)
        | (_, Some(Code::AutoOffsetReset | Code::LogTruncation | Code::OffsetOutOfRange)) => {
            return Err(error);
        }
        // librdkafka looks for the placeholder group's coordinator, which nothing needs.
        (_, Some(Code::GroupAuthorizationFailed)) => return Ok(()),
        (_, Some(Code::TopicAuthorizationFailed)) => format!("Read on topic {OFFSETS_TOPIC} is denied"),
        _ => error.to_string(),
    };
    *lock(&shared.complaint) = Some(complaint);
    Ok(())
}
