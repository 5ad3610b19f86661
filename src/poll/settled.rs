//! A log that was stable to its end, and has not grown, still is. That saves asking.

use uuid::Uuid;

use crate::domain::ledger::FastMap;
use crate::domain::names::TopicName;
use crate::domain::snapshot::{Partition, Topic, Topics};
use crate::domain::units::{Epoch, Offset};

/// The end and the epoch of a log that has no open transaction.
type Settled = Option<(Offset, Option<Epoch>)>;

pub struct SettledEnds(FastMap<TopicName, (Option<Uuid>, Vec<Settled>)>);

impl SettledEnds {
    pub fn of(topics: &Topics) -> Self {
        let settled = |one: &Partition| Some((one.end.ok().filter(|end| one.stable == Ok(*end))?, one.epoch));
        let ends = |topic: &Topic| (topic.id, topic.partitions.iter().map(settled).collect());
        Self(topics.iter().map(|(name, topic)| (name.clone(), ends(topic))).collect())
    }

    /// Sets the last stable offset of the logs that have not changed since.
    pub fn fill_in(&self, topics: &mut Topics) {
        for (name, topic) in topics {
            let Some((_, ends)) = self.0.get(name).filter(|(id, _)| *id == topic.id) else { continue };
            for (partition, settled) in topic.partitions.iter_mut().zip(ends) {
                if partition.end.is_ok_and(|end| *settled == Some((end, partition.epoch))) {
                    partition.stable = partition.end;
                }
            }
        }
    }
}
