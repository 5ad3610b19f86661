//! The real engine, ledger and state format, on a model in place of a cluster and a disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::kafka::Kafka;
use super::log::Log;
use crate::assess::inputs::Settings;
use crate::domain::filter::Filters;
use crate::domain::incident::Event;
use crate::domain::ledger::{Ledger, TailCursor};
use crate::domain::names::TopicPartition;
use crate::domain::note::Note;
use crate::domain::policy::PolicyRule;
use crate::domain::shard::Shard;
use crate::domain::snapshot::{Cycle, Group, Protocol, Snapshot, Source};
use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::{Findings, Followed, FoundRecord, TimeProbe, Unread, Wanted};
use crate::engine::Engine;
use crate::engine::cluster::Cluster;
use crate::kafka::offsets_log::apply::{Folder, Origin};
use crate::state;
use crate::store::Store;
use crate::verdict::report::Report;

/// The cluster, and whatever else happens while the exporter polls it.
pub trait Surroundings {
    fn kafka(&self) -> &Kafka;

    /// Called between two requests of a poll.
    fn meanwhile(&mut self) {}

    fn fails(&mut self, _request: Request) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Metadata,
    Groups,
    Tail,
    FollowUp,
}

pub struct Exporter {
    pub engine: Engine,
    /// What it has been told, and has yet to take up. It is on disk, like the spool.
    pub notes: Vec<Note>,
    pub has_tail: bool,
    /// The ledger, and how it is filled.
    tail: Option<(Ledger, Folder)>,
    /// The offsets topic is compacted up to this long ago.
    pub compacted_until: Span,
    saved: Option<Store>,
    polls_until_save: u32,
}

impl Exporter {
    pub fn new(settings: Settings, has_tail: bool) -> Self {
        let engine = Engine::new(settings, Store::default());
        Self {
            engine,
            notes: Vec::new(),
            has_tail,
            tail: None,
            compacted_until: Span::hours(1),
            saved: None,
            polls_until_save: 0,
        }
    }

    pub fn poll(&mut self, around: &mut impl Surroundings) -> Report {
        let mut engine = Engine::new(self.engine.settings.clone(), Store::default());
        std::mem::swap(&mut engine, &mut self.engine);
        let report = futures_executor::block_on(engine.cycle(&mut Link { exporter: self, around })).unwrap();
        self.engine = engine;
        report
    }

    /// Starts anew from the last save, or from one made on the way out if `is_clean`.
    pub fn restart(&mut self, keeps_state: bool, is_clean: bool) {
        if is_clean {
            self.saved = Some(self.engine.store.clone());
        }
        self.saved.take_if(|_| !keeps_state);
        let store = self.saved.as_ref().map(state::reopened).unwrap_or_default();
        (self.engine, self.tail) = (Engine::new(self.engine.settings.clone(), store), None);
    }

    /// Whether the tail has read all of the offsets topic.
    pub fn is_tailing(&self, kafka: &Kafka) -> bool {
        self.tail.as_ref().is_some_and(|(ledger, _)| {
            ledger.partitions[0].next == Offset(kafka.coordinator.written.len() as i64)
        })
    }

    fn read_tail(&mut self, kafka: &Kafka) {
        let Some((ledger, folder)) = &mut self.tail else { return };
        let (TailCursor { next, replayed }, written) = (ledger.partitions[0], &kafka.coordinator.written);
        let old =
            (0..).zip(written).take_while(|(_, one)| !replayed && kafka.now - one.at > self.compacted_until);
        let survivors: BTreeMap<_, i64> = old.map(|(place, one)| (one.key(), place)).collect();
        for (place, one) in (0..).zip(written).skip(next.0 as usize) {
            if survivors.get(&one.key()).is_none_or(|survivor| place >= *survivor) {
                let origin = Origin {
                    place: Offset(place),
                    written_at: Some(one.at),
                    is_news: replayed,
                    is_sound: true,
                };
                folder.apply(ledger, one.record(kafka.coordinator.generation), origin);
            }
        }
        ledger.partitions[0] = TailCursor { next: Offset(written.len() as i64), replayed: true };
    }
}

struct Link<'a, S> {
    exporter: &'a mut Exporter,
    around: &'a mut S,
}

impl<S: Surroundings> Link<'_, S> {
    fn ask<T>(&mut self, cycle: &Cycle, at: &TopicPartition, answer: impl FnOnce(&Log) -> T) -> Known<T> {
        match self.around.fails(Request::FollowUp) {
            true => Err(Unknown::Unreachable),
            false => self.around.kafka().ask(cycle, at).map(answer),
        }
    }

    fn first_from(&mut self, cycle: &Cycle, probe: &TimeProbe) -> Known<Option<FoundRecord>> {
        if probe.time == TimeProbe::NEWEST && !self.around.kafka().has_topic_ids() {
            return Err(Unknown::Unsupported);
        }
        self.ask(cycle, &probe.at, |log| log.first_from(probe.time))
    }
}

