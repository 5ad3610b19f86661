//! `/topics` and `/topic`: who reads a topic, what it keeps, and how its partitions are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bytesize::ByteSize;
use maud::{Markup, html};

use super::figures::Standing;
use super::layout::Sheet;
use super::parts::{badge, cluster_name, filter, known, name, nothing, topic_name};
use super::table::{Column, Table};
use super::view::{Cluster, View};
use super::visit::Visit;
use super::{cards, groups};
use crate::domain::configs::TopicConfig;
use crate::domain::hazard::Site;
use crate::domain::snapshot::{Partition, Topic};
use crate::domain::units::{BrokerId, PartitionId};
use crate::domain::unknown::{Known, Unknown};
use crate::verdict::kinds::hazard::reason_and_fix;
use crate::verdict::report::Verdict;
use crate::words::{self, count, number};

pub struct Row<'a> {
    cluster: Cluster<'a>,
    name: &'a str,
    /// Absent while no broker answers.
    topic: Option<&'a Topic>,
    readers: usize,
    offline: usize,
    under_min_isr: usize,
}

impl Row<'_> {
    fn config(&self) -> Known<TopicConfig> {
        self.cluster.facts.configs.topic(self.name)
    }

    fn partitions(&self) -> usize {
        self.topic.map_or(self.offline, |topic| topic.partitions.len())
    }

    fn records(&self) -> Known<i64> {
        let mut partitions = self.topic.ok_or(Unknown::Unreachable)?.partitions.iter();
        partitions.try_fold(0_i64, |sum, one| Ok(sum.saturating_add(one.end?.past(one.start?))))
    }

    /// Its gravity, its tone, and its words.
    fn health(&self) -> (i64, &'static str, String) {
        let Some(topic) = self.topic else { return (1, "unknown", "cannot be seen".into()) };
        let without_leader = topic.partitions.iter().filter(|one| one.leader.is_none()).count();
        match (
            without_leader,
            self.under_min_isr,
            topic.partitions.iter().filter(|one| is_short(one)).count(),
        ) {
            (count @ 1.., ..) => (3, "critical", format!("{count} offline")),
            (_, count @ 1.., _) => (2, "critical", format!("{count} under min ISR")),
            (.., count @ 1..) => (1, "plain", format!("{count} under-replicated")),
            _ => (0, "fine", "in sync".into()),
        }
    }

    fn badge(&self) -> Markup {
        let (_, tone, text) = self.health();
        badge(tone, &text)
    }
}

fn is_short(partition: &Partition) -> bool {
    partition.isr.len() < partition.replicas.len()
}

fn of_cluster(cluster: Cluster<'_>, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Row<'_>> {
    let facts = cluster.facts;
    let row = |name, topic| Row { cluster, name, topic, readers: 0, offline: 0, under_min_isr: 0 };
    let watched = facts.cluster.iter().flat_map(|cycle| &cycle.topics).filter(|(_, topic)| topic.selected);
    let mut rows: BTreeMap<&str, Row<'_>> = watched
        .filter(|(name, _)| is_wanted(name))
        .map(|(name, topic)| (&**name, row(name, Some(topic))))
        .collect();
    for (at, _) in facts.offline.iter().filter(|(at, _)| facts.cluster.is_none() && is_wanted(&at.topic)) {
        rows.entry(&at.topic).or_insert_with(|| row(&at.topic, None)).offline += 1;
    }
    for at in &facts.under_min_isr {
        rows.entry(&at.topic).and_modify(|row| row.under_min_isr += 1);
    }
    for position in facts.groups.iter().flat_map(|group| &group.topics) {
        rows.entry(&position.topic).and_modify(|row| row.readers += 1);
    }
    rows.into_values()
}

/// The worst first.
pub fn rows<'a>(view: &View<'a>) -> Vec<Row<'a>> {
    let of_one = |cluster: &Cluster<'a>| of_cluster(*cluster, |name| view.matches([name].into_iter()));
    let mut rows: Vec<_> = view.clusters.iter().flat_map(of_one).collect();
    rows.sort_by_cached_key(|row| Reverse(row.health().0));
    rows
}

