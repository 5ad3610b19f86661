//! The store, in the newest format.

use serde::{Serialize, Serializer};

use super::format as saved;
use super::notes;
use crate::domain::expiry::Expiry;
use crate::domain::incident::{Cut, Incident, Loss};
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::rhythm::Rhythm;
use crate::domain::snapshot::Commit;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::{BrokerId, PartitionId, Timestamp};
use crate::store::Latch;
use crate::store::Store;
use crate::store::commit::{Ahead, CommitRow, Divergence, Observed};
use crate::store::commits::{GroupRow, Position};
use crate::store::evidence::Vacancy;
use crate::store::own_writes::OwnChange;
use crate::store::partitions::{LogSample, PartitionRow, TopicRow};

/// Commits beyond this are left out, from the groups whose deadline is furthest.
const MAX_COMMITS: usize = 1_000_000;

/// A list that is written as it is made, so that it never exists whole.
struct Lazy<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Lazy<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

pub fn state(store: &Store) -> impl Serialize {
    let (mut incidents, mut vacancies) = (Vec::new(), Vec::new());
    for (key, topics) in &store.evidence {
        for (topic, evidence) in topics {
            incidents.extend(evidence.incidents.iter().map(|one| incident(key, topic, one)));
            let vacancy = |(id, one): (&PartitionId, &Vacancy)| {
                (id.0, one.since.0, one.former.map(|at| at.0), one.end_at_rest.map(|at| at.0))
            };
            vacancies.extend((!evidence.vacancies.is_empty()).then(|| saved::Vacancies {
                group: key.name.to_string(),
                storage: key.storage.into(),
                topic: topic.to_string(),
                partitions: evidence.vacancies.iter().map(vacancy).collect(),
            }));
        }
    }
    let latches =
        store.latches.iter().flat_map(|(kind, latches)| latches.iter().map(move |latch| (kind, latch)));
    saved::State {
        cluster_id: store.cluster_id.as_deref().map(String::from),
        topics: Lazy(store.topics.iter().map(topic)),
        groups: Lazy(most_endangered(store).into_iter().map(|(key, row)| group(key, row, store))),
        incidents,
        vacancies,
        verdicts: latches.filter_map(|(kind, (subject, latch))| verdict(kind, subject, latch)).collect(),
        acks: store.acks.values().map(notes::save_ack).collect(),
        own_writes: store.own_writes.iter().map(own_change).collect(),
        safe_leaders: (store.safe_leaders.iter())
            .map(|(at, brokers)| (at.topic.to_string(), at.partition.0, ids(brokers)))
            .collect(),
        unprotected: (store.protection_failures.iter())
            .map(|(key, failure)| (key.name.to_string(), failure.since.0, failure.cause.clone()))
            .collect(),
    }
}

fn own_change((key, topic, id, one): (&GroupKey, &TopicName, PartitionId, &OwnChange)) -> saved::OwnChange {
    saved::OwnChange {
        group: key.name.to_string(),
        storage: key.storage.into(),
        topic: topic.to_string(),
        change: (id.0, one.from.map(|from| from.0), one.to.0),
        told_at: one.told_at.0,
        awaited: one.is_awaited,
    }
}

fn most_endangered(store: &Store) -> Vec<(&GroupKey, &GroupRow)> {
    let commits =
        |group: &GroupRow| group.positions.values().map(|position| position.commits.len()).sum::<usize>();
    let mut groups: Vec<_> = store.groups.iter().collect();
    if groups.iter().map(|(_, group)| commits(group)).sum::<usize>() > MAX_COMMITS {
        groups.sort_by_cached_key(|(_, group)| {
            let commits = group.positions.values().flat_map(|position| position.commits.iter());
            commits.filter_map(|known| known.if_stopped.at).min().unwrap_or(Timestamp(i64::MAX))
        });
        let mut total = 0;
        groups.retain(|(_, group)| {
            total += commits(group);
            total <= MAX_COMMITS
        });
    }
    groups
}

fn time(time: Option<Timestamp>) -> Option<i64> {
    time.map(|time| time.0)
}

fn verdict(kind: &str, subject: &Subject, latch: &Latch) -> Option<saved::Verdict> {
    let (key, topic) = match subject {
        _ if !matches!(latch.severity, Severity::Warning | Severity::Critical) => return None,
        Subject::Position(key, topic) => (key, &**topic),
        Subject::Group(key) => (key, ""),
        _ => return None,
    };
    Some(saved::Verdict {
        kind: kind.into(),
        group: key.name.to_string(),
        storage: key.storage.into(),
        topic: topic.to_string(),
        severity: latch.severity.into(),
        since: latch.since.0,
        deadline: time(latch.deadline),
    })
}

fn incident(key: &GroupKey, topic: &TopicName, incident: &Incident) -> saved::Incident {
    saved::Incident {
        group: key.name.to_string(),
        storage: key.storage.into(),
        topic: topic.to_string(),
        kind: incident.kind.into(),
        at: incident.at.0,
        closed_at: time(incident.closed_at),
        doubtful: !incident.is_certain,
        losses: incident.losses.iter().map(loss).collect(),
    }
}

