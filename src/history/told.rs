//! The entries for what commands have told the daemon. No I/O and no clock.

use std::collections::BTreeMap;

use super::chronicle::Entry;
use super::format::{Event, Step};
use crate::domain::ack::{Ack, Ending};
use crate::domain::names::TopicName;
use crate::domain::note::Note;
use crate::domain::spelled::Spelled;
use crate::domain::units::Timestamp;
use crate::domain::writes::{Change, OwnWrite};
use crate::words::utc;

pub fn entries(notes: &[Note], ended: &[(Ack, Ending)], now: Timestamp) -> Vec<Entry> {
    let mut entries = Vec::new();
    for note in notes {
        match note {
            Note::Acks(acks) => entries.extend(acks.iter().filter_map(given)),
            Note::Revoked(acks) => {
                entries.extend(acks.iter().filter_map(|ack| over(ack, "it was taken back", now)))
            }
            Note::Writes(writes) => entries.extend(writes.iter().flat_map(|write| wrote(write, now))),
        }
    }
    entries.extend(ended.iter().filter_map(|(ack, ending)| over(ack, ending.as_str(), now)));
    entries
}

fn given(ack: &Ack) -> Option<Entry> {
    let event = Event::Acknowledged {
        id: ack.id.to_string(),
        cover: ack.cover.as_str().into(),
        kind: ack.cover.kind().map(ToString::to_string),
        reason: ack.reason.to_string(),
        by: ack.by.as_deref().map(Into::into),
        until: ack.until.map(utc),
    };
    entry(ack, ack.given_at, event)
}

fn over(ack: &Ack, because: &str, now: Timestamp) -> Option<Entry> {
    entry(ack, now, Event::AckEnded { id: ack.id.to_string(), because: because.into() })
}

/// Only groups have timelines.
fn entry(ack: &Ack, at: Timestamp, event: Event) -> Option<Entry> {
    Some(Entry { at, group: ack.subject.group()?.clone(), topic: ack.subject.topic().cloned(), event })
}

fn wrote(write: &OwnWrite, now: Timestamp) -> impl Iterator<Item = Entry> {
    let mut topics: BTreeMap<&TopicName, Vec<Step>> = BTreeMap::new();
    for Change { at, from, to } in &write.changes {
        let step = Step { partition: at.partition.0, before: from.map(|from| from.0), after: Some(to.0) };
        topics.entry(&at.topic).or_default().push(step);
    }
    topics.into_iter().map(move |(topic, partitions)| Entry {
        // The writer's clock may be ahead of ours.
        at: write.at.min(now),
        group: write.group.clone(),
        topic: Some(topic.clone()),
        event: Event::Wrote { action: write.action.as_str().into(), id: write.id.clone(), partitions },
    })
}
