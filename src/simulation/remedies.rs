//! Following the remedy that we print never loses an offset. It is carried out by its words, on a
//! copy of the world, with a sweep at each worst moment.

use std::collections::BTreeMap;

use super::coordinator::Place;
use super::desk::Desk;
use super::errands;
use super::rules::{Excuse, Ruling};
use super::run::reader;
use super::truth::Mark;
use super::world::{OFFSETS_RETENTION, World};
use crate::domain::expiry::Basis;
use crate::domain::incident::Cut;
use crate::domain::incident::IncidentKind;
use crate::domain::units::{Span, Timestamp};
use crate::domain::writes::Action;
use crate::verdict::finding::Finding;
use crate::verdict::report::{Report, Verdict};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Act {
    SaveAll,
    Stop,
    Hold,
    Restore,
}

/// What a reader does, in the order that the text names it.
fn acts(finding: &Finding) -> Vec<Act> {
    let text =
        format!("{} {}", finding.action, finding.command.as_deref().unwrap_or_default()).to_lowercase();
    let phrases = [
        ("save all of the group's offsets", Act::SaveAll),
        ("stop the group's consumers", Act::Stop),
        ("offsetwatch hold", Act::Hold),
        ("offsetwatch restore", Act::Restore),
    ];
    let mut found: Vec<(usize, Act)> =
        phrases.iter().filter_map(|(phrase, act)| Some((text.find(phrase)?, *act))).collect();
    found.sort_by_key(|(at, _)| *at);
    found.into_iter().map(|(_, act)| act).collect()
}

/// The group and the ruling, for the kinds whose remedy writes.
pub fn follow(world: &World, report: &Report, verdict: &Verdict) -> Option<(usize, Ruling)> {
    let ((group, topic), kafka) = (reader(&verdict.subject)?, &world.kafka);
    let facts = report.facts.groups.iter().find(|facts| Some(&facts.key) == verdict.subject.group())?;
    let position = facts.topics.iter().find(|position| Some(&position.topic) == verdict.subject.topic())?;
    let acts = acts(&verdict.finding);
    // Advice is for the cluster as it was read.
    let is_current =
        report.facts.cluster.as_ref().is_some_and(|cycle| kafka.now - cycle.started < Span::seconds(1))
            && facts.unreadable.is_none();
    let is_read = kafka.places(&[topic]).into_iter().all(|place| kafka.is_online(place));
    if acts.is_empty() || !is_current || !is_read || (0..2).any(|topic| kafka.is_hidden(topic)) {
        return None;
    }
    let undo: Vec<(Place, i64)> = position
        .to_undo()
        .into_iter()
        .map(|(id, (_, loss))| ((topic, id.index()), position.resume(loss).0.0))
        .collect();
    let (mut left_alone, mut copy) = (kafka.coordinator.clone(), world.clone());
    carry_out(&mut copy, group, &acts, &undo);
    left_alone.sweep(copy.kafka.now);
    let treated = copy.kafka.coordinator;
    let lost = left_alone.groups[group].commits.keys().find(|place| treated.offset(group, **place).is_none());
    let is_bound = facts.topics.iter().any(|position| position.expiry().basis != Basis::Exact)
        || position.last_commit.is_none();
    let ruling = if let Some(place) = lost {
        Ruling::unless(&[(is_bound && acts.contains(&Act::Restore), Excuse::Untailed)], || {
            format!("{:?} loses the commit on {place:?}", verdict.finding.action)
        })
    } else if acts.contains(&Act::Restore) {
        let is_exact = kafka.has_epochs()
            && position.to_undo().values().all(|(_, loss)| loss.cut.is_none_or(Cut::is_exact));
        skips_nothing(world, group, &undo, is_exact)
    } else {
        let places = treated.groups[group].commits.keys().filter(|place| place.0 == topic);
        let soonest = places.filter_map(|place| treated.deadline(group, *place)).min();
        match soonest.is_none_or(|deadline| deadline >= kafka.now + OFFSETS_RETENTION.scaled(0.5)) {
            true => Ruling::Right,
            false => Ruling::unless(&[(is_bound, Excuse::Untailed)], || {
                format!("{:?} buys no time", verdict.finding.action)
            }),
        }
    };
    Some((group, ruling))
}

/// Runs the real commands.
fn carry_out(world: &mut World, group: usize, acts: &[Act], undo: &[(Place, i64)]) {
    let mut saved = BTreeMap::new();
    for act in acts {
        match act {
            Act::SaveAll => saved = errands::offsets(&world.kafka, group),
            Act::Stop => world.kafka.coordinator.leave(group, world.kafka.now),
            Act::Hold => _ = errands::keep(&mut Desk::quiet(world), Action::Hold, group),
            Act::Restore => {
                saved.extend(undo.iter().copied());
                errands::set(&mut Desk::quiet(world), group, &saved);
            }
        }
        world.pass(Span::seconds(5));
        world.kafka.coordinator.sweep(world.kafka.now);
    }
}

/// A restore must not move the group past a record that it has not handled.
fn skips_nothing(world: &World, group: usize, undo: &[(Place, i64)], is_exact: bool) -> Ruling {
    let skipped = |&(place, offset): &(Place, i64)| {
        let (log, truth) = (world.kafka.log(place), &world.truth);
        // What an administrator skipped on purpose before this loss is not this restore's doing.
        let had_reached = truth
            .harms
            .iter()
            .filter(|harm| (harm.group, harm.place, harm.kind) == (group, place, IncidentKind::Skipped))
            .filter_map(|harm| harm.after)
            .max();
        let reached = truth.unhandled.get(&(group, place)).copied().max(had_reached).unwrap_or(0);
        log.records(reached.max(log.start)..offset) > 0 || offset > log.end
    };
    let Some((place, offset)) = undo.iter().find(|one| skipped(one)) else { return Ruling::Right };
    let has = |mark| world.truth.has_mark(mark, (Timestamp(0), world.kafka.now));
    // A consumer that was past a cut, and knows no epochs, commits a place that it never read up to.
    let cut_at = world.truth.last_mark(Mark::Cut(*place), world.kafka.now);
    let first_made =
        world.truth.commits[&(group, *place)].iter().find(|(_, commit)| *commit == Some(*offset));
    let is_its_own = first_made.zip(cut_at).is_some_and(|((made, _), cut)| *made > cut);
    let rules = [
        (is_its_own && *offset <= world.kafka.log(*place).end, Excuse::CommitTrails),
        (!is_exact && has(Mark::Cut(*place)), Excuse::Regrown),
        (!world.kafka.has_topic_ids() && has(Mark::Recreated(place.0)), Excuse::SameName),
    ];
    Ruling::unless(&rules, || format!("restoring {offset} on {place:?} skips records"))
}
