//! The routes under `/api/v1` that look back: `offsets`, `timeline` and `history`.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::past::Offsets;
use super::published::{ClusterFeed, Published};
use super::refusal::Refusal;
use crate::assess::recall;
use crate::config::{parse, when};
use crate::domain::names::{GroupKey, Storage};
use crate::domain::selection::Selection;
use crate::domain::units::{PartitionId, Span, Timestamp};
use crate::history::course::{self, Point};
use crate::history::error::HistoryError;
use crate::history::past::{self, Present};
use crate::history::segment;
use crate::history::timeline::{self, Timeline};
use crate::metrics::Rendered;
use crate::settings::cluster::ClusterSettings;
use crate::words::{from_seconds, quoted, relative, seconds};

const PAGE_PATIENCE: Duration = Duration::from_secs(3);
/// Bounds the threads and the memory that any number of clients can take.
static READERS: Semaphore = Semaphore::const_new(2);

impl From<HistoryError> for Refusal {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::Empty(_) => Self::new(StatusCode::NOT_FOUND, "the history has no sample yet"),
            HistoryError::Future { .. } => Self::new(StatusCode::BAD_REQUEST, error),
            HistoryError::File { .. } => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
            _ => Self::new(StatusCode::NOT_FOUND, error),
        }
    }
}

fn bad(parameter: &str, problem: impl Display) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, format!("{}: {problem}", quoted(parameter)))
}

pub fn routes() -> Router<Arc<Published>> {
    Router::new()
        .route("/offsets", answer(&["group", "group_match", "topic", "at", "before_incident"], offsets))
        .route("/timeline", answer(&["group", "group_match", "topic", "since"], timeline))
        .route("/history", answer(&["group", "storage", "partition", "since", "until"], history))
}

/// Reads the disk for a page, which does without if the disk is slow.
pub async fn briefly<T: Send + 'static>(read: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    tokio::time::timeout(PAGE_PATIENCE, aside(read)).await.ok()?
}

/// Runs what reads the disk, where it holds up no scrape.
async fn aside<T: Send + 'static>(read: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let turn = READERS.acquire().await;
    let reading = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        read()
    });
    reading.await.ok()
}

struct Request {
    parameters: Vec<(String, String)>,
    settings: Arc<ClusterSettings>,
    latest: Arc<Rendered>,
}

fn answer<T: Serialize + 'static>(
    known: &'static [&'static str],
    build: fn(&Request) -> Result<T, Refusal>,
) -> MethodRouter<Arc<Published>> {
    get(
        async move |State(published): State<Arc<Published>>,
                    Query(parameters): Query<Vec<(String, String)>>| {
            let respond =
                move || Ok(Json(build(&Request::new(&published, parameters, known)?)?).into_response());
            let failed =
                || Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "the history could not be read"));
            aside(respond).await.unwrap_or_else(failed)
        },
    )
}

impl Request {
    fn new(
        published: &Published,
        parameters: Vec<(String, String)>,
        known: &[&str],
    ) -> Result<Self, Refusal> {
        // A misspelt `at` would give today's offsets for those of another time.
        if let Some((name, _)) =
            parameters.iter().find(|(name, _)| name != "cluster" && !known.contains(&&**name))
        {
            return Err(bad(name, format!("it is not one of cluster, {}", known.join(", "))));
        }
        let wanted = parameters.iter().find(|(name, value)| name == "cluster" && !value.is_empty());
        let ClusterFeed { settings, latest, .. } = published.feed(wanted.map(|(_, name)| name.as_str()))?;
        Ok(Self { parameters, settings, latest: Arc::clone(&latest.borrow()) })
    }

