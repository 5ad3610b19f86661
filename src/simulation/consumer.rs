//! An application that reads as real clients do, and notes what it skips or reads again.

use std::collections::BTreeMap;

use super::coordinator::{GroupType, Place};
use super::kafka::Kafka;
use super::truth::{Culprit, Harm, Mark, Truth};
use crate::domain::incident::IncidentKind;
use crate::domain::units::{Span, Timestamp};

#[derive(Clone, Debug)]
pub struct Habits {
    /// `Typeless` uses `assign()`.
    pub joins_as: GroupType,
    pub topics: Vec<usize>,
    pub resets_to_latest: bool,
    /// Records from each partition in one tick.
    pub speed: i64,
    pub commit_every: Span,
    /// It commits the last offset that it handled, not the next.
    pub is_one_short: bool,
    /// It commits offsets that have not moved, and its leader epochs, as Java's client does.
    pub is_java: bool,
    pub own_retention: Option<Span>,
    /// A job that stops once it has caught up, and starts again after this long.
    pub rest: Option<Span>,
    /// It deletes the records that it has committed.
    pub purges: bool,
}

#[derive(Clone, Copy, Debug)]
struct Cursor {
    next: i64,
    /// What it would commit, once it has read or reset.
    pending: Option<i64>,
    /// The reset that its next commit will show, and the records that it skipped.
    reset: Option<(Culprit, i64)>,
}

#[derive(Clone, Debug)]
pub struct Consumer {
    pub group: usize,
    pub habits: Habits,
    /// The topics that it reads now, while it runs.
    pub reads: Option<Vec<usize>>,
    pub stuck_until: Timestamp,
    pub starts_at: Option<Timestamp>,
    cursors: BTreeMap<Place, Cursor>,
    committed_at: Timestamp,
}

impl Consumer {
    pub fn new(group: usize, habits: Habits, now: Timestamp) -> Self {
        Self {
            group,
            habits,
            reads: None,
            stuck_until: now,
            starts_at: Some(now),
            cursors: BTreeMap::new(),
            committed_at: now,
        }
    }

    pub fn position(&self, place: Place) -> Option<i64> {
        self.cursors.get(&place).map(|cursor| cursor.next)
    }

    /// Starts it, or rebalances it onto other topics.
    pub fn start(&mut self, topics: Vec<usize>, kafka: &mut Kafka, truth: &mut Truth) {
        truth.tell(kafka.now, Some(self.group), format!("starts on topics {topics:?}"));
        truth.marks.push((kafka.now, Mark::Started(self.group)));
        if self.habits.joins_as != GroupType::Typeless {
            kafka.coordinator.join(self.group, self.habits.joins_as, topics.clone(), kafka.now);
        }
        self.cursors.retain(|place, _| topics.contains(&place.0));
        (self.reads, self.starts_at, self.committed_at) = (Some(topics), None, kafka.now);
    }

    /// Unless it crashes, it commits first.
    pub fn stop(&mut self, crashes: bool, until: Timestamp, kafka: &mut Kafka, truth: &mut Truth) {
        if !crashes {
            self.commit(kafka, truth);
        }
        truth.tell(kafka.now, Some(self.group), if crashes { "crashes" } else { "stops" }.into());
        truth.marks.push((kafka.now, Mark::Stopped(self.group)));
        kafka.coordinator.leave(self.group, kafka.now);
        (self.reads, self.starts_at) = (None, Some(until));
        self.cursors.clear();
    }

    /// Gives the places that it asks to have purged, each with the offset.
    pub fn tick(&mut self, kafka: &mut Kafka, truth: &mut Truth) -> Vec<(Place, i64)> {
        if self.starts_at.is_some_and(|at| at <= kafka.now) {
            self.start(self.habits.topics.clone(), kafka, truth);
        }
        let Some(topics) = self.reads.as_ref().filter(|_| self.stuck_until <= kafka.now) else {
            return Vec::new();
        };
        let places = kafka.places(topics);
        places
            .iter()
            .filter(|place| kafka.is_online(**place))
            .for_each(|place| self.read(*place, kafka, truth));
        let has_read_all = |place: &Place| {
            self.position(*place).is_some_and(|next| kafka.log(*place).next_record(next).is_none())
        };
        match self.habits.rest.filter(|_| places.iter().all(has_read_all)) {
            Some(rest) => self.stop(false, kafka.now + rest, kafka, truth),
            None if kafka.now - self.committed_at >= self.habits.commit_every => self.commit(kafka, truth),
            None => return Vec::new(),
        }
        let committed = |place: Place| Some((place, kafka.coordinator.offset(self.group, place)?));
        places.into_iter().filter(|_| self.habits.purges).filter_map(committed).collect()
    }

