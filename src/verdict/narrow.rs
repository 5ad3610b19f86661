//! A report on some groups and topics alone, as a look at only those would give it.

use std::collections::BTreeSet;

use crate::assess::facts::{Facts, GroupFacts};
use crate::domain::hazard::{Hazard, HazardCheck, Site};
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::selection::Selection;
use crate::verdict::finding::Finding;
use crate::verdict::kind::Judge;
use crate::verdict::report::{Report, Verdict};

pub fn narrow(Report { facts, verdicts, acks, .. }: &Report, selection: &Selection) -> Report {
    let facts = narrow_facts(facts, selection);
    let narrowed = |verdict: &Verdict| match (&verdict.kind.judge, verdict.subject.group()) {
        // It counts and names what is left. Narrowing makes none graver, so it stays acknowledged.
        (Judge::Cluster(judge), _) => {
            let (_, finding) = judge(&facts).into_iter().find(|(subject, _)| *subject == verdict.subject)?;
            Some(Verdict { finding: Finding { severity: verdict.severity(), ..finding }, ..verdict.clone() })
        }
        (_, group) => (group.is_some_and(|key| selection.has_group(&key.name))
            && verdict.subject.topic().is_none_or(|topic| selection.has_topic(topic)))
        .then(|| verdict.clone()),
    };
    let verdicts = verdicts.iter().filter_map(narrowed).collect();
    Report { facts, verdicts, acks: acks.clone(), ..Report::default() }
}

fn narrow_facts(all: &Facts, selection: &Selection) -> Facts {
    let group = |group: &GroupFacts| {
        let mut group = group.clone();
        group.topics.retain(|position| selection.has_topic(&position.topic));
        group
    };
    let groups: Vec<GroupFacts> =
        all.groups.iter().filter(|group| selection.has_group(&group.key.name)).map(group).collect();
    let read: BTreeSet<&str> =
        groups.iter().flat_map(|group| &group.topics).map(|position| &*position.topic).collect();
    let is_watched = |topic: &str| topic == OFFSETS_TOPIC || selection.has_topic(topic);
    let is_read =
        |topic: &str| selection.is_of_all_groups() || topic == OFFSETS_TOPIC || read.contains(topic);
    let is_kept = |topic: &str| is_watched(topic) && is_read(topic);
    let is_relevant = |hazard: &Hazard| match &hazard.site {
        Site::Topic(topic) if hazard.check == HazardCheck::OffsetsExpireBeforeRecords => is_kept(topic),
        Site::Topic(topic) => is_watched(topic),
        Site::Broker(_) => true,
    };
    Facts {
        at: all.at,
        shard: all.shard,
        cluster: all.cluster.clone(),
        configs: all.configs.clone(),
        dropped_groups: if selection.is_of_all_groups() { all.dropped_groups } else { 0 },
        hazards: kept(&all.hazards, is_relevant),
        log_incidents: kept(&all.log_incidents, |(at, _)| is_kept(&at.topic)),
        offline: kept(&all.offline, |(at, _)| is_kept(&at.topic)),
        under_min_isr: kept(&all.under_min_isr, |at| is_kept(&at.topic)),
        sources: all.sources.clone(),
        groups,
        ..Facts::default()
    }
}

fn kept<T: Clone>(items: &[T], keep: impl Fn(&T) -> bool) -> Vec<T> {
    items.iter().filter(|item| keep(item)).cloned().collect()
}
