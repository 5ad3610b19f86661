//! One topic `t` and one group `g`, as successive polls would find them.

use crate::domain::address::Address;
use crate::domain::configs::{BrokerConfig, Configs, TopicConfig};
use crate::domain::entries::CommitRecord;
use crate::domain::incident::Event;
use crate::domain::ledger::{ClassicRecord, Ledger, TailCursor};
use crate::domain::names::{OFFSETS_TOPIC, TopicPartition};
use crate::domain::note::Note;
use crate::domain::shard::Shard;
use crate::domain::snapshot::{
    Broker, Commit, Commits, Cycle, Generation, Group, Membership, Partition, Protocol, Snapshot, Topic,
};
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::wanted::{Findings, FoundRecord, TimeProbe, Unread, Wanted};
use crate::kafka::offsets_log::apply::{Folder, Origin};
use crate::kafka::offsets_log::decode::{Change, Record};
use std::sync::Arc;

use crate::assess::facts::{Facts, PositionFacts};
use crate::assess::inputs::Settings;
use crate::domain::filter::Filters;
use crate::domain::moves::Horizon;
use crate::domain::snapshot::Source;
use crate::domain::unknown::Known;
use crate::domain::wanted::Followed;
use crate::engine::Engine;
use crate::engine::cluster::Cluster;
use crate::store::Store;
use crate::verdict::report::Report;

pub const START: Timestamp = Timestamp(1_800_000_000_000);
pub const INTERVAL: Span = Span::seconds(15);
pub const OFFSETS_RETENTION: Span = Span::hours(24);
pub const RETENTION: Span = Span::hours(168);
pub const BROKER: BrokerId = BrokerId(0);

pub struct World {
    pub now: Timestamp,
    pub cycle: Cycle,
    pub reachable: bool,
    /// Stored with the commits that follow.
    pub expires_at: Option<Timestamp>,
    pub configs: Configs,
    pub ledger: Option<Ledger>,
    pub settings: Settings,
    pub store: Store,
    /// Each partition's record timestamps, by offset.
    pub logs: Vec<Vec<Timestamp>>,
    /// The offsets of partition 0 that are transaction markers.
    pub markers: Vec<i64>,
    /// Where each leader epoch of partition 0 ended.
    pub epoch_ends: Vec<i64>,
    pub events: Vec<Event>,
    pub lookups: usize,
    /// For the next cycle.
    pub notes: Vec<Note>,
}

fn topic(partitions: usize) -> Topic {
    let zero = Ok(Offset(0));
    let partition = Partition {
        replicas: [BROKER].into(),
        isr: [BROKER].into(),
        start: zero,
        end: zero,
        stable: zero,
        ..Partition::unread(Some(BROKER), Some(Epoch(0)))
    };
    Topic { selected: true, partitions: vec![partition; partitions], ..Topic::default() }
}

impl World {
    pub fn new(partitions: usize) -> Self {
        let broker = Broker {
            address: Address { host: "kafka".into(), port: 9092 },
            generation: Some(Generation::Current),
            caps_min_isr: true,
        };
        let retention = RETENTION.to_string();
        let settings = [
            ("cleanup.policy", "delete"),
            ("retention.ms", &retention),
            ("retention.bytes", "-1"),
            ("offsets.retention.minutes", "1440"),
        ];
        let properties = settings.into_iter().map(|(key, value)| (key, Some(value))).collect();
        Self {
            now: START,
            cycle: Cycle {
                brokers: [(BROKER, broker)].into(),
                topics: [
                    ("t".into(), topic(partitions)),
                    (OFFSETS_TOPIC.into(), Topic { selected: false, ..topic(1) }),
                ]
                .into(),
                has_every_group: true,
                ..Cycle::default()
            },
            reachable: true,
            expires_at: None,
            configs: Configs {
                topics: [("t".into(), Ok(TopicConfig::from_properties(&properties)))].into(),
                brokers: [(BROKER, Ok(BrokerConfig::from_properties(&properties)))].into(),
            },
            ledger: None,
            settings: Settings {
                interval: INTERVAL,
                max_lookups: 2000,
                check_markers: true,
                offsets_retention: None,
                policies: Vec::new(),
                shard: Shard::default(),
                max_groups: 10_000,
                only_consumed_topics: false,
                tools: Default::default(),
                cluster: None,
            },
            store: Store::default(),
            logs: vec![Vec::new(); partitions],
            markers: Vec::new(),
            epoch_ends: Vec::new(),
            events: Vec::new(),
            lookups: 0,
            notes: Vec::new(),
        }
    }

