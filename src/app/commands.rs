//! The commands that take one look and exit.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use regex::Regex;
use serde_json::{Value, json};

use super::watcher::Watcher;
use crate::assess::facts::Report;
use crate::cli::commands::{CheckFormat, Look, OffsetsFormat, Purpose, check, failure_code, offsets};
use crate::config::Config;
use crate::domain::filter::NameFilter;
use crate::domain::shard::Shard;
use crate::domain::snapshot::{Cycle, Generation, Source};
use crate::domain::spelled::Spelled;
use crate::domain::unknown::Unknown;
use crate::metrics::ClusterMetrics;
use crate::settings::cluster::ClusterSettings;
use crate::state;
use crate::words::{count, quoted};

/// A command waits for ZooKeeper as long as it takes; each of its requests has a deadline.
const PATIENCE: Duration = Duration::from_secs(3600);
/// A replay that does not advance for this long is given up.
const REPLAY_PATIENCE: Duration = Duration::from_secs(10);
/// Looks are spaced, so that write rates can be told and the cap on look-ups keeps its meaning.
const LOOK_SPACING: Duration = Duration::from_secs(1);
const MAX_LOOKS: usize = 30;

pub fn run(look: &Look, config: &Config) -> ExitCode {
    let command = if matches!(look.purpose, Purpose::Check { .. }) { "check" } else { "offsets" };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let outcome = runtime.map_err(|error| error.to_string()).and_then(|runtime| {
        let outcome = runtime.block_on(execute(look, config));
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        failure_code(Some(command))
    }))
}

async fn execute(look: &Look, config: &Config) -> Result<u8, String> {
    let chosen =
        config.clusters.iter().filter(|cluster| look.cluster.is_none() || cluster.name == look.cluster);
    let clusters: Vec<ClusterSettings> =
        chosen.map(|cluster| narrowed(cluster, look)).collect::<Result<_, _>>()?;
    let names: Vec<String> =
        config.clusters.iter().filter_map(|cluster| cluster.name.as_deref().map(quoted)).collect();
    match (&look.purpose, clusters.as_slice()) {
        (_, []) if names.is_empty() => {
            Err("--cluster: the settings name no cluster; leave it out, or set cluster.name".into())
        }
        (_, []) => Err(format!("--cluster: there is no such cluster; there are {}", names.join(", "))),
        (&Purpose::Check { downtime, format }, _) => run_check(look, &clusters, downtime, format).await,
        (&Purpose::Offsets { before_incident, all_groups, format }, [cluster]) => {
            run_offsets(look, cluster, format, before_incident, !all_groups && look.groups.len() == 1).await
        }
        (Purpose::Offsets { .. }, _) => {
            Err(format!("choose a cluster with --cluster; there are {}", names.join(", ")))
        }
    }
}

/// Names on the command line replace the filters.
fn narrowed(cluster: &ClusterSettings, look: &Look) -> Result<ClusterSettings, String> {
    // A command looks at the whole cluster, also with a shard's settings.
    let mut cluster = ClusterSettings { shard: Shard::default(), ..cluster.clone() };
    for (filter, names) in
        [(&mut cluster.filters.groups, &look.groups), (&mut cluster.filters.topics, &look.topics)]
    {
        let exactly = |name: &String| {
            Regex::new(&format!("^{}$", regex::escape(name))).map_err(|error| error.to_string())
        };
        if !names.is_empty() {
            *filter = NameFilter {
                include: names.iter().map(exactly).collect::<Result<_, _>>()?,
                exclude: Vec::new(),
            };
        }
    }
    Ok(cluster)
}

/// A failure to write, but for a reader that has seen enough, means that output is missing.
fn print(text: &str) -> Result<(), String> {
    let mut output = std::io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}