pub fn table<'a>(visit: &'a Visit, prefix: &'a str, size: usize) -> Table<'a, Row<'a>> {
    let columns = vec![
        Column::new(
            "Topic",
            |row: &Row<'a>| html! { (topic_name(row.cluster, row.name)) (cluster_name(visit, row.cluster)) },
        )
        .by_text(|row| row.name),
        Column::new("Health", Row::badge).most_first(|row| Some(row.health().0)),
        Column::new("Partitions", |row: &Row<'a>| html! { (number(row.partitions() as i64)) })
            .most_first(|row| Some(row.partitions() as i64))
            .numeric(),
        Column::new("Readers", |row: &Row<'a>| html! { (number(row.readers as i64)) })
            .most_first(|row| Some(row.readers as i64))
            .numeric(),
        Column::new("Offsets in the log", |row: &Row<'a>| known(row.records().map(number)))
            .most_first(|row| row.records().ok())
            .numeric(),
        Column::new("Retention", |row: &Row<'a>| retention(row.config()))
            .least_first(|row| Some(row.config().ok()?.retention_time.ok()?.map_or(i64::MAX, |time| time.0)))
            .numeric(),
    ];
    let identity = |row: &Row<'_>| format!("{} {}", row.cluster.name.unwrap_or_default(), row.name);
    let empty = if visit.get("search").is_some() { "No topic matches." } else { "No topic is known." };
    Table { label: "Topics", prefix, size, columns, identity, empty }
}

pub fn retention(config: Known<TopicConfig>) -> Markup {
    known(config.and_then(|config| {
        let bytes =
            config.retention_bytes?.map(|bytes| format!("{} a partition", ByteSize(bytes.unsigned_abs())));
        let limits = config.retention_time?.map(words::span).into_iter().chain(bytes);
        let limits = limits.reduce(|time, size| format!("{time} or {size}"));
        Ok(match (limits, config.compacted) {
            (Some(limits), true) => format!("{limits}, compacted"),
            (Some(limits), false) => limits,
            (None, true) => "compacted".into(),
            (None, false) => "no limit".into(),
        })
    }))
}

pub fn all(visit: &Visit) -> Sheet {
    let rows = rows(&visit.view());
    let content = html! {
        h1 { "Topics " span.count { (number(rows.len() as i64)) } }
        (filter(visit, "Topic", html! {}, &[]))
        (table(visit, "", 50).draw(visit, rows))
    };
    Sheet::new("topics", "Topics", None, content)
}

pub fn one(visit: &Visit) -> Sheet {
    let (view, wanted) = (visit.view(), visit.get("name").unwrap_or_default());
    let Some(row) =
        view.clusters.iter().find_map(|cluster| of_cluster(*cluster, |name| name == wanted).next())
    else {
        let content = html! {
            h1 { (name(wanted)) }
            p.empty { "No such topic is known. It may have been deleted, or be left out by a filter or an ACL." }
        };
        return Sheet::missing("topics", "No such topic", content);
    };
    let (cluster, config) = (row.cluster, row.config());
    let is_here = |verdict: &&Verdict| verdict.subject.topic().is_some_and(|topic| **topic == *wanted);
    let (of_readers, own): (Vec<_>, Vec<_>) =
        cluster.verdicts.iter().filter(is_here).partition(|verdict| verdict.subject.group().is_some());
    let worst: BTreeMap<_, _> = of_readers.into_iter().rev().map(|one| (one.subject.group(), one)).collect();
    let mut readers: Vec<groups::Row<'_>> = Vec::new();
    for group in &cluster.facts.groups {
        if let Some(position) = group.topics.iter().find(|position| *position.topic == *wanted) {
            let verdict = worst.get(&Some(&group.key)).copied();
            readers.push((cluster, Standing { group, positions: std::slice::from_ref(position), verdict }));
        }
    }
    readers.sort_by_key(|(_, standing)| Reverse(standing.gravity()));
    let hazards = cluster
        .facts
        .hazards
        .iter()
        .filter(|hazard| matches!(&hazard.site, Site::Topic(topic) if **topic == *wanted));
    let content = html! {
        div #headline.headline {
            p.kicker { "Topic" }
            h1 { (name(wanted)) (cluster_name(visit, cluster)) " " (row.badge()) }
        }
        dl #facts.facts.sheet {
            div { dt { "Retention" } dd { (retention(config)) } }
            div { dt { "Offsets in the log" } dd { (known(row.records().map(number))) } }
            div { dt { "Partitions" } dd { (number(row.partitions() as i64)) } }
            @if let Ok(config) = config {
                @if let Some(count) = config.min_isr { div { dt { "min.insync.replicas" } dd { (count) } } }
                div { dt { "Unclean election" } dd { @if config.unclean_election { "allowed" } @else { "off" } } }
                @if let Ok(Some(time)) = config.tombstone_retention { div { dt { "Tombstones kept" } dd { (words::span(time)) } } }
                @if config.tiered { div { dt { "Storage" } dd { "tiered" } } }
            }
        }
        @if !own.is_empty() || hazards.clone().next().is_some() {
            section #verdicts {
                h2 { "What to know" }
                @for card in cards::deal(own.into_iter().map(|verdict| (cluster, verdict))) { (card.draw(visit, false)) }
                @for (reason, fix) in hazards.map(|hazard| reason_and_fix(hazard.check, hazard.is_unbounded)) {
                    p.sheet.padded { (badge("warning", "hazard")) " " (reason) " " (fix) }
                }
            }
        }
        section #readers {
            h2 { "Readers " span.count { (number(readers.len() as i64)) } }
            @if let Some((index, shards)) = cluster.facts.shard.place() { p.hint { "Only those of shard " (index) " of " (shards) "." } }
            (Table { empty: "No group has offsets in it.", ..groups::table(visit, "Group", 25) }.draw(visit, readers))
        }
        section #partitions { h2 { (count(row.partitions() as i64, "partition")) } (partitions(visit, &row)) }
    };
    Sheet::new("topics", wanted, None, content)
}

