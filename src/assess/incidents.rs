//! Opens, closes and forgets incidents.

use std::collections::BTreeMap;

use super::detect::{Detector, Found};
use super::range;
use crate::domain::incident::IncidentKind::{BeyondEnd, Diverged, Expired, Overtaken, Rewound, Skipped};
use crate::domain::incident::{Event, Incident, IncidentKind, Loss};
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::units::{PartitionId, Span, Timestamp};
use crate::store::memory::{CommitMemory, Memory, PositionMemory};

const KEPT_AFTER_CLOSING: Span = Span::hours(24);
const KEPT_AT_MOST: Span = Span::hours(14 * 24);
/// Bounds the memory, the state file and the series when throwaway groups expire by the thousand.
const MAX_INCIDENTS: usize = 10_000;
/// A truncation can be noticed this long after the incident that it caused.
const CUT_NOTICED_WITHIN: Span = Span::minutes(10);

/// Adds what was found to one group's incidents on one topic, and closes those that are over.
pub fn update(
    incidents: &mut Vec<Incident>,
    found: Found,
    detector: &Detector<'_>,
    position: Option<&PositionMemory>,
    events: &mut Vec<Event>,
) {
    let now = detector.inputs.now;
    let mut news = BTreeMap::new();
    for (kind, loss) in found {
        if let Some(change) = record(incidents, kind, loss, now) {
            news.entry(kind).or_insert(change);
        }
    }
    // A topic that the group no longer reads is of no harm to it. The evidence is kept all the same.
    let is_abandoned = position.or(detector.before).is_some_and(|position| position.unsubscribed);
    let expired = incidents.iter().find(|incident| incident.kind == Expired && incident.is_open()).cloned();
    for incident in incidents.iter_mut().filter(|incident| incident.is_open()) {
        let commit = |loss: &Loss| position.and_then(|position| position.commit(loss.partition));
        let (kind, at) = (incident.kind, incident.at);
        incident.losses.iter_mut().for_each(|loss| refresh(loss, kind, at, commit(loss), detector));
        let is_over = |loss: &Loss| match commit(loss) {
            Some(known) => has_recovered(kind, at, loss, known, detector),
            // Unless it expired, the commit was deleted on purpose.
            None => expired.as_ref().is_none_or(|expired| expired.loss(loss.partition).is_none()),
        };
        incident.losses.iter_mut().for_each(|loss| loss.is_over = loss.is_over || is_over(loss));
        // One answer that lacks the topic may be from a broker whose metadata is behind.
        let lost_its_topic = detector.logs.is_some_and(|logs| {
            let is_missing = detector.partition(PartitionId(0)).is_none();
            (is_missing && logs.missing_since.is_some_and(|since| since < now))
                || logs.recreated_at > Some(at)
        });
        if is_abandoned || lost_its_topic || incident.open_losses().next().is_none() {
            incident.closed_at = Some(now);
        }
    }
    events.extend(incidents.iter().filter_map(|incident| {
        Some(news.get(&incident.kind)?(detector.key.clone(), detector.topic.clone(), incident.clone()))
    }));
}

type News = fn(GroupKey, TopicName, Incident) -> Event;

/// Returns the event to tell of it, unless the partition was in the incident already.
fn record(incidents: &mut Vec<Incident>, kind: IncidentKind, mut loss: Loss, now: Timestamp) -> Option<News> {
    // In a chain, the offset to go back to is the one from before the first incident.
    let chain = incidents.iter().filter(|incident| incident.is_open());
    if let Some((_, first)) = chain
        .filter_map(|incident| {
            Some((incident.at, incident.loss(loss.partition).filter(|loss| !loss.is_over)?))
        })
        .min_by_key(|(at, _)| *at)
    {
        (loss.before, loss.cut) = (first.before, loss.cut.or(first.cut));
    }
    let Some(open) = incidents.iter_mut().find(|incident| incident.kind == kind && incident.is_open()) else {
        incidents.retain(|incident| incident.kind != kind);
        incidents.push(Incident { kind, at: now, closed_at: None, losses: vec![loss] });
        return Some(Event::Opened);
    };
    match open.losses.binary_search_by_key(&loss.partition, |known| known.partition) {
        Ok(at) if open.losses[at].is_over => open.losses[at] = loss,
        Ok(at) => {
            let known = &mut open.losses[at];
            // Each of these loses other records. The rest measure the same distance again.
            known.offsets = match kind {
                Overtaken | Skipped => known.offsets.saturating_add(loss.offsets),
                _ => known.offsets.max(loss.offsets),
            };
            known.commit = known.commit.max(loss.commit);
            known.cut = known.cut.into_iter().chain(loss.cut).min_by_key(|cut| cut.offset);
            return None;
        }
        Err(at) => open.losses.insert(at, loss),
    }
    Some(Event::Spread)
}