async fn run_check(
    look: &Look,
    clusters: &[ClusterSettings],
    downtime: Option<Duration>,
    format: CheckFormat,
) -> Result<u8, String> {
    let reports = join_all(clusters.iter().map(|cluster| settled_report(cluster, true))).await;
    let (mut worst, mut text, mut results) = (None, String::new(), Vec::new());
    for (cluster, report) in clusters.iter().zip(reports) {
        let (report, name) = (report?, cluster.name.as_deref());
        let mut unknowns = blind_spots(&report, &[Source::Metadata, Source::Groups, Source::Zookeeper]);
        // With several clusters, a name need not be on each.
        if clusters.len() == 1 && unknowns.is_empty() {
            unknowns = missing_names(look, &report);
        }
        let outcome = match downtime {
            Some(downtime) => {
                check::downtime(&report, name, &unknowns, downtime.into(), !look.groups.is_empty())
            }
            None => check::risks(&report, name, &unknowns),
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
    before_incident: bool,
    one_group: bool,
) -> Result<u8, String> {
    let report =
        if before_incident { settled_report(cluster, false).await? } else { current_report(cluster).await? };
    let chroot = cluster.zookeeper.as_ref().map_or("", |zookeeper| &zookeeper.chroot);
    let mut listing =
        offsets::list(&report, &offsets::Request { format, before_incident, one_group, chroot });
    let needed = if format == OffsetsFormat::Csv {
        &[Source::Metadata, Source::Groups][..]
    } else {
        &[Source::Zookeeper]
    };
    let mut problems = blind_spots(&report, needed);
    if before_incident {
        // The saved state can do without a cluster.
        listing.warnings.append(&mut problems);
    } else if problems.is_empty() {
        problems = missing_names(look, &report);
    } else if report.cluster.is_some() && !look.groups.is_empty() && missing_names(look, &report).is_empty() {
        // The groups that were asked for are there, and the listing names any gap in them.
        problems.clear();
    }
    print(&listing.text)?;
    listing.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    problems.iter().chain(&listing.errors).for_each(|error| eprintln!("error: {error}"));
    Ok(u8::from(!problems.is_empty() || !listing.errors.is_empty()))
}

fn blind_spots(report: &Report, sources: &[Source]) -> Vec<String> {
    // Without metadata, the groups are unread for the same reason.
    let telling = sources.iter().filter(|source| **source != Source::Groups || report.cluster.is_some());
    telling
        .filter_map(|source| {
            Some(format!("{}: {}", source.as_str(), report.sources.get(source)?.problem.as_ref()?))
        })
        .collect()
}

fn missing_names(look: &Look, report: &Report) -> Vec<String> {
    let groups = look
        .groups
        .iter()
        .filter(|name| report.groups.iter().all(|group| *group.key.name != **name))
        .map(|name| ("group", name));
    let topics = look
        .topics
        .iter()
        .filter(|name| report.topics().all(|(topic, _)| **topic != **name))
        .map(|name| ("topic", name));
    groups
        .chain(topics)
        .map(|(kind, name)| format!("there is no {kind} {}, or an ACL hides it", quoted(name)))
        .collect()
}

fn watcher(cluster: &ClusterSettings) -> Result<Watcher, String> {
    Ok(Watcher::without_store(cluster, &ClusterMetrics::new(cluster).map_err(|error| error.to_string())?))
}

/// The commits as they are now, and nothing that would take longer to find.
async fn current_report(cluster: &ClusterSettings) -> Result<Report, String> {
    let mut quick = ClusterSettings { tail_offsets_log: false, state_dir: None, ..cluster.clone() };
    quick.poll.max_lookups = 0;
    let report = watcher(&quick)?.look_with(PATIENCE).await;
    // An old broker's groups can be found only in the offsets topic.
    match report.cluster.as_deref().and_then(Cycle::oldest_generation) {
        Some(oldest) if oldest <= Generation::V0_10 => {
            settled_report(&ClusterSettings { tail_offsets_log: cluster.tail_offsets_log, ..quick }, false)
                .await
        }
        _ => Ok(report),
    }
}

/// A report from the saved state and the whole offsets topic; with `times`, also from all look-ups.
async fn settled_report(cluster: &ClusterSettings, times: bool) -> Result<Report, String> {
    let mut watcher = watcher(cluster)?;
    match state::read_only(cluster) {
        Ok(Some(memory)) => watcher.adopt(memory),
        Ok(None) => cluster
            .state_dir
            .iter()
            .for_each(|path| eprintln!("warning: there is no saved state in {}", path.display())),
        Err(error) => eprintln!("warning: going on without the saved state: {error}"),
    }
    let mut report = watcher.look_with(PATIENCE).await;
    if let Some(cycle) = report.cluster.clone() {
        replay(&watcher, &cycle).await;
        for _ in 0..MAX_LOOKS {
            tokio::time::sleep(LOOK_SPACING).await;
            report = watcher.look_with(PATIENCE).await;
            let partitions = report
                .groups
                .iter()
                .flat_map(|group| &group.topics)
                .flat_map(|position| &position.partitions);
            match partitions.filter(|partition| partition.time_lag == Err(Unknown::Pending)).count() {
                pending @ 1.. if times && cluster.poll.max_lookups > 0 => {
                    progress(&format!("Looking up timestamps: {} left", count(pending as i64, "partition")))
                }
                _ => break,
            }
        }
    }
    progress("");
    watcher.stop().await;
    Ok(report)
}

async fn replay(watcher: &Watcher, cycle: &Cycle) {
    let (mut least, mut advanced_at) = (i64::MAX, Instant::now());
    while let Some(left) = watcher.replay_left(cycle).await {
        progress(&format!("Replaying __consumer_offsets: {} left", count(left, "offset")));
        if left < least {
            (least, advanced_at) = (left, Instant::now());
        } else if advanced_at.elapsed() >= REPLAY_PATIENCE {
            return;
        }
    }
}

/// On a terminal, each line replaces the one before.
fn progress(line: &str) {
    if std::io::stderr().is_terminal() {
        eprint!("\r\x1b[K{line}");
    } else if !line.is_empty() {
        eprintln!("{line}");
    }
}
