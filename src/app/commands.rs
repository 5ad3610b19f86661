//! Runs the commands that take one look and exit, and prints what they find.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::glance::{self, Depth, Glance};
use super::past::narrowed;
use super::recall;
use crate::assess::facts::Facts;
use crate::assess::recall::latest;
use crate::cli::commands::{
    CheckFormat, Look, OffsetsFormat, Purpose, check, downtime, failure_code, offsets,
};
use crate::config::Config;
use crate::domain::snapshot::Source;
use crate::domain::spelled::Spelled;
use crate::settings::cluster::ClusterSettings;
use crate::words::quoted;

#[derive(Debug, thiserror::Error)]
enum CommandError {
    #[error("--cluster: the settings name no cluster; leave it out, or set cluster.name")]
    NoClusterNamed,
    #[error("--cluster: there is no such cluster; there are {0}")]
    NoSuchCluster(String),
    #[error("choose a cluster with --cluster; there are {0}")]
    SeveralClusters(String),
    #[error("cannot write the output: {0}")]
    Output(std::io::Error),
    #[error(transparent)]
    Runtime(#[from] std::io::Error),
    #[error(transparent)]
    Name(#[from] regex::Error),
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
}

pub fn run(look: &Look, config: &Config) -> ExitCode {
    if let Purpose::Offsets { moment, format } = look.purpose
        && (moment.is_some() || config.daemon.is_some())
    {
        return recall::offsets(config, &look.selection(), moment, format);
    }
    let command = if matches!(look.purpose, Purpose::Check { .. }) { "check" } else { "offsets" };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let outcome = runtime.map_err(CommandError::from).and_then(|runtime| {
        let outcome = runtime.block_on(execute(look, config));
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        failure_code(Some(command))
    }))
}

async fn execute(look: &Look, config: &Config) -> Result<u8, CommandError> {
    let chosen =
        config.clusters.iter().filter(|cluster| look.cluster.is_none() || cluster.name == look.cluster);
    let clusters: Vec<ClusterSettings> =
        chosen.map(|cluster| narrowed(cluster, &look.selection())).collect::<Result<_, _>>()?;
    let names: Vec<String> =
        config.clusters.iter().filter_map(|cluster| cluster.name.as_deref().map(quoted)).collect();
    match (&look.purpose, clusters.as_slice()) {
        (_, []) if names.is_empty() => Err(CommandError::NoClusterNamed),
        (_, []) => Err(CommandError::NoSuchCluster(names.join(", "))),
        (&Purpose::Check { downtime, format }, _) => run_check(look, &clusters, downtime, format).await,
        (&Purpose::Offsets { format, .. }, [cluster]) => run_offsets(look, cluster, format).await,
        (Purpose::Offsets { .. }, _) => Err(CommandError::SeveralClusters(names.join(", "))),
    }
}

/// A failure to write, but for a reader that has seen enough, means that output is missing.
fn print(text: &str) -> Result<(), CommandError> {
    let mut output = std::io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(CommandError::Output(error)),
        _ => Ok(()),
    }
}

async fn run_check(
    look: &Look,
    clusters: &[ClusterSettings],
    downtime: Option<Duration>,
    format: CheckFormat,
) -> Result<u8, CommandError> {
    let reports = join_all(clusters.iter().map(|cluster| {
        glance::settled(cluster, Depth::Times { only_consumed_topics: !look.groups.is_empty() })
    }))
    .await;
    let (mut worst, mut text, mut results) = (None, String::new(), Vec::new());
    for (cluster, report) in clusters.iter().zip(reports) {
        let (Glance { report, has_history }, name) = (report?, cluster.name.as_deref());
        let facts = &report.facts;
        let mut unknowns = blind_spots(facts, &[Source::Metadata, Source::Groups, Source::Zookeeper]);
        // With several clusters, a name need not be on each.
        if clusters.len() == 1 && unknowns.is_empty() {
            unknowns = missing_names(look, facts);
        }
        let outcome = match downtime {
            Some(downtime) => {
                downtime::answer(facts, name, &unknowns, downtime.into(), !look.groups.is_empty())
            }
            None => check::risks(&report, name, &unknowns, has_history),
        };
        worst = worst.max(outcome.worst);
        text += &name.map(|name| format!("Cluster {}\n", quoted(name))).unwrap_or_default();
        text += &outcome.text;
        results.push(outcome.json);
    }
    print(&match format {
        CheckFormat::Text => text,
        CheckFormat::Json => {
            format!("{:#}\n", json!({ "status": check::status(worst), "clusters": Value::Array(results) }))
        }
    })?;
    Ok(check::exit_code(worst))
}

async fn run_offsets(
    look: &Look,
    cluster: &ClusterSettings,
    format: OffsetsFormat,
) -> Result<u8, CommandError> {
    let glance = glance::current(cluster).await?;
    let facts = &glance.report.facts;
    let chroot = cluster.zookeeper.as_ref().map_or("", |zookeeper| &zookeeper.chroot);
    let request = offsets::Request { format, moment: None, one_group: look.groups.len() == 1, chroot };
    let listing = offsets::list(latest(facts, &look.selection()), &request);
    let needed = if format == OffsetsFormat::Csv {
        &[Source::Metadata, Source::Groups][..]
    } else {
        &[Source::Zookeeper]
    };
    let mut problems = blind_spots(facts, needed);
    if problems.is_empty() {
        problems = missing_names(look, facts);
    } else if facts.cluster.is_some() && !look.groups.is_empty() && missing_names(look, facts).is_empty() {
        // The groups that were asked for are there, and the listing names any gap in them.
        problems.clear();
    }
    print(&listing.text)?;
    listing.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    problems.iter().chain(&listing.errors).for_each(|error| eprintln!("error: {error}"));
    Ok(u8::from(!problems.is_empty() || !listing.errors.is_empty()))
}

fn blind_spots(facts: &Facts, sources: &[Source]) -> Vec<String> {
    // Without metadata, the groups are unread for the same reason.
    let telling = sources.iter().filter(|source| **source != Source::Groups || facts.cluster.is_some());
    telling
        .filter_map(|source| {
            Some(format!("{}: {}", source.as_str(), facts.sources.get(source)?.problem.as_ref()?))
        })
        .collect()
}

fn missing_names(look: &Look, facts: &Facts) -> Vec<String> {
    let groups = look
        .groups
        .iter()
        .filter(|name| facts.groups.iter().all(|group| *group.key.name != **name))
        .map(|name| ("group", name));
    let topics = look
        .topics
        .iter()
        .filter(|name| facts.topics().all(|(topic, _)| **topic != **name))
        .map(|name| ("topic", name));
    groups
        .chain(topics)
        .map(|(kind, name)| format!("there is no {kind} {}, or an ACL hides it", quoted(name)))
        .collect()
}
