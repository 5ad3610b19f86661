//! The daemon: poll in the background, serve what was published, and end on a signal.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use super::watcher::Watcher;
use crate::config::Config;
use crate::metrics::{ClusterMetrics, ProcessMetrics, Rendered};
use crate::model::ClusterSettings;
use crate::state::StateError;
use crate::web::{self, ClusterFeed, Published};

/// Whatever has not ended by then is left to the process's exit.
const SHUTDOWN_PATIENCE: Duration = Duration::from_millis(1200);

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {0}: {1}; choose another web.listen-address")]
    Listen(String, std::io::Error),
    #[error("cannot start: {0}")]
    System(#[from] std::io::Error),
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error(transparent)]
    State(#[from] StateError),
}

pub fn run(config: Config) -> Result<(), ServeError> {
    // The work is mostly waiting, so more threads would only cost memory.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(serve(config));
    runtime.shutdown_background();
    outcome
}

async fn serve(config: Config) -> Result<(), ServeError> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let addresses = config.web.listen.as_slice();
    let listener = TcpListener::bind(addresses).await.map_err(|error| {
        ServeError::Listen(addresses.first().map(ToString::to_string).unwrap_or_default(), error)
    })?;
    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");

    let (stop, stopped) = watch::channel(());
    let (mut clusters, mut watching) = (Vec::new(), JoinSet::new());
    for settings in config.clusters {
        let metrics = ClusterMetrics::new(&settings)?;
        let watcher = Watcher::new(&settings, &metrics)?;
        let (publish, latest) =
            watch::channel(Arc::new(Rendered::new(watcher.first_report(), &settings, Instant::now())));
        clusters.push(ClusterFeed { latest, registry: metrics.registry.clone() });
        watching.spawn(watch_cluster(watcher, settings, metrics, publish, stopped.clone()));
    }
    let router = web::router(Published { clusters, process: ProcessMetrics::new()?.registry });

    tokio::select! {
        served = axum::serve(listener, router) => served?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("shutting down");
    drop(stop);
    let _ = tokio::time::timeout(SHUTDOWN_PATIENCE, watching.join_all()).await;
    Ok(())
}

async fn watch_cluster(
    mut watcher: Watcher,
    settings: ClusterSettings,
    metrics: ClusterMetrics,
    publish: watch::Sender<Arc<Rendered>>,
    mut stopped: watch::Receiver<()>,
) {
    let mut ticks = tokio::time::interval(settings.poll.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let poll = async {
            ticks.tick().await;
            let started = Instant::now();
            let report = watcher.look().await;
            publish.send_replace(Arc::new(tokio::task::block_in_place(|| {
                Rendered::new(report, &settings, started)
            })));
            metrics.poll_duration.observe(started.elapsed().as_secs_f64());
        };
        let panicked = tokio::select! {
            outcome = AssertUnwindSafe(poll).catch_unwind() => outcome.is_err(),
            _ = stopped.changed() => break,
        };
        if panicked {
            tracing::error!("the poller panicked and starts afresh; please report this");
            metrics.poller_restarts.inc();
            watcher.restart();
        }
    }
    watcher.stop().await;
}
