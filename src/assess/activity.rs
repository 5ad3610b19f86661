//! Whether a group is running, and for how long it has or has not been.

use super::expiry::deadline::Expirer;
use crate::assess::inputs::Inputs;
use crate::domain::ledger::GroupLedger;
use crate::domain::rhythm::Rhythm;
use crate::domain::snapshot::Protocol;
use crate::domain::units::{Span, Timestamp};
use crate::store::commit::Observed;
use crate::store::commits::GroupRow;

pub struct Activity {
    /// `None` where members cannot be seen, as on 0.8.2.
    pub has_members: Option<bool>,
    /// Whether it has had members ever since the last poll.
    pub kept_members: bool,
    pub running_since: Option<Timestamp>,
    pub rhythm: Rhythm,
    /// The group's `stall_after`.
    pub window: Span,
    /// `assign()` clients run without being members.
    pub runs_unseen: bool,
    /// When it last rebalanced, or its coordinator moved.
    pub disturbed_at: Option<Timestamp>,
    pub active: Option<Observed>,
    pub interval: Span,
    pub now: Timestamp,
}

impl Activity {
    /// `has_advanced` says that a consumer has moved a commit forward since the last poll.
    pub fn new(
        expirer: &Expirer<'_>,
        known: Option<&GroupRow>,
        has_advanced: bool,
        window: Span,
        inputs: Inputs<'_>,
    ) -> Self {
        let (group, now, interval) = (expirer.group, inputs.now, inputs.settings.interval);
        let recorded = expirer.tailed.filter(|tailed| tailed.is_current).map(|tailed| tailed.group);
        let joined_at = recorded.and_then(GroupLedger::joined_at);
        let has_members = group.membership.as_ref().ok().map(|found| found.members > 0);
        let is_running = has_members == Some(true);
        let last_seen = known.and_then(|known| match known.active? {
            Observed::After(at) => Some(at),
            Observed::Before(_) => None,
        });
        // A consumer that crashes and restarts at the same record is one that has been running.
        let continued = known
            .and_then(|known| known.running_since)
            .filter(|_| last_seen.is_some_and(|at| now - at <= window));
        let had_members = known.is_some_and(|known| {
            known.running_since.is_some() && last_seen >= known.read_at && joined_at <= known.assessed_at
        });
        let is_disturbed = known.is_some_and(|known| {
            let is_steady = group.membership.as_ref().is_ok_and(|found| {
                Some(found.members) == known.members
                    && (found.members == 0 || found.is_stable() && had_members)
            });
            let has_rebalanced =
                is_running && expirer.tailed.and_then(|tailed| tailed.group.rebalanced_at) > known.read_at;
            !is_steady || has_rebalanced || known.assessed_at.is_none_or(|at| now - at > interval.scaled(1.5))
        });
        let mut rhythm = known.map(|known| known.rhythm).unwrap_or_default();
        // The offsets topic shows the runs that lay between two polls, or before the first.
        if let Some(recorded) = recorded.filter(|recorded| recorded.rhythm.last_alive() > rhythm.last_alive())
        {
            rhythm =
                Rhythm { usual_rest: recorded.rhythm.usual_rest.max(rhythm.usual_rest), ..recorded.rhythm };
        }
        if is_running || has_advanced {
            rhythm.alive(now, if joined_at.is_some() { Span(i64::MAX) } else { window });
        }
        Self {
            disturbed_at: is_disturbed.then_some(now).or(known.and_then(|known| known.disturbed_at)),
            has_members,
            kept_members: had_members && is_running,
            running_since: continued.into_iter().chain(is_running.then(|| joined_at.unwrap_or(now))).min(),
            rhythm,
            window,
            runs_unseen: group.protocol == Protocol::Assign,
            active: expirer.active,
            interval,
            now,
        }
    }

    /// Whether it could be seen not to run, in this poll or the last.
    pub fn was_seen_stopped(&self) -> bool {
        !self.kept_members && !self.runs_unseen && self.has_members.is_some()
    }

    /// Whether no consumer of it runs now.
    pub fn is_at_rest(&self) -> bool {
        let has_committed_lately = self.rhythm.last_alive().is_some_and(|at| self.now - at < self.window);
        self.has_members == Some(false) && !(self.runs_unseen && has_committed_lately)
    }
}
