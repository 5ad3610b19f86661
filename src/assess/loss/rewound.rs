//! A commit went back.
//!
//! librdkafka retries an old commit after a rebalance or a move of the coordinator: the commit goes
//! back for a moment, and the consumer does not. Such a rewind counts only once it has lasted.

use super::scene::{Found, Scene};
use crate::domain::incident::{Cut, Proof};
use crate::domain::incident::{Incident, IncidentKind, Loss};
use crate::domain::moves::{Author, Step};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::store::commit::CommitRow;
use crate::store::commits::Position;
use crate::store::partitions::Deleter;

const MIN_SETTLING: Span = Span::minutes(1);

pub fn found(id: PartitionId, from: Offset, to: Offset) -> Found {
    Found::harm(IncidentKind::Rewound, id, from, from.past(to))
}

/// The rewind, with the cut that the consumer may have followed. Behind a cut, its old commit is no way back.
/// A cut counts if it was noticed after `since`.
pub fn explained(scene: &Scene<'_>, rewind: Found, since: Option<Timestamp>) -> Found {
    let Loss { partition, commit: from, offsets, .. } = rewind.loss;
    let (log, to) = (scene.log(partition), Offset(from.0.saturating_sub(offsets)));
    // No poll saw the records that were cut, but a client that knows epochs goes back to just there.
    let followed =
        log.filter(|log| log.epoch_ends().iter().any(|(_, end)| *end == Some(to)) && Some(to) > log.start());
    let end = scene.partition(partition).and_then(|partition| partition.end.ok());
    // Another client resets, and the log may have regrown: all that shows is an election since the last poll.
    let ended = log.into_iter().flat_map(|log| log.epoch_ends().iter().filter_map(|(_, end)| *end));
    let elected_at = ended.filter(|end| Some(*end) >= scene.previous_end(partition)).min();
    let cut = log
        .and_then(|log| log.cut_since(since))
        .or(followed.map(|_| Cut { offset: to, proof: Proof::Epoch }))
        .or(elected_at.or(end).map(|offset| Cut { offset, proof: Proof::None }))
        .filter(|cut| cut.offset < from);
    Found { loss: Loss { cut, ..rewind.loss }, ..rewind }
}

/// Whether the polls themselves show a cut below `from`. That an epoch ends where a commit went back to
/// does not: a consumer commits just there after a clean election too, and may retry that commit.
pub fn is_cut_seen(scene: &Scene<'_>, id: PartitionId, from: Offset, since: Option<Timestamp>) -> bool {
    scene.log(id).and_then(|log| log.cut_since(since)).is_some_and(|cut| cut.offset < from)
        || scene.partition(id).is_some_and(|partition| partition.end.is_ok_and(|end| end < from))
}

/// The cut behind a rewind, as a loss of its own.
pub fn cut_behind(rewind: Found) -> Option<Found> {
    let cut = rewind.loss.cut.filter(|cut| cut.is_proven())?;
    let loss = Loss { offsets: rewind.loss.commit.past(cut.offset), ..rewind.loss };
    Some(Found { kind: IncidentKind::Diverged, loss, ..rewind })
}

/// Whether a cut may have happened that this poll could not establish.
pub fn awaits_the_log(scene: &Scene<'_>, id: PartitionId) -> bool {
    let read_at = scene.inputs.snapshot.kafka.as_ref().map(|cycle| cycle.started);
    scene.log(id).and_then(|log| log.last).is_some_and(|last| Some(last.at) != read_at)
}

/// Whether going back to `to` is what this loss calls for.
pub fn repairs(
    scene: &Scene<'_>,
    incident: &Incident,
    loss: &Loss,
    (from, to): (Offset, Offset),
    author: Author,
) -> bool {
    use IncidentKind::{BeyondEnd, Diverged, Skipped};
    let (resume_at, is_open) =
        (loss.resume_at(scene.start(loss.partition)), incident.is_open() && !loss.is_over);
    let skipped_to = Offset(loss.commit.max(resume_at).0.saturating_add(loss.offsets));
    match incident.kind {
        // Nobody has been told of it yet.
        BeyondEnd | Diverged if incident.at == scene.inputs.now => false,
        // Later, going to the log start is a rewind like any other, unless the consumer has not moved on.
        Skipped | BeyondEnd | Diverged if to == resume_at => {
            is_open || Some(to) > scene.start(loss.partition) || from <= skipped_to
        }
        // A member that goes part of the way back may be following a cut.
        Skipped => is_open && author != Author::Member && (resume_at..skipped_to).contains(&to),
        BeyondEnd | Diverged => is_open && to > resume_at && from <= loss.commit,
        _ => false,
    }
}

fn settling(scene: &Scene<'_>) -> Span {
    MIN_SETTLING.max(scene.inputs.settings.interval.scaled(2.0))
}

pub fn may_be_a_retry(scene: &Scene<'_>, id: PartitionId, step: &Step) -> bool {
    let activity = scene.activity;
    let is_by_member = step.author == Author::Member
        || (step.author == Author::Unseen && activity.has_members == Some(true));
    // Behind a consumer that purges what it has committed, an old commit is at the log start too.
    let is_reset =
        step.to == scene.start(id) && scene.log(id).is_none_or(|log| log.deleted_by != Deleter::Request);
    is_by_member
        && !is_reset
        && activity.disturbed_at.is_some_and(|at| scene.inputs.now - at < settling(scene))
}

/// Drops the doubtful rewinds that the commit has made up for, and gives those that have lasted or
/// that a cut explains.
pub fn lasting(scene: &Scene<'_>, position: &mut Position) -> Vec<Found> {
    let (mut lasted, mut waiting) = (Vec::new(), Vec::new());
    for (loss, seen) in std::mem::take(&mut position.doubtful_rewinds) {
        let rewind = Found { loss, ..found(loss.partition, loss.commit, loss.commit) };
        let found = explained(scene, rewind, Some(seen - Span(1)));
        let is_behind =
            position.commit(loss.partition).is_some_and(|known| known.commit.offset < loss.commit);
        if found.loss.cut.is_some_and(Cut::is_proven)
            && is_cut_seen(scene, loss.partition, loss.commit, Some(seen - Span(1)))
        {
            lasted.push(found);
        } else if awaits_the_log(scene, loss.partition)
            || (is_behind && scene.inputs.now - seen < settling(scene))
        {
            waiting.push((loss, seen));
        } else if is_behind {
            lasted.push(found);
        }
    }
    position.doubtful_rewinds = waiting;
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
