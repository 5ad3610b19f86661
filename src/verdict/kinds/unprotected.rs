//! The daemon is told to hold a group's offsets, and cannot.

use crate::assess::facts::GroupFacts;
use crate::domain::subject::Severity;
use crate::store::Latch;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::verdict::threshold::{Threshold, Unit};

pub const KIND: Kind = Kind {
    name: "unprotected",
    title: "Protection fails",
    when: "A group with `protect` is due for a hold, and the hold fails: a warning at first, critical from the threshold",
    runbook: "docs/runbooks/expiry.md#unprotected",
    thresholds: &[PAGE_TIME],
    exit: Exit::BySeverity,
    judge: Judge::Group(judge),
};

const PAGE_TIME: Threshold = Threshold {
    key: "thresholds.protect-page-seconds",
    unit: Unit::Seconds,
    default: 300.0,
    help: "A protection pages once it has been failing for this long",
};

fn judge(group: &GroupFacts, _: Option<&Latch>) -> Option<Finding> {
    let (lasted, cause) = group.protection_failure.as_ref().filter(|_| group.policy.protect)?;
    let severity = match *lasted >= PAGE_TIME.span_of(&group.policy) {
        _ if !group.policy.page => Severity::Notice,
        true => Severity::Critical,
        false => Severity::Warning,
    };
    let action =
        "Mend the cause, and the daemon tries again. Until then, hold the group with your own rights.";
    Some(Finding::new(severity, format!("Its offsets could not be held: {cause}."), action))
}
