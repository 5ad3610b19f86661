//! One cycle: poll, follow up, assess, judge. It has no I/O and no clock of its own.

pub mod cluster;
#[cfg(test)]
pub mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::assess::describe::describe;
use crate::assess::facts::{Facts, SourceHealth};
use crate::assess::follow_up::{may_lead_on, wanted};
use crate::assess::inputs::{Inputs, Settings};
use crate::assess::retention::search::TimeSearch;
use crate::assess::retention::survey::Terms;
use crate::domain::hazard::Hazard;
use crate::domain::incident::Event;
use crate::domain::ledger::Ledger;
use crate::domain::moves::Horizon;
use crate::domain::names::Storage;
use crate::domain::snapshot::{Cycle, Generation, Snapshot, Source};
use crate::domain::units::{Span, Timestamp};
use crate::domain::wanted::{Expected, Findings, Followed, Wanted};
use crate::engine::cluster::Cluster;
use crate::store::Store;
use crate::verdict::kinds::retention::ample_headroom;
use crate::verdict::report::Report;
use crate::{assess, verdict};

/// An epoch's end, then the record at it, then the confirmation.
const FOLLOW_UP_ROUNDS: usize = 3;
/// With no history of its own, an engine takes rewinds this old from the offsets topic.
const REWIND_LOOKBACK: Span = Span::hours(24);
/// The brokers' stamps and our polls may be out of order by this much.
const CLOCK_SLACK: Span = Span::seconds(5);

pub struct Engine {
    pub settings: Settings,
    pub store: Store,
    /// Whether it goes on looking up times once the verdicts are decided.
    pub refines_times: bool,
    /// The time of its first cycle, if it knew nothing then.
    history_from: Option<Timestamp>,
    /// The oldest broker's, as of the last poll that reached any.
    generation: Option<Generation>,
    health: BTreeMap<Source, SourceHealth>,
    /// The last cycle did, after it had saved.
    has_ended_acks: bool,
}

/// The store is of another cluster than the one that answers. It has not been touched.
#[derive(Clone, Debug, thiserror::Error)]
#[error("it is of the cluster with the id {known:?}, but the brokers belong to {found:?}")]
pub struct OtherCluster {
    pub known: Arc<str>,
    pub found: Arc<str>,
}

impl Engine {
    pub fn new(settings: Settings, store: Store) -> Self {
        Self {
            settings,
            store,
            refines_times: true,
            history_from: None,
            generation: None,
            health: BTreeMap::new(),
            has_ended_acks: false,
        }
    }

    /// What the store alone can say.
    pub fn recall(&mut self, now: Timestamp) -> Report {
        self.report(&Snapshot::default(), Vec::new(), now)
    }

    pub async fn cycle(&mut self, cluster: &mut impl Cluster) -> Result<Report, OtherCluster> {
        let now = cluster.now();
        let followed = cluster.with_ledger(|ledger| self.followed(ledger.as_deref(), now));
        let mut snapshot = cluster.poll(followed).await;
        // Ages are counted to when the ends were read, however long the look-ups take.
        let now = snapshot.kafka.as_ref().map_or_else(|| cluster.now(), |cycle| cycle.finished);
        let mut findings = Findings::default();
        if let Some(cycle) = &snapshot.kafka {
            self.recognise(cycle)?;
            self.follow_up(cluster, &snapshot, cycle, &mut findings).await;
        }
        // After the poll, so that whatever it saw of a write of ours has been told.
        let notes = cluster.notes().await;
        notes.iter().for_each(|note| self.store.take_up(note.clone(), now));
        let closed = |store: &Store| store.incidents().filter(|incident| !incident.is_open()).count();
        let closed_before = closed(&self.store);
        let events = cluster.with_ledger(|mut ledger| {
            let moves =
                ledger.as_mut().zip(snapshot.kafka.as_ref()).map(|(ledger, cycle)| ledger.take_moves(cycle));
            let (ledger, history_from) = (ledger.as_deref(), self.history_from.unwrap_or_default());
            let inputs = Inputs {
                snapshot: &snapshot,
                ledger,
                findings: &findings,
                history_from,
                settings: &self.settings,
                now,
            };
            assess::observe(inputs, moves.unwrap_or_default(), &mut self.store)
        });
        let hazards = assess::hazards::find(&snapshot, &self.settings);
        snapshot.kafka.iter_mut().for_each(|cycle| Arc::make_mut(cycle).forget_commits());
        if let Some(cycle) = &snapshot.kafka {
            self.search_times(cluster, &snapshot, cycle).await;
        }
        let is_news = events.iter().any(|event| !matches!(event, Event::Vanished(..)))
            || closed(&self.store) > closed_before
            || !notes.is_empty()
            || self.has_ended_acks;
        let saving = cluster.keep(&self.store, &events, is_news).await;
        snapshot.sources.extend(saving.map(|health| (Source::State, health)));
        let report = cluster.compute(|| self.report(&snapshot, hazards, now));
        self.has_ended_acks = !report.ended_acks.is_empty();
        Ok(Report { notes, ..report })
    }

