//! The engine on a real cluster, with its saved state.

use std::fmt;
use std::path::PathBuf;

use futures_util::future::OptionFuture;

use super::health::{HealthLog, log_ending, log_note};
use super::live::Live;
use crate::engine::{Engine, OtherCluster};
use crate::history::recorder::{Cycle, Recorder};
use crate::history::segment;
use crate::metrics::ClusterMetrics;
use crate::poll::Clock;
use crate::settings::cluster::ClusterSettings;
use crate::state::{self, StateDir, StateError};
use crate::store::Store;
use crate::verdict::report::Report;

pub struct Watcher {
    pub engine: Engine,
    pub live: Live,
    cluster: ClusterSettings,
    metrics: ClusterMetrics,
    health: HealthLog,
    history: Option<Recorder>,
}

impl Watcher {
    /// Locks the cluster's state directory, if it has one, and goes on from what is saved there.
    pub fn new(cluster: &ClusterSettings, metrics: &ClusterMetrics) -> Result<Self, StateError> {
        let mut watcher = Self::without_state(cluster, metrics);
        if let Some((state, store)) = StateDir::open(cluster, watcher.live.clock.now())? {
            watcher.live.state = Some(state);
            watcher.adopt(store);
        }
        if let Some(directory) = segment::directory(cluster) {
            let recorder =
                Recorder::start(directory.clone(), cluster, metrics.history.clone(), &watcher.engine.store);
            watcher.history = Some(recorder.map_err(|error| StateError::Io(directory, error))?);
        }
        Ok(watcher)
    }

    pub fn without_state(cluster: &ClusterSettings, metrics: &ClusterMetrics) -> Self {
        Self {
            engine: Engine::new(cluster.into(), Store::default()),
            live: Live::new(cluster, metrics, Clock::default()),
            cluster: cluster.clone(),
            metrics: metrics.clone(),
            health: HealthLog::default(),
            history: None,
        }
    }

    /// Goes on from a store that was gathered under other settings, or by another process.
    pub fn adopt(&mut self, mut store: Store) {
        store.narrow(&self.cluster.filters, self.cluster.zookeeper.is_some());
        self.engine.store = store;
    }

    /// What can be said before the first poll.
    pub fn first_report(&mut self) -> Report {
        self.engine.recall(self.live.clock.now())
    }

    /// Starts over after a panic. Only the evidence and the notes are kept, since the rest may have caused it.
    pub fn restart(&mut self) {
        let Store { cluster_id, evidence, incident_totals, acks, own_writes, .. } =
            std::mem::take(&mut self.engine.store);
        self.start_over(Store {
            cluster_id,
            evidence,
            incident_totals,
            acks,
            own_writes,
            ..Store::default()
        });
    }

    fn start_over(&mut self, store: Store) {
        let (state, inbox, patience) = (self.live.state.take(), self.live.inbox.clone(), self.live.patience);
        self.live = Live::new(&self.cluster, &self.metrics, self.live.clock.clone());
        (self.live.state, self.live.inbox, self.live.patience) = (state, inbox, patience);
        self.engine = Engine::new(self.engine.settings.clone(), store);
    }

    /// Fails if all that it knew was of another cluster. It has then forgotten that, will not write
    /// to the state directory again, and can go on.
    pub async fn look(&mut self) -> Result<Report, Refusal> {
        let mut report = match self.engine.cycle(&mut self.live).await {
            Ok(report) => report,
            Err(cause) => {
                let refusal = Refusal { file: state::path(&self.cluster), cause };
                self.live.state.iter_mut().for_each(|state| state.disown(refusal.to_string()));
                self.history = None;
                self.start_over(Store::default());
                return Err(refusal);
            }
        };
        (report.facts.tail_lag, report.facts.clock_skew) = (self.live.tail_lag, self.live.clock.skew());
        self.health.update(&report.facts);
        if let Some(history) = &mut self.history {
            history.record_notes(&report.notes, &report.ended_acks, report.facts.at);
        }
        report.notes.iter().for_each(log_note);
        report.ended_acks.iter().for_each(log_ending);
        Ok(report)
    }

    /// Adds the cycle to the history. Once its report has replaced the last, there is room for the sample.
    pub fn record(&mut self, cycle: Cycle) {
        if let Some(history) = &mut self.history {
            history.record(&self.engine.store, cycle, self.live.clock.now());
        }
    }

    pub async fn stop(&mut self) {
        // After a reload, its successor has the store but another inbox.
        let now = self.live.clock.now();
        self.live.inbox.take().into_iter().for_each(|posted| self.engine.store.take_up(posted.note, now));
        let history = OptionFuture::from(self.history.take().map(Recorder::stop));
        tokio::join!(self.live.stop(&self.engine.store), history);
    }
}

#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    pub file: Option<PathBuf>,
    cause: OtherCluster,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(
                f,
                "{} is another cluster's state: {}; it is kept as it is, so choose another state.dir or move it away",
                file.display(),
                self.cause
            ),
            None => write!(f, "what was known so far is dropped: {}", self.cause),
        }
    }
}
