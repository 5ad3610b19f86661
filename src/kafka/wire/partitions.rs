//! What the questions about partitions share: batching, and matching answers to them.

use crate::domain::ledger::FastMap;
use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::snapshot::Cycle;
use crate::domain::units::{BrokerId, Epoch, PartitionId};
use crate::domain::unknown::{Known, Unknown};

/// Keeps a request and its response to a size that brokers handle in one go.
const MAX_PARTITIONS_PER_REQUEST: usize = 10_000;

/// A partition, and what is asked of it.
#[derive(Clone, Debug)]
pub struct Target<T> {
    pub topic: TopicName,
    pub partition: PartitionId,
    /// The leader epoch from the metadata. A deposed leader refuses it.
    pub leader_epoch: Option<Epoch>,
    pub detail: T,
}

impl<T> Target<T> {
    /// With the partition's leader, if it has one.
    pub fn at_leader(cycle: &Cycle, at: &TopicPartition, detail: T) -> Option<(BrokerId, Self)> {
        let found = cycle.partition(&at.topic, at.partition).ok()?;
        Some((
            found.leader?,
            Self { topic: at.topic.clone(), partition: at.partition, leader_epoch: found.epoch, detail },
        ))
    }

    pub(super) fn wire_epoch(&self) -> i32 {
        self.leader_epoch.map_or(-1, |epoch| epoch.0)
    }
}

/// Targets split into requests, none of which names a partition twice.
pub(super) struct Batches<'a, T> {
    targets: &'a [Target<T>],
    /// Each request's positions in `targets`, sorted by topic and partition.
    requests: Vec<Vec<usize>>,
}

impl<'a, T> Batches<'a, T> {
    pub fn new(targets: &'a [Target<T>]) -> Self {
        let key = |at: &usize| (&targets[*at].topic, targets[*at].partition);
        let mut order: Vec<usize> = (0..targets.len()).collect();
        // Mostly they are in order, and comparing names that are not one and the same is what costs.
        let is_in_order = |one: &Target<T>, next: &Target<T>| match one.topic == next.topic {
            true => one.partition <= next.partition,
            false => one.topic < next.topic,
        };
        if !targets.is_sorted_by(is_in_order) {
            order.sort_by_key(key);
        }
        let mut layers: Vec<Vec<usize>> = Vec::new();
        for repeats in order.chunk_by(|a, b| key(a) == key(b)) {
            layers.resize_with(layers.len().max(repeats.len()), Vec::new);
            layers.iter_mut().zip(repeats).for_each(|(layer, at)| layer.push(*at));
        }
        let requests = layers.iter().flat_map(|layer| layer.chunks(MAX_PARTITIONS_PER_REQUEST));
        Self { targets, requests: requests.map(<[usize]>::to_vec).collect() }
    }

    /// Each request's topics, built from their names and their partitions.
    pub fn build<P, R>(
        &self,
        partition: impl Fn(&Target<T>) -> P,
        topic: impl Fn(&str, Vec<P>) -> R,
    ) -> Vec<Vec<R>> {
        let build_topic = |run: &[usize]| {
            let partitions = run.iter().map(|at| partition(&self.targets[*at])).collect();
            topic(&self.targets[run[0]].topic, partitions)
        };
        self.requests.iter().map(|request| self.topic_runs(request).map(build_topic).collect()).collect()
    }

    fn topic_runs<'r>(&self, request: &'r [usize]) -> impl Iterator<Item = &'r [usize]> {
        request.chunk_by(|a, b| self.targets[*a].topic == self.targets[*b].topic)
    }

    pub fn answers<A: Clone>(&self) -> Answers<'_, 'a, T, A> {
        let values = vec![Err(Unknown::BrokerError); self.targets.len()];
        Answers { batches: self, responses: 0, values }
    }
}

/// One answer per target, in the targets' order. One that the broker left out is an error.
pub(super) struct Answers<'b, 'a, T, A> {
    batches: &'b Batches<'a, T>,
    responses: usize,
    pub values: Vec<Known<A>>,
}

impl<T, A> Answers<'_, '_, T, A> {
    /// Files the next response: each topic's name, with its partitions' ids and answers.
    pub fn file<'r, P>(&mut self, topics: impl IntoIterator<Item = (&'r str, P)>)
    where
        P: IntoIterator<Item = (i32, Known<A>)>,
    {
        let Batches { targets, requests } = self.batches;
        let Some(request) = requests.get(self.responses) else { return };
        self.responses += 1;
        let runs: FastMap<&str, &[usize]> =
            self.batches.topic_runs(request).map(|run| (&*targets[run[0]].topic, run)).collect();
        for (topic, partitions) in topics {
            let Some(run) = runs.get(topic) else { continue };
            for (partition, answer) in partitions {
                if let Ok(found) = run.binary_search_by_key(&partition, |at| targets[*at].partition.0) {
                    self.values[run[found]] = answer;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_asked_twice_goes_into_two_requests_and_answers_find_their_target() {
        let targets = [("b", 1), ("a", 0), ("b", 1), ("b", 0)].map(|(topic, id)| Target {
            topic: topic.into(),
            partition: PartitionId(id),
            leader_epoch: None,
            detail: (),
        });
        let batches = Batches::new(&targets);
        let requests = batches.build(|target| target.partition.0, |topic, ids| format!("{topic}{ids:?}"));
        assert_eq!(requests, [vec!["a[0]", "b[0, 1]"], vec!["b[1]"]]);

        let mut answers = batches.answers();
        answers.file([("b", vec![(1, Ok("first")), (7, Ok("stray"))]), ("a", vec![(0, Ok("a"))])]);
        answers.file([("b", vec![(1, Ok("second"))])]);
        assert_eq!(answers.values, [Ok("first"), Ok("a"), Ok("second"), Err(Unknown::BrokerError)]);
    }
}
