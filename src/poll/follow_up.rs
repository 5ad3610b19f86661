//! The look-ups that an assessment asks for after a cycle.

use std::collections::BTreeMap;

use super::logs::per_target;
use crate::kafka::wire::{Brokers, Question, Target};
use crate::model::{BrokerId, Cycle, Known, TopicPartition, Unknown};

/// Puts each item to its partition's leader. The answers are in the items' order.
pub async fn ask_leaders<T, A: Clone, Q: Question<Answer = Vec<Known<A>>>>(
    brokers: &mut Brokers,
    cycle: &Cycle,
    items: Vec<(&TopicPartition, T)>,
    question: fn(Vec<Target<T>>) -> Q,
) -> Vec<Known<A>> {
    let mut answers = vec![Err(Unknown::NoLeader); items.len()];
    let mut places: BTreeMap<BrokerId, Vec<usize>> = BTreeMap::new();
    let mut targets: BTreeMap<BrokerId, Vec<Target<T>>> = BTreeMap::new();
    for (place, (at, detail)) in items.into_iter().enumerate() {
        let Ok(partition) = cycle.partition(&at.topic, at.partition) else { continue };
        let Some(leader) = partition.leader else { continue };
        let target = Target {
            topic: at.topic.clone(),
            partition: at.partition,
            leader_epoch: partition.epoch,
            detail,
        };
        places.entry(leader).or_default().push(place);
        targets.entry(leader).or_default().push(target);
    }
    let questions: Vec<_> = targets.into_iter().map(|(id, list)| (id, question(list))).collect();
    for (broker, _, answer) in brokers.ask_each(questions).await {
        let places = places.remove(&broker).unwrap_or_default();
        let answer = per_target(answer.map_err(|error| error.reason()), places.len());
        places.into_iter().zip(answer).for_each(|(place, one)| answers[place] = one);
    }
    answers
}
