//! Compares a group with its step, just before the write and after it.

use super::guard::{self, Refusal};
use super::plan::Step;
use super::site::Unsaved;
use crate::domain::names::TopicPartition;
use crate::domain::recommit::{Lifetime, Recommit, Row, WriteError};
use crate::domain::standing::{CommitValue, Standing, Stored};
use crate::domain::units::Offset;
use crate::domain::unknown::Unknown;

/// Why a step cannot be called done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Shortfall {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Unsaved(#[from] Unsaved),
    #[error(transparent)]
    Failed(#[from] WriteError),
    #[error("the broker accepted the write, but still has the old offsets")]
    Dropped,
    #[error("the broker accepted the offsets but ignored the hold, so they can expire")]
    HoldIgnored,
    #[error("the broker accepted the write, but the offsets are still held")]
    StillHeld,
    #[error("a consumer has come back, and its commits have replaced ours")]
    Superseded,
    #[error(
        "a client committed at the same moment, and ours replaced that commit, which could not be put back. Unless it commits again, it will read some records twice"
    )]
    Overwrote,
    #[error("the broker accepted the write, but it cannot be read back: {}", .0.explain())]
    NotReadBack(Unknown),
    #[error(
        "the broker accepted the hold, but only __consumer_offsets shows whether it keeps it, and that cannot be read up to the write"
    )]
    HoldUnseen,
}

impl Shortfall {
    /// Whether it is sure that the broker has taken none of it.
    pub fn is_unwritten(&self) -> bool {
        matches!(
            self,
            Self::Refused(_) | Self::Failed(WriteError::Fenced | WriteError::Raced | WriteError::Unsupported)
        )
    }

    /// Whether all may be well, and we only cannot tell.
    pub fn is_doubt(&self) -> bool {
        matches!(self, Self::NotReadBack(_) | Self::HoldUnseen)
    }
}

pub(super) enum Need {
    Write,
    /// An earlier attempt, or another writer, has done it.
    Nothing,
}

pub(super) fn before_writing(step: &Step, now: &Standing) -> Result<Need, Refusal> {
    let recommit = &step.recommit;
    if recommit.rows.iter().all(|row| has_landed(row, recommit.lifetime, now)) {
        return Ok(Need::Nothing);
    }
    guard::check_stopped(now)?;
    let is_ours = |at| {
        let row = recommit.rows.binary_search_by_key(&at, |row| &row.at);
        row.is_ok_and(|found| has_landed(&recommit.rows[found], recommit.lifetime, now))
    };
    let is_untouched = |at| match (step.seen.commits.get(at), now.commits.get(at)) {
        (Some(seen), Some(stored)) => is_same_commit(seen, stored),
        // The sweep has come first. That must not cost the others, and the hold brings it back.
        (Some(_), None) => recommit.lifetime == Lifetime::Held && !recommit.rows.iter().any(Row::moves),
        _ => false,
    };
    // It may have been converted to a protocol with another rule, or deleted and made again.
    let is_same_group = now.protocol == step.seen.protocol || step.seen.commits.is_empty();
    let is_minded =
        |at: &&TopicPartition| !step.minds_only_its_rows || recommit.rows.iter().any(|row| row.at == **at);
    let mut partitions = step.seen.commits.keys().chain(now.commits.keys()).filter(is_minded);
    match is_same_group && partitions.all(|at| is_untouched(at) || is_ours(at)) {
        true => Ok(Need::Write),
        false => Err(Refusal::Changed),
    }
}

/// A client that repeats its commit is alive, though nothing moves. A hold is no client's.
fn is_same_commit(seen: &Stored, now: &Stored) -> bool {
    let is_repeated = seen
        .stamp
        .zip(now.stamp)
        .is_some_and(|(seen, now)| seen.committed_at != now.committed_at && !now.is_hold());
    has_value(now, seen.value.offset, &seen.value.metadata) && !is_repeated
}

/// The epoch does not count, since not every version of the request carries it.
fn has_value(stored: &Stored, offset: Offset, metadata: &str) -> bool {
    stored.value.offset == offset && stored.value.metadata == metadata
}

fn has_landed(row: &Row, lifetime: Lifetime, now: &Standing) -> bool {
    now.commits.get(&row.at).is_some_and(|stored| {
        has_value(stored, row.after.offset, &row.after.metadata)
            && stored.is_held().map_or(row.moves(), |is_held| is_held == (lifetime == Lifetime::Held))
    })
}

/// The commits that a client made between our reading and our write, as rows that put them back.
pub(super) fn overwritten(recommit: &Recommit, now: &Standing) -> Vec<Row> {
    let put_back = |row: &Row| {
        let stored = now.commits.get(&row.at).filter(|stored| stored.value.offset == row.after.offset)?;
        let (stamp, before) = (stored.stamp?, row.before.as_ref());
        let has_moved = before.is_none_or(|before| before.stamp.is_some_and(|old| old.since != stamp.since));
        let offset =
            stamp.replaced.filter(|found| has_moved && Some(*found) != before.map(|one| one.value.offset))?;
        let after = CommitValue { offset, epoch: None, ..stored.value.clone() };
        Some(Row { at: row.at.clone(), before: Some(stored.clone()), after })
    };
    recommit.rows.iter().filter_map(put_back).collect()
}

/// After a write that the broker accepted.
pub(super) fn after_writing(recommit: &Recommit, now: &Standing) -> Result<(), Shortfall> {
    let shortfall = |row: &Row| {
        let found = now.commits.get(&row.at);
        let Some(stored) = found.filter(|stored| has_value(stored, row.after.offset, &row.after.metadata))
        else {
            let offset = |stored: &Stored| stored.value.offset;
            let is_old = found.is_none() || found.map(offset) == row.before.as_ref().map(offset);
            return Some(if is_old && now.members == 0 { Shortfall::Dropped } else { Shortfall::Superseded });
        };
        match (recommit.lifetime, stored.is_held()) {
            (Lifetime::Held, Some(false)) if now.members > 0 => Some(Shortfall::Superseded),
            (Lifetime::Held, Some(false)) => Some(Shortfall::HoldIgnored),
            // A move is what a restore promises. Its hold is a precaution.
            (Lifetime::Held, None) if !row.moves() => Some(Shortfall::HoldUnseen),
            (Lifetime::Ordinary, Some(true)) if !row.moves() => Some(Shortfall::StillHeld),
            _ => None,
        }
    };
    recommit.rows.iter().filter_map(shortfall).min_by_key(Shortfall::is_doubt).map_or(Ok(()), Err)
}
