//! Whether something is a risk, how bad, since when, and what to do. It is decided here and nowhere
//! else. No I/O and no clock.

pub mod ack;
mod cap;
pub mod finding;
pub mod kind;
pub mod kinds;
pub mod narrow;
pub mod pause;
pub mod phrases;
pub mod raise;
pub mod report;
pub mod threshold;

use std::collections::{BTreeMap, BTreeSet};

use kinds::KINDS;

use crate::assess::facts::{Facts, GroupFacts, PositionFacts};
use crate::assess::inputs::Settings;
use crate::domain::subject::{Severity, Subject};
use crate::store::{Latch, Store};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Judge, Kind};
use crate::verdict::report::{Report, Verdict};

/// Judges the facts by every kind. `latches` hold the last cycle's verdicts, and then this one's.
pub fn judge(
    mut facts: Facts,
    settings: &Settings,
    Store { latches, acks, idle_acks, .. }: &mut Store,
) -> Report {
    facts.dropped_groups = facts.groups.len().saturating_sub(settings.max_groups);
    let (mut verdicts, mut acknowledged) = (Vec::new(), BTreeSet::new());
    let mut ended_acks = ack::judge::retire_and_end(acks, &facts);
    for kind in KINDS {
        let before = latches.remove(kind.name);
        let mut after = BTreeMap::new();
        for (subject, group, finding) in findings(kind, &facts, settings, before.as_ref(), &acknowledged) {
            let latched = before.as_ref().and_then(|latches| latches.get(&subject)).map(|latch| latch.since);
            let since = finding.struck_at.or(latched).unwrap_or(facts.at);
            after.insert(
                subject.clone(),
                Latch { severity: finding.severity, since, deadline: finding.deadline },
            );
            let team = group.and_then(|group| group.policy.team.clone());
            let mut verdict = Verdict { kind, subject, team, since, finding, acknowledged: None };
            ended_acks.extend(ack::judge::apply(acks, &mut verdict, settings.interval));
            acknowledged.extend(verdict.acknowledged.as_ref().map(|_| (kind.name, verdict.subject.clone())));
            verdicts.push(verdict);
        }
        latches.extend((!after.is_empty()).then(|| (kind.name.into(), after)));
    }
    ended_acks.extend(ack::judge::end_resolved(acks, idle_acks, &verdicts, &facts));
    verdicts.sort_by_key(|verdict| verdict.rank(facts.at));
    let mut report =
        Report { facts, verdicts, acks: acks.values().cloned().collect(), ended_acks, notes: Vec::new() };
    cap::apply(&mut report);
    report
}

fn findings<'a>(
    kind: &Kind,
    facts: &'a Facts,
    settings: &Settings,
    latches: Option<&BTreeMap<Subject, Latch>>,
    acknowledged: &BTreeSet<(&'static str, Subject)>,
) -> Vec<(Subject, Option<&'a GroupFacts>, Finding)> {
    let (groups, cluster, tools) = (facts.groups.iter(), settings.cluster.as_deref(), &settings.tools);
    match kind.judge {
        Judge::Cluster(judge) => {
            judge(facts).into_iter().map(|(subject, finding)| (subject, None, finding)).collect()
        }
        Judge::Group(judge) => {
            let judged = |group: &'a GroupFacts| {
                let subject = Subject::Group(group.key.clone());
                let finding = judge(group, latches.and_then(|latches| latches.get(&subject)))?;
                Some((subject, Some(group), finding))
            };
            groups.filter_map(judged).collect()
        }
        Judge::Position(judge) | Judge::DroppedPosition(judge) => {
            let positions =
                groups.flat_map(|group| group.topics.iter().map(move |position| (group, position)));
            let judged = |(group, position): (&'a GroupFacts, &PositionFacts)| {
                let case = Case { facts, group, position, cluster, tools, latches, acknowledged };
                let mut finding = judge(&case)?;
                if !group.policy.page || (position.is_dropped && matches!(kind.judge, Judge::Position(_))) {
                    finding.severity = Severity::Notice;
                }
                Some((case.subject(), Some(group), finding))
            };
            positions.filter_map(judged).collect()
        }
    }
}
