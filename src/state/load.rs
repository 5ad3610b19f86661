//! A file of any format, as a store.

use super::format as saved;
use super::notes;
use crate::domain::expiry::Expiry;
use crate::domain::incident::{Cut, Incident, LogIncident, Loss, Proof};
use crate::domain::ledger::FastMap;
use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::protection::Failure;
use crate::domain::replicas::Replicas;
use crate::domain::rhythm::Rhythm;
use crate::domain::snapshot::Commit;
use crate::domain::subject::Subject;
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span, Timestamp};
use crate::store::Latch;
use crate::store::Store;
use crate::store::commit::{Ahead, CommitRow, Divergence, Observed};
use crate::store::commits::{GroupRow, Position};
use crate::store::evidence::{Evidence, Vacancy};
use crate::store::intern;
use crate::store::own_writes::OwnChange;
use crate::store::partitions::{LogSample, PartitionRow, TopicRow, Upsets};
use crate::store::time_index::{Mark, Stamp, TimeIndex};

pub fn store(state: saved::State) -> Store {
    let mut lists = FastMap::default();
    let mut store = Store {
        cluster_id: state.cluster_id.map(Into::into),
        topics: state.topics.into_iter().map(|saved| topic(saved, &mut lists)).collect(),
        ..Store::default()
    };
    store.groups = state.groups.into_iter().map(|saved| group(saved, &store)).collect();
    for saved in state.incidents {
        let incident = Incident {
            kind: saved.kind.into(),
            at: Timestamp(saved.at),
            closed_at: saved.closed_at.map(Timestamp),
            is_certain: !saved.doubtful,
            losses: saved.losses.into_iter().map(loss).collect(),
        };
        evidence(&mut store, key(&saved.group, saved.storage), &saved.topic).incidents.push(incident);
    }
    for saved in state.vacancies {
        let vacancy = |(id, since, former, end): (i32, i64, Option<i64>, Option<i64>)| {
            (
                PartitionId(id),
                Vacancy { since: Timestamp(since), former: former.map(Offset), end_at_rest: end.map(Offset) },
            )
        };
        evidence(&mut store, key(&saved.group, saved.storage), &saved.topic).vacancies =
            saved.partitions.into_iter().map(vacancy).collect();
    }
    for (topic, partition, brokers) in state.safe_leaders {
        let at = TopicPartition::new(&topic.as_str().into(), PartitionId(partition));
        store.safe_leaders.insert(at, brokers.into_iter().map(BrokerId).collect());
    }
    for (name, since, cause) in state.unprotected {
        let failure = Failure { since: Timestamp(since), retry_at: Timestamp(since), cause };
        store.protection_failures.insert(key(&name, saved::Storage::Kafka), failure);
    }
    for saved in state.verdicts {
        let subject = match (key(&saved.group, saved.storage), saved.topic.as_str()) {
            (key, "") => Subject::Group(key),
            (key, topic) => Subject::Position(key, topic.into()),
        };
        let latch = Latch {
            severity: saved.severity.into(),
            since: Timestamp(saved.since),
            deadline: saved.deadline.map(Timestamp),
        };
        store.latches.entry(saved.kind.into()).or_default().insert(subject, latch);
    }
    store.acks = state.acks.into_iter().map(notes::load_ack).map(|ack| (ack.slot(), ack)).collect();
    for saved::OwnChange { group, storage, topic, change: (id, from, to), told_at, awaited } in
        state.own_writes
    {
        let change = OwnChange {
            from: from.map(Offset),
            to: Offset(to),
            told_at: Timestamp(told_at),
            is_awaited: awaited,
        };
        let of_topic =
            store.own_writes.0.entry(key(&group, storage)).or_default().entry(topic.as_str().into());
        of_topic.or_default().entry(PartitionId(id)).or_default().push(change);
    }
    store
}

/// `collect` would take over the parser's list, with all its spare room.
fn fitted<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::with_capacity(items.len());
    list.extend(items);
    list
}

fn key(name: &str, storage: saved::Storage) -> GroupKey {
    GroupKey { name: name.into(), storage: storage.into() }
}

fn evidence<'a>(store: &'a mut Store, key: GroupKey, topic: &str) -> &'a mut Evidence {
    store.evidence.entry(key).or_default().entry(intern(&store.topics, &topic.into()).clone()).or_default()
}

fn loss(saved: saved::Loss) -> Loss {
    let unproven = |cut: Cut| if saved.unproven { Cut { proof: Proof::None, ..cut } } else { cut };
    Loss {
        partition: PartitionId(saved.partition),
        commit: Offset(saved.commit),
        before: Offset(saved.before),
        offsets: saved.offsets,
        cut: saved.cut.map(cut).map(unproven),
        is_over: saved.over,
    }
}

fn cut((offset, is_exact): saved::Cut) -> Cut {
    Cut { offset: Offset(offset), proof: if is_exact { Proof::Epoch } else { Proof::End } }
}

