//! The daemon: poll in the background, serve what was published, reload, and end on a signal.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::{Builder, Handle};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

use super::clusters::Clusters;
use super::error::ServeError;
use super::{kerberos, push, settings};
use crate::config::{Config, Values};
use crate::metrics::ProcessMetrics;
use crate::web::{self, Access, Published};

/// Whatever has not ended by then is left to the process's exit.
const SHUTDOWN_PATIENCE: Duration = Duration::from_millis(1200);

pub fn run(config: Config, flags: Values) -> Result<(), ServeError> {
    // The work is mostly waiting, so more threads would only cost memory.
    let runtime =
        |name: &str| Builder::new_multi_thread().worker_threads(2).thread_name(name).enable_all().build();
    // With threads of their own, no number of clients can hold up a poll.
    let (polls, clients) = (runtime("poll")?, runtime("web")?);
    let outcome = polls.block_on(serve(config, flags, clients.handle()));
    clients.shutdown_background();
    polls.shutdown_background();
    outcome
}

async fn serve(config: Config, flags: Values, clients: &Handle) -> Result<(), ServeError> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    let addresses = config.web.listen.as_slice();
    let listener = TcpListener::bind(addresses).await.map_err(|error| {
        ServeError::Listen(addresses.first().map(ToString::to_string).unwrap_or_default(), error)
    })?;
    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    config.notices.iter().for_each(|notice| tracing::warn!("{notice}"));

    let (refusals, mut refused) = mpsc::channel(1);
    let mut clusters = Clusters::new(refusals);
    clusters.replace(&config.clusters).await?;
    let metrics = ProcessMetrics::new()?;
    let (access, current) = watch::channel(access_for(&config)?);
    let (reloads, mut requested) = mpsc::channel(1);
    let published = Published { clusters: clusters.feeds(), process: metrics.registry.clone() };
    push::start(published.clone(), &metrics, listener.local_addr()?.port())?;
    let router = web::router(published, &config.web, &current, reloads);
    let listener = {
        let _theirs = clients.enter();
        TcpListener::from_std(listener.into_std()?)?
    };
    clients.spawn(web::serve(listener, router, current));

    let mut daemon = Daemon { first: config, flags, clusters, access };
    let reloading = async {
        loop {
            let request = tokio::select! {
                _ = hang_up.recv() => None,
                Some(request) = requested.recv() => Some(request),
            };
            let outcome = daemon.reload().await;
            metrics.note_load(outcome.is_ok());
            match &outcome {
                Ok(()) => tracing::info!("reloaded the settings"),
                Err(problem) => {
                    tracing::error!(problem = problem.to_string(), "cannot reload; the old settings stay")
                }
            }
            if let Some(request) = request {
                let _ = request.send(outcome.map_err(Into::into));
            }
        }
    };
    let outcome = tokio::select! {
        () = reloading => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        Some(refusal) = refused.recv() => Err(refusal.into()),
    };
    tracing::info!("shutting down");
    let _ = tokio::time::timeout(SHUTDOWN_PATIENCE, daemon.clusters.stop()).await;
    outcome
}

fn access_for(config: &Config) -> Result<Arc<Access>, ServeError> {
    Ok(Arc::new(Access::new(&config.web_security)?))
}

struct Daemon {
    /// The settings at the start, some of which hold to the end.
    first: Config,
    flags: Values,
    clusters: Clusters,
    access: watch::Sender<Arc<Access>>,
}

impl Daemon {
    async fn reload(&mut self) -> Result<(), ServeError> {
        let flags = self.flags.clone();
        let loading = tokio::task::spawn_blocking(move || settings::load(&flags));
        let config = loading.await.map_err(std::io::Error::from)??;
        if kerberos::identity(&config).is_some_and(|new| Some(new) != kerberos::identity(&self.first)) {
            return Err(ServeError::NewIdentity);
        }
        let access = access_for(&config)?;
        self.clusters.replace(&config.clusters).await?;
        self.access.send_replace(access);
        if (&config.web, config.log) != (&self.first.web, self.first.log) {
            tracing::warn!("the changes to log.* and web.*, but for web.config.file, take a restart");
        }
        config.notices.iter().for_each(|notice| tracing::warn!("{notice}"));
        Ok(())
    }
}