    fn report(&mut self, snapshot: &Snapshot, hazards: Vec<Hazard>, now: Timestamp) -> Report {
        for (source, outcome) in &snapshot.sources {
            let health = self.health.entry(*source).or_default();
            health.problem = outcome.clone().err();
            health.last_success = outcome.is_ok().then_some(now).or(health.last_success);
        }
        let facts = Facts {
            sources: self.health.clone(),
            hazards,
            ..describe(snapshot, &self.store, &self.settings, now)
        };
        verdict::judge(facts, &self.settings, &mut self.store)
    }

    fn recognise(&mut self, cycle: &Cycle) -> Result<(), OtherCluster> {
        match (&self.store.cluster_id, &cycle.cluster_id) {
            (Some(known), Some(found)) if known != found => {
                return Err(OtherCluster { known: Arc::clone(known), found: Arc::clone(found) });
            }
            (None, found) => self.store.cluster_id.clone_from(found),
            _ => {}
        }
        self.generation = cycle.oldest_generation().or(self.generation);
        Ok(())
    }

    fn followed(&mut self, ledger: Option<&Ledger>, now: Timestamp) -> Followed {
        let Store { groups, evidence, .. } = &self.store;
        // Only old brokers need to be told the topics, and the groups that they do not list.
        let is_old = self.generation.is_none_or(|generation| generation <= Generation::V0_10);
        let mut expected: Expected = groups
            .iter()
            .filter(|(key, _)| key.storage == Storage::Kafka)
            .map(|(key, group)| {
                (key.name.clone(), group.positions.keys().filter(|_| is_old).cloned().collect())
            })
            .collect();
        let recorded = ledger.filter(|_| is_old).into_iter().flat_map(|ledger| &ledger.groups);
        for (name, group) in recorded.filter(|(_, group)| !group.commits.is_empty()) {
            expected.entry(name.clone()).or_default().extend(group.commits.keys().cloned());
        }
        let horizon = match groups.values().filter_map(|group| group.read_at).max() {
            Some(read_at) => Horizon { unassessed: read_at - CLOCK_SLACK, rewinds: read_at - CLOCK_SLACK },
            None if self.store.listed_at.is_empty() => {
                self.history_from = Some(now);
                Horizon { unassessed: now, rewinds: now - REWIND_LOOKBACK }
            }
            None => {
                Horizon { unassessed: now - self.settings.interval, rewinds: now - self.settings.interval }
            }
        };
        let topics = groups.values().flat_map(|group| group.positions.keys());
        Followed {
            groups: expected,
            topics: topics.chain(evidence.values().flat_map(BTreeMap::keys)).cloned().collect(),
            struck: self.store.struck_groups().map(|key| key.name.clone()).collect(),
            horizon,
        }
    }

    async fn follow_up(
        &self,
        cluster: &mut impl Cluster,
        snapshot: &Snapshot,
        cycle: &Cycle,
        findings: &mut Findings,
    ) {
        for _ in 0..FOLLOW_UP_ROUNDS {
            let wanted = cluster.with_ledger(|ledger| {
                let (ledger, history_from, now) =
                    (ledger.as_deref(), self.history_from.unwrap_or_default(), cycle.finished);
                wanted(
                    Inputs { snapshot, ledger, findings, history_from, settings: &self.settings, now },
                    &self.store,
                )
            });
            let is_last = !may_lead_on(&wanted, &self.settings, findings);
            if wanted != Wanted::default() {
                cluster.follow_up(cycle, wanted, findings).await;
            }
            if is_last {
                break;
            }
        }
    }

    async fn search_times(&mut self, cluster: &mut impl Cluster, snapshot: &Snapshot, cycle: &Cycle) {
        let (settings, refines, now) = (&self.settings, self.refines_times, cycle.finished);
        let mut search = TimeSearch::new(Terms { snapshot, settings, ample: ample_headroom, refines, now });
        loop {
            let probes = cluster.compute(|| search.next_round(&mut self.store));
            let answers = if probes.is_empty() { None } else { cluster.look_up(cycle, &probes).await };
            let Some(answers) = answers else { return };
            for (probe, answer) in probes.iter().zip(answers) {
                search.learn(cycle, &mut self.store, probe, answer);
            }
        }
    }
}