impl<S: Surroundings> Cluster for Link<'_, S> {
    async fn poll(&mut self, followed: Followed) -> Snapshot {
        let Self { exporter, around } = self;
        let configs = around.kafka().configs();
        if around.fails(Request::Metadata) {
            return Snapshot {
                configs,
                sources: [(Source::Metadata, Err("no answer".into()))].into(),
                ..Snapshot::default()
            };
        }
        let mut cycle = around.kafka().begin_cycle(&followed);
        around.meanwhile();
        around.kafka().read_groups(&mut cycle);
        if around.fails(Request::Groups) {
            let unread = Group {
                coordinator: None,
                protocol: Protocol::Assign,
                membership: Err(Unknown::NoCoordinator),
                commits: Err(Unknown::NoCoordinator),
            };
            cycle.groups = followed.groups.into_keys().map(|name| (name, unread.clone())).collect();
            cycle.has_every_group = false;
        }
        around.meanwhile();
        around.kafka().finish_cycle(&mut cycle);
        around.meanwhile();
        if exporter.has_tail && exporter.tail.is_none() {
            let folder = Folder {
                filters: Filters::default(),
                horizon: followed.horizon,
                poll_interval: exporter.engine.settings.interval,
            };
            exporter.tail =
                Some((Ledger { partitions: vec![TailCursor::default()], ..Ledger::default() }, folder));
        }
        if !around.fails(Request::Tail) {
            exporter.read_tail(around.kafka());
        }
        Snapshot {
            kafka: Some(Arc::new(cycle)),
            configs,
            sources: [(Source::Metadata, Ok(()))].into(),
            ..Snapshot::default()
        }
    }

    async fn notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.exporter.notes)
    }

    fn now(&self) -> Timestamp {
        self.around.kafka().now
    }

    fn with_ledger<T>(&mut self, step: impl FnOnce(Option<&mut Ledger>) -> T) -> T {
        step(self.exporter.tail.as_mut().map(|(ledger, _)| ledger))
    }

    async fn follow_up(&mut self, cycle: &Cycle, wanted: Wanted, findings: &mut Findings) {
        for (at, epoch) in wanted.epoch_ends {
            // Retention drops old epochs, whose end is then given as the log start.
            let end = |log: &Log| {
                Some(Offset(log.epoch_ends.get(epoch.0 as usize).map_or(log.end, |end| log.start.max(*end))))
            };
            findings.epoch_ends.insert((at.clone(), epoch), self.ask(cycle, &at, end));
        }
        for (at, from) in wanted.unread {
            let first = |log: &Log| {
                log.next_record(from.0)
                    .map_or(Unread::NothingBefore(Offset(log.end)), |at| Unread::RecordAt(Offset(at)))
            };
            let found = self
                .ask(cycle, &at, |log| (log.start <= from.0).then(|| first(log)).ok_or(Unknown::BrokerError));
            findings.unread.insert((at, from), found.flatten());
        }
        for at in wanted.confirmations {
            findings.confirmed_ends.insert(at.clone(), self.ask(cycle, &at, |log| Offset(log.end)));
        }
        for probe in wanted.records {
            findings.records.insert(probe.clone(), self.first_from(cycle, &probe));
        }
    }

    async fn look_up(
        &mut self,
        cycle: &Cycle,
        probes: &[TimeProbe],
    ) -> Option<Vec<Known<Option<FoundRecord>>>> {
        Some(probes.iter().map(|probe| self.first_from(cycle, probe)).collect())
    }

    async fn keep(&mut self, store: &Store, _: &[Event], is_due: bool) -> Option<Result<(), String>> {
        let exporter = &mut self.exporter;
        exporter.polls_until_save = if is_due { 0 } else { exporter.polls_until_save.saturating_sub(1) };
        if exporter.polls_until_save == 0 {
            (exporter.saved, exporter.polls_until_save) = (Some(store.clone()), 4);
        }
        Some(Ok(()))
    }
}

pub fn settings(interval: Span, policy: PolicyRule) -> Settings {
    Settings {
        interval,
        max_lookups: 2000,
        check_markers: true,
        offsets_retention: None,
        policies: vec![policy],
        shard: Shard::default(),
        max_groups: 10_000,
        only_consumed_topics: false,
        tools: Default::default(),
        cluster: None,
    }
}
