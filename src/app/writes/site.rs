//! A real cluster and a real disk, as a repair sees them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use tokio::task::block_in_place;

use crate::domain::names::{GroupKey, GroupName, OFFSETS_TOPIC, Storage};
use crate::domain::recommit::{Recommit, Run, WriteError};
use crate::domain::standing::{Standing, Standings};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::writes::OwnWrite;
use crate::kafka::offsets_log::Tail;
use crate::kafka::wire::OffsetQuery;
use crate::kafka::write::coordinators::Coordinators;
use crate::kafka::write::rejoin::Rejoin;
use crate::poll::read_bounds;
use crate::repair::site::{Site, Unsaved};
use crate::settings::cluster::ClusterSettings;
use crate::state::journal::Journal;
use crate::zookeeper::{self, with_session};

/// Metadata is the largest answer, so one serves several reads unless something fails.
const METADATA_LIFE: Duration = Duration::from_secs(5);
const COORDINATOR_PAUSE: Duration = Duration::from_millis(250);
const TAIL_PAUSE: Duration = Duration::from_millis(5);

/// Tells the daemon what is about to be written. It may block.
pub type Herald<'a> = Box<dyn FnMut(Vec<OwnWrite>) + Send + Sync + 'a>;

pub struct LiveSite<'a> {
    pub cluster: &'a ClusterSettings,
    pub kafka: Coordinators,
    /// Without it no commit has a stamp, and no hold can be confirmed.
    pub tail: Option<&'a Tail>,
    /// Whether anything is in the journal.
    pub has_journaled: bool,
    herald: Herald<'a>,
    refreshed: Option<Instant>,
    /// Where the tail stood when it was last given up on, so that it is not waited for there again.
    stuck: BTreeMap<PartitionId, Option<Offset>>,
}

impl<'a> LiveSite<'a> {
    pub fn new(
        cluster: &'a ClusterSettings,
        kafka: Coordinators,
        tail: Option<&'a Tail>,
        herald: Herald<'a>,
    ) -> Self {
        Self { cluster, kafka, tail, has_journaled: false, herald, refreshed: None, stuck: BTreeMap::new() }
    }

    /// Waits for a coordinator that is moving or loading, as long as for any answer.
    async fn read_kafka(&mut self, mut groups: Vec<GroupName>) -> BTreeMap<GroupName, Known<Standing>> {
        let (deadline, mut read) = (Instant::now() + self.cluster.kafka.timeout, BTreeMap::new());
        while !groups.is_empty() {
            read.extend(self.read_kafka_once(&groups).await);
            if read.values().any(Result::is_err) {
                self.refreshed = None;
            }
            let may_pass = |name: &GroupName| matches!(read.get(name), Some(Err(Unknown::NoCoordinator)));
            groups.retain(|name| may_pass(name) && Instant::now() < deadline);
            if !groups.is_empty() {
                tokio::time::sleep(COORDINATOR_PAUSE).await;
            }
        }
        read
    }

    async fn read_kafka_once(&mut self, groups: &[GroupName]) -> BTreeMap<GroupName, Known<Standing>> {
        if self.refreshed.is_none_or(|at| at.elapsed() >= METADATA_LIFE) {
            if self.kafka.refresh().await.is_err() {
                return groups.iter().map(|name| (name.clone(), Err(Unknown::Unreachable))).collect();
            }
            self.refreshed = Some(Instant::now());
        }
        // The wait comes first, so that little time lies between reading the commits and a write.
        let tailed = self.catch_up(groups).await;
        let mut read = self.kafka.read(groups).await;
        self.tail.iter().for_each(|tail| {
            tail.with_ledger(|ledger| {
                for name in tailed.iter().copied() {
                    let entries = ledger.as_ref().and_then(|ledger| ledger.groups.get(name));
                    if let (Some(Ok(standing)), Some(entries)) = (read.get_mut(name), entries) {
                        standing.stamp(entries);
                    }
                }
            });
        });
        read
    }

