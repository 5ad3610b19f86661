//! A commit went back.
//!
//! librdkafka retries an old commit after a rebalance or a move of the coordinator: the commit goes
//! back for a moment, and the consumer does not. Such a rewind counts only once it has lasted.

use super::scene::{Found, Scene};
use crate::domain::incident::{Incident, IncidentKind, Loss};
use crate::domain::moves::{Author, Step};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::store::commits::{CommitRow, Position};

const MIN_SETTLING: Span = Span::minutes(1);

pub fn found(id: PartitionId, from: Offset, to: Offset) -> Found {
    Found::harm(IncidentKind::Rewound, id, from, from.past(to))
}

/// Whether going back to `to` is what this loss calls for.
pub fn repairs(scene: &Scene<'_>, incident: &Incident, loss: &Loss, to: Offset) -> bool {
    use IncidentKind::{BeyondEnd, Diverged, Skipped};
    let resume_at = loss.resume_at(scene.start(loss.partition));
    let is_outstanding = incident.is_open() && !loss.is_over;
    matches!(incident.kind, Skipped | BeyondEnd | Diverged)
        && (to == resume_at || (is_outstanding && to > resume_at))
}

fn settling(scene: &Scene<'_>) -> Span {
    MIN_SETTLING.max(scene.inputs.settings.interval.scaled(2.0))
}

pub fn may_be_a_retry(scene: &Scene<'_>, id: PartitionId, step: &Step) -> bool {
    let activity = scene.activity;
    let is_by_member = step.author == Author::Member
        || (step.author == Author::Unseen && activity.has_members == Some(true));
    is_by_member
        && step.to > scene.start(id)
        && activity.disturbed_at.is_some_and(|at| scene.inputs.now - at < settling(scene))
}

/// Drops the doubtful rewinds that the commit has made up for, and gives those that have lasted.
pub fn lasting(scene: &Scene<'_>, position: &mut Position) -> Vec<Found> {
    let mut doubtful = std::mem::take(&mut position.doubtful_rewinds);
    doubtful.retain(|(loss, _)| {
        position.commit(loss.partition).is_some_and(|known| known.commit.offset < loss.commit)
    });
    let lasted = doubtful.extract_if(.., |(_, seen)| scene.inputs.now - *seen >= settling(scene));
    let lasted =
        lasted.map(|(loss, _)| Found { loss, ..found(loss.partition, loss.commit, loss.commit) }).collect();
    position.doubtful_rewinds = doubtful;
    lasted
}

/// A rewind from before our first poll that the consumer has yet to make up for, and its time.
pub fn before_our_time(
    scene: &Scene<'_>,
    known: &CommitRow,
    prehistory: &[Step],
) -> Option<(Found, Timestamp)> {
    let (last, earlier) = prehistory.split_last()?;
    let (id, from, to) = (known.commit.partition, last.from?, last.to?);
    let is_repair = earlier.iter().any(|step| step.from == last.to);
    let is_outstanding =
        (to..from).contains(&known.commit.offset) && scene.partition(id)?.end.is_ok_and(|end| from <= end);
    (is_outstanding && !is_repair).then_some((found(id, from, to), last.time?))
}
