//! The broker deleted a commit after its deadline.

use super::scene::{Found, Scene};
use crate::domain::expiry::Basis;
use crate::domain::incident::IncidentKind;
use crate::domain::moves::{Author, Step};
use crate::domain::names::Storage;
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};

/// A sweep reads its clock a moment before it stamps the tombstone, or the other way round.
const STAMP_SLACK: Span = Span::seconds(1);

pub enum Fate {
    Expired(Found),
    Deleted,
    Unexplained,
}

/// The sweep and an administrator leave the same tombstone. It was the sweep if the deadline had passed.
pub fn fate(scene: &Scene<'_>, id: PartitionId, commit: Offset, step: &Step) -> Fate {
    if scene.key.storage == Storage::Zookeeper {
        return Fate::Deleted;
    }
    let before =
        scene.commit_before(id).filter(|before| before.commit.offset == commit || step.due.is_none());
    let retention = scene.expirer.retention.ok().flatten().or(scene.group.and_then(|group| group.retention));
    // The group can have stopped and lost its commit between two polls.
    let due = step.due.map_or(before.and_then(|before| before.if_stopped.at), |due| due.time(retention));
    let deleted_at = step.time.unwrap_or(scene.inputs.now);
    let had_passed =
        |deadline: Option<Timestamp>| deadline.is_some_and(|deadline| deadline <= deleted_at + STAMP_SLACK);
    let is_sure =
        step.due.is_some() || before.is_some_and(|before| before.if_stopped.basis <= Basis::LowerBound);
    if had_passed(due) || had_passed(before.and_then(|before| before.expiry.at)) {
        let replayed = scene.start(id).map_or(0, |start| commit.past(start));
        Fate::Expired(Found::harm(IncidentKind::Expired, id, commit, replayed))
    } else if due.is_some() && is_sure {
        Fate::Deleted
    } else {
        Fate::Unexplained
    }
}

/// Whether a commit that polls alone saw change may have expired first.
pub fn may_have_gone_unseen(scene: &Scene<'_>, id: PartitionId, step: &Step) -> bool {
    let deadline = scene.commit_before(id).and_then(|before| before.expiry.at);
    step.author == Author::Unseen && deadline.is_some_and(|at| at <= scene.inputs.now)
}
