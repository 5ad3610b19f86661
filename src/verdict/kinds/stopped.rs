//! A group that was running has stopped, and records are waiting for it.

use crate::domain::progress::Progress;
use crate::domain::snapshot::Protocol;
use crate::domain::subject::Severity;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};
use crate::words::{span, utc};

pub const KIND: Kind = Kind {
    name: "stopped",
    title: "Stopped",
    when: "It ran, and has had no consumer for its `stall_after` while records wait. A job at its usual rest does not count",
    runbook: "docs/runbooks/consumers.md#stopped",
    thresholds: &[],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

/// A job may start this much later than it ever has.
const LATENESS: f64 = 1.5;

fn judge(case: &Case<'_>) -> Option<Finding> {
    let (window, rhythm) = (case.policy().stall_after, case.group.rhythm);
    let (began, stopped_at) = rhythm.run.filter(|_| case.position.progress == Some(Progress::Stopped))?;
    let has_no_members_ever = case.group.status.as_ref()?.protocol == Protocol::Assign;
    let allowed = rhythm.usual_rest.map_or(window, |usual| usual.scaled(LATENESS).max(window));
    let waited = case.now() - case.position.behind_since?;
    // One commit from outside is an administrator's, and no run.
    if case.now() - stopped_at < allowed || waited < window || (has_no_members_ever && began == stopped_at) {
        return None;
    }
    let meaning =
        format!("It last ran at {}, and records have waited for {} or more.", utc(stopped_at), span(waited));
    let action = "Start the group's consumers. If it is meant to rest this long, raise its stall_after.";
    Some(Finding::new(Severity::Warning, meaning, action))
}
