//! Format 1. Released files must keep opening, so these types change only in ways that old files
//! satisfy. Anything else is a new format, in a module of its own.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::domain::expiry::{Basis, Rule};
use crate::domain::incident::{IncidentKind, LogIncidentKind};
use crate::domain::names::{GroupKey, GroupName, Storage, TopicName};
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::{expiry, incident, snapshot, wanted};
use crate::store::memory;
use crate::store::memory::Memory;

/// Commits beyond this are left out, from the groups whose deadline is furthest.
const MAX_COMMITS: usize = 1_000_000;

#[derive(Serialize, Deserialize)]
pub struct State {
    topics: Vec<Topic>,
    groups: Vec<Group>,
    incidents: Vec<Incident>,
}

#[derive(Serialize, Deserialize)]
struct Topic {
    name: TopicName,
    id: Option<Uuid>,
    missing_since: Option<Timestamp>,
    recreated_at: Option<Timestamp>,
    partitions: Vec<Log>,
}

#[derive(Serialize, Deserialize)]
struct Log {
    last: Option<Sample>,
    replicas: Vec<BrokerId>,
    isr: Vec<BrokerId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cut: Option<(Cut, Timestamp)>,
    /// Kind, time, offsets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    incidents: Vec<(LogIncidentKind, Timestamp, i64)>,
}

/// Start, end, leader, epoch, time.
type Sample = (Offset, Offset, Option<BrokerId>, Option<Epoch>, Timestamp);
/// The offset, and whether it is exact.
type Cut = (Offset, bool);
/// The deadline, the rule and the basis.
type Expiry = (Option<Timestamp>, Rule, Basis);
/// The time, and whether the change was seen to happen.
type Observed = (Timestamp, bool);

#[derive(Serialize, Deserialize)]
struct Group {
    name: GroupName,
    storage: Storage,
    read_at: Option<Timestamp>,
    assessed_at: Option<Timestamp>,
    retention_ms: Option<Span>,
    active: Option<Observed>,
    running_since: Option<Timestamp>,
    topics: Vec<Position>,
}

#[derive(Serialize, Deserialize)]
struct Position {
    topic: TopicName,
    expiring_since: Option<Timestamp>,
    unsubscribed: bool,
    commits: Vec<Commit>,
}

#[derive(Serialize, Deserialize)]
struct Commit {
    /// Partition, offset, epoch.
    at: (PartitionId, Offset, Option<Epoch>),
    moved: Observed,
    seen: Timestamp,
    behind: Option<Timestamp>,
    expiry: Expiry,
    if_stopped: Expiry,
    /// An offset, and whether a record is there; before it there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unread: Option<(Offset, bool)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    diverged_at: Option<Offset>,
    /// Whether it has been reported as overtaken, and as cut.
    reported: (bool, bool),
}

#[derive(Serialize, Deserialize)]
struct Incident {
    group: GroupName,
    storage: Storage,
    topic: TopicName,
    kind: IncidentKind,
    at: Timestamp,
    closed_at: Option<Timestamp>,
    losses: Vec<Loss>,
}

#[derive(Serialize, Deserialize)]
struct Loss {
    partition: PartitionId,
    commit: Offset,
    before: Offset,
    offsets: i64,
    cut: Option<Cut>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    over: bool,
}

impl From<&Memory> for State {
    fn from(memory: &Memory) -> Self {
        let commits = |group: &'_ memory::GroupMemory| {
            group.topics.values().map(|position| position.commits.len()).sum::<usize>()
        };
        let mut groups: Vec<_> = memory.groups.iter().collect();
        if groups.iter().map(|(_, group)| commits(group)).sum::<usize>() > MAX_COMMITS {
            groups.sort_by_cached_key(|(_, group)| {
                let deadlines = group
                    .topics
                    .values()
                    .flat_map(|position| &position.commits)
                    .filter_map(|known| known.if_stopped.at);
                deadlines.min().unwrap_or(Timestamp(i64::MAX))
            });
            let mut total = 0;
            groups.retain(|(_, group)| {
                total += commits(group);
                total <= MAX_COMMITS
            });
        }
        let mut incidents = Vec::new();
        for (key, topics) in &memory.incidents {
            for (topic, of_topic) in topics {
                incidents.extend(of_topic.iter().map(|incident| save_incident(key, topic, incident)));
            }
        }
        Self {
            topics: memory.logs.iter().map(save_topic).collect(),
            groups: groups.into_iter().map(save_group).collect(),
            incidents,
        }
    }
}

impl From<State> for Memory {
    fn from(state: State) -> Self {
        let mut memory = Self {
            logs: state.topics.into_iter().map(load_topic).collect(),
            groups: state.groups.into_iter().map(load_group).collect(),
            ..Self::default()
        };
        for Incident { group, storage, topic, kind, at, closed_at, losses } in state.incidents {
            let load = |Loss { partition, commit, before, offsets, cut, over }| incident::Loss {
                is_over: over,
                partition,
                commit,
                before,
                offsets,
                cut: cut.map(load_cut),
            };
            let incident =
                incident::Incident { kind, at, closed_at, losses: losses.into_iter().map(load).collect() };
            memory
                .incidents
                .entry(GroupKey { name: group, storage })
                .or_default()
                .entry(topic)
                .or_default()
                .push(incident);
        }
        memory
    }
}

fn save_incident(key: &GroupKey, topic: &TopicName, incident: &incident::Incident) -> Incident {
    let save = |&incident::Loss { partition, commit, before, offsets, cut, is_over }: &_| Loss {
        over: is_over,
        partition,
        commit,
        before,
        offsets,
        cut: cut.map(save_cut),
    };
    Incident {
        group: key.name.clone(),
        storage: key.storage,
        topic: topic.clone(),
        kind: incident.kind,
        at: incident.at,
        closed_at: incident.closed_at,
        losses: incident.losses.iter().map(save).collect(),
    }
}