fn loss(loss: &Loss) -> saved::Loss {
    saved::Loss {
        partition: loss.partition.0,
        commit: loss.commit.0,
        before: loss.before.0,
        offsets: loss.offsets,
        cut: loss.cut.map(cut),
        unproven: loss.cut.is_some_and(|cut| !cut.is_proven()),
        over: loss.is_over,
    }
}

fn cut(cut: Cut) -> saved::Cut {
    (cut.offset.0, cut.is_exact())
}

fn ids(brokers: &[BrokerId]) -> Vec<i32> {
    brokers.iter().map(|id| id.0).collect()
}

fn topic((name, topic): (&TopicName, &TopicRow)) -> saved::Topic {
    let sample = |last: LogSample| {
        (last.start.0, last.end.0, last.leader.map(|id| id.0), last.epoch.map(|epoch| epoch.0), last.at.0)
    };
    let log = |log: &PartitionRow| saved::Log {
        last: log.last.map(sample),
        replicas: ids(&log.replicas),
        isr: ids(&log.isr),
        cut: log.cut().map(|(found, noticed)| (cut(found), noticed.0)),
        incidents: log.incidents().iter().map(|one| (one.kind.into(), one.at.0, one.offsets)).collect(),
        times: times(log),
    };
    saved::Topic {
        name: name.to_string(),
        id: topic.id,
        missing_since: time(topic.missing_since),
        recreated_at: time(topic.recreated_at),
        partitions: topic.partitions.iter().map(log).collect(),
    }
}

/// Without an epoch, a cut while no exporter runs may leave no trace, and the marks would be of other records.
fn times(PartitionRow { last, index, .. }: &PartitionRow) -> Option<saved::Times> {
    let marks = index.marks.iter().filter(|mark| !mark.is_bound());
    (last.is_some_and(|last| last.epoch.is_some()) && !index.marks.is_empty()).then(|| saved::Times {
        since: index.marked_at.0,
        on_arrival: time(index.stamped_on_arrival),
        marks: marks.map(|mark| (mark.offset.0, mark.all_before.0, time(mark.timestamp()))).collect(),
    })
}

fn group(key: &GroupKey, group: &GroupRow, store: &Store) -> saved::Group {
    let position = |(topic, position): (&TopicName, &Position)| saved::Position {
        topic: topic.to_string(),
        expiring_since: time(position.expiring_since),
        unsubscribed: position.is_dropped,
        unsubscribed_since: time(position.unsubscribed_since),
        width: position.first_width,
        doubtful: position.doubtful_rewinds.iter().map(|(one, seen)| (loss(one), seen.0)).collect(),
        commits: {
            let recreated_at = store.topics.get(topic).and_then(|topic| topic.recreated_at);
            let mut commits: Vec<saved::Commit> = Vec::new();
            for next in position.commits.iter().map(|known| commit(&known, recreated_at)) {
                let unlike = match commits.last_mut() {
                    Some(last) => last.take_in(next),
                    None => Some(next),
                };
                commits.extend(unlike);
            }
            commits
        },
    };
    let Rhythm { run, usual_rest } = group.rhythm;
    saved::Group {
        name: key.name.to_string(),
        storage: key.storage.into(),
        read_at: time(group.read_at),
        assessed_at: time(group.assessed_at),
        retention_ms: group.retention.map(|span| span.0),
        active: group.active.map(observed),
        running_since: time(group.running_since),
        rhythm: run.map(|(began, last)| (began.0, last.0, usual_rest.map(|span| span.0))),
        read_through: group.read_through.map(|end| end.0),
        at_rest: group.is_at_rest,
        topics: group.positions.iter().map(position).collect(),
    }
}

fn commit(known: &CommitRow, recreated_at: Option<Timestamp>) -> saved::Commit {
    let expiry = |Expiry { at, rule, basis }| (time(at), rule.into(), basis.into());
    let Commit { partition, offset, epoch } = known.commit;
    saved::Commit {
        at: (partition.0, offset.0, epoch.map(|epoch| epoch.0)),
        moved: observed(known.moved),
        seen: known.first_seen.0,
        behind: time(known.behind_since),
        expiry: expiry(known.expiry),
        if_stopped: expiry(known.if_stopped),
        unread: match known.ahead {
            Ahead::Unchecked => None,
            Ahead::NothingBefore(offset) => Some((offset.0, false)),
            Ahead::OneBefore(_) => Some((offset.0, true)),
            Ahead::RecordAt(offset) => Some((offset.0, true)),
        },
        one_before: match known.ahead {
            Ahead::OneBefore(checked) if checked > offset.next() => Some(checked.0),
            _ => None,
        },
        diverged_at: if let Divergence::At(cut) = known.divergence { Some(cut.0) } else { None },
        reported: (known.known_overtaken, known.known_cut),
        pace: (known.step > 0).then_some((known.step, (known.pace * 60.0).round() as u64)),
        of_new_topic: Some(known.first_seen) <= recreated_at && !known.is_stale,
        also: Vec::new(),
    }
}

fn observed(observed: Observed) -> saved::Observed {
    match observed {
        Observed::After(at) => (at.0, true),
        Observed::Before(at) => (at.0, false),
    }
}
