//! Follows each log from poll to poll: its growth, its replicas, and whether it was cut or replaced.

use crate::assess::inputs::Inputs;
use crate::domain::configs::TopicConfig;
use crate::domain::incident::Proof;
use crate::domain::incident::{Cut, Event, LogIncident, LogIncidentKind};
use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::replicas::Replicas;
use crate::domain::snapshot::{Cycle, Partition, Snapshot, Topic};
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::Known;
use crate::domain::unknown::Unknown;
use crate::domain::wanted::Findings;
use crate::store::Store;
use crate::store::partitions::Deleter;
use crate::store::partitions::{LogSample, PartitionRow, TopicRow};
use crate::store::time_index::{Arrival, TimeIndex};

const INCIDENT_LIFETIME: Span = Span::hours(24);
/// A deleted topic is remembered this long, to know it if it comes back.
const MISSING_LIFETIME: Span = Span::hours(1);

/// How a reading of a log relates to the last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Continued,
    /// The reading is not to be believed, at least for now.
    Doubtful,
    NeedsEpochEnd(Epoch),
    NeedsConfirmation,
    Cut(Cut),
}

pub fn change(
    last: &LogSample,
    partition: &Partition,
    topic: &TopicName,
    id: PartitionId,
    findings: &Findings,
) -> Change {
    let Ok(end) = partition.end else { return Change::Doubtful };
    let ended = last.epoch.filter(|epoch| Some(*epoch) < partition.epoch);
    if ended.is_none() && end >= last.end {
        return Change::Continued;
    }
    let at = TopicPartition::new(topic, id);
    // After a clean election the old epoch ends at or past every end that it ever showed.
    let epoch_end = match ended.map(|epoch| (epoch, findings.epoch_ends.get(&(at.clone(), epoch)))) {
        Some((epoch, None)) => return Change::NeedsEpochEnd(epoch),
        Some((_, Some(Ok(offset)))) => offset.filter(|offset| *offset < last.end),
        Some((_, Some(Err(Unknown::NoLeader | Unknown::Unreachable)))) => return Change::Doubtful,
        _ => None,
    };
    if epoch_end.is_none() && end >= last.end {
        return Change::Continued;
    }
    match (findings.confirmed_ends.get(&at), epoch_end) {
        (None, _) => Change::NeedsConfirmation,
        (Some(Ok(_)), Some(offset)) => Change::Cut(Cut { offset, proof: Proof::Epoch }),
        (Some(&Ok(log_end)), None) if log_end < last.end => {
            Change::Cut(Cut { offset: end.min(log_end), proof: Proof::End })
        }
        // Before 2.2, a new leader's high watermark lags until its followers have fetched.
        (Some(_), _) => Change::Doubtful,
    }
}

pub fn has_another_id(known: &TopicRow, topic: &Topic) -> bool {
    known.id.zip(topic.id).is_some_and(|(old, new)| old != new)
}

