//! The offsets that the facts alone can give: those from before an incident, and the latest.

use crate::assess::facts::{Facts, GroupFacts, PositionFacts};
use crate::domain::incident::{Incident, Loss};
use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::past::{LogFate, Past, PastCommit};
use crate::domain::selection::Selection;
use crate::domain::shard::Shard;
use crate::domain::snapshot::Source;
use crate::domain::spelled::Spelled;
use crate::words::{quoted, relative};

pub fn before_incident(facts: &Facts, selection: &Selection) -> Past {
    // The saved state can do without a cluster.
    let mut past = Past { cluster_id: cluster_id(facts), warnings: blind_spots(facts), ..Past::default() };
    let positions = || {
        let all = groups(facts, selection).flat_map(|group| group.topics.iter().map(move |one| (group, one)));
        all.filter(|(_, position)| selection.has_topic(&position.topic))
    };
    let is_open = |position: &PositionFacts| position.open_incidents().next().is_some();
    // Beside an open incident, one that is over is not what anybody means.
    let has_open = positions().any(|(_, position)| is_open(position));
    for (group, position) in positions().filter(|(_, position)| is_open(position) || !has_open) {
        add_losses(facts, &group.key, position, &mut past);
    }
    past
}

/// The commits as the last poll read them.
pub fn latest(facts: &Facts, selection: &Selection) -> Past {
    let mut past = Past { cluster_id: cluster_id(facts), ..Past::default() };
    for group in groups(facts, selection) {
        if let Some(reason) = group.unreadable.filter(|_| group.topics.is_empty()) {
            past.gaps.push(format!("group {}: {}", quoted(&group.key.name), reason.explain()));
        }
        for position in group.topics.iter().filter(|position| selection.has_topic(&position.topic)) {
            let commits = position.partitions.iter().map(|partition| {
                partition.commit.map(|offset| PastCommit {
                    group: group.key.clone(),
                    at: TopicPartition::new(&position.topic, partition.partition),
                    offset,
                    seen_at: facts.at,
                    since_then: LogFate::Same,
                })
            });
            match commits.collect::<Result<Vec<_>, _>>() {
                Ok(commits) => past.commits.extend(commits),
                Err(reason) => {
                    past.gaps.push(format!("{}: {}", place(&group.key, position), reason.explain()))
                }
            }
        }
    }
    past
}

/// What makes a daemon's answer less than the whole, which a command's own look finds for itself.
pub fn add_omissions(facts: &Facts, selection: &Selection, past: &mut Past) {
    let unknown =
        selection.groups.iter().filter(|name| facts.groups.iter().all(|group| *group.key.name != ***name));
    past.gaps.extend(unknown.map(|name| format!("it knows no group {}", quoted(name))));
    if selection.groups.is_empty() || selection.pattern.is_some() {
        past.gaps.extend(blind_spots(facts));
    }
}

pub fn shard_warning(shard: Shard) -> Option<String> {
    shard.place().map(|(index, count)| {
        format!("this is shard {index} of {count}; other groups are with the other shards")
    })
}

fn blind_spots(facts: &Facts) -> Vec<String> {
    // Without metadata, the groups are unread for the same reason.
    let groups = facts.cluster.is_some().then_some(Source::Groups);
    let problem = |source: Source| {
        Some(format!("{}: {}", source.as_str(), facts.sources.get(&source)?.problem.as_ref()?))
    };
    [Source::Metadata].into_iter().chain(groups).chain([Source::Zookeeper]).filter_map(problem).collect()
}

fn cluster_id(facts: &Facts) -> Option<String> {
    facts.cluster.as_ref()?.cluster_id.as_deref().map(Into::into)
}

fn groups<'a>(facts: &'a Facts, selection: &Selection) -> impl Iterator<Item = &'a GroupFacts> {
    facts.groups.iter().filter(|group| selection.has_group(&group.key.name))
}

fn place(group: &GroupKey, position: &PositionFacts) -> String {
    format!("group {}, topic {}", quoted(&group.name), quoted(&position.topic))
}

fn add_losses(facts: &Facts, group: &GroupKey, position: &PositionFacts, past: &mut Past) {
    let place = place(group, position);
    let last_closed = position.incidents.iter().filter_map(|incident| incident.closed_at).max();
    if let (None, Some(closed_at)) = (position.open_incidents().next(), last_closed) {
        past.warnings.push(format!(
            "{place}: the incident closed {}; these offsets undo all progress since",
            relative(closed_at, facts.at)
        ));
    }
    for (id, (incident, loss)) in position.to_undo() {
        for other in position.open_incidents() {
            let earlier = other.loss(id).filter(|earlier| !earlier.is_over).map(|one| position.resume(one).0);
            if let Some(offset) = earlier.filter(|offset| *offset != position.resume(loss).0) {
                let (kind, when) = (other.kind.as_str(), relative(other.at, facts.at));
                past.warnings.push(format!(
                    "{place}, partition {id}: to undo the earlier incident too ({kind}, {when}), use {offset}"
                ));
            }
        }
        let at = TopicPartition::new(&position.topic, id);
        past.starts.extend(position.struck_log(id).start.map(|start| (at.clone(), start)));
        past.commits.push(PastCommit {
            group: group.clone(),
            at,
            offset: loss.before,
            seen_at: incident.at,
            since_then: fate(position, incident, loss),
        });
    }
}

fn fate(position: &PositionFacts, incident: &Incident, loss: &Loss) -> LogFate {
    if position.recreated_at > Some(incident.at) {
        return LogFate::Recreated;
    }
    let later = position.struck_log(loss.partition).cut.filter(|(_, noticed)| *noticed > incident.at);
    let cuts = loss.cut.into_iter().chain(later.map(|(cut, _)| cut));
    cuts.fold(LogFate::Same, |fate, cut| fate.after(cut, loss.before))
}
