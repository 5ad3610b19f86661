//! What successive polls show about when a group was active and when its commits moved.

use crate::model::{Commit, CommitMemory, Cycle, Group, GroupMemory, Observed, Timestamp};

/// The time after which a commit that we have not seen before must have been made.
pub fn unseen_until(known: Option<&GroupMemory>, listed_at: Option<Timestamp>) -> Option<Timestamp> {
    // Without a full listing, an old commit may merely have come into view.
    known.map_or(listed_at, |group| listed_at.and(group.read_at))
}

pub fn activity(
    known: Option<&GroupMemory>,
    group: &Group,
    cycle: &Cycle,
    listed_at: Option<Timestamp>,
) -> Option<Observed> {
    let before = known.and_then(|known| known.active);
    match &group.membership {
        Ok(membership) if membership.members > 0 => Some(Observed::After(cycle.started)),
        Ok(_) if known.is_none() && listed_at.is_some() => listed_at.map(Observed::After),
        Ok(_) => before.or(Some(Observed::Before(cycle.finished))),
        Err(_) => before,
    }
}

pub fn movement(
    before: Option<&CommitMemory>,
    commit: &Commit,
    read_at: Option<Timestamp>,
    unseen_until: Option<Timestamp>,
    cycle: &Cycle,
) -> Observed {
    let changed_after = match before {
        Some(before) if before.commit.offset == commit.offset => return before.moved,
        Some(_) => read_at,
        None => unseen_until,
    };
    changed_after.map_or(Observed::Before(cycle.finished), Observed::After)
}