pub fn observe(inputs: Inputs<'_>, store: &mut Store, events: &mut Vec<Event>) {
    let Inputs { snapshot, findings, now, .. } = inputs;
    for upsets in
        store.topics.values_mut().flat_map(|topic| &mut topic.partitions).flat_map(|log| &mut log.upsets)
    {
        upsets.incidents.retain(|incident| now - incident.at < INCIDENT_LIFETIME);
    }
    // A ZooKeeper-mode broker that has just started tells of no topics, which does not delete them.
    let Some(cycle) = snapshot.kafka.as_ref().filter(|cycle| !cycle.topics.is_empty()) else {
        return observe_outage(snapshot, store);
    };
    store.topics.retain(|name, known| {
        cycle.topics.contains_key(name)
            || cycle.hidden.contains_key(name)
            || now - *known.missing_since.get_or_insert(now) < MISSING_LIFETIME
    });
    let were_safe = std::mem::replace(&mut store.safe_leaders, cycle.safe_leaders.clone());
    for (name, topic) in &cycle.topics {
        let known = store.topics.entry(name.clone()).or_default();
        let mut note = |log: &mut PartitionRow, id, kind, offsets| {
            let incident = LogIncident { kind, at: now, offsets };
            let incidents = &mut log.upsets.get_or_insert_default().incidents;
            incidents.retain(|old| old.kind != kind);
            incidents.push(incident);
            events.push(Event::Log(TopicPartition::new(name, id), incident));
        };
        if is_recreated(known, name, topic, findings) {
            let old = std::mem::replace(known, TopicRow { recreated_at: Some(now), ..TopicRow::default() });
            known.partitions.resize_with(topic.partitions.len(), PartitionRow::default);
            for (index, (log, old)) in known.partitions.iter_mut().zip(&old.partitions).enumerate() {
                let held = old.last.map_or(0, |last| last.end.past(last.start));
                note(log, PartitionId::from_index(index), LogIncidentKind::Recreated, held);
            }
        }
        // Under the same id, fewer partitions are only a broker's outdated view.
        let width = topic.partitions.len().max(topic.id.map_or(0, |_| known.partitions.len()));
        known.id = topic.id.or(known.id);
        known.partitions.resize_with(width, PartitionRow::default);
        let config = snapshot.configs.topic(name);
        let mut is_settled = true;
        for ((id, partition), log) in topic.numbered().zip(&mut known.partitions) {
            let safe =
                if were_safe.is_empty() { None } else { were_safe.get(&TopicPartition::new(name, id)) };
            remember_replicas(log, partition, topic.degraded, safe);
            match log.last.map_or(Change::Continued, |last| change(&last, partition, name, id, findings)) {
                Change::Continued => advance(log, partition, config, cycle),
                Change::Cut(cut) => {
                    let lost = log.last.map_or(0, |last| last.end.past(cut.offset));
                    note(log, id, LogIncidentKind::Truncated, lost);
                    // Alone, a leader from outside the last ISR may just have caught up unseen.
                    if log.isr_replaced {
                        note(log, id, LogIncidentKind::UncleanElection, lost);
                    }
                    log.upsets.get_or_insert_default().cut = Some((cut, now));
                    (log.last, log.index) = (None, TimeIndex::default());
                    advance(log, partition, config, cycle);
                }
                Change::Doubtful | Change::NeedsEpochEnd(_) | Change::NeedsConfirmation => {
                    (log.unbroken, is_settled) = (log.unbroken && partition.end.is_ok(), false);
                }
            }
            if config.is_ok_and(|config| config.compacted) {
                log.index.forget_what_compaction_may_have_removed(cycle.started);
            }
        }
        known.missing_since.take_if(|_| is_settled);
    }
    remember_epoch_ends(cycle, findings, store);
}

/// Before 2.8 a topic has no id. There, a log that shrank without an election is a new log, and so is a
/// topic that has lost a partition.
fn is_recreated(known: &TopicRow, name: &TopicName, topic: &Topic, findings: &Findings) -> bool {
    if known.id.is_some() && topic.id.is_some() {
        return has_another_id(known, topic);
    }
    // One that was only just added may be missing from a broker's view.
    let is_established = |log: &PartitionRow| log.previous_end.is_some() || known.missing_since.is_some();
    if known.partitions.iter().skip(topic.partitions.len()).any(is_established) {
        return true;
    }
    topic.numbered().zip(&known.partitions).any(|((id, partition), log)| {
        let Some(last) = log.last else { return false };
        let no_election = match last.epoch.zip(partition.epoch) {
            Some((old, new)) => new <= old,
            None => log.unbroken && last.leader == partition.leader,
        };
        let was_deleted = known.missing_since.is_some() || topic.partitions.len() < known.partitions.len();
        (no_election || was_deleted) && matches!(change(&last, partition, name, id, findings), Change::Cut(_))
    })
}

