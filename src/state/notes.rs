//! Notes and acknowledgements, to and from their saved form.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::format as saved;
use crate::domain::ack::{Ack, Cover, Level};
use crate::domain::names::{GroupKey, GroupName, TopicPartition};
use crate::domain::note::Note;
use crate::domain::subject::Subject;
use crate::domain::units::{Offset, PartitionId, Timestamp};
use crate::domain::writes::{Change, OwnWrite};

/// The body of `POST /api/v1/own-writes`.
#[derive(Serialize, Deserialize)]
pub struct Writes {
    pub cluster: Option<String>,
    writes: Vec<saved::OwnWrite>,
}

/// The answer to it.
#[derive(Serialize, Deserialize)]
pub struct Taken {
    pub saved: bool,
    /// Groups that this daemon does not watch. The one that does has not been told.
    pub of_other_shards: BTreeSet<GroupName>,
}

impl Writes {
    /// As many bodies as it takes for none to come near the route's limit.
    pub fn bodies(cluster: Option<&str>, writes: &[OwnWrite]) -> Vec<Self> {
        const CHANGES_PER_PART: usize = 500;
        const BYTES_PER_BODY: usize = 512 << 10;
        let (mut bodies, mut bytes) = (Vec::<Self>::new(), 0);
        for write in writes {
            for changes in write.changes.chunks(CHANGES_PER_PART) {
                let part = save_write(write, changes);
                let size = serde_json::to_vec(&part).map_or(0, |json| json.len());
                match bodies.last_mut().filter(|_| bytes + size <= BYTES_PER_BODY) {
                    Some(body) => body.writes.push(part),
                    None => {
                        bytes = 0;
                        bodies.push(Self { cluster: cluster.map(Into::into), writes: vec![part] });
                    }
                }
                bytes += size;
            }
        }
        bodies
    }

    pub fn groups(&self) -> impl Iterator<Item = GroupKey> {
        self.writes.iter().map(|write| key(&write.group, write.storage))
    }

    pub fn into_note(self) -> Note {
        load(saved::Note::Writes(self.writes))
    }
}

pub(super) fn encode(note: &Note) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&match note {
        Note::Acks(acks) => saved::Note::Acks(acks.iter().map(save_ack).collect()),
        Note::Revoked(acks) => saved::Note::Revoked(acks.iter().map(save_ack).collect()),
        Note::Writes(all) => {
            saved::Note::Writes(all.iter().map(|one| save_write(one, &one.changes)).collect())
        }
    })
}

pub fn decode(bytes: &[u8]) -> serde_json::Result<Note> {
    serde_json::from_slice(bytes).map(load)
}

fn load(note: saved::Note) -> Note {
    match note {
        saved::Note::Acks(acks) => Note::Acks(acks.into_iter().map(load_ack).collect()),
        saved::Note::Revoked(acks) => Note::Revoked(acks.into_iter().map(load_ack).collect()),
        saved::Note::Writes(writes) => Note::Writes(writes.into_iter().map(load_write).collect()),
    }
}

fn save_write(write: &OwnWrite, changes: &[Change]) -> saved::OwnWrite {
    let change = |Change { at, from, to }: &Change| {
        (at.topic.to_string(), at.partition.0, from.map(|from| from.0), to.0)
    };
    saved::OwnWrite {
        id: write.id.clone(),
        action: write.action.into(),
        at: write.at.0,
        group: write.group.name.to_string(),
        storage: write.group.storage.into(),
        changes: changes.iter().map(change).collect(),
    }
}

fn load_write(saved: saved::OwnWrite) -> OwnWrite {
    let change = |(topic, id, from, to): (String, i32, Option<i64>, i64)| Change {
        at: TopicPartition { topic: topic.as_str().into(), partition: PartitionId(id) },
        from: from.map(Offset),
        to: Offset(to),
    };
    OwnWrite {
        id: saved.id,
        action: saved.action.into(),
        at: Timestamp(saved.at),
        group: key(&saved.group, saved.storage),
        changes: saved.changes.into_iter().map(change).collect(),
    }
}

fn key(name: &str, storage: saved::Storage) -> GroupKey {
    GroupKey { name: name.into(), storage: storage.into() }
}

pub(super) fn save_ack(ack: &Ack) -> saved::Ack {
    let time = |time: Option<Timestamp>| time.map(|time| time.0);
    saved::Ack {
        id: ack.id.to_string(),
        reason: ack.reason.to_string(),
        by: ack.by.as_deref().map(Into::into),
        given_at: ack.given_at.0,
        until: time(ack.until),
        subject: match &ack.subject {
            Subject::Cluster => saved::Subject::Cluster,
            Subject::Topic(topic) => saved::Subject::Topic(topic.to_string()),
            Subject::Group(key) => saved::Subject::Group(key.name.to_string(), key.storage.into()),
            Subject::Position(key, topic) => {
                saved::Subject::Position(key.name.to_string(), key.storage.into(), topic.to_string())
            }
            Subject::Hazard(check) => saved::Subject::Hazard((*check).into()),
            Subject::Source(source) => saved::Subject::Source((*source).into()),
        },
        cover: match &ack.cover {
            Cover::Known { kind, level } => saved::Cover::Known {
                kind: kind.to_string(),
                severity: level.severity.into(),
                deadline: time(level.deadline),
                struck_at: time(level.last_struck_at),
                extent: level.extent,
            },
            Cover::Planned { kind } => saved::Cover::Planned { kind: kind.to_string() },
            Cover::Retired => saved::Cover::Retired,
        },
    }
}

pub(super) fn load_ack(saved: saved::Ack) -> Ack {
    Ack {
        id: saved.id.into(),
        reason: saved.reason.into(),
        by: saved.by.map(Into::into),
        given_at: Timestamp(saved.given_at),
        until: saved.until.map(Timestamp),
        subject: match saved.subject {
            saved::Subject::Cluster => Subject::Cluster,
            saved::Subject::Topic(topic) => Subject::Topic(topic.as_str().into()),
            saved::Subject::Group(name, storage) => Subject::Group(key(&name, storage)),
            saved::Subject::Position(name, storage, topic) => {
                Subject::Position(key(&name, storage), topic.as_str().into())
            }
            saved::Subject::Hazard(check) => Subject::Hazard(check.into()),
            saved::Subject::Source(source) => Subject::Source(source.into()),
        },
        cover: match saved.cover {
            saved::Cover::Known { kind, severity, deadline, struck_at, extent } => Cover::Known {
                kind: kind.into(),
                level: Level {
                    severity: severity.into(),
                    deadline: deadline.map(Timestamp),
                    last_struck_at: struck_at.map(Timestamp),
                    extent,
                },
            },
            saved::Cover::Planned { kind } => Cover::Planned { kind: kind.into() },
            saved::Cover::Retired => Cover::Retired,
        },
    }
}