fn topic(saved: saved::Topic, lists: &mut FastMap<Vec<i32>, Replicas>) -> (TopicName, TopicRow) {
    let sample = |(start, end, leader, epoch, at): saved::Sample| LogSample {
        start: Offset(start),
        end: Offset(end),
        leader: leader.map(BrokerId),
        epoch: epoch.map(Epoch),
        at: Timestamp(at),
    };
    let incident = |(kind, at, offsets): (saved::LogIncidentKind, _, _)| LogIncident {
        kind: kind.into(),
        at: Timestamp(at),
        offsets,
    };
    let mut list =
        |ids| lists.entry(ids).or_insert_with_key(|ids| ids.iter().copied().map(BrokerId).collect()).clone();
    let log = |log: saved::Log| PartitionRow {
        last: log.last.map(sample),
        replicas: list(log.replicas),
        isr: list(log.isr),
        upsets: (log.cut.is_some() || !log.incidents.is_empty()).then(|| {
            Box::new(Upsets {
                epoch_ends: Vec::new(),
                cut: log.cut.map(|(found, noticed)| (cut(found), Timestamp(noticed))),
                incidents: log.incidents.into_iter().map(incident).collect(),
            })
        }),
        index: log.times.map(index).unwrap_or_default(),
        ..PartitionRow::default()
    };
    let row = TopicRow {
        id: saved.id,
        missing_since: saved.missing_since.map(Timestamp),
        recreated_at: saved.recreated_at.map(Timestamp),
        partitions: fitted(saved.partitions.into_iter().map(log)),
    };
    (saved.name.as_str().into(), row)
}

fn index(saved: saved::Times) -> TimeIndex {
    let mark = |(offset, all_before, timestamp): (i64, i64, Option<i64>)| Mark {
        offset: Offset(offset),
        all_before: Timestamp(all_before),
        stamp: timestamp.map(Timestamp).map(Stamp::Own),
    };
    TimeIndex {
        marks: fitted(saved.marks.into_iter().map(mark)),
        marked_at: Timestamp(saved.since),
        stamped_on_arrival: saved.on_arrival.map(Timestamp),
        ..TimeIndex::default()
    }
}

fn group(saved: saved::Group, store: &Store) -> (GroupKey, GroupRow) {
    let position = |saved: saved::Position| {
        let topic = intern(&store.topics, &saved.topic.as_str().into()).clone();
        let recreated_at = store.topics.get(&topic).and_then(|topic| topic.recreated_at);
        let position = Position {
            commits: saved
                .commits
                .into_iter()
                .flat_map(saved::Commit::unfold)
                .map(|saved| commit(saved, recreated_at))
                .collect(),
            first_width: saved.width,
            expiring_since: saved.expiring_since.map(Timestamp),
            // Format 1 does not say since when, and took any such topic for dropped.
            unsubscribed_since: saved.unsubscribed_since.or(saved.unsubscribed.then_some(0)).map(Timestamp),
            is_dropped: saved.unsubscribed,
            doubtful_rewinds: saved
                .doubtful
                .into_iter()
                .map(|(one, seen)| (loss(one), Timestamp(seen)))
                .collect(),
            ..Position::default()
        };
        (topic, position)
    };
    let rhythm = |(began, last, rest): (i64, i64, Option<i64>)| Rhythm {
        run: Some((Timestamp(began), Timestamp(last))),
        usual_rest: rest.map(Span),
    };
    let row = GroupRow {
        read_at: saved.read_at.map(Timestamp),
        assessed_at: saved.assessed_at.map(Timestamp),
        retention: saved.retention_ms.map(Span),
        active: saved.active.map(observed),
        running_since: saved.running_since.map(Timestamp),
        rhythm: saved.rhythm.map(rhythm).unwrap_or_default(),
        read_through: saved.read_through.map(Offset),
        is_at_rest: saved.at_rest,
        positions: saved.topics.into_iter().map(position).collect(),
        ..GroupRow::default()
    };
    (key(&saved.name, saved.storage), row)
}

fn commit(saved: saved::Commit, recreated_at: Option<Timestamp>) -> CommitRow {
    let ((partition, offset, epoch), (step, per_minute)) = (saved.at, saved.pace.unwrap_or_default());
    let expiry = |(at, rule, basis): saved::Expiry| Expiry {
        at: at.map(Timestamp),
        rule: rule.into(),
        basis: basis.into(),
    };
    CommitRow {
        commit: Commit { partition: PartitionId(partition), offset: Offset(offset), epoch: epoch.map(Epoch) },
        moved: observed(saved.moved),
        first_seen: Timestamp(saved.seen),
        step,
        pace: per_minute as f32 / 60.0,
        behind_since: saved.behind.map(Timestamp),
        ahead: match saved.unread {
            None => Ahead::Unchecked,
            Some((at, false)) => Ahead::NothingBefore(Offset(at)),
            Some((at, true)) if at == offset => {
                Ahead::OneBefore(saved.one_before.map_or(Offset(at).next(), Offset))
            }
            Some((at, true)) => Ahead::RecordAt(Offset(at)),
        },
        divergence: saved.diverged_at.map_or(Divergence::None, |at| Divergence::At(Offset(at))),
        is_stale: Some(Timestamp(saved.seen)) <= recreated_at && !saved.of_new_topic,
        known_overtaken: saved.reported.0,
        known_cut: saved.reported.1,
        expiry: expiry(saved.expiry),
        if_stopped: expiry(saved.if_stopped),
    }
}

fn observed((at, was_seen): saved::Observed) -> Observed {
    if was_seen { Observed::After(Timestamp(at)) } else { Observed::Before(Timestamp(at)) }
}
