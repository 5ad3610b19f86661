//! The verdicts, which any monitoring system can alert on as they are.

use std::collections::BTreeSet;

use crate::domain::names::GroupKey;
use crate::domain::spelled::Spelled;
use crate::domain::subject::Severity;
use crate::metrics::catalogue::{Family, View};
use crate::metrics::writer::{Label, Samples};
use crate::verdict::report::Verdict;

const SUBJECT: &[&str] = &["kind", "consumergroup?", "storage?", "topic?", "check?", "source?"];

pub const FAMILIES: &[Family] = &[
    Family::gauge(
        "kafka_risk",
        &["kind", "consumergroup?", "storage?", "topic?", "check?", "source?", "severity", "team?"],
        "1 for each verdict. Its severity is critical, warning, unknown or notice.",
        |view, out| {
            for verdict in exported(view) {
                put(out, verdict, &[verdict.severity().as_str().into(), verdict.team.as_deref().into()]);
            }
        },
    )
    .for_alerts()
    .lasting()
    .overriding_labels(),
    Family::gauge(
        "kafka_risk_acknowledged",
        SUBJECT,
        "1 for each verdict that somebody has acknowledged. It is a notice meanwhile.",
        |view, out| {
            for verdict in exported(view).filter(|verdict| verdict.acknowledged.is_some()) {
                put(out, verdict, &[]);
            }
        },
    )
    .for_alerts()
    .overriding_labels(),
    Family::gauge(
        "kafka_risk_since_timestamp_seconds",
        SUBJECT,
        "Since when a critical verdict or a warning has held, or when its harm was done.",
        |view, out| {
            pressing(view).for_each(|verdict| out.put(&subject(verdict), verdict.since));
        },
    )
    .for_alerts()
    .lasting()
    .overriding_labels(),
    Family::gauge(
        "kafka_risk_deadline_timestamp_seconds",
        SUBJECT,
        "When the harm of a critical verdict or a warning may come. Absent if it has no such time.",
        |view, out| {
            pressing(view).for_each(|verdict| out.put_some(&subject(verdict), verdict.finding.deadline));
        },
    )
    .for_alerts()
    .lasting()
    .overriding_labels(),
    Family::gauge(
        "kafka_risk_info",
        &[
            "kind",
            "consumergroup?",
            "storage?",
            "topic?",
            "check?",
            "source?",
            "title",
            "action",
            "command?",
            "runbook",
        ],
        "Always 1. The name and the remedy of a critical verdict or a warning, for a notification.",
        |view, out| {
            for verdict @ Verdict { kind, finding, .. } in pressing(view) {
                let command = finding.command.as_deref();
                put(
                    out,
                    verdict,
                    &[kind.title.into(), (*finding.action).into(), command.into(), kind.runbook.into()],
                );
            }
        },
    )
    .for_alerts()
    .lasting()
    .overriding_labels(),
];

/// Those of the groups that the cap leaves out have no series either.
fn exported<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Verdict> + use<'a> {
    let dropped: BTreeSet<&GroupKey> =
        view.facts.groups.iter().filter(|group| !group.is_exported).map(|group| &group.key).collect();
    view.verdicts
        .iter()
        .filter(move |verdict| verdict.subject.group().is_none_or(|key| !dropped.contains(key)))
}

fn pressing<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Verdict> + use<'a> {
    exported(view).filter(|verdict| verdict.severity() >= Severity::Warning)
}

fn subject(Verdict { kind, subject, .. }: &Verdict) -> [Label<'_>; 6] {
    let group = subject.group();
    [
        kind.name.into(),
        group.map(|key| &key.name).into(),
        group.map(|key| key.storage).into(),
        subject.topic().into(),
        subject.check().map(Spelled::as_str).into(),
        subject.source().map(Spelled::as_str).into(),
    ]
}

fn put(out: &mut Samples<'_>, verdict: &Verdict, more: &[Label<'_>]) {
    out.put(&[&subject(verdict), more].concat(), true);
}
