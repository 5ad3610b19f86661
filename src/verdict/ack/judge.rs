//! Which verdicts the acknowledgements cover in this cycle, and which of them end.

use std::collections::BTreeSet;

use crate::assess::facts::{Facts, GroupFacts};
use crate::domain::ack::{Ack, Cover, Ending, Level, Slot};
use crate::domain::incident::{Incident, IncidentKind};
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::Span;
use crate::store::{Acks, IdleAcks};
use crate::verdict::kinds::expiry;
use crate::verdict::report::{Acknowledged, Verdict};

/// Our clock and that of the broker's sweep may differ by this much.
const CLOCK_SLACK: Span = Span::seconds(5);
/// A verdict that is away for less than this is the same one when it comes back.
const RESOLVED_AFTER: Span = Span::minutes(10);

/// Before the kinds judge. An acknowledged expiry that has now happened retires its position.
pub fn retire_and_end(acks: &mut Acks, facts: &Facts) -> Vec<(Ack, Ending)> {
    let mut ended = Vec::new();
    for mut ack in std::mem::take(acks).into_values() {
        let group = ack.subject.group().and_then(|key| facts.group(key));
        if group.is_some_and(|group| has_expired_as_foreseen(&ack, group)) {
            (ack.cover, ack.until) = (Cover::Retired, None);
        }
        match ending(&ack, group, facts) {
            Some(ending) => ended.push((ack, ending)),
            None => _ = acks.insert(ack.slot(), ack),
        }
    }
    ended
}

fn ending(ack: &Ack, group: Option<&GroupFacts>, facts: &Facts) -> Option<Ending> {
    let has_moved = |incident: &Incident| {
        matches!(incident.kind, IncidentKind::Rewound | IncidentKind::Skipped) && incident.at > ack.given_at
    };
    match group {
        _ if ack.until.is_some_and(|until| until <= facts.at) => Some(Ending::Over),
        _ if ack.cover != Cover::Retired => None,
        None => facts.cluster.as_ref().map(|_| Ending::Gone),
        Some(group) if has_run_since(ack, group) => Some(Ending::RanAgain),
        // That is all that shows of a job with no members which comes back for one commit.
        Some(group) => incidents(ack, group).any(has_moved).then_some(Ending::Worse),
    }
}

fn has_run_since(ack: &Ack, group: &GroupFacts) -> bool {
    group.rhythm.last_alive() > Some(ack.given_at)
}

fn incidents<'a>(ack: &'a Ack, group: &'a GroupFacts) -> impl Iterator<Item = &'a Incident> {
    let is_meant = |topic| ack.subject.topic().is_none_or(|own| own == topic);
    group
        .topics
        .iter()
        .filter(move |position| is_meant(&position.topic))
        .flat_map(|position| &position.incidents)
}

fn has_expired_as_foreseen(ack: &Ack, group: &GroupFacts) -> bool {
    let Cover::Known { kind, level: Level { severity: Severity::Critical, deadline: Some(deadline), .. } } =
        &ack.cover
    else {
        return false;
    };
    let is_it = |incident: &Incident| {
        incident.kind == IncidentKind::Expired && incident.is_open() && incident.at + CLOCK_SLACK >= *deadline
    };
    &**kind == expiry::KIND.name
        && ack.until >= Some(*deadline)
        && !has_run_since(ack, group)
        && incidents(ack, group).any(is_it)
}

/// Makes the verdict a notice if it is acknowledged. Gives the acknowledgement that it has outgrown.
pub fn apply(acks: &mut Acks, verdict: &mut Verdict, interval: Span) -> Option<(Ack, Ending)> {
    if acks.is_empty() {
        return None;
    }
    let (kind, finding) = (verdict.kind.name, &verdict.finding);
    let known = Slot::Known(verdict.subject.clone(), kind.into());
    let is_outgrown = acks.get(&known).is_some_and(|ack| is_worse(ack, finding.level(), interval));
    let ended = is_outgrown.then(|| acks.remove(&known)).flatten();
    let scopes =
        || verdict.subject.group().cloned().map(Subject::Group).into_iter().chain([verdict.subject.clone()]);
    // Nobody plans harm that no reset explains.
    let can_be_planned = finding.struck_at.is_none() || finding.may_be_meant;
    let planned = scopes().filter(|_| can_be_planned).map(|scope| Slot::Planned(scope, kind.into()));
    let mut slots = [known].into_iter().chain(planned).chain(scopes().map(Slot::Retired));
    if let Some(ack) = slots.find_map(|slot| acks.get(&slot)) {
        let severity = std::mem::replace(&mut verdict.finding.severity, Severity::Notice);
        verdict.acknowledged = Some(Box::new(Acknowledged { ack: ack.clone(), severity }));
    }
    ended.map(|ack| (ack, Ending::Worse))
}

/// After the kinds have judged. An acknowledgement of one outage must not cover the next.
pub fn end_resolved(
    acks: &mut Acks,
    idle: &mut IdleAcks,
    verdicts: &[Verdict],
    facts: &Facts,
) -> Vec<(Ack, Ending)> {
    let standing: BTreeSet<Slot> = (verdicts.iter().filter(|verdict| verdict.acknowledged.is_some()))
        .map(|verdict| Slot::Known(verdict.subject.clone(), verdict.kind.name.into()))
        .collect();
    let is_idle = |(slot, ack): &(&Slot, &Ack)| {
        let group = ack.subject.group().and_then(|key| facts.group(key));
        let is_seen = facts.cluster.is_some() && group.is_none_or(|group| group.unreadable.is_none());
        matches!(slot, Slot::Known(..)) && is_seen && !standing.contains(slot)
    };
    let since = |(slot, _): (&Slot, &Ack)| (slot.clone(), idle.get(slot).copied().unwrap_or(facts.at));
    *idle = acks.iter().filter(is_idle).map(since).collect();
    let resolved = idle.iter().filter(|(_, since)| facts.at - **since >= RESOLVED_AFTER);
    resolved.filter_map(|(slot, _)| Some((acks.remove(slot)?, Ending::Resolved))).collect()
}

fn is_worse(ack: &Ack, now: Level, interval: Span) -> bool {
    let Cover::Known { level: then, .. } = ack.cover else { return false };
    // A command that looks for itself can see an incident a poll before the daemon does.
    let is_same_harm = now.extent == then.extent
        && now.last_struck_at.is_some_and(|at| at <= ack.given_at + interval.scaled(2.0));
    let has_struck_again = now.last_struck_at > then.last_struck_at && !is_same_harm;
    // Harm that is done turns critical by lasting, which is what was acknowledged.
    let is_graver = now.severity > then.severity && now.last_struck_at.is_none();
    let comes_before_the_end =
        then.deadline > ack.until && now.deadline.is_some_and(|at| Some(at) < ack.until);
    has_struck_again || now.extent > then.extent || is_graver || comes_before_the_end
}
