//! Records were deleted before the consumer had read them.

use super::scene::{Found, Scene, Weight};
use crate::assess::range;
use crate::domain::incident::IncidentKind;
use crate::domain::moves::{Author, Step};
use crate::domain::units::{Offset, PartitionId};
use crate::store::commit::CommitRow;
use crate::store::partitions::Deleter;

/// A consumer does not become this many times faster from one commit to the next.
const OUT_OF_PACE: f64 = 8.0;

/// The commit lies below the log start. The start was read first, so that is no race.
pub fn standing(scene: &Scene<'_>, known: &mut CommitRow) -> Option<Found> {
    let id = known.commit.partition;
    let lost = range::overtaken_by(known, scene.partition(id)?);
    (lost > 0 && !known.known_overtaken && scene.confirmed_end(id).is_some()).then(|| {
        known.known_overtaken = true;
        Found::harm(IncidentKind::Overtaken, id, known.commit.offset, lost)
    })
}

/// Since the last poll both the start and the commit have passed records that were waiting. Nothing
/// tells when the start moved, so the commit's step has to show which came first.
pub fn in_passing(
    scene: &Scene<'_>,
    id: PartitionId,
    (from, to): (Offset, Offset),
    step: &Step,
) -> Option<Found> {
    let (partition, log, before) = (scene.partition(id)?, scene.log(id)?, scene.commit_before(id)?);
    let (start, waiting_since) = (partition.start.ok()?, before.behind_since?);
    let lost = match from == before.commit.offset {
        true => range::overtaken_by(&before, partition),
        false => Some(start.past(from)).filter(|lost| *lost > 1)?,
    };
    if lost == 0 || to.next() < start || before.known_overtaken || !scene.was_watched() {
        return None;
    }
    let (activity, found) = (scene.activity, Found::harm(IncidentKind::Overtaken, id, from, lost));
    if step.author == Author::Outsider
        || (activity.kept_members && is_out_of_pace(scene, &before, (from, to)))
    {
        return Some(found);
    }
    // Streams and many jobs delete what they have committed.
    if to <= start && log.deleted_by != Deleter::Age {
        return None;
    }
    let waited = scene.assessed_at()? - waiting_since;
    let was_at_rest = activity.was_seen_stopped() || waited >= activity.window;
    // Some leave a margin.
    let may_be_its_own = log.deleted_by == Deleter::Request && to.past(start) < lost;
    let was_overtaken_at_rest = was_at_rest && !may_be_its_own;
    match step.author {
        Author::Unseen => was_overtaken_at_rest.then_some(found),
        _ => Some(found.or_only(Weight::Doubtful, was_overtaken_at_rest || activity.kept_members)),
    }
}

/// Whether the step passed more of the last poll's backlog than the consumer can have read.
fn is_out_of_pace(scene: &Scene<'_>, before: &CommitRow, (from, to): (Offset, Offset)) -> bool {
    let backlog = scene.previous_end(before.commit.partition).map_or(0, |end| end.min(to).past(from));
    let time = (scene.inputs.now - before.resting_since()).as_seconds();
    before.pace > 0.0 && backlog as f64 > OUT_OF_PACE * f64::from(before.pace) * time
}
