//! An operator's commands, tried on copies of the world: cut off at any point, raced by consumers, and
//! then run again or undone.

use std::collections::BTreeMap;

use super::coordinator::{GROUPS, Place};
use super::desk::{self, Desk};
use super::kafka::Kafka;
use super::rules::Ruling;
use super::world::{OFFSETS_RETENTION, World};
use crate::domain::past::LogFate;
use crate::domain::snapshot::{Partition, Topic, Topics};
use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::writes::Action;
use crate::repair::apply::Outcome;
use crate::repair::hold::{hold, release};
use crate::repair::restore::{Wish, restore};

type Offsets = BTreeMap<Place, i64>;

pub fn run(world: &World) -> Vec<(&'static str, usize, Timestamp, Ruling)> {
    let mut rulings = Vec::new();
    for group in (0..GROUPS.len()).filter(|group| world.kafka.coordinator.groups[*group].member.is_none()) {
        let mut note = |kind, ruling: Option<Ruling>| {
            rulings.extend(ruling.map(|ruling| (kind, group, world.kafka.now, ruling)))
        };
        let mut copy = world.clone();
        for (kind, action) in [("hold", Action::Hold), ("release", Action::Release)] {
            let mut desk = Desk::eventful(&mut copy);
            keep(&mut desk, action, group);
            note(kind, desk.moved_nothing(group));
            note(kind, lasts(&mut copy, action, group));
        }
        note("undo", is_undone(&mut world.clone(), group));
    }
    rulings
}

pub fn offsets(kafka: &Kafka, group: usize) -> Offsets {
    kafka.coordinator.groups[group].commits.iter().map(|(place, stored)| (*place, stored.offset)).collect()
}

pub fn keep(desk: &mut Desk<'_>, action: Action, group: usize) -> Option<Outcome> {
    desk.command((action, group), |standing, terms| match action {
        Action::Hold => hold(&desk::key(group), standing, |_| true, terms),
        _ => release(&desk::key(group), standing, |_| true, terms),
    })
}

pub fn set(desk: &mut Desk<'_>, group: usize, offsets: &Offsets) -> Option<Outcome> {
    let topic = |index: usize| {
        let logs = desk.world.kafka.topics[index].logs.iter();
        let partitions = logs.map(|log| Partition {
            start: Ok(Offset(log.start)),
            end: Ok(Offset(log.end)),
            ..Partition::unread(None, None)
        });
        (desk::partition((index, 0)).topic, Topic { partitions: partitions.collect(), ..Topic::default() })
    };
    let topics = Topics::from([0, 1].map(topic));
    let wish = |(place, offset): (&Place, &i64)| {
        (desk::partition(*place), Wish::offset(Offset(*offset), LogFate::Same))
    };
    let wishes = offsets.iter().map(wish).collect();
    desk.command((Action::Restore, group), |standing, terms| {
        restore(&desk::key(group), standing, &wishes, &topics, terms).map(|(step, _)| step)
    })
}

/// Run again in peace, a hold outlasts any rest, and a release leaves a whole retention period and no more.
fn lasts(world: &mut World, action: Action, group: usize) -> Option<Ruling> {
    let is_held = |world: &World, place| {
        world.kafka.coordinator.deadline(group, place) > Some(world.kafka.now + Span::hours(1000))
    };
    let mut concerned = offsets(&world.kafka, group);
    concerned.retain(|place, _| action == Action::Hold || is_held(world, *place));
    let due = world.kafka.coordinator.clone().sweep(world.kafka.now + Span::seconds(1));
    if due.iter().any(|(of, ..)| *of == group)
        || keep(&mut Desk::quiet(world), action, group)?.is_err()
        || concerned.is_empty()
    {
        return None;
    }
    let least = if action == Action::Hold { Span::hours(1000) } else { OFFSETS_RETENTION - Span::seconds(1) };
    let mut later = world.kafka.clone();
    later.coordinator.sweep(later.now + least);
    let found = offsets(&later, group);
    let is_wrong = |(place, offset): &(&Place, &i64)| {
        found.get(place) != Some(offset) || (action == Action::Release && is_held(world, **place))
    };
    Some(
        concerned
            .iter()
            .find(is_wrong)
            .map_or(Ruling::Right, |(place, _)| Ruling::Wrong(format!("{action:?} fails {place:?}"))),
    )
}

/// Whatever a restore has done by the time that it is cut off, its journal takes that back.
fn is_undone(world: &mut World, group: usize) -> Option<Ruling> {
    let before = offsets(&world.kafka, group);
    let middle =
        |place: &Place| (*place, world.kafka.log(*place).start.midpoint(world.kafka.log(*place).end));
    let wishes = before.keys().map(middle).collect();
    let mut desk = Desk::eventful(world);
    let began = desk.world.kafka.now;
    set(&mut desk, group, &wishes);
    let rows = desk.journal.iter().flat_map(|recommit| &recommit.rows);
    let journaled =
        rows.filter_map(|row| Some((desk::place(&row.at), row.before.as_ref()?.value.offset.0))).collect();
    let has_run = world.truth.was_running(group, began)
        || world.truth.last_mark(super::truth::Mark::Started(group), Timestamp(i64::MAX)) >= Some(began);
    let has_expired =
        world.truth.harms.iter().any(|harm| harm.at >= began && harm.group == group && harm.after.is_none());
    let due = world.kafka.coordinator.clone().sweep(world.kafka.now + Span::seconds(1));
    if has_run
        || has_expired
        || !due.is_empty()
        || before.is_empty()
        || set(&mut Desk::quiet(world), group, &journaled)?.is_err()
    {
        return None;
    }
    let found = offsets(&world.kafka, group);
    // What retention has taken since cannot be gone back to.
    let is_back = |(place, offset): (&Place, &i64)| {
        found
            .get(place)
            .is_some_and(|now| now == offset || (now > offset && *now <= world.kafka.log(*place).start))
    };
    Some(if before.iter().all(is_back) {
        Ruling::Right
    } else {
        Ruling::Wrong(format!("{before:?} became {found:?}"))
    })
}
