//! Plans that leave each offset where it is, and change how long it is kept.

use super::guard::{self, Refusal};
use super::plan::{Step, Terms};
use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::recommit::{Lifetime, Recommit, Row};
use crate::domain::standing::{HOLD, Standing, Stored};

/// Holds the `wanted` commits, but for those that have years of a hold left.
pub fn hold(
    group: &GroupKey,
    standing: &Standing,
    wanted: impl Fn(&TopicPartition) -> bool,
    terms: Terms,
) -> Result<Option<Step>, Refusal> {
    let is_due = |stored: &Stored| {
        stored.stamp.and_then(|stamp| stamp.expires_at).is_none_or(|at| at - terms.now < HOLD.scaled(0.5))
    };
    // A running consumer replaces a hold with its next commit.
    guard::check_stopped(standing)?;
    match Step::guarded(unmoved(group, standing, Lifetime::Held, wanted, is_due)?, standing, terms)? {
        Some(_) if !standing.can_hold => Err(Refusal::CannotHold),
        step => Ok(step),
    }
}

/// Puts the `wanted` commits that may be held back under the broker's rule.
pub fn release(
    group: &GroupKey,
    standing: &Standing,
    wanted: impl Fn(&TopicPartition) -> bool,
    terms: Terms,
) -> Result<Option<Step>, Refusal> {
    let may_be_held = |stored: &Stored| stored.is_held() != Some(false);
    let recommit = unmoved(group, standing, Lifetime::Ordinary, wanted, may_be_held)?;
    // Without the join, a group that stopped long ago would lose its offsets at the next sweep.
    let rejoins = standing.expires_from_leaving();
    Ok(Step::guarded(recommit, standing, terms)?.map(|step| Step { rejoins, ..step }))
}

fn unmoved(
    group: &GroupKey,
    standing: &Standing,
    lifetime: Lifetime,
    wanted: impl Fn(&TopicPartition) -> bool,
    is_due: impl Fn(&Stored) -> bool,
) -> Result<Recommit, Refusal> {
    let mut commits = standing.commits.iter().filter(|(at, _)| wanted(at)).peekable();
    if commits.peek().is_none() && !standing.in_transaction {
        return Err(Refusal::NoOffsets);
    }
    let rows = commits.filter(|(_, stored)| is_due(stored)).map(|(at, stored)| Row {
        at: at.clone(),
        before: Some(stored.clone()),
        after: stored.value.clone(),
    });
    Ok(Recommit { group: group.clone(), lifetime, rows: rows.collect() })
}
