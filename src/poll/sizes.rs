//! Log sizes. The sums over all logs are read seldom. A log with a size limit is read when it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use uuid::Uuid;

use super::errand::{Errand, Outcome};
use super::gaps::Gaps;
use super::log_size::{Bounds, LogSize};
use crate::domain::absent::Offering;
use crate::domain::disks::Disks;
use crate::domain::ledger::FastMap;
use crate::domain::names::{OFFSETS_TOPIC, TopicName};
use crate::domain::snapshot::{Cycle, Generation};
use crate::domain::units::{BrokerId, ByteCount};
use crate::domain::unknown::Unknown;
use crate::kafka::wire::{Brokers, LogDirs, Question, Sums, Target, Usage, WireError};

/// The offsets topic always grows. Between two sums, it is read once it has by one part in this many.
const OFFSETS_TOPIC_GROWTH: i64 = 10;

pub struct Sizes {
    /// `None` where they are declared absent.
    interval: Option<Duration>,
    brokers: BTreeMap<BrokerId, Reader>,
    /// The topics whose partitions' sizes matter, each with its id.
    logs: BTreeMap<TopicName, (Option<Uuid>, Vec<Option<LogSize>>)>,
    disks: Arc<Disks>,
    /// When the round of sums that is under way began, or else the last.
    summed_at: Option<Instant>,
    /// What brokers have answered in the round that is under way. It ends when all have, or have failed.
    round: Option<BTreeMap<BrokerId, Option<Sums>>>,
}

#[derive(Default)]
struct Reader {
    errand: Errand<LogDirs>,
    /// Those of the targets that are being asked for.
    bounds: Vec<Bounds>,
    failure: Option<WireError>,
}

impl Sizes {
    pub fn new(interval: Option<Duration>) -> Self {
        Self {
            interval,
            brokers: BTreeMap::new(),
            logs: BTreeMap::new(),
            disks: Arc::default(),
            summed_at: None,
            round: None,
        }
    }

    /// Asks for what is due. `sized` are the topics whose partitions' sizes matter.
    pub fn ask(&mut self, brokers: &Brokers, cycle: &Cycle, sized: &BTreeSet<TopicName>) {
        self.follow(cycle, sized);
        let Some(interval) = self.interval else { return };
        if self.round.is_none() && self.summed_at.is_none_or(|at| at.elapsed() >= interval) {
            (self.summed_at, self.round) = (Some(Instant::now()), Some(BTreeMap::new()));
        }
        let healthy: BTreeSet<BrokerId> = brokers.healthy().filter(|id| has_log_dirs(cycle, *id)).collect();
        self.brokers.retain(|id, _| healthy.contains(id));
        let mut led = self.by_leader(cycle);
        for id in healthy {
            let reader = self.brokers.entry(id).or_default();
            let with_sums = self.round.as_ref().is_some_and(|round| !round.contains_key(&id));
            let mut logs = led.remove(&id).unwrap_or_default();
            // Brokers log each refusal.
            let is_refused = reader.failure.as_ref().is_some_and(WireError::is_lasting);
            logs.retain(|(.., is_due)| with_sums || (*is_due && !is_refused));
            if let Some(way) = brokers.aside(id)
                && !reader.errand.is_under_way()
                && (with_sums || !logs.is_empty() || (reader.failure.is_some() && !is_refused))
            {
                let targets;
                (targets, reader.bounds) =
                    logs.into_iter().map(|(target, bounds, _)| (target, bounds)).unzip();
                reader.errand.start(way, LogDirs { targets, with_sums });
            }
        }
    }

    /// Puts into the cycle what is known by the deadline.
    pub async fn fill_in(&mut self, cycle: &mut Cycle, deadline: Instant, gaps: &mut Gaps) {
        for id in self.brokers.keys().copied().collect::<Vec<_>>() {
            self.collect(id, deadline).await;
        }
        let is_complete = |round: &mut BTreeMap<_, _>| self.brokers.keys().all(|id| round.contains_key(id));
        if let Some(round) = self.round.take_if(is_complete) {
            self.disks = Arc::new(add_up(round, cycle));
        }
        cycle.disks = Arc::clone(&self.disks);
        for (id, reader) in &self.brokers {
            if let Some(error) = &reader.failure {
                gaps.note_offering(*id, LogDirs::API, error, Offering::LogDirs);
            }
        }
        let why_unread: BTreeMap<_, _> =
            cycle.brokers.keys().map(|id| (*id, self.why_unread(cycle, *id))).collect();
        for (name, (_, logs)) in &self.logs {
            let partitions = cycle.topics.get_mut(name).into_iter().flat_map(|topic| &mut topic.partitions);
            for (partition, log) in partitions.zip(logs) {
                let Some(reason) = partition.leader.and_then(|id| why_unread.get(&id)) else { continue };
                let size = match log.filter(|_| *reason == Unknown::Pending).zip(Bounds::of(partition)) {
                    Some((log, _)) if &**name == OFFSETS_TOPIC => Some(log.bytes),
                    Some((log, bounds)) => log.at(bounds),
                    None => None,
                };
                partition.size = size.map(ByteCount).ok_or(partition.end.err().unwrap_or(*reason));
                partition.new_offset_bytes = log.and_then(LogSize::new_offset_bytes);
            }
        }
    }

