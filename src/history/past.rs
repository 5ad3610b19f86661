//! Where commits stood at a time, and what has become of their logs since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::capture::{self, Notice};
use super::error::{Fault, HistoryError};
use super::format::{GroupShape, Kind, LogShape, Mishap};
use super::pack;
use super::segment::{self, Reader, Segment};
use super::thin::SPACING_AFTER;
use crate::domain::incident::{Cut, Proof};
use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::past::{LogFate, Past, PastCommit};
use crate::domain::selection::Selection;
use crate::domain::snapshot::Cycle;
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::store::Store;
use crate::words::{quoted, span, utc};

/// The clock of whoever asks may be this far ahead.
const CLOCK_SLACK: Span = Span::minutes(1);
/// After so many damaged samples in a row, the rest of their file is given up.
const TRIES_PER_FILE: i64 = 16;

/// What is known now, and may not be in the history yet.
#[derive(Clone, Copy)]
pub struct Present<'a> {
    pub now: Timestamp,
    pub cycle: Option<&'a Cycle>,
    pub store: Option<&'a Store>,
}

/// What one sample has of the selection.
struct Found {
    at: Timestamp,
    cluster_id: Option<String>,
    commits: Vec<PastCommit>,
    topic_ids: BTreeMap<TopicName, Option<u128>>,
}

/// The last sample at or before `time`, so that going back there replays and never skips.
pub fn at(
    directory: &Path,
    selection: &Selection,
    time: Timestamp,
    present: Present<'_>,
) -> Result<Past, HistoryError> {
    if time > present.now + CLOCK_SLACK {
        return Err(HistoryError::Future { asked: time, now: present.now });
    }
    let (segments, mut troubles) = (segment::list(directory)?, Vec::new());
    let mut earlier = segments.iter().enumerate().rev().filter(|(_, segment)| segment.start <= time);
    let found = earlier
        .find_map(|(index, segment)| Some((index, last_sample(segment, selection, time, &mut troubles)?)));
    let Some((index, Found { at, cluster_id, commits, topic_ids })) = found else {
        return Err(troubles.into_iter().next().unwrap_or_else(|| too_early(directory, &segments, time)));
    };
    let current_id = present.cycle.and_then(|cycle| cycle.cluster_id.as_deref());
    if let Some((then, now)) = cluster_id.clone().zip(current_id).filter(|(then, now)| then != now) {
        return Err(HistoryError::OtherCluster { then, now: now.into() });
    }

    let mut past = Past { cluster_id, commits, ..Past::default() };
    past.warnings
        .extend(troubles.first().map(|error| format!("an earlier sample stands in, because of {error}")));
    if time - at > SPACING_AFTER + Span::minutes(5) {
        past.warnings.push(format!(
            "the last sample before that time is {} older, from {}",
            span(time - at),
            utc(at)
        ));
    }
    let mut notices: Vec<Notice> = present.store.into_iter().flat_map(capture::notices).collect();
    for segment in &segments[index..] {
        match segment.read(mishaps) {
            Ok(found) => notices.extend(found),
            Err(error) => {
                past.warnings.push(format!("a log may have been cut or recreated unseen, because of {error}"))
            }
        }
    }
    apply_notices(&mut past, notices);
    match present.cycle {
        Some(cycle) => compare_with_logs(&mut past, &topic_ids, cycle),
        None => {
            past.warnings.push("no broker answers, so a log may have been cut or recreated unseen".into())
        }
    }
    let present_groups: BTreeSet<&str> = past.commits.iter().map(|commit| &*commit.group.name).collect();
    let absent = selection.groups.iter().filter(|name| !present_groups.contains(name.as_str()));
    past.gaps = absent
        .map(|name| format!("group {} has no such offsets in the sample of {}", quoted(name), utc(at)))
        .collect();
    Ok(past)
}

fn last_sample(
    segment: &Segment,
    selection: &Selection,
    time: Timestamp,
    troubles: &mut Vec<HistoryError>,
) -> Option<Found> {
    let outcome = segment.read(|reader| {
        let mut query = reader
            .0
            .prepare("SELECT id, at, cluster_id FROM samples WHERE at <= ? ORDER BY at DESC LIMIT ?")?;
        for row in query.query_map([time.0, TRIES_PER_FILE], |row| row.try_into())? {
            match sample(reader, selection, row?) {
                Ok(found) => return Ok(Some(found)),
                Err(fault) => troubles.push(fault.at(&segment.path)),
            }
        }
        Ok(None)
    });
    outcome.map_err(|error| troubles.push(error)).ok()?
}

