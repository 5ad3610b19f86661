//! The record layouts of the offsets topic.

use crate::domain::entries::CommitRecord;
use crate::domain::ledger::{ClassicRecord, MemberRecord};
use crate::domain::names::TopicName;
use crate::domain::units::{Offset, PartitionId, Timestamp};
use crate::kafka::reader::{Malformed, Read, Reader};

/// One record. A `None` inside the change is a tombstone for that key alone.
#[derive(Debug, PartialEq)]
pub struct Record<'a> {
    pub group: &'a str,
    pub change: Change<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Change<'a> {
    Commit {
        topic: &'a str,
        partition: PartitionId,
        record: Option<CommitRecord>,
    },
    Classic(Option<ClassicRecord>),
    /// A KIP-848 or streams group came to be, or was removed.
    Modern {
        exists: bool,
    },
    Member {
        id: &'a str,
        record: Option<MemberRecord>,
    },
    Pattern {
        pattern: &'a str,
        topics: Option<Vec<TopicName>>,
    },
    Topology {
        sources: Option<Vec<TopicName>>,
    },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Undecodable<'a> {
    #[error("unknown key type {0}")]
    UnknownType(i16),
    #[error("the key is malformed: {0}")]
    Key(#[from] Malformed),
    /// Carries the tombstone of the same key, since the value before it no longer holds.
    #[error("the value is malformed: {1}")]
    Value(Record<'a>, Malformed),
}

/// Returns `None` for the record types that say nothing about expiry.
pub fn decode<'a>(
    key: &'a [u8],
    value: Option<&[u8]>,
    written_at: Option<Timestamp>,
) -> Result<Option<Record<'a>>, Undecodable<'a>> {
    let mut key = Reader::new(key);
    let key_type = key.i16()?;
    match key_type {
        0..=3 | 5 | 16 | 17 | 19 | 23 => {}
        // Assignments, epochs and share groups.
        4 | 6..=15 | 18 | 20..=22 => return Ok(None),
        _ => return Err(Undecodable::UnknownType(key_type)),
    }
    let group = key.string()?;
    let mut change = match key_type {
        0 | 1 => Change::Commit { topic: key.string()?, partition: PartitionId(key.i32()?), record: None },
        2 => Change::Classic(None),
        3 | 17 => Change::Modern { exists: false },
        5 | 19 => Change::Member { id: key.string()?, record: None },
        16 => Change::Pattern { pattern: key.string()?, topics: None },
        _ => Change::Topology { sources: None },
    };
    match value.map(|value| fill(&mut change, key_type, value, written_at)) {
        Some(Err(error)) => Err(Undecodable::Value(Record { group, change }, error)),
        _ => Ok(Some(Record { group, change })),
    }
}

const UNKNOWN_VERSION: Malformed = Malformed("its version is unknown");

/// Turns a key's tombstone into its value.
fn fill(change: &mut Change<'_>, key_type: i16, value: &[u8], written_at: Option<Timestamp>) -> Read<()> {
    let mut reader = Reader::new(value);
    let version = reader.i16()?;
    let (newest, first_flexible) = if key_type <= 2 { (4, 4) } else { (0, 0) };
    if !(0..=newest).contains(&version) {
        return Err(UNKNOWN_VERSION);
    }
    let reader = &mut reader.flexible(version >= first_flexible);
    match change {
        Change::Commit { record, .. } => *record = Some(commit(reader, version)?),
        Change::Classic(record) => *record = Some(classic_group(reader, version, written_at)?),
        Change::Modern { exists } => *exists = true,
        Change::Member { record, .. } if key_type == 5 => *record = Some(consumer_member(reader)?),
        // A streams member subscribes through the topology.
        Change::Member { record, .. } => *record = Some(MemberRecord::default()),
        Change::Pattern { topics, .. } => *topics = Some(topic_names(reader)?),
        Change::Topology { sources } => *sources = Some(topology_sources(reader)?),
    }
    Ok(())
}

fn commit(reader: &mut Reader<'_>, version: i16) -> Read<CommitRecord> {
    let offset = Offset(reader.i64()?);
    if version >= 3 {
        let _leader_epoch = reader.i32()?;
    }
    let _metadata = reader.opaque_string()?;
    let committed_at = Timestamp(reader.i64()?);
    let expires_at = if version == 1 { Timestamp::from_wire(reader.i64()?) } else { None };
    Ok(CommitRecord { offset, committed_at, expires_at })
}

fn classic_group(
    reader: &mut Reader<'_>,
    version: i16,
    written_at: Option<Timestamp>,
) -> Read<ClassicRecord> {
    let (_protocol_type, generation) = (reader.string()?, reader.i32()?);
    let (_protocol, _leader) = (reader.opaque_string()?, reader.opaque_string()?);
    let state_since = if version >= 2 { Timestamp::from_wire(reader.i64()?) } else { None };
    Ok(ClassicRecord { version, generation, members: reader.count()?, state_since, written_at })
}

fn consumer_member(reader: &mut Reader<'_>) -> Read<MemberRecord> {
    for _instance_rack_client_and_host in 0..4 {
        reader.opaque_string()?;
    }
    let topics = topic_names(reader)?;
    Ok(MemberRecord {
        topics,
        pattern: reader.nullable_string()?.filter(|text| !text.is_empty()).map(str::to_owned),
    })
}

fn topic_names(reader: &mut Reader<'_>) -> Read<Vec<TopicName>> {
    reader.array(|reader| reader.string().map(TopicName::from))
}

fn topology_sources(reader: &mut Reader<'_>) -> Read<Vec<TopicName>> {
    let _epoch = reader.i32()?;
    let subtopologies = reader.structs(|part| {
        let _id = part.string()?;
        let mut sources = topic_names(part)?;
        let _patterns = part.array(Reader::string)?;
        let _changelogs = part.structs(Reader::streams_topic)?;
        let _repartition_sinks = part.array(Reader::string)?;
        sources.extend(part.structs(Reader::streams_topic)?.into_iter().map(TopicName::from));
        let _copartition_groups =
            part.structs(|group| (0..3).try_for_each(|_| group.array(Reader::i16).map(drop)))?;
        Ok(sources)
    })?;
    Ok(subtopologies.concat())
}

#[cfg(test)]
mod tests;
