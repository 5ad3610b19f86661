//! A sample of the store, and what has befallen its logs. No I/O and no clock.

use std::sync::Arc;

use super::format::{GroupShape, Kind, LogShape, Mishap, PositionShape};
use super::{pack, segment};
use crate::domain::incident::{Cut, Proof};
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::units::{PartitionId, Timestamp};
use crate::store::Store;
use crate::store::commit::{CommitRow, Divergence};
use crate::store::commits::GroupRow;
use crate::store::partitions::TopicRow;

pub struct Sample {
    /// Every commit in it was read by then.
    pub at: Timestamp,
    pub cluster_id: Option<Arc<str>>,
    pub series: Vec<Series>,
}

pub struct Series {
    pub kind: Kind,
    pub name: String,
    pub shape: Vec<u8>,
    pub offsets: Vec<i64>,
}

/// A mishap, and when it was noticed.
#[derive(Clone, Debug)]
pub struct Notice {
    pub at: Timestamp,
    pub topic: TopicName,
    /// `None` for all of them.
    pub partition: Option<PartitionId>,
    pub mishap: Mishap,
}

pub fn sample(store: &Store, at: Timestamp) -> Sample {
    let logs = store.topics.iter().filter(|(_, topic)| topic.missing_since.is_none());
    let groups = store.groups.iter().map(|(key, row)| group(store, key, row, at));
    let series = groups.chain(logs.map(|(name, topic)| log(name, topic)));
    Sample {
        at,
        cluster_id: store.cluster_id.clone(),
        series: series.filter(|one| !one.offsets.is_empty()).collect(),
    }
}

fn log(name: &str, topic: &TopicRow) -> Series {
    let read = || (0..).zip(&topic.partitions).filter_map(|(id, log)| Some((id, log.last?)));
    let shape =
        LogShape { id: topic.id.map(|id| id.as_u128()), partitions: read().map(|(id, _)| id).collect() };
    let mut offsets = Vec::with_capacity(2 * shape.partitions.len());
    offsets.extend(read().map(|(_, last)| last.start.0).chain(read().map(|(_, last)| last.end.0)));
    Series { kind: Kind::Log, name: name.into(), shape: pack::value(&shape), offsets }
}

fn group(store: &Store, key: &GroupKey, row: &GroupRow, at: Timestamp) -> Series {
    let count = row.positions.values().map(|position| position.commits.len()).sum();
    let (mut positions, mut offsets) = (Vec::new(), Vec::with_capacity(count));
    for (topic, position) in row.positions.iter().filter(|(_, position)| !position.commits.is_empty()) {
        let commits = || position.commits.iter();
        let astray = |known: CommitRow| Some((known.commit.partition.0, astray(store, key, topic, &known)?));
        offsets.extend(commits().map(|known| known.commit.offset.0));
        positions.push(PositionShape {
            topic: topic.to_string(),
            partitions: commits().map(|known| known.commit.partition.0).collect(),
            astray: commits().filter_map(astray).collect(),
        });
    }
    let read_at = row.read_at.filter(|_| row.assessed_at != Some(at)).map(|time| time.0);
    let shape = pack::value(&GroupShape { read_at, positions });
    Series { kind: segment::kind(key.storage), name: key.name.to_string(), shape, offsets }
}

/// A commit can outlive the log that it was made in, and be sampled afterwards.
fn astray(store: &Store, key: &GroupKey, topic: &str, known: &CommitRow) -> Option<Mishap> {
    let id = known.commit.partition;
    match known.divergence {
        _ if known.is_stale => Some(Mishap::Recreated),
        Divergence::At(offset) => Some(Mishap::CutAt(offset.0)),
        _ if known.known_cut => {
            let evidence = store.evidence.get(key).and_then(|topics| topics.get(topic));
            let filed =
                evidence.and_then(|evidence| evidence.losses(id).rev().find_map(|(_, loss)| loss.cut));
            filed.or_else(|| Some(store.log(topic, id)?.cut()?.0)).map(mishap)
        }
        _ => None,
    }
}

fn mishap(Cut { offset, proof }: Cut) -> Mishap {
    match proof {
        Proof::Epoch => Mishap::CutAt(offset.0),
        Proof::End => Mishap::CutAtOrBelow(offset.0),
        Proof::None => Mishap::EndedAt(offset.0),
    }
}

/// The latest mishap of each log.
pub fn notices(store: &Store) -> impl Iterator<Item = Notice> {
    store.topics.iter().flat_map(|(name, topic)| {
        let notice = |at, partition, mishap| Notice { at, topic: name.clone(), partition, mishap };
        let cuts = topic.partitions.iter().enumerate().filter_map(move |(index, log)| {
            log.cut().map(|(cut, at)| notice(at, Some(PartitionId::from_index(index)), mishap(cut)))
        });
        topic.recreated_at.map(|at| notice(at, None, Mishap::Recreated)).into_iter().chain(cuts)
    })
}
