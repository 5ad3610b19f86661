//! A commit jumped over records that nobody read.
//!
//! Any consumer can reach the end in one commit. So a jump is a skip only where no consumer made it,
//! or where the consumer had no valid commit and its reset policy decided.

use super::scene::{Found, LARGE_SKIP, Scene, Weight};
use crate::domain::incident::IncidentKind;
use crate::domain::moves::{Author, Step, Stride};
use crate::domain::units::{Offset, PartitionId};
use crate::store::evidence::Vacancy;

/// A first commit counts as at the end from this share of the way: the log grows meanwhile.
const NEARLY_ALL: f64 = 0.9;

fn jump(scene: &Scene<'_>, id: PartitionId, from: Offset, to: Offset) -> Option<Found> {
    let skipped = to.past(from.max(scene.start(id).unwrap_or_default()));
    // One offset may be a marker, or a record that was handled.
    (skipped > 1).then(|| Found::harm(IncidentKind::Skipped, id, from, skipped))
}

/// Whether `to` is where `latest` leads, in a log that ended at `end` with records waiting at `from`.
fn is_at_the_end(
    scene: &Scene<'_>,
    id: PartitionId,
    (from, to): (Offset, Offset),
    end: Option<Offset>,
) -> bool {
    let from = from.max(scene.start(id).unwrap_or_default());
    let waiting = end.map_or(0, |end| end.past(from));
    waiting > 1 && to.next().past(from) as f64 >= waiting as f64 * NEARLY_ALL
}

/// The first commit on a partition that had none.
pub fn after_vacancy(scene: &Scene<'_>, id: PartitionId, vacancy: Vacancy, to: Offset) -> Option<Found> {
    let from = vacancy.former.or(scene.start(id))?;
    let found =
        jump(scene, id, from, to).filter(|_| is_at_the_end(scene, id, (from, to), vacancy.end_at_rest))?;
    // With nothing to replay first, `earliest` gets through a few records as fast.
    Some(found.or_only(Weight::Doubtful, vacancy.former.is_some() || found.loss.offsets >= LARGE_SKIP))
}

/// A step forward from a commit that lay below the log start.
pub fn from_below_start(
    scene: &Scene<'_>,
    id: PartitionId,
    (from, to): (Offset, Offset),
    is_sure: bool,
) -> Option<Found> {
    let ends = [scene.previous_end(id), scene.end_when_read(id)];
    let found = jump(scene, id, from, to)
        .filter(|_| ends.into_iter().any(|end| is_at_the_end(scene, id, (from, to), end)))?;
    Some(found.or_only(Weight::Doubtful, is_sure))
}

/// A step forward from a valid commit. `restored` is how far an open incident calls for it.
pub fn by_hand(
    scene: &Scene<'_>,
    id: PartitionId,
    (from, to): (Offset, Offset),
    step: &Step,
    restored: Option<Offset>,
) -> Option<Found> {
    let from = from.max(restored.unwrap_or_default());
    let found = jump(scene, id, from, to)?;
    let is_large = found.loss.offsets >= LARGE_SKIP;
    let activity = scene.activity;
    let may_be_no_consumers = match step.author {
        Author::Outsider => return Some(found.or_only(Weight::Slight, is_large)),
        Author::Member => false,
        Author::Anybody => true,
        Author::Unseen => {
            activity.has_members != Some(true) && (activity.was_seen_stopped() || scene.has_rested(id))
        }
    };
    let backlog = scene.previous_end(id).filter(|end| end.past(from) >= LARGE_SKIP);
    (may_be_no_consumers
        && is_large
        && step.stride != Stride::Usual
        && is_at_the_end(scene, id, (from, to), backlog))
    .then_some(Found { weight: Weight::Doubtful, ..found })
}

/// A step back that takes back the leap before it, both between two polls. Whether the consumer
/// went along cannot be told.
pub fn ahead_and_back(scene: &Scene<'_>, id: PartitionId, leap: &Step, back: &Step) -> Option<Found> {
    let (origin, peak, landing) = (leap.from?, leap.to?, back.to?);
    let is_return = back.from == leap.to && landing >= origin && landing.past(origin) < peak.past(landing);
    let found = jump(scene, id, origin, peak).filter(|_| is_return && back.author == leap.author)?;
    Some(Found { weight: Weight::Doubtful, ..found })
}