    pub fn with_tail(self) -> Self {
        let partitions = vec![TailCursor { next: Offset(0), replayed: true }];
        Self { ledger: Some(Ledger { partitions, ..Ledger::default() }), ..self }
    }

    pub fn partition(&mut self, index: usize) -> &mut Partition {
        &mut self.cycle.topics.get_mut("t").unwrap().partitions[index]
    }

    pub fn topic_config(&mut self) -> &mut TopicConfig {
        self.configs.topics.get_mut("t").unwrap().as_mut().unwrap()
    }

    pub fn set_generation(&mut self, generation: Generation) {
        self.cycle.brokers.get_mut(&BROKER).unwrap().generation = Some(generation);
    }

    /// Appends records with these timestamps.
    pub fn append(&mut self, partition: usize, timestamps: impl IntoIterator<Item = Timestamp>) {
        self.logs[partition].extend(timestamps);
        let end = Ok(Offset(self.logs[partition].len() as i64));
        (self.partition(partition).end, self.partition(partition).stable) = (end, end);
    }

    pub fn write(&mut self, partition: usize, count: usize) {
        self.append(partition, vec![self.now; count]);
    }

    pub fn group_named(&mut self, name: &str) -> &mut Group {
        self.cycle.groups.entry(name.into()).or_insert_with(|| Group {
            coordinator: Some(BROKER),
            protocol: Protocol::Assign,
            membership: Ok(Membership::empty()),
            commits: Ok(Commits::new()),
        })
    }

    pub fn group(&mut self) -> &mut Group {
        self.group_named("g")
    }

    /// Writes a record to the offsets topic, and has the tail read it.
    pub fn record(&mut self, group: &str, change: Change<'_>) {
        let end = &mut self.cycle.topics.get_mut(OFFSETS_TOPIC).unwrap().partitions[0].end;
        let place = std::mem::replace(end, end.map(Offset::next)).unwrap();
        let Some(ledger) = &mut self.ledger else { return };
        let folder =
            Folder { filters: Filters::default(), horizon: Horizon::default(), poll_interval: INTERVAL };
        folder.apply(
            ledger,
            Record { group, change },
            Origin { place, written_at: Some(self.now), is_news: true, is_sound: true },
        );
        ledger.partitions[0].next = place.next();
    }

    pub fn commit_as(&mut self, group: &str, commit: Commit) {
        let commits = self.group_named(group).commits.as_mut().unwrap().entry("t".into()).or_default();
        commits.retain(|known| known.partition != commit.partition);
        commits.push(commit);
        commits.sort_by_key(|commit| commit.partition);
        let record =
            Some(CommitRecord { offset: commit.offset, committed_at: self.now, expires_at: self.expires_at });
        self.record(group, Change::Commit { topic: "t", partition: commit.partition, record });
    }

    pub fn commit(&mut self, partition: i32, offset: i64) {
        self.commit_as(
            "g",
            Commit { partition: PartitionId(partition), offset: Offset(offset), epoch: None },
        );
    }

