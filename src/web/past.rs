//! The JSON of `/api/v1/offsets`, which the commands read back.

use serde::{Deserialize, Serialize};

use crate::domain::incident::{Cut, Proof};
use crate::domain::names::{GroupKey, GroupName, Storage, TopicName, TopicPartition};
use crate::domain::past::{LogFate, Past, PastCommit};
use crate::domain::units::{Offset, PartitionId};
use crate::words::{from_seconds, printable, seconds};

#[derive(Serialize, Deserialize)]
pub struct Offsets {
    cluster_id: Option<String>,
    pub zookeeper_chroot: String,
    items: Vec<Position>,
    warnings: Vec<String>,
    gaps: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Position {
    group: GroupName,
    storage: Storage,
    topic: TopicName,
    partitions: Vec<Commit>,
}

#[derive(Serialize, Deserialize)]
struct Commit {
    partition: PartitionId,
    offset: Offset,
    timestamp_seconds: f64,
    start: Option<Offset>,
    log: Log,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Log {
    Same,
    Recreated,
    CutAt(Offset),
    CutAtOrBelow(Offset),
    EndedAt(Offset),
}

impl Offsets {
    pub fn new(past: Past, zookeeper_chroot: String) -> Self {
        let commit = |commit: &PastCommit| Commit {
            partition: commit.at.partition,
            offset: commit.offset,
            timestamp_seconds: seconds(commit.seen_at),
            start: past.starts.get(&commit.at).copied(),
            log: match commit.since_then {
                LogFate::Same => Log::Same,
                LogFate::Recreated => Log::Recreated,
                LogFate::Cut(Cut { offset, proof: Proof::Epoch }) => Log::CutAt(offset),
                LogFate::Cut(Cut { offset, proof: Proof::End }) => Log::CutAtOrBelow(offset),
                LogFate::Cut(Cut { offset, proof: Proof::None }) => Log::EndedAt(offset),
            },
        };
        let position = |commits: &[PastCommit]| Position {
            group: commits[0].group.name.clone(),
            storage: commits[0].group.storage,
            topic: commits[0].at.topic.clone(),
            partitions: commits.iter().map(commit).collect(),
        };
        let items = past.positions().map(position).collect();
        Self {
            cluster_id: past.cluster_id,
            zookeeper_chroot,
            items,
            warnings: past.warnings,
            gaps: past.gaps,
        }
    }
}

impl From<Offsets> for Past {
    fn from(Offsets { cluster_id, items, warnings, gaps, .. }: Offsets) -> Self {
        let safe = |texts: Vec<String>| texts.iter().map(|text| printable(text)).collect();
        let mut past = Self { cluster_id, warnings: safe(warnings), gaps: safe(gaps), ..Self::default() };
        for Position { group, storage, topic, partitions } in items {
            for Commit { partition, offset, timestamp_seconds, start, log } in partitions {
                let at = TopicPartition::new(&topic, partition);
                past.starts.extend(start.map(|start| (at.clone(), start)));
                past.commits.push(PastCommit {
                    group: GroupKey { name: group.clone(), storage },
                    at,
                    offset,
                    seen_at: from_seconds(timestamp_seconds),
                    since_then: match log {
                        Log::Same => LogFate::Same,
                        Log::Recreated => LogFate::Recreated,
                        Log::CutAt(offset) => LogFate::Cut(Cut { offset, proof: Proof::Epoch }),
                        Log::CutAtOrBelow(offset) => LogFate::Cut(Cut { offset, proof: Proof::End }),
                        Log::EndedAt(offset) => LogFate::Cut(Cut { offset, proof: Proof::None }),
                    },
                });
            }
        }
        past
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::units::Timestamp;

    #[test]
    fn the_past_is_the_same_on_the_other_side() {
        let cuts = [Proof::None, Proof::End, Proof::Epoch]
            .map(|proof| LogFate::Cut(Cut { offset: Offset(3), proof }));
        let commit = |(index, since_then): (i32, LogFate)| PastCommit {
            group: GroupKey {
                name: "a,\"b\n".into(),
                storage: [Storage::Kafka, Storage::Zookeeper][index as usize / 3],
            },
            at: TopicPartition::new(&"t".into(), PartitionId(index)),
            offset: Offset(i64::MAX - i64::from(index)),
            seen_at: Timestamp(1_800_000_000_001 + i64::from(index)),
            since_then,
        };
        let past = Past {
            cluster_id: Some("c".into()),
            commits: (0..)
                .zip([LogFate::Same, LogFate::Recreated].into_iter().chain(cuts))
                .map(commit)
                .collect(),
            warnings: vec!["w".into()],
            gaps: vec!["g".into()],
            starts: [(TopicPartition::new(&"t".into(), PartitionId(1)), Offset(2))].into(),
        };
        let json = serde_json::to_string(&Offsets::new(past.clone(), String::new())).unwrap();
        assert_eq!(Past::from(serde_json::from_str::<Offsets>(&json).unwrap()), past);
    }
}
