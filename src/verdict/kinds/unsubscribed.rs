//! A running group no longer reads a topic, and will lose its offsets there.

use crate::domain::expiry::Rule;
use crate::domain::subject::Severity;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};
use crate::verdict::phrases;

pub const KIND: Kind = Kind {
    name: "unsubscribed",
    title: "Topic dropped",
    when: "No member of a running group subscribes to a topic that it has offsets in",
    runbook: "docs/runbooks/expiry.md#kafkaoffsetsunsubscribed",
    thresholds: &[],
    exit: Exit::Nothing,
    judge: Judge::DroppedPosition(judge),
};

/// It ends where the command that saves the offsets follows.
pub fn action(case: &Case<'_>) -> &'static str {
    match case.group.status.as_ref().map(|status| &*status.state) {
        Some("NotReady") => {
            "The topology is not ready: create its missing topics, or stop the group and hold it. To save the offsets:"
        }
        _ => "Subscribe to the topic again, or let the offsets go if that is intended. To save them:",
    }
}

fn judge(case: &Case<'_>) -> Option<Finding> {
    let expiry = Some(case.position.expiry()).filter(|expiry| expiry.rule == Rule::Unsubscribed)?;
    let meaning = format!("It runs, but no member subscribes to this topic. {}", phrases::deadline(expiry));
    let finding = Finding::new(Severity::Warning, phrases::with_reset(meaning, case.position), action(case));
    Some(Finding { deadline: expiry.at, ..finding.with_command(case.offsets_command()) })
}
