//! Where commits stood once, from the state directory or from a running daemon.

use std::time::SystemTime;

use regex::Regex;
use tokio::task::block_in_place;

use super::glance::{self, Depth};
use super::remote::{Remote, RemoteError};
use crate::assess::recall;
use crate::domain::filter::NameFilter;
use crate::domain::past::{Moment, Past};
use crate::domain::selection::Selection;
use crate::domain::shard::Shard;
use crate::domain::units::Timestamp;
use crate::history::error::HistoryError;
use crate::history::past::{self, Present};
use crate::history::segment;
use crate::settings::cluster::ClusterSettings;
use crate::web::past::Offsets;
use crate::words::seconds;

#[derive(Debug, thiserror::Error)]
pub enum PastError {
    #[error("only a daemon keeps a history; give its --url, or its --state.dir")]
    NoSource,
    #[error(transparent)]
    History(#[from] HistoryError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Name(#[from] regex::Error),
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
}

/// With no incident to undo, it has no commits. It needs a runtime with several threads.
pub async fn look(
    cluster: &ClusterSettings,
    remote: Option<&Remote>,
    selection: &Selection,
    moment: Moment,
) -> Result<Past, PastError> {
    match (remote, moment) {
        (Some(remote), _) => {
            let cluster = selection.cluster.clone().or(cluster.name.clone());
            Ok(block_in_place(|| ask(remote, &Selection { cluster, ..selection.clone() }, Some(moment)))?
                .into())
        }
        (None, Moment::BeforeIncident) => {
            let facts = glance::settled(&narrowed(cluster, selection)?, Depth::Commits).await?.report.facts;
            Ok(recall::before_incident(&facts, selection))
        }
        (None, Moment::At(time)) => {
            let directory = segment::directory(cluster).ok_or(PastError::NoSource)?;
            // The daemon may have stopped, and a log been cut since.
            let (report, store) = glance::logs(&narrowed(cluster, selection)?).await?;
            let now = Timestamp::from(SystemTime::now());
            let present = Present { now, cycle: report.facts.cluster.as_deref(), store: Some(&store) };
            let mut past = past::at(&directory, selection, time, present)?;
            past.warnings.extend(recall::shard_warning(cluster.shard));
            Ok(past)
        }
    }
}

/// Without a moment, the offsets of the daemon's last poll.
pub fn ask(remote: &Remote, selection: &Selection, moment: Option<Moment>) -> Result<Offsets, RemoteError> {
    let when = moment.map(|moment| match moment {
        Moment::BeforeIncident => ("before_incident", "true".into()),
        Moment::At(time) => ("at", seconds(time).to_string()),
    });
    let mut query = query(selection);
    query.extend(when.as_ref().map(|(name, value)| (*name, value.as_str())));
    remote.get("offsets", &query)
}

pub fn query(selection: &Selection) -> Vec<(&str, &str)> {
    let Selection { cluster, groups, pattern, topics } = selection;
    let cluster = cluster.iter().map(|name| ("cluster", name.as_str()));
    let groups = groups.iter().map(|name| ("group", name.as_str()));
    let pattern = pattern.iter().map(|pattern| ("group_match", pattern.as_str()));
    cluster.chain(groups).chain(pattern).chain(topics.iter().map(|name| ("topic", name.as_str()))).collect()
}

/// Names on the command line replace the filters, and a command looks at every shard.
pub fn narrowed(cluster: &ClusterSettings, selection: &Selection) -> Result<ClusterSettings, regex::Error> {
    let mut cluster = ClusterSettings { shard: Shard::default(), ..cluster.clone() };
    for (filter, names, pattern) in [
        (&mut cluster.filters.groups, &selection.groups, selection.pattern.clone()),
        (&mut cluster.filters.topics, &selection.topics, None),
    ] {
        let exactly = |name: &String| Regex::new(&format!("^{}$", regex::escape(name)));
        let include: Vec<_> = names.iter().map(exactly).chain(pattern.map(Ok)).collect::<Result<_, _>>()?;
        if !include.is_empty() {
            *filter = NameFilter { include, exclude: Vec::new() };
        }
    }
    Ok(cluster)
}
