//! One group's way through its logs, in few enough points to be drawn.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::error::{Fault, HistoryError};
use super::format::{GroupShape, Kind, LogShape};
use super::segment::{self, Reader};
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::units::{PartitionId, Timestamp};

pub const MAX_POINTS: i64 = 240;

#[derive(Debug, Default)]
pub struct Course {
    /// Oldest first.
    pub topics: BTreeMap<TopicName, Vec<Point>>,
    /// The files that could not be read.
    pub warnings: Vec<String>,
}

/// Sums over the partitions that had a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub at: Timestamp,
    pub commit: i64,
    /// The start and the end, if each of those logs had been read.
    pub log: Option<(i64, i64)>,
}

pub struct Request {
    pub group: GroupKey,
    pub times: RangeInclusive<Timestamp>,
    /// Only the partition of this number, in each topic.
    pub partition: Option<PartitionId>,
    /// Only these, if there are any.
    pub topics: Vec<TopicName>,
}

/// No sample is older than this.
pub fn beginning(directory: &Path) -> Result<Option<Timestamp>, HistoryError> {
    Ok(segment::list(directory)?.first().map(|segment| segment.start))
}

pub fn read(directory: &Path, request: &Request) -> Result<Course, HistoryError> {
    let (mut course, mut last_step) = (Course::default(), None);
    for segment in segment::list(directory)? {
        if segment.end() > *request.times.start() && segment.start <= *request.times.end() {
            let outcome = segment.read(|reader| extend(reader, request, &mut last_step, &mut course));
            course.warnings.extend(outcome.err().map(|error| error.to_string()));
        }
    }
    Ok(course)
}

fn extend(
    reader: &Reader,
    request: &Request,
    last_step: &mut Option<i64>,
    course: &mut Course,
) -> Result<(), Fault> {
    let Request { group, times, partition: only, topics } = request;
    let Some(series) = segment::find_series(&reader.0, segment::kind(group.storage), &group.name)? else {
        return Ok(());
    };
    let (from, to) = (*times.start(), *times.end());
    let step = (to - from).0.max(0) / MAX_POINTS + 1;
    let mut query = reader.0.prepare(
        "SELECT id, min(at), (at - ?1) / ?3 AS step FROM samples WHERE at BETWEEN ?1 AND ?2 GROUP BY step",
    )?;
    for row in query.query_map([from.0, to.0, step], |row| row.try_into())? {
        let (sample, at, step): (i64, i64, i64) = row?;
        if last_step.replace(step) == Some(step) {
            continue;
        }
        let Some((shape, offsets)) = reader.offsets::<GroupShape>(series, sample)? else { continue };
        let mut offsets = offsets.into_iter();
        for position in shape.positions {
            let commits = position.partitions.into_iter().zip(&mut offsets);
            let (partitions, commits): (Vec<_>, Vec<_>) =
                commits.filter(|(id, _)| only.is_none_or(|only| only == PartitionId(*id))).unzip();
            let is_wanted = topics.is_empty() || topics.iter().any(|topic| **topic == *position.topic);
            if is_wanted && shape.read_at.is_none() && !partitions.is_empty() {
                let point = Point {
                    at: Timestamp(at),
                    commit: commits.into_iter().fold(0, i64::saturating_add),
                    log: log(reader, &position.topic, sample, &partitions)?,
                };
                course.topics.entry(position.topic.as_str().into()).or_default().push(point);
            }
        }
    }
    Ok(())
}

fn log(reader: &Reader, topic: &str, sample: i64, partitions: &[i32]) -> Result<Option<(i64, i64)>, Fault> {
    let Some(series) = segment::find_series(&reader.0, Kind::Log, topic)? else { return Ok(None) };
    let Some((shape, offsets)) = reader.offsets::<LogShape>(series, sample)? else { return Ok(None) };
    let (starts, ends) = offsets.split_at(shape.partitions.len());
    Ok(partitions.iter().try_fold((0_i64, 0_i64), |(start, end), id| {
        let index = shape.partitions.binary_search(id).ok()?;
        Some((start.saturating_add(starts[index]), end.saturating_add(ends[index])))
    }))
}