    /// Gives the group one member on these topics, or none.
    pub fn members(&mut self, protocol: Protocol, topics: Option<&[&str]>) {
        let mut membership =
            if topics.is_some() { Membership::new("Stable", 1) } else { Membership::empty() };
        membership.subscribe(topics.unwrap_or_default().iter().copied());
        let now = Some(self.now);
        let record = ClassicRecord {
            version: 3,
            generation: 1,
            members: membership.members,
            state_since: now,
            written_at: now,
        };
        self.record("g", Change::Classic((protocol == Protocol::Classic).then_some(record)));
        (self.group().protocol, self.group().membership) = (protocol, Ok(membership));
    }

    pub fn wait(&mut self, span: Span) {
        self.now = self.now + span;
    }

    /// Runs the engine's next cycle, one interval from now.
    pub fn report(&mut self) -> Report {
        self.wait(INTERVAL);
        self.lookups = 0;
        let mut engine = Engine::new(self.settings.clone(), std::mem::take(&mut self.store));
        let report = futures_executor::block_on(engine.cycle(self)).unwrap();
        self.store = engine.store;
        report
    }

    pub fn poll(&mut self) -> Facts {
        self.report().facts
    }

    fn answer(&self, wanted: Wanted, findings: &mut Findings) {
        let end = |at: &TopicPartition| Offset(self.logs[at.partition.index()].len() as i64);
        for (at, epoch) in wanted.epoch_ends {
            let offset = self.epoch_ends.get(epoch.0 as usize).map_or(end(&at), |offset| Offset(*offset));
            findings.epoch_ends.insert((at, epoch), Ok(Some(offset)));
        }
        for (at, from) in wanted.unread {
            let record = (from.0..end(&at).0).find(|offset| !self.markers.contains(offset));
            let unread =
                record.map_or(Unread::NothingBefore(end(&at)), |offset| Unread::RecordAt(Offset(offset)));
            findings.unread.insert((at, from), Ok(unread));
        }
        findings.confirmed_ends.extend(wanted.confirmations.into_iter().map(|at| (at.clone(), Ok(end(&at)))));
        findings
            .records
            .extend(wanted.records.into_iter().map(|probe| (probe.clone(), Ok(self.first_from(&probe)))));
    }

    fn first_from(&self, probe: &TimeProbe) -> Option<FoundRecord> {
        let start = self.cycle.partition("t", probe.at.partition).unwrap().start.unwrap();
        let mut records = (0..).zip(&self.logs[probe.at.partition.index()]).skip(start.0 as usize);
        records
            .find(|(_, time)| **time >= probe.time)
            .map(|(offset, time)| FoundRecord { offset: Offset(offset), timestamp: *time })
    }

    /// Polls, and gives the first group on its first topic.
    pub fn position(&mut self) -> PositionFacts {
        self.poll().groups.remove(0).topics.remove(0)
    }
}

impl Cluster for World {
    async fn poll(&mut self, _: Followed) -> Snapshot {
        (self.cycle.started, self.cycle.finished) = (self.now, self.now);
        let kafka = self.reachable.then(|| Arc::new(self.cycle.clone()));
        let sources =
            [(Source::Metadata, if self.reachable { Ok(()) } else { Err("no answer".into()) })].into();
        Snapshot { kafka, configs: Arc::new(self.configs.clone()), sources, ..Snapshot::default() }
    }

    async fn notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }

    fn now(&self) -> Timestamp {
        self.now
    }

    fn with_ledger<T>(&mut self, step: impl FnOnce(Option<&mut Ledger>) -> T) -> T {
        step(self.ledger.as_mut())
    }

    async fn follow_up(&mut self, _: &Cycle, wanted: Wanted, findings: &mut Findings) {
        self.answer(wanted, findings);
    }

    async fn look_up(&mut self, _: &Cycle, probes: &[TimeProbe]) -> Option<Vec<Known<Option<FoundRecord>>>> {
        self.lookups += probes.len();
        Some(probes.iter().map(|probe| Ok(self.first_from(probe))).collect())
    }

    async fn keep(&mut self, _: &Store, events: &[Event], _: bool) -> Option<Result<(), String>> {
        self.events.extend_from_slice(events);
        None
    }
}
