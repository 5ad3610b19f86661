//! Tells what has changed in the store since the last cycle. No I/O and no clock.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use super::capture::{self, Notice};
use super::format::{self, Event, Mishap, Step};
use crate::domain::incident::{Incident, IncidentKind, Loss};
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::spelled::Spelled;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::{PartitionId, Timestamp};
use crate::store::Store;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub at: Timestamp,
    pub group: GroupKey,
    pub topic: Option<TopicName>,
    pub event: Event,
}

#[derive(Default)]
pub struct News {
    pub entries: Vec<Entry>,
    pub notices: Vec<Notice>,
}

impl News {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.notices.is_empty()
    }

    fn tell(&mut self, at: Timestamp, group: &GroupKey, topic: Option<&TopicName>, event: Event) {
        self.entries.push(Entry { at, group: group.clone(), topic: topic.cloned(), event });
    }
}

/// The number tells apart incidents that are alike in the rest.
type IncidentKey = (GroupKey, TopicName, IncidentKind, Timestamp, usize);

/// What has been told.
#[derive(Default)]
pub struct Chronicle {
    members: BTreeMap<GroupKey, Option<usize>>,
    verdicts: BTreeMap<(Subject, Arc<str>), Severity>,
    /// How many partitions each has struck, and whether it is open.
    incidents: BTreeMap<IncidentKey, (usize, bool)>,
    mishaps: BTreeSet<(TopicName, Option<PartitionId>, Timestamp)>,
    missing_topics: Vec<TopicName>,
}

impl Chronicle {
    /// Goes on from a saved store, whose verdicts and incidents an earlier process has told.
    pub fn after(store: &Store) -> Self {
        let (mut chronicle, told) = (Self::default(), &mut News::default());
        chronicle.follow_incidents(store, Timestamp::default(), told);
        chronicle.follow_verdicts(store, Timestamp::default(), told);
        chronicle
    }

    pub fn news(&mut self, store: &Store, now: Timestamp) -> News {
        let mut news = News::default();
        self.follow_logs(store, now, &mut news);
        self.follow_members(store, now, &mut news);
        self.follow_incidents(store, now, &mut news);
        self.follow_verdicts(store, now, &mut news);
        news
    }

    fn follow_logs(&mut self, store: &Store, now: Timestamp, news: &mut News) {
        let told = take(&mut self.mishaps);
        for notice in capture::notices(store) {
            let key = (notice.topic.clone(), notice.partition, notice.at);
            news.notices.extend((!told.contains(&key)).then_some(notice));
            self.mishaps.insert(key);
        }
        // The store has forgotten a deleted topic, and will not know the next of that name for a new one.
        let forgotten = self.missing_topics.drain(..).filter(|topic| !store.topics.contains_key(topic));
        news.notices.extend(forgotten.map(|topic| Notice {
            at: now,
            topic,
            partition: None,
            mishap: Mishap::Recreated,
        }));
        let missing = store.topics.iter().filter(|(_, topic)| topic.missing_since.is_some());
        self.missing_topics.extend(missing.map(|(name, _)| name.clone()));
    }

    fn follow_members(&mut self, store: &Store, now: Timestamp, news: &mut News) {
        for (key, group) in store.groups.iter().filter(|(_, group)| group.assessed_at == Some(now)) {
            let event = match (self.members.get(key), group.members) {
                (None, members) | (Some(None), members @ Some(_)) => Event::Seen { members },
                (Some(&Some(from)), Some(to)) if from != to => Event::Members { from, to },
                _ => continue,
            };
            self.members.insert(key.clone(), group.members);
            news.tell(now, key, None, event);
        }
        self.members.retain(|key, _| {
            let is_there = store.groups.contains_key(key);
            if !is_there {
                news.tell(now, key, None, Event::Gone);
            }
            is_there
        });
    }

    fn follow_verdicts(&mut self, store: &Store, now: Timestamp, news: &mut News) {
        let mut told = take(&mut self.verdicts);
        for (kind, latches) in &store.latches {
            for (subject, latch) in latches {
                let Some(group) = subject.group() else { continue };
                let key = (subject.clone(), Arc::clone(kind));
                if told.remove(&key) != Some(latch.severity) {
                    let (kind, severity) = (kind.to_string(), latch.severity.as_str().into());
                    news.tell(now, group, subject.topic(), Event::Verdict { kind, severity });
                }
                self.verdicts.insert(key, latch.severity);
            }
        }
        for (subject, kind) in told.into_keys() {
            if let Some(group) = subject.group() {
                news.tell(now, group, subject.topic(), Event::VerdictEnded { kind: kind.to_string() });
            }
        }
    }

    fn follow_incidents(&mut self, store: &Store, now: Timestamp, news: &mut News) {
        let told = take(&mut self.incidents);
        let positions =
            store.evidence.iter().flat_map(|(group, topics)| topics.iter().map(move |one| (group, one)));
        for (group, (topic, evidence)) in positions {
            for incident in &evidence.incidents {
                let mut key = (group.clone(), topic.clone(), incident.kind, incident.at, 0);
                while self.incidents.contains_key(&key) {
                    key.4 += 1;
                }
                let mut tell = |at, event: fn(format::Incident) -> Event| {
                    news.tell(at, group, Some(topic), event(describe(store, group, topic, incident)));
                };
                let before = told.get(&key);
                match before {
                    None => tell(incident.at, Event::IncidentOpened),
                    Some((struck, _)) if incident.losses.len() > *struck => tell(now, Event::IncidentSpread),
                    Some(_) => {}
                }
                if let Some(at) = incident.closed_at.filter(|_| before.is_none_or(|(_, was_open)| *was_open))
                {
                    tell(at, Event::IncidentClosed);
                }
                self.incidents.insert(key, (incident.losses.len(), incident.is_open()));
            }
        }
    }
}

/// With the commits from before it, and those of now.
fn describe(store: &Store, group: &GroupKey, topic: &str, incident: &Incident) -> format::Incident {
    let position = store.groups.get(group).and_then(|group| group.positions.get(topic));
    let step = |loss: &Loss| Step {
        partition: loss.partition.0,
        before: Some(loss.before.0),
        after: position
            .and_then(|position| position.commit(loss.partition))
            .map(|known| known.commit.offset.0),
    };
    format::Incident {
        kind: incident.kind.as_str().into(),
        certain: incident.is_certain,
        offsets: incident.offsets(),
        partitions: incident.losses.iter().map(step).collect(),
    }
}
