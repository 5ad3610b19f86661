//! Look-ups by time and fetches, which cost a broker a read of its disk or of remote storage.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::domain::configs::Configs;
use crate::domain::names::TopicPartition;
use crate::domain::snapshot::{Cycle, Generation};
use crate::domain::units::BrokerId;
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::wire::{Brokers, Question, Target, Tier};

/// A slow broker holds up the others for about this long.
const TURN: Duration = Duration::from_secs(1);

/// Puts each item to its partition's leader, the first first. The answers are in the items' order, and
/// pending for those that a slow broker was spared.
pub async fn ask_gently<T: Clone, A: Clone, Q: Question<Answer = Vec<Known<A>>>>(
    brokers: &mut Brokers,
    (cycle, configs): (&Cycle, &Configs),
    items: Vec<(&TopicPartition, T)>,
    question: fn(Vec<Target<T>>) -> Q,
) -> Vec<Known<A>> {
    let is_old = cycle.oldest_generation().is_some_and(|oldest| oldest <= Generation::V0_10_2);
    let mut answers = vec![Err(Unknown::NoLeader); items.len()];
    let mut places: BTreeMap<BrokerId, Vec<usize>> = BTreeMap::new();
    let mut targets: BTreeMap<BrokerId, Vec<(Tier, Target<T>)>> = BTreeMap::new();
    for (place, (at, detail)) in items.into_iter().enumerate() {
        let Some((leader, target)) = Target::at_leader(cycle, at, detail) else { continue };
        let tier = match configs.topic(&at.topic) {
            Ok(config) if config.tiered => Tier::Remote,
            // A broker too old to tell its settings has no remote storage.
            Err(Unknown::Unsupported) if is_old => Tier::Local,
            Ok(_) => Tier::Local,
            Err(_) => Tier::Unknown,
        };
        places.entry(leader).or_default().push(place);
        targets.entry(leader).or_default().push((tier, target));
    }
    for (broker, found) in brokers.ask_paced(&targets, question, TURN).await {
        places.remove(&broker).into_iter().flatten().zip(found).for_each(|(place, one)| answers[place] = one);
    }
    answers
}