fn save_topic((name, topic): (&TopicName, &memory::TopicMemory)) -> Topic {
    let save = |log: &memory::LogMemory| Log {
        last: log.last.map(|last| (last.start, last.end, last.leader, last.epoch, last.at)),
        replicas: log.replicas.clone(),
        isr: log.isr.clone(),
        cut: log.cut.map(|(cut, noticed)| (save_cut(cut), noticed)),
        incidents: log
            .incidents
            .iter()
            .map(|incident| (incident.kind, incident.at, incident.offsets))
            .collect(),
    };
    let memory::TopicMemory { id, missing_since, recreated_at, .. } = *topic;
    Topic {
        name: name.clone(),
        id,
        missing_since,
        recreated_at,
        partitions: topic.partitions.iter().map(save).collect(),
    }
}

fn load_topic(topic: Topic) -> (TopicName, memory::TopicMemory) {
    let load = |log: Log| memory::LogMemory {
        last: log.last.map(|(start, end, leader, epoch, at)| memory::LogSample {
            start,
            end,
            leader,
            epoch,
            at,
        }),
        replicas: log.replicas,
        isr: log.isr,
        cut: log.cut.map(|(cut, noticed)| (load_cut(cut), noticed)),
        incidents: log
            .incidents
            .into_iter()
            .map(|(kind, at, offsets)| incident::LogIncident { kind, at, offsets })
            .collect(),
        ..memory::LogMemory::default()
    };
    let Topic { name, id, missing_since, recreated_at, partitions } = topic;
    (
        name,
        memory::TopicMemory {
            id,
            missing_since,
            recreated_at,
            partitions: partitions.into_iter().map(load).collect(),
        },
    )
}

fn save_group((key, group): (&GroupKey, &memory::GroupMemory)) -> Group {
    let save = |(topic, position): (&TopicName, &memory::PositionMemory)| Position {
        topic: topic.clone(),
        expiring_since: position.expiring_since,
        unsubscribed: position.unsubscribed,
        commits: position.commits.iter().map(save_commit).collect(),
    };
    Group {
        name: key.name.clone(),
        storage: key.storage,
        read_at: group.read_at,
        assessed_at: group.assessed_at,
        retention_ms: group.retention,
        active: group.active.map(save_observed),
        running_since: group.running_since,
        topics: group.topics.iter().map(save).collect(),
    }
}

fn load_group(group: Group) -> (GroupKey, memory::GroupMemory) {
    let load = |Position { topic, expiring_since, unsubscribed, commits }| {
        let commits = commits.into_iter().map(load_commit).collect();
        (
            topic,
            memory::PositionMemory {
                commits,
                expiring_since,
                unsubscribed,
                ..memory::PositionMemory::default()
            },
        )
    };
    let memory = memory::GroupMemory {
        read_at: group.read_at,
        assessed_at: group.assessed_at,
        retention: group.retention_ms,
        active: group.active.map(load_observed),
        running_since: group.running_since,
        topics: group.topics.into_iter().map(load).collect(),
        ..memory::GroupMemory::default()
    };
    (GroupKey { name: group.name, storage: group.storage }, memory)
}

fn save_commit(known: &memory::CommitMemory) -> Commit {
    let expiry = |expiry::Expiry { at, rule, basis }| (at, rule, basis);
    Commit {
        at: (known.commit.partition, known.commit.offset, known.commit.epoch),
        moved: save_observed(known.moved),
        seen: known.first_seen,
        behind: known.behind_since,
        expiry: expiry(known.expiry),
        if_stopped: expiry(known.if_stopped),
        unread: known.unread.map(|unread| match unread {
            wanted::Unread::NothingBefore(offset) => (offset, false),
            wanted::Unread::RecordAt(offset) => (offset, true),
        }),
        diverged_at: if let memory::Divergence::At(cut) = known.divergence { Some(cut) } else { None },
        reported: (known.known_overtaken, known.known_cut),
    }
}

fn load_commit(saved: Commit) -> memory::CommitMemory {
    let (partition, offset, epoch) = saved.at;
    let expiry = |(at, rule, basis)| expiry::Expiry { at, rule, basis };
    memory::CommitMemory {
        commit: snapshot::Commit { partition, offset, epoch },
        moved: load_observed(saved.moved),
        first_seen: saved.seen,
        behind_since: saved.behind,
        unread: saved.unread.map(|(offset, found)| {
            if found { wanted::Unread::RecordAt(offset) } else { wanted::Unread::NothingBefore(offset) }
        }),
        divergence: saved.diverged_at.map_or(memory::Divergence::None, memory::Divergence::At),
        known_overtaken: saved.reported.0,
        known_cut: saved.reported.1,
        expiry: expiry(saved.expiry),
        if_stopped: expiry(saved.if_stopped),
    }
}

fn save_cut(cut: incident::Cut) -> Cut {
    (cut.offset, cut.is_exact)
}

fn load_cut((offset, is_exact): Cut) -> incident::Cut {
    incident::Cut { offset, is_exact }
}

fn save_observed(observed: memory::Observed) -> Observed {
    match observed {
        memory::Observed::After(at) => (at, true),
        memory::Observed::Before(at) => (at, false),
    }
}

fn load_observed((at, was_seen): Observed) -> memory::Observed {
    if was_seen { memory::Observed::After(at) } else { memory::Observed::Before(at) }
}
