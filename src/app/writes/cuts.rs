//! Finds out by their leader epochs whether logs were cut under some offsets.

use std::collections::BTreeMap;

use crate::domain::names::TopicPartition;
use crate::domain::snapshot::Cycle;
use crate::domain::units::{Epoch, Offset};
use crate::kafka::wire::EpochEnds;
use crate::kafka::write::coordinators::Coordinators;
use crate::poll::ask_leaders;

/// Where each of these epochs ends, if it has ended and its leader tells.
pub async fn epoch_ends(
    kafka: &mut Coordinators,
    mut epochs: Vec<(&TopicPartition, Epoch)>,
) -> BTreeMap<(TopicPartition, Epoch), Offset> {
    let cycle = Cycle { topics: kafka.topics.clone(), ..Cycle::default() };
    epochs.retain(|(at, epoch)| {
        cycle.partition(&at.topic, at.partition).is_ok_and(|log| log.epoch != Some(*epoch))
    });
    epochs.sort_unstable();
    epochs.dedup();
    let ends = ask_leaders(&mut kafka.brokers, &cycle, epochs.clone(), EpochEnds).await;
    epochs
        .into_iter()
        .zip(ends)
        .filter_map(|((at, epoch), end)| Some(((at.clone(), epoch), end.ok()??)))
        .collect()
}