fn partitions(visit: &Visit, row: &Row<'_>) -> Markup {
    let facts = row.cluster.facts;
    let mut all: BTreeMap<PartitionId, Partition> =
        row.topic.iter().flat_map(|topic| topic.numbered()).map(|(id, one)| (id, one.clone())).collect();
    // A partition without a leader tells no ISR, so those that can lead it safely stand in.
    for (at, isr) in facts.offline.iter().filter(|(at, _)| *at.topic == *row.name) {
        all.entry(at.partition).or_insert_with(|| Partition::unread(None, None)).isr = isr.as_slice().into();
    }
    let refusing: Vec<_> =
        facts.under_min_isr.iter().filter(|at| *at.topic == *row.name).map(|at| at.partition).collect();
    type Line = (PartitionId, Partition);
    let health = |(id, one): &Line| match one.leader {
        _ if row.topic.is_none() => (1, "unknown", "cannot be seen"),
        None => (3, "critical", "offline"),
        _ if refusing.contains(id) => (2, "critical", "under min ISR"),
        _ if is_short(one) => (1, "plain", "under-replicated"),
        _ => (0, "fine", "in sync"),
    };
    let brokers = |ids: &[BrokerId]| match ids {
        [] => nothing(),
        _ => html! { (ids.iter().map(BrokerId::to_string).collect::<Vec<_>>().join(", ")) },
    };
    let columns = vec![
        Column::new("Partition", |(id, _): &Line| html! { (id) }).least_first(|(id, _)| Some(id.0.into())),
        Column::new("Health", |line: &Line| badge(health(line).1, health(line).2))
            .most_first(|line| Some(health(line).0)),
        Column::new("Leader", |(_, one): &Line| brokers(one.leader.as_slice()))
            .least_first(|(_, one)| Some(one.leader?.0.into())),
        Column::new("Replicas", |(_, one): &Line| brokers(&one.replicas)),
        Column::new("In sync", |(_, one): &Line| {
            html! { (brokers(&one.isr)) @if one.leader.is_none() { " " span.aside { "safe to lead, as last known" } } }
        }),
        Column::new("Start", |(_, one): &Line| known(one.start.map(|offset| number(offset.0)))).numeric(),
        Column::new("End", |(_, one): &Line| known(one.end.map(|offset| number(offset.0))))
            .most_first(|(_, one)| Some(one.end.ok()?.0))
            .numeric(),
    ];
    let mut lines: Vec<Line> = all.into_iter().collect();
    lines.sort_by_key(|line| Reverse(health(line).0));
    let identity = |(id, _): &Line| id.to_string();
    Table { label: "Partitions", prefix: "partitions-", size: 25, columns, identity, empty: "It has none." }
        .draw(visit, lines)
}
