//! The log was cut from under a commit, or the commit lies beyond its end.

use super::scene::{Found, Scene};
use crate::domain::incident::IncidentKind::{BeyondEnd, Diverged};
use crate::domain::incident::{Cut, Proof};
use crate::store::commit::{CommitRow, Divergence};

pub fn judge(scene: &Scene<'_>, after: &mut CommitRow) -> Option<Found> {
    let id = after.commit.partition;
    let is_beyond = scene.partition(id)?.end.is_ok_and(|end| end < after.commit.offset);
    let seen = scene.log(id).and_then(|log| log.cut_since(scene.assessed_at()));
    let found = |struck: &CommitRow, cut: Cut, is_beyond: bool| {
        let kind = if is_beyond { BeyondEnd } else { Diverged };
        let mut found = Found::harm(kind, id, struck.commit.offset, struck.commit.offset.past(cut.offset));
        found.loss.cut = Some(cut);
        found
    };
    let struck = seen.and_then(|cut| {
        Some((cut, scene.commit_before(id).filter(|before| before.commit.offset > cut.offset)?))
    });
    if let Some((cut, before)) = struck {
        if !is_of_old_log(&before, after, is_beyond) {
            return (!before.known_cut).then(|| found(&before, cut, false));
        }
        after.known_cut = true;
        if cut.is_exact() {
            after.divergence = Divergence::At(cut.offset);
        }
        return (!before.known_cut).then(|| found(after, cut, is_beyond));
    }
    let cut = match after.divergence {
        _ if after.known_cut => return None,
        Divergence::At(offset) => Cut { offset, proof: Proof::Epoch },
        _ if is_beyond => {
            let end = scene.confirmed_end(id).filter(|end| *end < after.commit.offset)?;
            seen.unwrap_or(Cut { offset: end, proof: Proof::None })
        }
        _ => return None,
    };
    after.known_cut = true;
    Some(found(after, cut, is_beyond))
}

/// If the offsets topic lost its tail too, or the consumer has followed the cut, it is of the new log.
fn is_of_old_log(before: &CommitRow, after: &CommitRow, is_beyond: bool) -> bool {
    let has_same_epoch = after.commit.epoch.is_some() && after.commit.epoch == before.commit.epoch;
    after.commit.offset == before.commit.offset
        || (after.commit.offset > before.commit.offset && (is_beyond || has_same_epoch))
}