fn sample(
    reader: &Reader,
    selection: &Selection,
    (id, at, cluster_id): (i64, i64, Option<String>),
) -> Result<Found, Fault> {
    let mut found = Found { at: Timestamp(at), cluster_id, commits: Vec::new(), topic_ids: BTreeMap::new() };
    for (group, series) in reader.groups(selection)? {
        let Some((shape, offsets)) = reader.offsets::<GroupShape>(series, id)? else { continue };
        let (seen_at, mut offsets) =
            (Timestamp(shape.read_at.unwrap_or(at)), offsets.into_iter().map(Offset));
        for position in shape.positions {
            let commits: Vec<_> = position.partitions.into_iter().zip(&mut offsets).collect();
            if !selection.has_topic(&position.topic) {
                continue;
            }
            let (topic, astray) = (TopicName::from(&*position.topic), BTreeMap::from_iter(position.astray));
            found.commits.extend(commits.into_iter().map(|(partition, offset)| {
                PastCommit {
                    group: group.clone(),
                    at: TopicPartition::new(&topic, PartitionId(partition)),
                    offset,
                    seen_at,
                    since_then: astray
                        .get(&partition)
                        .map_or(LogFate::Same, |mishap| after(LogFate::Same, *mishap, offset)),
                }
            }));
            found.topic_ids.insert(topic, None);
        }
    }
    for (topic, topic_id) in &mut found.topic_ids {
        if let Some(series) = segment::find_series(&reader.0, Kind::Log, topic)? {
            *topic_id = reader.offsets::<LogShape>(series, id)?.and_then(|(shape, _)| shape.id);
        }
    }
    Ok(found)
}

fn too_early(directory: &Path, segments: &[Segment], asked: Timestamp) -> HistoryError {
    let first =
        |reader: &Reader| Ok(reader.0.query_row("SELECT min(at) FROM samples", [], |row| row.get(0))?);
    match segments.iter().find_map(|segment| segment.read(first).transpose()) {
        Some(Ok(first)) => HistoryError::TooEarly { asked, first: Timestamp(first) },
        Some(Err(error)) => error,
        None => HistoryError::Empty(directory.into()),
    }
}

pub(super) fn mishaps(reader: &Reader) -> Result<Vec<Notice>, Fault> {
    let notice = |row: rusqlite::Result<(i64, String, Option<i32>, Vec<u8>)>| {
        let (at, topic, partition, mishap) = row?;
        let (topic, partition) = (topic.as_str().into(), partition.map(PartitionId));
        Ok(Notice { at: Timestamp(at), topic, partition, mishap: pack::unpack_value(&mishap)? })
    };
    let mut query = reader.0.prepare("SELECT at, topic, partition, mishap FROM mishaps")?;
    query.query_map([], |row| row.try_into())?.map(notice).collect()
}

fn after(fate: LogFate, mishap: Mishap, offset: Offset) -> LogFate {
    let cut = |at, proof| fate.after(Cut { offset: Offset(at), proof }, offset);
    match mishap {
        Mishap::Recreated => LogFate::Recreated,
        Mishap::CutAt(at) => cut(at, Proof::Epoch),
        Mishap::CutAtOrBelow(at) => cut(at, Proof::End),
        Mishap::EndedAt(at) => cut(at, Proof::None),
    }
}

fn apply_notices(past: &mut Past, notices: Vec<Notice>) {
    let mut by_log: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Notice { at, topic, partition, mishap } in notices {
        by_log.entry((topic, partition)).or_default().push((at, mishap));
    }
    let mut doubts = BTreeSet::new();
    for commit in &mut past.commits {
        let TopicPartition { topic, partition } = &commit.at;
        let of_log = [None, Some(*partition)].into_iter().filter_map(|id| by_log.get(&(topic.clone(), id)));
        // A group that could not be read was sampled with older commits.
        for (_, mishap) in of_log.flatten().filter(|(noticed, _)| *noticed > commit.seen_at) {
            commit.since_then = after(commit.since_then, *mishap, commit.offset);
            if let (LogFate::Same, Mishap::CutAtOrBelow(end)) = (commit.since_then, mishap) {
                doubts.insert(format!(
                    "topic {}, partition {partition}: the log has since been cut at {end} or lower, so this may skip records",
                    quoted(topic)
                ));
            }
        }
    }
    past.warnings.extend(doubts);
}

/// Finds what happened while nothing watched.
fn compare_with_logs(past: &mut Past, topic_ids: &BTreeMap<TopicName, Option<u128>>, cycle: &Cycle) {
    for commit in &mut past.commits {
        let TopicPartition { topic, partition } = &commit.at;
        let id_now = cycle.topics.get(topic).and_then(|topic| topic.id).map(|id| id.as_u128());
        if topic_ids.get(topic).copied().flatten().zip(id_now).is_some_and(|(then, now)| then != now) {
            commit.since_then = LogFate::Recreated;
        }
        let Ok(log) = cycle.partition(topic, *partition) else { continue };
        // Nothing says where the log was cut, or that it is the same log. A restore refuses such an offset.
        if let Some(end) =
            log.end.ok().filter(|end| *end < commit.offset && commit.since_then == LogFate::Same)
        {
            past.warnings.push(format!(
                "topic {}, partition {partition}: offset {} is past the end, {end}; the log was cut or created again",
                quoted(topic),
                commit.offset
            ));
        }
        past.starts.extend(log.start.ok().map(|start| (commit.at.clone(), start)));
    }
}
