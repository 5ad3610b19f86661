//! Bounds the series when groups come in a flood.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::assess::concern::Severity;
use crate::assess::facts::{GroupReport, Report};
use crate::domain::incident::Incident;
use crate::domain::names::GroupKey;
use crate::domain::units::Span;

/// Marks the least endangered groups beyond `max_groups` as not to be exported.
pub fn apply(report: &mut Report, max_groups: usize) {
    let excess = report.groups.len().saturating_sub(max_groups);
    if excess == 0 {
        return;
    }
    let mut severities: BTreeMap<&GroupKey, Severity> = BTreeMap::new();
    for concern in &report.concerns {
        // The worst come first.
        concern
            .group()
            .into_iter()
            .for_each(|(key, _)| _ = severities.entry(key).or_insert(concern.severity));
    }
    let danger = |group: &GroupReport| {
        let has_incident =
            group.topics.iter().flat_map(|position| &position.incidents).any(Incident::is_open);
        let downtimes = group.topics.iter().filter_map(|position| Some(position.safe_downtime.ok()??.0));
        // In whole hours, so that groups alike do not trade places at every poll.
        let hours = downtimes.min().map_or(i64::MAX, |downtime| downtime.0 / Span::hours(1).0);
        (group.policy.page, has_incident, severities.get(&group.key).copied(), Reverse(hours))
    };
    let mut ranked: Vec<_> = report.groups.iter().map(danger).zip(0_usize..).collect();
    ranked.sort_unstable();
    ranked[..excess].iter().for_each(|(_, index)| report.groups[*index].is_exported = false);
}
