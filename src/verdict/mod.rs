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
        let (mut after, first) = (BTreeMap::new(), verdicts.len());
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
            verdicts.push(verdict);
        }
        let known = verdicts[first..].iter().filter(|verdict| verdict.acknowledged.is_some());
        acknowledged.extend(known.map(|verdict| (kind.name, verdict.subject.clone())));
        latches.extend((!after.is_empty()).then(|| (kind.name.into(), after)));
    }
    ended_acks.extend(ack::judge::end_resolved(acks, idle_acks, &verdicts, &facts));
    // A plain sort would copy them, and a cold start has one for nearly every position.
    verdicts.sort_by_cached_key(|verdict| verdict.rank(facts.at));
    let mut report =
        Report { facts, verdicts, acks: acks.values().cloned().collect(), ended_acks, notes: Vec::new() };
    cap::apply(&mut report);
    report
}

fn findings<'a>(
    kind: &'a Kind,
    facts: &'a Facts,
    settings: &'a Settings,
    latches: Option<&'a BTreeMap<Subject, Latch>>,
    acknowledged: &'a BTreeSet<(&'static str, Subject)>,
) -> Box<dyn Iterator<Item = (Subject, Option<&'a GroupFacts>, Finding)> + 'a> {
    let (groups, cluster, tools) = (facts.groups.iter(), settings.cluster.as_deref(), &settings.tools);
    match kind.judge {
        Judge::Cluster(judge) => {
            Box::new(judge(facts).into_iter().map(|(subject, finding)| (subject, None, finding)))
        }
        Judge::Group(judge) => {
            let judged = move |group: &'a GroupFacts| {
                let subject = Subject::Group(group.key.clone());
                let finding = judge(group, latches.and_then(|latches| latches.get(&subject)))?;
                Some((subject, Some(group), finding))
            };
            Box::new(groups.filter_map(judged))
        }
        Judge::Position(judge) | Judge::DroppedPosition(judge) => {
            let positions =
                groups.flat_map(|group| group.topics.iter().map(move |position| (group, position)));
            let judged = move |(group, position): (&'a GroupFacts, &PositionFacts)| {
                let case = Case { facts, group, position, cluster, tools, latches, acknowledged };
                let mut finding = judge(&case)?;
                if !group.policy.page || (position.is_dropped && matches!(kind.judge, Judge::Position(_))) {
                    finding.severity = Severity::Notice;
                }
                Some((case.subject(), Some(group), finding))
            };
            Box::new(positions.filter_map(judged))
        }
    }
}
