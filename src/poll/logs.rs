//! Log starts and ends: one question to each leader.

use std::collections::BTreeMap;

use super::gaps::Gaps;
use crate::domain::names::TopicName;
use crate::domain::snapshot::{Partition, Topics};
use crate::domain::units::{BrokerId, PartitionId};
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::wire::{Brokers, ListOffsets, OffsetQuery, Target};

/// Reads `query` for the partitions that `wanted` picks.
pub async fn read_offsets(
    brokers: &mut Brokers,
    topics: &mut Topics,
    query: OffsetQuery,
    wanted: impl Fn(&TopicName, PartitionId, &Partition) -> bool + Send,
    gaps: &mut Gaps,
) {
    let targets = by_leader(topics, query, wanted).into_iter();
    for (broker, question, answer) in
        brokers.ask_each(targets.map(|(id, list)| (id, ListOffsets(list)))).await
    {
        let answers = gaps.answer(broker, &question, answer);
        store(topics, &question.0, answers, |partition, found| {
            let offset = found.and_then(|found| found.ok_or(Unknown::BrokerError)).map(|found| found.offset);
            match query {
                OffsetQuery::Start => partition.start = offset,
                OffsetQuery::End => partition.end = offset,
                OffsetQuery::Stable => partition.stable = offset,
                OffsetQuery::LogEnd | OffsetQuery::From(_) | OffsetQuery::Newest => {}
            }
        });
    }
}

/// Reads `queries` for the topics that `wanted` picks. A gap shows only as an unknown value.
pub async fn read_bounds(
    brokers: &mut Brokers,
    topics: &mut Topics,
    queries: &[OffsetQuery],
    wanted: impl Fn(&str) -> bool + Sync,
) {
    for query in queries {
        read_offsets(brokers, topics, *query, |topic, _, _| wanted(topic), &mut Gaps::default()).await;
    }
}

/// Of the `missing` topics, those that are not known to be deleted. Metadata leaves a topic out
/// whether it is gone or an ACL hides it, but a question about its log is refused with the reason.
pub async fn find_hidden(brokers: &mut Brokers, missing: Vec<TopicName>) -> BTreeMap<TopicName, Unknown> {
    let Some(broker) = brokers.healthy().next().filter(|_| !missing.is_empty()) else {
        return missing.into_iter().map(|topic| (topic, Unknown::Unreachable)).collect();
    };
    let target =
        |topic| Target { topic, partition: PartitionId(0), leader_epoch: None, detail: OffsetQuery::Start };
    let question = ListOffsets(missing.into_iter().map(target).collect());
    let mut hidden = BTreeMap::new();
    for (_, question, answer) in brokers.ask_each([(broker, question)]).await {
        let answers = per_target(answer.map_err(|error| error.reason()), question.0.len());
        for (target, answer) in question.0.into_iter().zip(answers) {
            match answer {
                Err(reason @ (Unknown::Denied | Unknown::Unreachable)) => hidden.insert(target.topic, reason),
                // It is there, so the ACL has gone since the metadata was read.
                Ok(_) | Err(Unknown::NoLeader) => hidden.insert(target.topic, Unknown::Pending),
                Err(_) => None,
            };
        }
    }
    hidden
}

/// Notes the first partition whose start or end is missing.
pub fn note_unread(topics: &Topics, gaps: &mut Gaps) {
    for (name, topic) in topics.iter().filter(|(_, topic)| topic.selected) {
        for (id, partition) in topic.numbered() {
            // A pending one is another shard's.
            let mut reasons = [partition.start, partition.end].into_iter().filter_map(Result::err);
            if let Some(reason) = reasons.find(|reason| *reason != Unknown::Pending) {
                return gaps.note(reason, "Describe on the topic", || format!("partition {id} of {name:?}"));
            }
        }
    }
}

fn by_leader<T: Copy>(
    topics: &Topics,
    detail: T,
    wanted: impl Fn(&TopicName, PartitionId, &Partition) -> bool,
) -> BTreeMap<BrokerId, Vec<Target<T>>> {
    let mut targets: BTreeMap<BrokerId, Vec<Target<T>>> = BTreeMap::new();
    for (name, topic) in topics {
        for (id, partition) in topic.numbered() {
            if let Some(leader) = partition.leader.filter(|_| wanted(name, id, partition)) {
                let target =
                    Target { topic: name.clone(), partition: id, leader_epoch: partition.epoch, detail };
                targets.entry(leader).or_default().push(target);
            }
        }
    }
    targets
}

fn store<T, A: Copy>(
    topics: &mut Topics,
    targets: &[Target<T>],
    answers: Known<Vec<Known<A>>>,
    set: impl Fn(&mut Partition, Known<A>),
) {
    let mut answers = per_target(answers, targets.len()).into_iter();
    for of_topic in targets.chunk_by(|one, other| one.topic == other.topic) {
        let partitions =
            topics.get_mut(&of_topic[0].topic).map_or(&mut [][..], |topic| &mut topic.partitions);
        for (target, answer) in of_topic.iter().zip(&mut answers) {
            partitions
                .get_mut(target.partition.index())
                .into_iter()
                .for_each(|partition| set(partition, answer));
        }
    }
}

/// A question that failed as a whole failed for each of its targets.
pub fn per_target<A: Clone>(answers: Known<Vec<Known<A>>>, targets: usize) -> Vec<Known<A>> {
    answers.unwrap_or_else(|reason| vec![Err(reason); targets])
}
