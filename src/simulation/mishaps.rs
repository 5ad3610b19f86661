//! What goes wrong, and what administrators do.

use super::coordinator::{GROUPS, GroupType, Place, TOPICS};
use super::exporter::Request;
use super::truth::{Culprit, Mark, named};
use super::world::{World, one_in, pick};
use crate::domain::incident::IncidentKind;
use crate::domain::units::Span;

impl World {
    pub fn mishap(&mut self) {
        self.pass(Span(1));
        let (group, places) = (self.rng.usize(..GROUPS.len()), self.kafka.places(&[0, 1]));
        let place = pick(&mut self.rng, &places);
        match (self.rng.u32(..24), self.consumers[group].reads.is_some()) {
            (0..=5, true) => {
                let until = if self.rng.bool() { self.later(0.1, 3.0) } else { self.later(8.0, 22.0) };
                self.consumers[group].stop(self.rng.bool(), until, &mut self.kafka, &mut self.truth);
            }
            (6..=7, true) => {
                self.consumers[group].stuck_until = self.later(1.0, 14.0);
                self.tell(
                    Some(group),
                    format!(
                        "is stuck for {}",
                        crate::words::span(self.consumers[group].stuck_until - self.kafka.now)
                    ),
                );
            }
            (8, true) => self.drop_topic(group),
            (9, true) => self.retry(group),
            (0..=6, false) => self.reset(group),
            (7..=9, false) => {
                self.tell(Some(group), "is deleted".into());
                self.mark(Mark::Deleted(group));
                self.kafka.coordinator.delete(group, |_| true, self.kafka.now);
            }
            (10..=11, _) => self.purge(place),
            (12..=14, _) => self.elect(place),
            (15, _) => {
                self.tell(None, format!("topic {} gets a partition", TOPICS[place.0]));
                self.kafka.topics[place.0].logs.push(Default::default());
            }
            (16, _) => self.recreate(place.0),
            (17..=18, _) => self.silence(place.0),
            (19, _) if self.kafka.is_online(place) => self.burst(place),
            (20, _) => {
                self.kafka.topics[place.0].hidden_until = self.later(0.3, 3.0);
                self.tell(None, format!("an ACL hides topic {}", TOPICS[place.0]));
            }
            _ => {
                let failing = (
                    pick(&mut self.rng, &[Request::Metadata, Request::Groups, Request::Tail]),
                    self.later(0.3, 3.0),
                );
                self.tell(
                    None,
                    format!("{:?} fails for {}", failing.0, crate::words::span(failing.1 - self.kafka.now)),
                );
                self.failing.push(failing);
            }
        }
        self.pass(Span(1));
    }

    fn drop_topic(&mut self, group: usize) {
        let consumer = &mut self.consumers[group];
        if consumer.habits.topics.len() > 1 && consumer.habits.joins_as != GroupType::Typeless {
            consumer.start(vec![group], &mut self.kafka, &mut self.truth);
            self.mark(Mark::Dropped(group, 1 - group));
        }
    }

    /// After a rebalance, librdkafka sends an old commit again.
    fn retry(&mut self, group: usize) {
        let (consumer, now) = (&mut self.consumers[group], self.kafka.now);
        let Some(topics) = consumer.reads.clone().filter(|_| consumer.habits.joins_as != GroupType::Typeless)
        else {
            return;
        };
        consumer.start(topics.clone(), &mut self.kafka, &mut self.truth);
        for place in self.kafka.places(&topics) {
            let (old, current) = (
                self.truth.commit_at(group, place, now - Span::seconds(10)),
                self.kafka.coordinator.offset(group, place),
            );
            if let Some((old, current)) = old.zip(current).filter(|(old, current)| old < current) {
                self.tell(
                    Some(group),
                    format!("retries {old} on {}, and then commits {current} again", named(place)),
                );
                self.mark(Mark::Retried(group));
                [old, current].into_iter().for_each(|offset| {
                    self.kafka.coordinator.commit(group, place, (offset, None), None, now)
                });
            }
        }
    }

    /// To the start, to the end, or to somewhere between.
    fn reset(&mut self, group: usize) {
        let share = pick(&mut self.rng, &[0.0, 0.5, 1.0, 1.0]);
        self.tell(Some(group), format!("is reset to {share} of its logs"));
        self.mark(Mark::Reset(group));
        let places: Vec<Place> = self.kafka.coordinator.groups[group].commits.keys().copied().collect();
        for place in places {
            let (log, before) = (self.kafka.log(place), self.kafka.coordinator.offset(group, place).unwrap());
            let offset = log.start + ((log.end - log.start) as f64 * share) as i64;
            let unhandled =
                self.truth.unhandled.get(&(group, place)).map_or(before, |next| before.max(*next));
            let skipped = log.records(unhandled.max(log.start)..offset);
            let change = (before, Some(offset));
            if offset < before {
                self.harm(
                    IncidentKind::Rewound,
                    Culprit::Administrator,
                    (group, place),
                    change,
                    before - offset,
                );
            } else if skipped > 0 {
                self.harm(IncidentKind::Skipped, Culprit::Administrator, (group, place), change, skipped);
            }
            self.kafka.coordinator.commit(group, place, (offset, None), None, self.kafka.now);
        }
    }

    fn purge(&mut self, place: Place) {
        let log = self.kafka.log(place);
        let start = if one_in(&mut self.rng, 3) { log.end } else { self.rng.i64(log.start..=log.end) };
        if !self.kafka.topics[place.0].limits.is_compacted {
            self.tell(None, format!("{} is purged to {start}", named(place)));
            self.delete_before(place, start, Culprit::Purge);
        }
    }

    fn elect(&mut self, place: Place) {
        let log = self.kafka.log(place);
        let behind = if self.rng.bool() { 0 } else { self.rng.i64(1..=30) * self.producers[place.0].rate };
        let (old_end, end) = (log.end, log.start.max(log.end - behind));
        self.tell(None, format!("{} elects a leader that has {end} of {old_end}", named(place)));
        if end < old_end {
            self.mark(Mark::Cut(place));
        }
        for group in 0..GROUPS.len() {
            if let Some(commit) =
                self.kafka.coordinator.offset(group, place).filter(|commit| *commit > end && end < old_end)
            {
                self.harm(
                    IncidentKind::Diverged,
                    Culprit::Election,
                    (group, place),
                    (commit, Some(end)),
                    commit - end,
                );
            }
            self.consumers[group].follow_cut(place, end, self.kafka.has_epochs());
            self.truth.unhandled.entry((group, place)).and_modify(|next| *next = end.min(*next));
        }
        let until = if self.rng.bool() { self.later(0.0, 1.5) } else { self.kafka.now };
        let log = self.kafka.log_mut(place);
        log.elect(end);
        log.offline_until = until;
    }

    fn recreate(&mut self, topic: usize) {
        self.tell(None, format!("topic {} is recreated", TOPICS[topic]));
        self.mark(Mark::Recreated(topic));
        self.kafka.recreate(topic);
        self.consumers.iter_mut().for_each(|consumer| consumer.forget(topic));
        self.truth.unhandled.retain(|(_, place), _| place.0 != topic);
    }
}
