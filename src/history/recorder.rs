//! Hands each cycle's sample and news to a thread of its own, so that no poll waits for the disk.

use std::io;
use std::mem::take;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use prometheus::{IntCounter, IntGauge};
use tokio::sync::oneshot;

use super::archive::Archive;
use super::capture::{self, Sample};
use super::chronicle::{Chronicle, News};
use super::error::HistoryError;
use super::told;
use crate::domain::ack::{Ack, Ending};
use crate::domain::note::Note;
use crate::domain::units::{Span, Timestamp};
use crate::settings::cluster::ClusterSettings;
use crate::store::Store;

/// Entries wait for the disk up to this number, and so do mishaps. Then the oldest go.
const MAX_WAITING: usize = 50_000;
const STOP_PATIENCE: Duration = Duration::from_millis(500);
const THINNING_LOGGED_EVERY: Span = Span::hours(6);

#[derive(Clone)]
pub struct HistoryMetrics {
    pub bytes: IntGauge,
    pub samples: IntCounter,
    pub thinned: IntCounter,
    pub errors: IntCounter,
}

pub struct Cycle {
    pub assessed_at: Timestamp,
    pub has_reached_kafka: bool,
}

pub struct Recorder {
    chronicle: Chronicle,
    interval: Span,
    /// The interval of the last sample, counted from the Unix epoch.
    sampled: Option<i64>,
    waiting: Arc<Mutex<Waiting>>,
    bell: SyncSender<()>,
    ended: oneshot::Receiver<()>,
}

#[derive(Default)]
struct Waiting {
    now: Timestamp,
    /// A later one replaces it.
    sample: Option<Sample>,
    news: News,
}

impl Waiting {
    fn add(&mut self, News { entries, notices }: News) {
        fn extend<T>(waiting: &mut Vec<T>, more: Vec<T>) {
            waiting.extend(more);
            waiting.drain(..waiting.len().saturating_sub(MAX_WAITING));
        }
        extend(&mut self.news.entries, entries);
        extend(&mut self.news.notices, notices);
    }
}

fn lock(waiting: &Mutex<Waiting>) -> MutexGuard<'_, Waiting> {
    waiting.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    /// `store` is what was saved. No file is touched before the first cycle.
    pub fn start(
        directory: PathBuf,
        cluster: &ClusterSettings,
        metrics: HistoryMetrics,
        store: &Store,
    ) -> io::Result<Self> {
        let ((bell, rung), (end, ended)) = (mpsc::sync_channel(1), oneshot::channel());
        let waiting = Arc::default();
        let writer = Writer {
            archive: Archive::new(directory, cluster.history.max_bytes),
            waiting: Arc::clone(&waiting),
            metrics,
            is_failing: false,
            thinning_logged_at: None,
        };
        let span = (cluster.name.as_ref())
            .map_or_else(tracing::Span::none, |name| tracing::error_span!("cluster", cluster = name));
        std::thread::Builder::new().name("history".into()).spawn(move || {
            span.in_scope(|| writer.run(&rung));
            let _ = end.send(());
        })?;
        let interval = cluster.history.interval.into();
        Ok(Self { chronicle: Chronicle::after(store), interval, sampled: None, waiting, bell, ended })
    }

    /// Takes in a cycle that has ended. Its sample bears the time `now`, since ZooKeeper may have been
    /// read after the time of the assessment, and a sample must hold nothing later than its own.
    pub fn record(&mut self, store: &Store, cycle: Cycle, now: Timestamp) {
        let Cycle { assessed_at, has_reached_kafka } = cycle;
        let news = self.chronicle.news(store, assessed_at);
        let period = Some(now.0 / self.interval.0.max(1));
        let is_due = period != self.sampled
            && (has_reached_kafka
                || store.groups.values().any(|group| group.assessed_at == Some(assessed_at)));
        if !is_due && news.is_empty() {
            return;
        }
        let sample = is_due.then(|| Sample { at: now, ..capture::sample(store, assessed_at) });
        self.sampled = if is_due { period } else { self.sampled };
        let mut waiting = lock(&self.waiting);
        (waiting.now, waiting.sample) = (now, sample.or(waiting.sample.take()));
        waiting.add(news);
        let _ = self.bell.try_send(());
    }

    /// Adds the notes that a cycle took up, and the acknowledgements that it ended.
    pub fn record_notes(&mut self, notes: &[Note], ended: &[(Ack, Ending)], now: Timestamp) {
        let news = News { entries: told::entries(notes, ended, now), ..News::default() };
        if !news.is_empty() {
            let mut waiting = lock(&self.waiting);
            waiting.now = now;
            waiting.add(news);
            let _ = self.bell.try_send(());
        }
    }

    /// Lets the thread write what is waiting and close its file.
    pub async fn stop(self) {
        let _ = self.bell.try_send(());
        drop(self.bell);
        let _ = tokio::time::timeout(STOP_PATIENCE, self.ended).await;
    }
}

struct Writer {
    archive: Archive,
    waiting: Arc<Mutex<Waiting>>,
    metrics: HistoryMetrics,
    is_failing: bool,
    thinning_logged_at: Option<Timestamp>,
}

impl Writer {
    fn run(mut self, rung: &Receiver<()>) {
        for () in rung {
            let Waiting { now, sample, news } = {
                let mut waiting = lock(&self.waiting);
                Waiting { now: waiting.now, sample: waiting.sample.take(), news: take(&mut waiting.news) }
            };
            if sample.is_none() && news.is_empty() {
                continue;
            }
            let written = self.archive.write(now, sample.as_ref(), &news);
            match written {
                Ok(()) => self.metrics.samples.inc_by(sample.is_some().into()),
                // A sample is soon replaced, but news comes once.
                Err(_) => {
                    let mut waiting = lock(&self.waiting);
                    let later = std::mem::replace(&mut waiting.news, news);
                    waiting.add(later);
                }
            }
            drop(sample);
            let tidied = self.tidy(now);
            self.note(written.and(tidied));
        }
    }

    fn tidy(&mut self, now: Timestamp) -> Result<(), HistoryError> {
        let tidied = self.archive.tidy(now)?;
        self.metrics.bytes.set(tidied.bytes.try_into().unwrap_or(i64::MAX));
        if tidied.thinned > 0 && self.thinning_logged_at.is_none_or(|at| now - at >= THINNING_LOGGED_EVERY) {
            self.thinning_logged_at = Some(now);
            tracing::warn!(
                samples = tidied.thinned,
                bytes = tidied.bytes,
                "the history is at history.max-size, so old samples are thinned"
            );
        }
        self.metrics.thinned.inc_by(tidied.thinned as u64);
        Ok(())
    }

    fn note(&mut self, outcome: Result<(), HistoryError>) {
        match (&outcome, self.is_failing) {
            (Err(error), false) => {
                tracing::warn!(problem = %error, "cannot write the history; trying again at every sample")
            }
            (Ok(()), true) => tracing::info!("the history is written again"),
            _ => {}
        }
        self.is_failing = outcome.is_err();
        self.metrics.errors.inc_by(self.is_failing.into());
    }
}