fn advance(log: &mut PartitionRow, partition: &Partition, config: Known<TopicConfig>, cycle: &Cycle) {
    let (Ok(start), Ok(end)) = (partition.start, partition.end) else { return };
    let sample =
        LogSample { start, end, leader: partition.leader, epoch: partition.epoch, at: cycle.started };
    let last = log.last.replace(sample);
    (log.previous_end, log.unbroken, log.isr_replaced) = (last.map(|last| last.end), true, false);
    if last.is_none_or(|last| last.epoch != sample.epoch) {
        log.upsets.iter_mut().for_each(|upsets| upsets.epoch_ends.clear());
    }
    let Some(last) = last else { return };
    if start > last.start {
        log.deleted_by = deleter(&log.index, Offset(start.0 - 1), config, cycle.finished).unwrap_or_default();
    }
    log.index.forget_below(start);
    let elapsed = sample.at - last.at;
    if elapsed <= Span::ZERO {
        // Our clock was stepped back.
        return log.index.arrivals.clear();
    }
    if end > last.end {
        log.index.arrived(Arrival { first: last.end, end, after: last.at, before: cycle.finished });
    }
    let rate = end.past(last.end) as f64 / elapsed.as_seconds();
    let smoothed = elapsed.smooth(log.write_rate, rate);
    // Less than one offset a week is a topic at rest.
    log.write_rate = Some(if smoothed < 1e-6 { 0.0 } else { smoothed });
}

/// What deleted the log through `offset`.
fn deleter(index: &TimeIndex, offset: Offset, config: Known<TopicConfig>, now: Timestamp) -> Known<Deleter> {
    let is_old = |retention| index.written(offset).map(|written| written + retention <= now);
    Ok(match (config?.retention_time?.map(is_old).transpose()?, config?.retention_bytes?) {
        (Some(true), _) => Deleter::Age,
        (_, None) => Deleter::Request,
        (_, Some(_)) => Deleter::Unknown,
    })
}

fn remember_replicas(
    log: &mut PartitionRow,
    partition: &Partition,
    degraded: bool,
    safe: Option<&Vec<BrokerId>>,
) {
    // Old brokers leave out the replicas that are down.
    if !(degraded && partition.replicas.iter().all(|replica| log.replicas.contains(replica))) {
        log.replicas.clone_from(&partition.replicas);
    }
    remember_isr(log, &partition.isr, partition.leader, safe);
}

/// The election can be seen polls before the cut that it caused, so it is latched.
fn remember_isr(
    log: &mut PartitionRow,
    isr: &Replicas,
    leader: Option<BrokerId>,
    safe: Option<&Vec<BrokerId>>,
) {
    let safe = safe.map_or(&*log.isr, Vec::as_slice);
    let is_outside = |id: &BrokerId| !safe.is_empty() && !safe.contains(id);
    log.isr_replaced |=
        leader.as_ref().is_some_and(is_outside) || (!isr.is_empty() && isr.iter().all(is_outside));
    if !isr.is_empty() {
        log.isr.clone_from(isr);
    }
}

fn remember_epoch_ends(cycle: &Cycle, findings: &Findings, store: &mut Store) {
    for ((at, epoch), end) in &findings.epoch_ends {
        let current = cycle.partition(&at.topic, at.partition).ok().and_then(|partition| partition.epoch);
        if let (Some(log), Ok(end)) = (store.log_mut(&at.topic, at.partition), end)
            && current.is_some()
            && log.last.is_some_and(|last| last.epoch == current)
            && log.epoch_ends().iter().all(|(known, _)| known != epoch)
        {
            log.upsets.get_or_insert_default().epoch_ends.push((*epoch, *end));
        }
    }
}

/// With every broker down, ZooKeeper still knows who was last in sync.
fn observe_outage(snapshot: &Snapshot, store: &mut Store) {
    store.topics.values_mut().flat_map(|topic| &mut topic.partitions).for_each(|log| log.unbroken = false);
    for (name, stored) in &*snapshot.stored {
        let logs = &mut store.topics.entry(name.clone()).or_default().partitions;
        logs.resize_with(stored.len().max(logs.len()), PartitionRow::default);
        for (log, stored) in logs.iter_mut().zip(stored) {
            // A cluster that has moved to KRaft leaves old state behind.
            if !stored.isr.is_empty() && stored.epoch >= log.last.and_then(|last| last.epoch) {
                log.replicas.clone_from(&stored.replicas);
                remember_isr(log, &stored.isr, None, None);
            }
        }
    }
}
