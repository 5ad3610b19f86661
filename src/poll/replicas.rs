//! What Metadata does not tell of replicas: which are being moved, and which may lead from outside the ISR.
//! A cluster whose replicas are all in sync is hardly asked.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::errand::Errand;
use super::gaps::Gaps;
use crate::domain::absent::Offering;
use crate::domain::configs::Configs;
use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::snapshot::{Cycle, Generation, Partition, SafeLeaders, Topic};
use crate::domain::units::BrokerId;
use crate::kafka::wire::{Brokers, EligibleLeaders, Question, Reassignments, WhoControls, WireError};

pub struct Moves {
    /// `None` where they are declared absent.
    interval: Option<Duration>,
    errand: Errand<Reassignments>,
    /// Who was last asked, and when.
    asked: Option<(BrokerId, Instant)>,
    latest: Option<Result<Arc<[TopicPartition]>, WireError>>,
}

impl Moves {
    pub fn new(interval: Option<Duration>) -> Self {
        Self { interval, errand: Errand::default(), asked: None, latest: None }
    }

    pub async fn ask(&mut self, brokers: &mut Brokers, cycle: &Cycle) {
        let Some(interval) = self.interval.filter(|_| cycle.shard.is_first()) else { return };
        // A replica that is being added is out of sync until the move ends.
        let is_short = |partition: &Partition| partition.isr.len() < partition.replicas.len();
        let may_have_changed = match &self.latest {
            Some(Ok(moving)) => {
                !moving.is_empty() || cycle.topics.values().any(|topic| topic.partitions.iter().any(is_short))
            }
            Some(Err(error)) => !error.is_lasting(),
            None => true,
        };
        let is_due = may_have_changed || self.asked.is_none_or(|(_, at)| at.elapsed() >= interval);
        if !is_due || self.errand.is_under_way() || cycle.oldest_generation() < Some(Generation::Unsubscribed)
        {
            return;
        }
        let known = self.asked.map(|(id, _)| id).filter(|id| {
            matches!(self.latest, Some(Ok(_))) && brokers.healthy().any(|healthy| healthy == *id)
        });
        let controller = match known {
            Some(id) => Some(id),
            None => ask_one(brokers, WhoControls).await.flatten(),
        };
        match controller.and_then(|id| Some((id, brokers.aside(id)?))) {
            Some((id, way)) => {
                self.asked = Some((id, Instant::now()));
                self.errand.start(way, Reassignments);
            }
            None => self.latest = None,
        }
    }

    pub async fn fill_in(&mut self, cycle: &mut Cycle, deadline: Instant, gaps: &mut Gaps) {
        if let Some((_, answer)) = self.errand.finish(deadline).await {
            self.latest = Some(answer.map(Into::into));
        }
        match self.latest.as_ref().zip(self.asked) {
            Some((Ok(moving), _)) => cycle.reassigning = Some(Arc::clone(moving)),
            Some((Err(error), (id, _))) => {
                gaps.note_offering(id, Reassignments::API, error, Offering::Reassignments)
            }
            None => {}
        }
    }
}

/// The controller keeps eligible replicas only while an ISR is under its minimum. Without an answer,
/// the ISR alone stands, which is on the safe side.
pub async fn read_safe_leaders(brokers: &mut Brokers, cycle: &Cycle, configs: &Configs) -> SafeLeaders {
    let may_have_some = |(name, topic): &(&TopicName, &Topic)| {
        let min_isr = || configs.topic(name).ok().and_then(|config| config.min_isr).unwrap_or(usize::MAX);
        let is_under = |partition: &Partition| {
            partition.isr.len() < partition.replicas.len() && partition.isr.len() < min_isr()
        };
        topic.partitions.iter().any(is_under)
    };
    let topics: Vec<TopicName> =
        cycle.topics.iter().filter(may_have_some).map(|(name, _)| name.clone()).collect();
    if topics.is_empty() {
        return SafeLeaders::new();
    }
    ask_one(brokers, EligibleLeaders(topics)).await.unwrap_or_default()
}

async fn ask_one<Q: Question>(brokers: &mut Brokers, question: Q) -> Option<Q::Answer> {
    let id = brokers.healthy().next()?;
    brokers.ask_each([(id, question)]).await.pop()?.2.ok()
}