    fn all(&self, name: &str) -> Vec<String> {
        self.parameters.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone()).collect()
    }

    fn one<T, E: Display>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Refusal> {
        match &self.all(name)[..] {
            [] => Ok(None),
            [value] => parse(value).map(Some).map_err(|error| bad(name, error)),
            _ => Err(bad(name, "give it once")),
        }
    }

    /// Seconds since the Unix epoch, as the JSON has them, or a time as people type it.
    fn time(&self, name: &str) -> Result<Option<Timestamp>, Refusal> {
        self.one(name, |text| match text.parse::<f64>() {
            Ok(seconds) if seconds.is_finite() => Ok(from_seconds(seconds)),
            _ => when::past(text),
        })
    }

    fn selection(&self) -> Result<Selection, Refusal> {
        let pattern = self.one("group_match", Regex::new)?;
        Ok(Selection { cluster: None, groups: self.all("group"), pattern, topics: self.all("topic") })
    }

    fn directory(&self) -> Result<PathBuf, Refusal> {
        let missing =
            || Refusal::new(StatusCode::NOT_FOUND, "it keeps no history; start it with --state.dir");
        segment::directory(&self.settings).ok_or_else(missing)
    }

    fn now(&self) -> Timestamp {
        Timestamp::from(SystemTime::now()) - self.latest.report.facts.clock_skew
    }
}

fn offsets(request: &Request) -> Result<Offsets, Refusal> {
    let (selection, facts) = (request.selection()?, &request.latest.report.facts);
    let is_before_incident = request.one("before_incident", parse::switch)?.unwrap_or_default();
    let mut past = match (request.time("at")?, is_before_incident) {
        (Some(_), true) => return Err(bad("at", "give it or before_incident")),
        (Some(time), false) => {
            let present = Present { now: request.now(), cycle: facts.cluster.as_deref(), store: None };
            past::at(&request.directory()?, &selection, time, present)?
        }
        (None, true) => recall::before_incident(facts, &selection),
        (None, false) => {
            let mut latest = recall::latest(facts, &selection);
            recall::add_omissions(facts, &selection, &mut latest);
            latest
        }
    };
    if request.latest.is_stale(Instant::now()) {
        past.warnings.push(format!("the daemon's last poll was {}", relative(facts.at, request.now())));
    }
    past.warnings.extend(recall::shard_warning(request.settings.shard));
    let chroot = request.settings.zookeeper.as_ref().map(|zookeeper| zookeeper.chroot.clone());
    Ok(Offsets::new(past, chroot.unwrap_or_default()))
}

fn timeline(request: &Request) -> Result<Timeline, Refusal> {
    let since = request.time("since")?.unwrap_or_default();
    let mut timeline =
        timeline::read(&request.directory()?, &request.selection()?, since, timeline::MAX_LINES)?;
    timeline.warnings.extend(recall::shard_warning(request.settings.shard));
    Ok(timeline)
}

fn history(request: &Request) -> Result<Value, Refusal> {
    let name = request.one("group", parse::text)?.ok_or(bad("group", "it is required"))?;
    let storage = request.one("storage", parse::choice)?.unwrap_or(Storage::Kafka);
    let until = request.time("until")?.unwrap_or_else(|| request.now());
    let since = request.time("since")?.unwrap_or(until - Span::hours(1));
    if since > until {
        return Err(bad("since", "it is later than until"));
    }
    let partition = request.one("partition", parse::count)?.map(PartitionId::from_index);
    let group = GroupKey { name: name.as_str().into(), storage };
    let course = course::read(
        &request.directory()?,
        &course::Request { group, times: since..=until, partition, topics: Vec::new() },
    )?;
    let point = |&Point { at, commit, log }: &Point| {
        let (start, end) = log.unzip();
        json!({ "timestamp_seconds": seconds(at), "start": start, "commit": commit, "end": end })
    };
    let topics = course.topics.iter();
    let items = topics.map(
        |(topic, points)| json!({ "topic": topic, "points": points.iter().map(point).collect::<Value>() }),
    );
    Ok(json!({ "items": items.collect::<Value>(), "warnings": course.warnings }))
}