    /// `Pending` where nothing is amiss.
    fn why_unread(&self, cycle: &Cycle, id: BrokerId) -> Unknown {
        match self.brokers.get(&id) {
            Some(reader) => reader.failure.as_ref().map_or(Unknown::Pending, WireError::reason),
            None if self.interval.is_some() && has_log_dirs(cycle, id) => Unknown::Unreachable,
            None => Unknown::Unsupported,
        }
    }

    fn follow(&mut self, cycle: &Cycle, sized: &BTreeSet<TopicName>) {
        self.logs.retain(|name, (id, _)| {
            sized.contains(name) && cycle.topics.get(name).is_some_and(|topic| topic.id == *id)
        });
        for (name, topic) in sized.iter().filter_map(|name| cycle.topics.get_key_value(name)) {
            let (_, logs) = self.logs.entry(name.clone()).or_insert((topic.id, Vec::new()));
            logs.resize(topic.partitions.len(), None);
        }
    }

    /// Each leader's logs, with their bounds and whether they have changed enough to be read again.
    fn by_leader(&self, cycle: &Cycle) -> BTreeMap<BrokerId, Vec<(Target<()>, Bounds, bool)>> {
        let mut led: BTreeMap<BrokerId, Vec<_>> = BTreeMap::new();
        for (name, (_, logs)) in &self.logs {
            let partitions = cycle.topics.get(name).into_iter().flat_map(|topic| topic.numbered());
            for ((id, partition), log) in partitions.zip(logs) {
                let Some((leader, bounds)) = partition.leader.zip(Bounds::of(partition)) else { continue };
                let is_due = log.is_none_or(|log| match &**name {
                    OFFSETS_TOPIC => {
                        bounds.end.past(log.bounds.end) > log.bounds.length() / OFFSETS_TOPIC_GROWTH
                    }
                    _ => bounds != log.bounds,
                });
                let target = Target { topic: name.clone(), partition: id, leader_epoch: None, detail: () };
                led.entry(leader).or_default().push((target, bounds, is_due));
            }
        }
        led
    }

    async fn collect(&mut self, id: BrokerId, deadline: Instant) {
        let Some(reader) = self.brokers.get_mut(&id) else { return };
        let Some((question, answer)): Option<Outcome<LogDirs>> = reader.errand.finish(deadline).await else {
            return;
        };
        reader.failure = answer.as_ref().err().cloned();
        let Usage { sizes, sums } = answer.unwrap_or(Usage { sizes: Vec::new(), sums: None });
        for ((target, bounds), size) in
            question.targets.iter().zip(std::mem::take(&mut reader.bounds)).zip(sizes)
        {
            let logs = self.logs.get_mut(&target.topic);
            if let Some(log) = logs.and_then(|(_, logs)| logs.get_mut(target.partition.index())) {
                *log = size.ok().map(|bytes| LogSize::after(*log, bytes, bounds));
            }
        }
        if let Some(round) = self.round.as_mut().filter(|_| question.with_sums) {
            round.insert(id, sums);
        }
    }
}

/// Connecting to a broker that is too old for it would only make that log errors.
fn has_log_dirs(cycle: &Cycle, id: BrokerId) -> bool {
    let generation = cycle.brokers.get(&id).and_then(|broker| broker.generation);
    generation.is_none_or(|generation| generation >= Generation::PerCommit)
}

fn add_up(round: BTreeMap<BrokerId, Option<Sums>>, cycle: &Cycle) -> Disks {
    let (mut disks, mut found) = (Disks::default(), FastMap::<TopicName, (usize, i64)>::default());
    for (id, sums) in round.into_iter().filter_map(|(id, sums)| Some((id, sums?))) {
        disks.directories.insert(id, sums.directories);
        for sum in sums.topics {
            let (replicas, bytes) = found.entry(sum.topic).or_default();
            (*replicas, *bytes) = (*replicas + sum.replicas, bytes.saturating_add(sum.bytes));
        }
    }
    for (name, topic) in &cycle.topics {
        let expected: usize = topic.partitions.iter().map(|partition| partition.replicas.len()).sum();
        // Old brokers leave dead replicas out of their lists, and mark the topic.
        let whole = found.get(name).filter(|(replicas, _)| *replicas >= expected && !topic.degraded);
        disks.topics.extend(whole.map(|(_, bytes)| (name.clone(), *bytes)));
    }
    disks
}
