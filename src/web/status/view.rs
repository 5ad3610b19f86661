//! What a request asks to see: which clusters, which names, which page.

use std::sync::Arc;
use std::time::Instant;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::assess::facts::{Facts, GroupFacts, PositionFacts};
use crate::domain::ack::Ack;
use crate::domain::hazard::Hazard;
use crate::domain::incident::{Incident, LogIncident};
use crate::domain::names::{GroupKey, Storage, TopicPartition};
use crate::domain::spelled::Spelled;
use crate::metrics::Rendered;
use crate::verdict::phrases;
use crate::verdict::report::Verdict;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    pub cluster: Option<String>,
    /// Part of a group's or a topic's name, in any case.
    pub search: String,
    /// From 1.
    pub page: usize,
    pub name: Option<String>,
    pub storage: Option<Storage>,
}

/// One cluster's latest report.
#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub name: Option<&'a str>,
    pub facts: &'a Facts,
    pub verdicts: &'a [Verdict],
    pub acks: &'a [Ack],
    pub stale: bool,
}

impl Cluster<'_> {
    /// Tells a group's row from all others.
    pub fn identity(&self, key: &GroupKey) -> String {
        format!("{} {} {}", self.name.unwrap_or_default(), key.storage.as_str(), &*key.name)
    }
}

pub struct View<'a> {
    pub clusters: Vec<Cluster<'a>>,
    pub parameters: &'a Parameters,
    search: String,
}

pub type IncidentRow<'a> = (&'a GroupFacts, &'a PositionFacts, &'a Incident);

impl<'a> View<'a> {
    pub fn new(latest: &'a [Arc<Rendered>], parameters: &'a Parameters, asked_at: Instant) -> Self {
        let wanted = parameters.cluster.as_deref().filter(|name| !name.is_empty());
        let cluster = |one: &'a Arc<Rendered>| Cluster {
            name: one.cluster.as_deref(),
            facts: &one.report.facts,
            verdicts: &one.report.verdicts,
            acks: &one.report.acks,
            stale: one.is_stale(asked_at),
        };
        let clusters =
            latest.iter().map(cluster).filter(|cluster| wanted.is_none() || cluster.name == wanted).collect();
        Self { clusters, parameters, search: parameters.search.trim().to_lowercase() }
    }

    pub fn matches<'n>(&self, mut names: impl Iterator<Item = &'n str>) -> bool {
        self.search.is_empty() || names.any(|name| name.to_lowercase().contains(&self.search))
    }

    fn gather<T, I: Iterator<Item = T>>(&self, of: impl Fn(Cluster<'a>) -> I) -> Vec<(Cluster<'a>, T)> {
        self.clusters.iter().flat_map(|cluster| of(*cluster).map(|item| (*cluster, item))).collect()
    }

    pub fn verdicts(&self) -> Vec<(Cluster<'a>, &'a Verdict)> {
        let is_found = |verdict: &&Verdict| {
            let group = verdict.subject.group().map(|key| &*key.name);
            self.matches(group.into_iter().chain(verdict.subject.topic().map(|topic| &**topic)))
        };
        let mut verdicts = self.gather(|cluster| cluster.verdicts.iter().filter(is_found));
        verdicts.sort_by_cached_key(|(cluster, verdict)| verdict.rank(cluster.facts.at));
        verdicts
    }

    pub fn acks(&self) -> Vec<(Cluster<'a>, &'a Ack)> {
        let is_found = |Ack { subject, .. }: &&Ack| {
            let group = subject.group().map(|key| &*key.name);
            self.matches(group.into_iter().chain(subject.topic().map(|topic| &**topic)))
        };
        self.gather(|cluster| cluster.acks.iter().filter(is_found))
    }

    pub fn groups(&self) -> Vec<(Cluster<'a>, &'a GroupFacts)> {
        let is_found = |group: &&GroupFacts| {
            self.matches(group.topics.iter().map(|position| &*position.topic).chain([&*group.key.name]))
        };
        self.gather(|Cluster { facts, .. }| facts.groups.iter().filter(is_found))
    }

    /// Open ones first, then the newest.
    pub fn incidents(&self) -> Vec<(Cluster<'a>, IncidentRow<'a>)> {
        let mut rows = self.gather(|Cluster { facts, .. }| {
            let positions = facts
                .groups
                .iter()
                .flat_map(|group| group.topics.iter().map(move |position| (group, position)));
            positions.flat_map(|(group, position)| {
                position.incidents.iter().map(move |incident| (group, position, incident))
            })
        });
        rows.retain(|(_, (group, position, _))| {
            self.matches([&*group.key.name, &*position.topic].into_iter())
        });
        rows.sort_by_key(|(_, (.., incident))| std::cmp::Reverse((incident.is_open(), incident.at)));
        rows
    }

    pub fn log_incidents(&self) -> Vec<(Cluster<'a>, &'a (TopicPartition, LogIncident))> {
        let mut rows = self.gather(|Cluster { facts, .. }| {
            facts.log_incidents.iter().filter(|(at, _)| self.matches([&*at.topic].into_iter()))
        });
        rows.sort_by_key(|(_, (_, incident))| std::cmp::Reverse(incident.at));
        rows
    }

    pub fn hazards(&self) -> Vec<(Cluster<'a>, &'a Hazard)> {
        self.gather(|Cluster { facts, .. }| {
            facts.hazards.iter().filter(|hazard| self.matches([phrases::site(hazard).as_str()].into_iter()))
        })
    }

    /// The group that `name` and `storage` mean: without them, the first of that name.
    pub fn group(&self) -> Option<(Cluster<'a>, &'a GroupFacts)> {
        let Parameters { name, storage, .. } = self.parameters;
        let is_it = |group: &&GroupFacts| {
            Some(&*group.key.name) == name.as_deref()
                && storage.is_none_or(|storage| storage == group.key.storage)
        };
        self.clusters.iter().find_map(|cluster| Some((*cluster, cluster.facts.groups.iter().find(is_it)?)))
    }
}

/// The items of one page. A number past the end gives none.
pub fn page_of<T>(items: &[T], page: usize, size: usize) -> &[T] {
    items.chunks(size).nth(page.saturating_sub(1)).unwrap_or_default()
}

/// A relative link, so that the pages work under a proxy's prefix.
pub fn link(path: &str, query: &[(&str, Option<&str>)]) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
    let pair = |(key, value): &(&str, Option<&str>)| {
        Some(format!("{}={}", utf8_percent_encode(key, ESCAPED), utf8_percent_encode((*value)?, ESCAPED)))
    };
    let query = query.iter().filter_map(pair).collect::<Vec<_>>().join("&");
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}
