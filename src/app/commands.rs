//! Runs the commands that take one look and exit, and prints what they find.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use futures_util::future::join_all;

use super::glance::{self, Depth, Glance};
use super::past::{self, narrowed};
use super::remote::{Remote, RemoteError};
use crate::assess::recall::latest;
use crate::cli::commands::answer::{self, Answer, Seen, blind_spots, missing_names};
use crate::cli::commands::{CheckFormat, Look, OffsetsFormat, Purpose, failure_code, offsets};
use crate::config::Config;
use crate::domain::snapshot::Source;
use crate::settings::cluster::ClusterSettings;
use crate::words::{printable, quoted};

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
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
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Name(#[from] regex::Error),
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
}

pub fn run(look: &Look, config: &Config) -> ExitCode {
    let command = if matches!(look.purpose, Purpose::Check { .. }) { "check" } else { "offsets" };
    let outcome =
        Remote::of(config).map_err(CommandError::from).and_then(|remote| match (remote, &look.purpose) {
            (Some(remote), &Purpose::Check { downtime, format }) => {
                show(ask(&remote, look, downtime)?, format)
            }
            _ => block_on(execute(look, config)),
        });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        failure_code(Some(command))
    }))
}

pub fn block_on<T>(task: impl Future<Output = Result<T, CommandError>>) -> Result<T, CommandError> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(task);
    runtime.shutdown_background();
    outcome
}

fn names(config: &Config) -> String {
    let names = config.clusters.iter().filter_map(|cluster| cluster.name.as_deref().map(quoted));
    names.collect::<Vec<_>>().join(", ")
}

/// The cluster of that name, or all of them.
pub fn chosen<'a>(config: &'a Config, name: Option<&str>) -> Result<Vec<&'a ClusterSettings>, CommandError> {
    let is_chosen = |cluster: &&ClusterSettings| name.is_none() || cluster.name.as_deref() == name;
    match (config.clusters.iter().filter(is_chosen).collect::<Vec<_>>(), names(config)) {
        (clusters, _) if !clusters.is_empty() => Ok(clusters),
        (_, names) if names.is_empty() => Err(CommandError::NoClusterNamed),
        (_, names) => Err(CommandError::NoSuchCluster(names)),
    }
}

pub fn only<'a>(config: &'a Config, name: Option<&str>) -> Result<&'a ClusterSettings, CommandError> {
    match chosen(config, name)?[..] {
        [cluster] => Ok(cluster),
        _ => Err(CommandError::SeveralClusters(names(config))),
    }
}

async fn execute(look: &Look, config: &Config) -> Result<u8, CommandError> {
    let chosen = chosen(config, look.cluster.as_deref())?.into_iter();
    let clusters: Vec<ClusterSettings> =
        chosen.map(|cluster| narrowed(cluster, &look.selection())).collect::<Result<_, _>>()?;
    match (&look.purpose, clusters.as_slice()) {
        (&Purpose::Check { downtime, format }, _) => run_check(look, &clusters, downtime, format).await,
        (&Purpose::Offsets { format, .. }, [cluster]) => run_offsets(look, cluster, format).await,
        (Purpose::Offsets { .. }, _) => Err(CommandError::SeveralClusters(names(config))),
    }
}

/// A failure to write, but for a reader that has seen enough, means that output is missing.
pub fn print(text: &str) -> Result<(), CommandError> {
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
        glance::settled(
            cluster,
            Depth::Verdicts { only_consumed_topics: !look.groups.is_empty(), precise: downtime.is_some() },
        )
    }))
    .await;
    let mut seen = Vec::new();
    for (cluster, report) in clusters.iter().zip(reports) {
        let Glance { report, has_history } = report?;
        seen.push(Seen {
            cluster: cluster.name.clone(),
            report: report.into(),
            has_history,
            doubts: Vec::new(),
        });
    }
    show(answer::answer(&look.selection(), downtime, seen), format)
}

fn ask(remote: &Remote, look: &Look, downtime: Option<Duration>) -> Result<Answer, RemoteError> {
    let downtime = downtime.map(|time| format!("{}ms", time.as_millis()));
    let selection = look.selection();
    let mut query = past::query(&selection);
    query.extend(downtime.as_deref().map(|time| ("downtime", time)));
    remote.get("check", &query)
}

fn show(Answer { exit_code, text, json }: Answer, format: CheckFormat) -> Result<u8, CommandError> {
    print(&match format {
        CheckFormat::Text => text.lines().map(|line| printable(line) + "\n").collect(),
        CheckFormat::Json => format!("{json:#}\n"),
    })?;
    Ok(exit_code)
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
    let missing = missing_names(&look.selection(), facts);
    if problems.is_empty() {
        problems = missing;
    } else if facts.cluster.is_some() && !look.groups.is_empty() && missing.is_empty() {
        // The groups that were asked for are there, and the listing names any gap in them.
        problems.clear();
    }
    print(&listing.text)?;
    listing.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    problems.iter().chain(&listing.errors).for_each(|error| eprintln!("error: {error}"));
    Ok(u8::from(!problems.is_empty() || !listing.errors.is_empty()))
}
