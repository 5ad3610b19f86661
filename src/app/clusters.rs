//! One thread for each cluster, kept in step with the settings.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::MissedTickBehavior;
use tracing::Instrument;

use super::error::ServeError;
use super::live::STOP_PATIENCE;
use super::memory::{self, Thrift};
use super::watcher::{Refusal, Watcher};
use super::writes::protect;
use crate::history::recorder::Cycle;
use crate::kafka::offsets_log::Tail;
use crate::metrics::{ClusterMetrics, Rendered};
use crate::repair::protect::needs;
use crate::settings::cluster::ClusterSettings;
use crate::state::StateError;
use crate::store::Store;
use crate::verdict::report::Report;
use crate::web::ClusterFeed;

/// On a slow disk, a watcher's last save outlives it, and holds the lock meanwhile.
const LAST_SAVE_PATIENCE: Duration = Duration::from_secs(30);
/// However many acknowledgements ask for a poll, the brokers get this long between two.
const MIN_REST: Duration = Duration::from_secs(1);

pub struct Clusters {
    running: Vec<Running>,
    feeds: watch::Sender<Vec<ClusterFeed>>,
    /// For the clusters that the process starts with. A reload must not end it.
    refusals: Option<mpsc::Sender<Refusal>>,
}

struct Running {
    settings: ClusterSettings,
    feed: ClusterFeed,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Watcher>,
}

/// What a cluster whose settings change hands to its successor.
struct Legacy {
    name: Option<String>,
    store: Option<Store>,
    tail: Option<Tail>,
    latest: Arc<Rendered>,
}

impl Clusters {
    /// `refusals` is told if the state that a cluster starts with turns out to be another's.
    pub fn new(refusals: mpsc::Sender<Refusal>) -> Self {
        Self { running: Vec::new(), feeds: watch::Sender::default(), refusals: Some(refusals) }
    }

    pub fn feeds(&self) -> watch::Receiver<Vec<ClusterFeed>> {
        self.feeds.subscribe()
    }

    /// Watches these from now on or, if one cannot start, goes back to those from before.
    pub async fn replace(&mut self, wanted: &[ClusterSettings]) -> Result<(), ServeError> {
        let before: Vec<_> = self.running.iter().map(|running| running.settings.clone()).collect();
        let mut legacies = Vec::new();
        let outcome = self.converge(wanted, &mut legacies).await;
        if outcome.is_err()
            && let Err(error) = self.converge(&before, &mut legacies).await
        {
            tracing::error!(%error, "a cluster is no longer watched");
        }
        self.refusals = None;
        self.feeds.send_replace(self.running.iter().map(|running| running.feed.clone()).collect());
        outcome
    }

    async fn converge(
        &mut self,
        wanted: &[ClusterSettings],
        legacies: &mut Vec<Legacy>,
    ) -> Result<(), ServeError> {
        // Each holds a lock on its state file, so the old ones go first.
        let outdated = self.running.extract_if(.., |running| !wanted.contains(&running.settings));
        legacies.extend(join_all(outdated.map(Running::retire).collect::<Vec<_>>()).await);
        for settings in wanted {
            if !self.running.iter().any(|running| running.settings == *settings) {
                self.running.push(Running::start(settings, legacies, self.refusals.clone()).await?);
            }
        }
        self.running
            .sort_by_key(|running| wanted.iter().position(|settings| settings.name == running.settings.name));
        Ok(())
    }

    pub async fn stop(self) {
        let stop = async |running: Running| {
            if let Some(mut tail) = running.retire().await.tail {
                tail.stop(STOP_PATIENCE).await;
            }
        };
        join_all(self.running.into_iter().map(stop)).await;
    }
}

impl Running {
    async fn start(
        settings: &ClusterSettings,
        legacies: &mut Vec<Legacy>,
        refusals: Option<mpsc::Sender<Refusal>>,
    ) -> Result<Self, ServeError> {
        let metrics = ClusterMetrics::new(settings)?;
        let (has_predecessor, began) =
            (legacies.iter().any(|legacy| legacy.name == settings.name), Instant::now());
        let mut watcher = loop {
            match Watcher::new(settings, &metrics) {
                Err(StateError::InUse(_)) if has_predecessor && began.elapsed() < LAST_SAVE_PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                outcome => break outcome?,
            }
        };
        let first = match legacies.extract_if(.., |legacy| legacy.name == settings.name).next() {
            // Serving the last report until there is a new one leaves no gap.
            Some(Legacy { store, tail, latest, .. }) => {
                // The file of another cluster stays in charge, so that the first poll refuses it.
                let saved = watcher.engine.store.cluster_id.clone();
                let store = store.filter(|store| saved.is_none() || saved == store.cluster_id);
                store.into_iter().for_each(|store| watcher.adopt(store));
                if let Some((ours, theirs)) = watcher.live.tail.as_mut().zip(tail) {
                    ours.take_over(theirs);
                }
                latest
            }
            None => Arc::new(Rendered::new(watcher.first_report(), settings, Instant::now())),
        };
        let ((publish, latest), (stop, stopped)) = (watch::channel(first), oneshot::channel());
        let feed = ClusterFeed {
            latest,
            registry: metrics.registry.clone(),
            settings: Arc::new(settings.clone()),
            inbox: watcher.live.inbox.clone(),
        };
        let span = settings
            .name
            .as_ref()
            .map_or_else(tracing::Span::none, |name| tracing::error_span!("cluster", cluster = name));
        let watching = watch_cluster(
            watcher,
            |watcher| watcher.look().boxed(),
            settings.clone(),
            metrics,
            (publish, refusals),
            stopped,
        );
        // On one thread, what a step of the poll frees is there for the next: each has a heap of its own.
        let runtime = Handle::current();
        let task = spawn_blocking(move || runtime.block_on(watching.instrument(span)));
        Ok(Self { settings: settings.clone(), feed, stop, task })
    }

