//! The thread that pushes. No poll waits for it, and it queues nothing: the next push makes up for
//! one that failed.

use std::io;
use std::mem::discriminant;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use prometheus::IntCounterVec;

use super::batch::{self, Times};
use super::receiver::{PushError, Receiver};
use super::settings::PushSettings;
use super::text::Scrape;

/// Late enough for a first poll, and soon enough for somebody who is trying an endpoint out.
const FIRST_PUSH_AFTER: Duration = Duration::from_secs(5);

/// `scrape` gives the gzipped body of `/metrics`. `port` tells apart the exporters of one host.
pub fn start(
    mut settings: PushSettings,
    port: u16,
    pushes: IntCounterVec,
    scrape: impl Fn() -> Vec<Bytes> + Send + 'static,
) -> io::Result<()> {
    let instance = format!("{}:{port}", rustix::system::uname().nodename().to_string_lossy());
    for (key, default) in [("service.name", env!("CARGO_PKG_NAME").into()), ("service.instance.id", instance)]
    {
        settings.resource.entry(key.into()).or_insert(default);
    }
    thread::Builder::new().name("otlp".into()).spawn(move || run(&settings, &pushes, scrape)).map(drop)
}

fn run(settings: &PushSettings, pushes: &IntCounterVec, scrape: impl Fn() -> Vec<Bytes>) {
    let [done, failed] = ["done", "failed"].map(|outcome| pushes.with_label_values(&[outcome]));
    let (endpoint, counted_since) = (settings.shown_endpoint(), nanoseconds());
    let (mut delivered, mut told) = (None, None);
    thread::sleep(settings.interval.min(FIRST_PUSH_AFTER));
    loop {
        let (next, current) = (Instant::now() + settings.interval, Scrape(scrape()));
        let times = Times { counted_since, now: nanoseconds() };
        let outcome = push(settings, &current, delivered.as_ref(), times);
        let news = Some(outcome.as_ref().err().map(discriminant));
        match &outcome {
            _ if news == told => {}
            Ok(()) => tracing::info!(endpoint, "pushing over OTLP"),
            Err(problem) => {
                tracing::warn!(endpoint, %problem, "cannot push over OTLP; trying again at every interval")
            }
        }
        told = news;
        if outcome.is_ok() { &done } else { &failed }.inc();
        if matches!(outcome, Ok(()) | Err(PushError::Rejected(_))) {
            delivered = Some(current);
        }
        thread::sleep(next.saturating_duration_since(Instant::now()));
    }
}

fn push(
    settings: &PushSettings,
    current: &Scrape,
    delivered: Option<&Scrape>,
    times: Times,
) -> Result<(), PushError> {
    let (receiver, mut rejection) = (Receiver::new(settings)?, None);
    batch::convert(current, delivered, times, |metrics| match receiver.send(metrics) {
        Err(error @ PushError::Rejected(_)) => {
            rejection.get_or_insert(error);
            Ok(())
        }
        outcome => outcome,
    })?;
    rejection.map_or(Ok(()), Err)
}

fn nanoseconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().try_into().unwrap_or(u64::MAX)
}
