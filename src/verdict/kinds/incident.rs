//! A loss has happened, and has not been undone.

use super::expiry;
use crate::domain::incident::Incident;
use crate::domain::incident::IncidentKind::{BeyondEnd, Expired, Overtaken, Rewound, Skipped};
use crate::domain::subject::Severity;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};
use crate::verdict::phrases;
use crate::verdict::threshold::{Threshold, Unit};
use crate::words::quoted;

pub const KIND: Kind = Kind {
    name: "incident",
    title: "Lost its place",
    when: "An incident is open. A rewind is a notice while it is small, and a warning while it is new",
    runbook: "docs/runbooks/consumers.md#kafkaconsumerlostplace",
    thresholds: &[REWIND_OFFSETS, REWIND_TIME],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

const REWIND_OFFSETS: Threshold = Threshold {
    key: "thresholds.rewind-page-offsets",
    unit: Unit::Count,
    default: 1000.0,
    help: "A rewind pages from this size",
};
const REWIND_TIME: Threshold = Threshold {
    key: "thresholds.rewind-page-seconds",
    unit: Unit::Seconds,
    default: 300.0,
    help: "A rewind pages if it has not been made up for in this time",
};

fn judge(case: &Case<'_>) -> Option<Finding> {
    let open = || case.position.open_incidents();
    let severity = severity(case)?;
    let meaning =
        phrases::with_reset(open().map(phrases::incident).collect::<Vec<_>>().join(" "), case.position);
    let command =
        case.command("restore", &format!(" --topic={} --before-incident", quoted(&case.position.topic)));
    let finding = Finding::new(severity, meaning, remedy(case)).with_command(command);
    Some(Finding {
        struck_at: open().map(|incident| incident.at).min(),
        last_struck_at: open().map(|incident| incident.at).max(),
        extent: open().map(extent).fold(0, i64::saturating_add),
        may_be_meant: may_be_meant(case),
        ..finding
    })
}

/// Retention goes on deleting under a group that it has overtaken, and that is no news.
fn extent(incident: &Incident) -> i64 {
    let offsets = if incident.kind == Overtaken { 0 } else { incident.offsets() };
    offsets.saturating_add(incident.losses.len() as i64)
}

/// Whether the commits have only jumped, and no expiry made them.
fn may_be_meant(case: &Case<'_>) -> bool {
    let open = || case.position.open_incidents();
    let is_cause = |incident: &Incident| {
        incident.kind == Expired && open().any(|open| incident.closed_at >= Some(open.at))
    };
    open().all(|incident| matches!(incident.kind, Rewound | Skipped))
        && !case.position.incidents.iter().any(is_cause)
}

pub fn severity(case: &Case<'_>) -> Option<Severity> {
    let of_one = |incident: &Incident| match incident.kind {
        Rewound if (incident.offsets() as f64) < REWIND_OFFSETS.of(case.policy()) => Severity::Notice,
        Rewound if case.now() - incident.at < REWIND_TIME.span_of(case.policy()) => Severity::Warning,
        _ => Severity::Critical,
    };
    case.position.open_incidents().map(of_one).max()
}

/// The remedy for a page, which acknowledges by other means and completes the command itself.
pub fn on_a_page(remedy: &str) -> String {
    let remedy = remedy.replace(", given the daemon's --url or --state.dir:", ":");
    match remedy.split_once("say so with ").zip(remedy.rsplit_once(". If not: ")) {
        Some(((before, _), (_, after))) => format!("{before}acknowledge this. If not: {after}"),
        None => remedy,
    }
}

fn remedy(case: &Case<'_>) -> String {
    let all = |is_it: fn(&Incident) -> bool| case.position.open_incidents().all(is_it);
    let first = if all(|incident| incident.kind == Overtaken) {
        "Those records are gone. Raise the topic's retention, since more may follow. "
    } else if may_be_meant(case) {
        &format!(
            "If somebody moved the offsets on purpose, leave them as they are, and say so with {}. If not: ",
            case.ack_command()
        )
    } else if all(|incident| incident.kind == BeyondEnd && !incident.has_proven_cut()) {
        "Find out what wrote the commit. If a mirror did, let it copy the records first. If not: "
    } else {
        ""
    };
    let caution = match expiry::would_expire_if_stopped(case) {
        true => {
            "Save all of the group's offsets, for restore --from-file: stopping it lets the older ones expire. "
        }
        false => "",
    };
    format!(
        "{first}{caution}Stop the group's consumers. Then this shows a plan, given the daemon's --url or --state.dir:"
    )
}