    async fn retire(self) -> Legacy {
        drop(self.stop);
        let (store, tail) =
            self.task.await.ok().map(|watcher| (watcher.engine.store, watcher.live.tail)).unzip();
        Legacy {
            name: self.settings.name,
            store,
            tail: tail.flatten(),
            latest: Arc::clone(&self.feed.latest.borrow()),
        }
    }
}

async fn watch_cluster(
    mut watcher: Watcher,
    mut look: impl FnMut(&mut Watcher) -> BoxFuture<'_, Result<Report, Refusal>>,
    settings: ClusterSettings,
    metrics: ClusterMetrics,
    (publish, mut refusals): (watch::Sender<Arc<Rendered>>, Option<mpsc::Sender<Refusal>>),
    mut stopped: oneshot::Receiver<()>,
) -> Watcher {
    let mut ticks = tokio::time::interval(settings.poll.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut thrift = None;
    loop {
        let poll = async {
            let inbox = watcher.live.inbox.clone();
            let urged = async {
                tokio::time::sleep(MIN_REST).await;
                // The history and the state are written by now.
                thrift = None;
                inbox.urged().await;
            };
            tokio::select! {
                _ = ticks.tick() => {}
                () = urged => ticks.reset(),
            }
            thrift = Some(Thrift::begin());
            let started = Instant::now();
            let report = match look(&mut watcher).await {
                Ok(report) => report,
                Err(refusal) => {
                    return match refusals.take().filter(|_| refusal.file.is_some()) {
                        Some(refusals) => _ = refusals.send(refusal).await,
                        None => tracing::error!("{refusal}"),
                    };
                }
            };
            refusals.take_if(|_| report.facts.cluster.is_some());
            let (needs, now) =
                (needs(&report, &mut watcher.engine.store.protection_failures), report.facts.at);
            let cycle = Cycle { assessed_at: now, has_reached_kafka: report.facts.cluster.is_some() };
            let served = Arc::clone(&publish.borrow());
            publish.send_replace(Arc::new(served.next(report, &settings, started)));
            drop(served);
            memory::give_back();
            watcher.record(cycle);
            metrics.tasks.set(Handle::current().metrics().num_alive_tasks() as f64);
            metrics.poll_duration.observe(started.elapsed().as_secs_f64());
            protect::round(&mut watcher, &settings, &metrics, (&needs, now)).await;
            watcher.live.save_if_due(&watcher.engine.store).await;
        };
        let panicked = tokio::select! {
            outcome = AssertUnwindSafe(poll).catch_unwind() => outcome.is_err(),
            _ = &mut stopped => break,
        };
        if panicked {
            tracing::error!("the poller panicked and starts afresh; please report this");
            metrics.poller_restarts.inc();
            watcher.restart();
        }
    }
    watcher.stop().await;
    watcher
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::load;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_poller_that_panics_is_restarted_and_counted() {
        let settings = load(&["--poll.interval=100ms"], &[]).unwrap().clusters.remove(0);
        let metrics = ClusterMetrics::new(&settings).unwrap();
        let mut watcher = Watcher::without_state(&settings, &metrics);
        let first = Arc::new(Rendered::new(watcher.first_report(), &settings, Instant::now()));
        let ((publish, mut latest), (stop, stopped)) = (watch::channel(first), oneshot::channel());
        let mut looks = 0;
        let task = tokio::spawn(watch_cluster(
            watcher,
            move |watcher| {
                looks += 1;
                let is_sound = looks > 2;
                async move { if is_sound { Ok(watcher.first_report()) } else { panic!("on purpose") } }
                    .boxed()
            },
            settings,
            metrics.clone(),
            (publish, None),
            stopped,
        ));

        latest.changed().await.unwrap();

        assert_eq!(metrics.poller_restarts.get(), 2);
        drop(stop);
        task.await.unwrap();
    }
}
