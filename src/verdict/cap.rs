//! Bounds the series when groups come in a flood.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::assess::facts::GroupFacts;
use crate::domain::names::GroupKey;
use crate::domain::subject::Severity;
use crate::domain::units::Span;
use crate::verdict::report::Report;

/// Marks as many of the least endangered groups as are to be dropped.
pub fn apply(Report { facts, verdicts, .. }: &mut Report) {
    if facts.dropped_groups == 0 {
        return;
    }
    // The worst come first, so they are collected last.
    let severities: BTreeMap<&GroupKey, Severity> = verdicts
        .iter()
        .rev()
        .filter_map(|verdict| Some((verdict.subject.group()?, verdict.severity())))
        .collect();
    let danger = |group: &GroupFacts| {
        let has_incident = group.topics.iter().any(|position| position.open_incidents().next().is_some());
        let downtimes = group.topics.iter().filter_map(|position| Some(position.safe_downtime.ok()??.0));
        // In whole hours, so that groups alike do not trade places at every poll.
        let hours = downtimes.min().map_or(i64::MAX, |downtime| downtime.0 / Span::hours(1).0);
        (group.policy.page, has_incident, severities.get(&group.key).copied(), Reverse(hours))
    };
    let mut ranked: Vec<_> = facts.groups.iter().map(danger).zip(0_usize..).collect();
    ranked.sort_unstable();
    ranked[..facts.dropped_groups].iter().for_each(|(_, index)| facts.groups[*index].is_exported = false);
}