    /// The groups of which the tail has read all that was written before this call.
    async fn catch_up<'g>(&mut self, groups: &'g [GroupName]) -> Vec<&'g GroupName> {
        let Some(tail) = self.tail else { return Vec::new() };
        let Coordinators { brokers, topics, .. } = &mut self.kafka;
        read_bounds(brokers, topics, &[OffsetQuery::End], |topic| topic == OFFSETS_TOPIC).await;
        let Some(log) = topics.get(OFFSETS_TOPIC) else { return Vec::new() };
        let partition = |name: &GroupName| Some(log.home_of(name)?.0);
        let end = |name: &GroupName| log.home_of(name).and_then(|(id, home)| Some((id, home.end.ok()?)));
        let ends: BTreeMap<PartitionId, Offset> = groups.iter().filter_map(end).collect();
        let (mut behind, mut advanced_at) = (BTreeMap::new(), Instant::now());
        loop {
            let before = std::mem::replace(&mut behind, short_of(tail, &ends));
            if behind != before {
                advanced_at = Instant::now();
            }
            let is_hopeless = behind.iter().all(|(id, position)| self.stuck.get(id) == Some(position));
            if is_hopeless || advanced_at.elapsed() >= self.cluster.kafka.timeout {
                break;
            }
            tokio::time::sleep(TAIL_PAUSE).await;
        }
        let is_read = |name: &&GroupName| {
            partition(name).is_some_and(|id| ends.contains_key(&id) && !behind.contains_key(&id))
        };
        let tailed = groups.iter().filter(is_read).collect();
        self.stuck.extend(behind);
        tailed
    }

    async fn read_zookeeper(&self, groups: Vec<GroupName>) -> Vec<Known<Standing>> {
        let count = groups.len();
        let Some(settings) = self.cluster.zookeeper.as_ref().filter(|_| count > 0) else {
            return vec![Err(Unknown::Unsupported); count];
        };
        let read = with_session(settings, async move |session| {
            let mut standings = Vec::new();
            for group in &groups {
                standings.push(zookeeper::write::read(session, group).await);
            }
            Ok(standings)
        });
        read.await.unwrap_or_else(|_| vec![Err(Unknown::Unreachable); count])
    }

    async fn write_zookeeper(&self, recommits: Vec<Recommit>) -> Vec<Result<(), WriteError>> {
        let count = recommits.len();
        let Some(settings) = self.cluster.zookeeper.as_ref().filter(|_| count > 0) else {
            return vec![Err(WriteError::Unsupported); count];
        };
        let written = with_session(settings, async move |session| {
            let mut outcomes = Vec::new();
            for recommit in &recommits {
                outcomes.push(zookeeper::write::write(session, recommit).await);
            }
            Ok(outcomes)
        });
        written.await.unwrap_or_else(|error| vec![Err(WriteError::Unanswered(error.to_string())); count])
    }
}

/// Where the tail stands in each partition that it has yet to read up to its end.
fn short_of(tail: &Tail, ends: &BTreeMap<PartitionId, Offset>) -> BTreeMap<PartitionId, Option<Offset>> {
    tail.with_ledger(|ledger| {
        let position = |id: &PartitionId| {
            ledger
                .as_ref()?
                .partitions
                .get(id.index())
                .filter(|cursor| cursor.replayed)
                .map(|cursor| cursor.next)
        };
        ends.iter()
            .filter(|(id, end)| position(id) < Some(**end))
            .map(|(id, _)| (*id, position(id)))
            .collect()
    })
}

impl Site for LiveSite<'_> {
    fn now(&self) -> Timestamp {
        SystemTime::now().into()
    }

    async fn pause(&mut self, span: Span) {
        tokio::time::sleep(Duration::from_millis(span.0.try_into().unwrap_or(0))).await;
    }

    async fn read(&mut self, groups: &[GroupKey]) -> Standings {
        let names = |storage| -> Vec<GroupName> {
            groups.iter().filter(|key| key.storage == storage).map(|key| key.name.clone()).collect()
        };
        let key = |storage| move |(name, standing)| (GroupKey { name, storage }, standing);
        let in_zookeeper = self.read_zookeeper(names(Storage::Zookeeper)).await;
        let mut standings: Standings =
            names(Storage::Zookeeper).into_iter().zip(in_zookeeper).map(key(Storage::Zookeeper)).collect();
        standings.extend(self.read_kafka(names(Storage::Kafka)).await.into_iter().map(key(Storage::Kafka)));
        standings
    }

    async fn journal(&mut self, run: &Run, recommits: &[&Recommit]) -> Result<(), Unsaved> {
        let cluster_id = self.kafka.brokers.cluster_id.as_deref();
        let append =
            || Journal::of(self.cluster)?.append(run, self.now(), cluster_id, &self.kafka.topics, recommits);
        block_in_place(append).map_err(|error| Unsaved(error.to_string()))?;
        self.has_journaled = true;
        Ok(())
    }

    async fn announce(&mut self, writes: Vec<OwnWrite>) {
        block_in_place(|| (self.herald)(writes));
    }

    async fn rejoin(&mut self, groups: &[(&GroupKey, &Standing)]) -> Vec<Result<(), WriteError>> {
        let groups: Vec<_> = groups.iter().map(|(key, standing)| Rejoin(&key.name, standing)).collect();
        self.kafka.rejoin(&groups).await
    }

    async fn write(&mut self, recommits: &[&Recommit]) -> Vec<Result<(), WriteError>> {
        let (in_kafka, in_zookeeper): (Vec<&Recommit>, Vec<_>) =
            recommits.iter().partition(|recommit| recommit.group.storage == Storage::Kafka);
        let mut of_kafka = self.kafka.commit(&in_kafka).await.into_iter();
        let mut of_zookeeper =
            self.write_zookeeper(in_zookeeper.into_iter().cloned().collect()).await.into_iter();
        let mut outcomes = Vec::new();
        for recommit in recommits {
            outcomes.extend(match recommit.group.storage {
                Storage::Kafka => of_kafka.next(),
                Storage::Zookeeper => of_zookeeper.next(),
            });
        }
        if outcomes.iter().any(Result::is_err) {
            self.refreshed = None;
        }
        outcomes
    }
}
