//! `/api/v1/check`: what `offsetwatch check` prints, from the daemon's latest reports.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;

use super::published::Published;
use super::refusal::Refusal;
use crate::cli::commands::answer::{self, Answer, Seen};
use crate::config::parse;
use crate::domain::selection::Selection;
use crate::metrics::Rendered;
use crate::verdict::narrow::narrow;
use crate::words::{quoted, utc};

pub async fn serve(
    State(published): State<Arc<Published>>,
    Query(parameters): Query<Vec<(String, String)>>,
) -> Result<Json<Answer>, Refusal> {
    let (mut selection, mut downtime) = (Selection::default(), None);
    let bad = |cause: String| Refusal::new(StatusCode::BAD_REQUEST, cause);
    for (name, value) in parameters {
        match name.as_str() {
            "cluster" => selection.cluster = Some(value),
            "group" => selection.groups.push(value),
            "topic" => selection.topics.push(value),
            "downtime" => downtime = Some(parse::duration(&value).map_err(|error| bad(error.to_string()))?),
            // To leave out a part of the question would be to answer another.
            _ => return Err(bad(format!("it knows no parameter {}", quoted(&name)))),
        }
    }
    let feeds = published.feeds(selection.cluster.as_deref())?;
    let latest: Vec<Arc<Rendered>> = feeds.iter().map(|feed| Arc::clone(&feed.latest.borrow())).collect();
    let is_whole = selection.is_of_all_groups() && selection.topics.is_empty();
    let seen = |latest: &Arc<Rendered>| Seen {
        cluster: latest.cluster.clone(),
        report: if is_whole {
            Arc::clone(&latest.report)
        } else {
            Arc::new(narrow(&latest.report, &selection))
        },
        has_history: true,
        doubts: doubts(latest, &selection),
    };
    Ok(Json(answer::answer(&selection, downtime, latest.iter().map(seen).collect())))
}

/// What a command that looked for itself would know, and this daemon does not.
fn doubts(latest: &Rendered, selection: &Selection) -> Vec<String> {
    let facts = &latest.report.facts;
    let has = |name: &String| facts.groups.iter().any(|group| !group.is_guest && *group.key.name == **name);
    let has_all = !selection.groups.is_empty() && selection.groups.iter().all(has);
    let age = if facts.sources.is_empty() {
        Some("the daemon's first poll has not finished".into())
    } else {
        latest.is_stale(Instant::now()).then(|| format!("the daemon's last poll was at {}", utc(facts.at)))
    };
    let shard = facts.shard.place().filter(|_| !has_all);
    let shard = shard
        .map(|(index, count)| format!("the daemon is shard {index} of {count}, and has only its own groups"));
    age.into_iter().chain(shard).collect()
}