fn refresh(
    loss: &mut Loss,
    kind: IncidentKind,
    at: Timestamp,
    commit: Option<&CommitMemory>,
    detector: &Detector<'_>,
) {
    if let (Overtaken, Some(known), Some(partition)) = (kind, commit, detector.partition(loss.partition)) {
        loss.offsets = loss.offsets.max(range::overtaken_by(known, partition));
    }
    let log = detector.log(loss.partition).and_then(|log| log.cut);
    let related = log.filter(|(_, noticed)| {
        (at..=at + CUT_NOTICED_WITHIN).contains(noticed) || (kind == Expired && *noticed > at)
    });
    if let Some((cut, _)) = related.filter(|(cut, _)| cut.offset < loss.before)
        && loss.cut.is_none_or(|known| !known.is_exact && cut.offset <= known.offset)
    {
        loss.cut = Some(cut);
    }
}

fn has_recovered(
    kind: IncidentKind,
    at: Timestamp,
    loss: &Loss,
    known: &CommitMemory,
    detector: &Detector<'_>,
) -> bool {
    let offset = known.commit.offset;
    let partition = detector.partition(loss.partition);
    let start = partition.and_then(|partition| partition.start.ok());
    let is_put_back = known.first_seen > at && offset == loss.resume_at().max(start.unwrap_or_default());
    // Harm that the consumer leaves behind at once stays open long enough to page somebody.
    let has_been_seen = detector.inputs.now - at >= detector.activity.window;
    match kind {
        Expired => offset >= loss.resume_at().min(loss.commit),
        Rewound => offset >= loss.cut.map_or(loss.commit, |cut| cut.offset.min(loss.commit)),
        BeyondEnd | Diverged => !known.known_cut && (is_put_back || has_been_seen),
        Skipped => is_put_back || (known.first_seen > at && offset < loss.commit) || has_been_seen,
        Overtaken => {
            has_been_seen
                && start.is_some()
                && partition.is_some_and(|partition| range::overtaken_by(known, partition) == 0)
        }
    }
}

pub fn prune(memory: &mut Memory, now: Timestamp) {
    for log in memory.logs.values_mut().flat_map(|topic| &mut topic.partitions) {
        log.incidents.retain(|incident| now - incident.at < KEPT_AFTER_CLOSING);
    }
    // Over the cap, closed incidents go before open ones, and old ones before new.
    let worth = |incident: &Incident| (incident.is_open(), incident.at);
    let mut all: Vec<_> =
        memory.incidents.values().flat_map(|topics| topics.values().flatten()).map(worth).collect();
    let mut excess = all.len().saturating_sub(MAX_INCIDENTS);
    let least_kept = (excess > 0).then(|| *all.select_nth_unstable(excess).1);
    excess -= all.iter().filter(|worth| Some(**worth) < least_kept).count();
    memory.incidents.retain(|_, topics| {
        topics.retain(|_, incidents| {
            incidents.retain(|incident| {
                let is_tied = excess > 0 && Some(worth(incident)) == least_kept;
                excess -= usize::from(is_tied);
                let is_recent = now - incident.at < KEPT_AT_MOST
                    && incident.closed_at.is_none_or(|at| now - at < KEPT_AFTER_CLOSING);
                is_recent && !is_tied && Some(worth(incident)) >= least_kept
            });
            !incidents.is_empty()
        });
        !topics.is_empty()
    });
}
