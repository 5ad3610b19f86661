//! The harm that is really coming, by the model's own account.

use std::collections::BTreeMap;

use super::coordinator::Place;
use super::log::RECORD_BYTES;
use super::world::{OFFSETS_RETENTION, World};
use crate::domain::units::Span;

/// The exporter's bounds and polls may be early by this much.
const SLACK: Span = Span::seconds(45);
const PAGE_RATIO: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default)]
pub struct Danger {
    pub expires: bool,
    /// Retention is near unread records.
    pub is_near: bool,
    /// And the consumer is stopped, stuck, or no faster than the producer.
    pub is_overtaking: bool,
    /// How long records have waited at a commit that has not moved.
    pub has_stood: Span,
}

pub fn all(world: &World) -> BTreeMap<(usize, usize), Danger> {
    let (kafka, mut dangers) = (&world.kafka, BTreeMap::<_, Danger>::new());
    for (group, state) in kafka.coordinator.groups.iter().enumerate() {
        for (&place, stored) in &state.commits {
            let (danger, consumer) = (dangers.entry((group, place.0)).or_default(), &world.consumers[group]);
            let deadline = kafka.coordinator.deadline(group, place);
            danger.expires |= deadline
                .is_some_and(|deadline| deadline - kafka.now < OFFSETS_RETENTION.scaled(PAGE_RATIO) + SLACK);
            let log = kafka.log(place);
            let Some(next) = log.next_record(stored.offset.max(log.start)) else { continue };
            let is_reading = consumer.position(place).is_some()
                && consumer.stuck_until <= kafka.now
                && kafka.is_online(place);
            let is_near = is_near(world, place, next);
            danger.is_near |= is_near;
            danger.is_overtaking |=
                is_near && !(is_reading && consumer.habits.speed > 2 * world.producers[place.0].rate);
            let moved_at = world
                .truth
                .commits
                .get(&(group, place))
                .and_then(|history| history.last())
                .map_or(kafka.now, |(at, _)| *at);
            if log.next_record(next + 1).is_some() || !consumer.habits.is_one_short {
                danger.has_stood = danger.has_stood.max(kafka.now - moved_at);
            }
        }
    }
    dangers
}

fn is_near(world: &World, place: Place, next: i64) -> bool {
    let (log, limits, now) = (world.kafka.log(place), world.kafka.topics[place.0].limits, world.kafka.now);
    let by_time = limits
        .retention
        .zip(log.written(next))
        .is_some_and(|(retention, written)| written + retention - now < retention.scaled(PAGE_RATIO) + SLACK);
    // The exporter counts deleted records of the first segment into the size of the rest.
    let unread = (log.end - next) as f64 * log.bytes() as f64 / (log.end - log.start).max(1) as f64;
    by_time
        || limits
            .bytes
            .is_some_and(|bytes| unread.max(((log.end - next) * RECORD_BYTES) as f64) > bytes as f64 * 0.7)
}