    fn read(&mut self, place: Place, kafka: &Kafka, truth: &mut Truth) {
        let (log, stored) = (kafka.log(place), kafka.coordinator.groups[self.group].commits.get(&place));
        let last_commit = truth.last_commit(self.group, place).filter(|commit| *commit <= log.end);
        let unhandled = truth.unhandled.entry((self.group, place)).or_insert(log.start);
        let resumed = stored.map(|stored| {
            // A client that knows epochs finds the cut by itself.
            let cut = stored
                .epoch
                .and_then(|epoch| log.epoch_ends.get(epoch as usize))
                .filter(|cut| **cut >= log.start);
            Cursor {
                next: cut.map_or(stored.offset, |cut| stored.offset.min(*cut)),
                pending: None,
                reset: None,
            }
        });
        let known = self.cursors.get(&place).copied().or(resumed);
        let mut cursor =
            known.filter(|cursor| (log.start..=log.end).contains(&cursor.next)).unwrap_or_else(|| {
                let next = if self.habits.resets_to_latest { log.end } else { log.start };
                let culprit = if known.is_some() { Culprit::OutOfRange } else { Culprit::NoCommit };
                let skipped = log.records((*unhandled).max(log.start).max(last_commit.unwrap_or(0))..next);
                Cursor { next, pending: self.habits.is_java.then_some(next), reset: Some((culprit, skipped)) }
            });
        let next = log.after_reading(cursor.next, self.habits.speed);
        if next > cursor.next {
            (cursor.next, cursor.pending) = (next, Some(next - i64::from(self.habits.is_one_short)));
        } else if self.habits.is_java && !self.habits.is_one_short {
            cursor.pending = Some(next);
        }
        *unhandled = next.max(*unhandled);
        self.cursors.insert(place, cursor);
    }

    fn commit(&mut self, kafka: &mut Kafka, truth: &mut Truth) {
        self.committed_at = kafka.now;
        for (&place, cursor) in &mut self.cursors {
            let Some(offset) = cursor.pending.take() else { continue };
            let (before, log) = (truth.last_commit(self.group, place), kafka.log(place));
            let epoch = (self.habits.is_java && kafka.has_epochs() && self.habits.own_retention.is_none())
                .then(|| log.epoch_before(offset));
            let harm = |kind, culprit, size| Harm {
                kind,
                culprit,
                at: kafka.now,
                group: self.group,
                place,
                before,
                after: Some(offset),
                size,
            };
            match (cursor.reset.take(), before) {
                (reset, Some(before)) if offset < before => {
                    let culprit = reset.map_or(Culprit::Election, |(culprit, _)| culprit);
                    truth.harm(harm(IncidentKind::Rewound, culprit, before - offset));
                }
                (Some((culprit, skipped @ 1..)), _) => {
                    truth.harm(harm(IncidentKind::Skipped, culprit, skipped))
                }
                _ => {}
            }
            // What struck it before this commit shows only now.
            let outside = |kind, culprit, edge: i64| Harm {
                before: Some(offset),
                after: Some(edge),
                ..harm(kind, culprit, (offset - edge).abs())
            };
            if offset > log.end {
                truth.harm(outside(
                    IncidentKind::Diverged,
                    Culprit::Election,
                    log.epoch_ends.last().copied().unwrap_or(0),
                ));
            } else if offset < log.start && kafka.coordinator.offset(self.group, place).is_none() {
                truth.harm(outside(IncidentKind::Overtaken, Culprit::Purge, log.start));
            }
            kafka.coordinator.commit(
                self.group,
                place,
                (offset, epoch),
                self.habits.own_retention,
                kafka.now,
            );
        }
        truth.follow_commits(kafka);
    }

    /// The leader has changed, and its log ends at `end`.
    pub fn follow_cut(&mut self, place: Place, end: i64, knows_epochs: bool) {
        if let Some(cursor) = self
            .cursors
            .get_mut(&place)
            .filter(|cursor| cursor.next > end && knows_epochs && self.habits.is_java)
        {
            (cursor.next, cursor.pending) = (end, Some(end));
        }
    }

    pub fn forget(&mut self, topic: usize) {
        self.cursors.retain(|place, _| place.0 != topic);
    }
}
