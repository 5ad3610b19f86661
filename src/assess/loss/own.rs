//! A commit that offsetwatch itself has set. That is no loss, and it ends the one that it repairs.

use super::scene::Scene;
use crate::assess::inputs::Inputs;
use crate::domain::incident::IncidentKind::{BeyondEnd, Diverged, Expired, Overtaken, Rewound, Skipped};
use crate::domain::incident::{IncidentKind, Loss};
use crate::domain::moves::{Author, Step};
use crate::domain::units::{Offset, PartitionId, Span};
use crate::store::Store;
use crate::store::commits::Position;
use crate::store::evidence::{Evidence, KEPT_AT_MOST};
use crate::store::own_writes::OwnChange;

/// A write that a group's commits have not shown in this time has failed. One that they have is kept
/// as long, for a tail that is behind.
const AWAITED_FOR: Span = Span::minutes(15);

/// What is left of a step to be judged, once our own part is taken out of it. With `is_repeat`, a
/// poll has seen the step before.
pub fn rest_of(
    scene: &Scene<'_>,
    evidence: &mut Evidence,
    id: PartitionId,
    step: &Step,
    is_repeat: bool,
) -> Option<Step> {
    let changes = scene.own_writes.of(scene.key, scene.topic, id);
    let live = || changes.iter().filter(|change| change.is_awaited || is_repeat);
    let Some(change) = live().rfind(|change| explains(change, step)) else { return Some(*step) };
    evidence.vacancies.remove(&id);
    close(scene, evidence, id, change);
    // The consumer has started, and read on from where it was put.
    (step.to > Some(change.to)).then_some(Step { from: Some(change.to), author: Author::Member, ..*step })
}

fn explains(change: &OwnChange, step: &Step) -> bool {
    let (from, to) = (step.from, step.to);
    if to == Some(change.to) {
        // From any other offset, the write has replaced a commit that it did not know of.
        return from == change.from
            || from.is_none()
            || (step.author == Author::Unseen && from < change.from);
    }
    let is_forward = change.from < Some(change.to);
    // Two polls do not show what lay between them.
    step.author == Author::Unseen
        && to > Some(change.to)
        && if is_forward { from < Some(change.to) } else { from <= change.from && to < from }
}

/// For a write whose step was not one to be judged, or was judged before we were told of it.
pub fn close_landed(scene: &Scene<'_>, position: Option<&Position>, evidence: &mut Evidence) {
    let of_topic = scene.own_writes.0.get(scene.key).and_then(|topics| topics.get(scene.topic));
    for (id, changes) in of_topic.into_iter().flatten() {
        let commit = position.and_then(|position| position.commit(*id)).map(|known| known.commit.offset);
        if let Some(change) = changes.iter().rfind(|change| change.is_awaited && Some(change.to) == commit) {
            close(scene, evidence, *id, change);
        }
    }
}

fn close(scene: &Scene<'_>, evidence: &mut Evidence, id: PartitionId, change: &OwnChange) {
    for incident in evidence.incidents.iter_mut().filter(|incident| incident.is_open()) {
        for loss in incident.losses.iter_mut().filter(|loss| loss.partition == id) {
            loss.is_over |= repairs(change, incident.kind, loss, scene.start(id));
        }
    }
}

fn repairs(change: &OwnChange, kind: IncidentKind, loss: &Loss, start: Option<Offset>) -> bool {
    let (place, to) = (loss.resume_at(start), change.to);
    match kind {
        // The write itself, taken for a loss.
        Rewound | Skipped if change.from == Some(loss.commit) => (kind == Rewound) == (to < loss.commit),
        // Somebody has chosen where it is to go on, and the reset policy no longer does.
        Expired => true,
        // A time resolves to a sample from a little before it, so most of the way back will do.
        Rewound => change.from.is_none_or(|from| place.past(to) <= to.past(from)),
        Overtaken => Some(to) >= start,
        Skipped | BeyondEnd | Diverged => to <= place,
    }
}

/// After a poll's groups are judged: notes which writes it has shown, and forgets the old ones.
pub fn follow(inputs: Inputs<'_>, Store { own_writes, groups, .. }: &mut Store) {
    own_writes.retain(|key, topic, id, change| {
        let (group, age) = (groups.get(key), inputs.now - change.told_at);
        let is_read = match group {
            Some(group) => group.assessed_at == Some(inputs.now),
            None => inputs.snapshot.cycle(key.storage).is_some_and(|cycle| cycle.has_every_group),
        };
        let commit = group.and_then(|group| group.positions.get(topic)?.commit(id));
        let commit = commit.map(|known| known.commit.offset);
        // The poll that takes a write up may have read the commit before the writer did.
        let has_moved =
            commit == Some(change.to) || (age > Span::ZERO && commit.is_some() && commit != change.from);
        change.is_awaited &= !(is_read && has_moved);
        age < if is_read { AWAITED_FOR } else { KEPT_AT_MOST }
    });
}
