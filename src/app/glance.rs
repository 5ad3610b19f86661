//! One look at a cluster for a command: as many cycles as it takes to settle.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use super::live::STOP_PATIENCE;
use super::watcher::Watcher;
use crate::assess::facts::PositionFacts;
use crate::domain::snapshot::{Cycle, Generation};
use crate::domain::unknown::Unknown;
use crate::metrics::ClusterMetrics;
use crate::settings::cluster::ClusterSettings;
use crate::state;
use crate::store::Store;
use crate::verdict::report::Report;
use crate::words::count;

/// A command waits for ZooKeeper as long as it takes; each of its requests has a deadline.
const PATIENCE: Duration = Duration::from_secs(3600);
/// A replay that does not advance for this long is given up.
const REPLAY_PATIENCE: Duration = Duration::from_secs(10);
/// Looks are spaced, so that write rates can be told and the cap on look-ups keeps its meaning.
const LOOK_SPACING: Duration = Duration::from_secs(1);
const MAX_LOOKS: usize = 30;

pub struct Glance {
    pub report: Report,
    /// Whether it went on from a daemon's saved state.
    pub has_history: bool,
}

/// What has to have settled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Commits,
    /// Time lags too, if `precise`.
    Verdicts {
        only_consumed_topics: bool,
        precise: bool,
    },
}

/// The commits as they are now, and nothing that would take longer to find.
pub async fn current(cluster: &ClusterSettings) -> prometheus::Result<Glance> {
    let mut quick = ClusterSettings { tail_offsets_log: false, state_dir: None, ..cluster.clone() };
    quick.poll.max_lookups = 0;
    let report = look(&mut watcher(&quick)?, &mut false).await;
    // An old broker's groups can be found only in the offsets topic.
    match report.facts.cluster.as_deref().and_then(Cycle::oldest_generation) {
        Some(oldest) if oldest <= Generation::V0_10 => {
            settled(&ClusterSettings { tail_offsets_log: cluster.tail_offsets_log, ..quick }, Depth::Commits)
                .await
        }
        _ => Ok(Glance { report, has_history: false }),
    }
}

/// A report from the saved state and the whole offsets topic.
pub async fn settled(cluster: &ClusterSettings, depth: Depth) -> prometheus::Result<Glance> {
    let mut watcher = watcher(cluster)?;
    watcher.engine.settings.only_consumed_topics =
        matches!(depth, Depth::Verdicts { only_consumed_topics: true, .. });
    watcher.engine.refines_times = matches!(depth, Depth::Verdicts { precise: true, .. });
    let mut has_history = adopt_saved_state(&mut watcher, cluster);
    let mut report = look(&mut watcher, &mut has_history).await;
    if let Some(cycle) = report.facts.cluster.clone() {
        replay(&watcher, &cycle).await;
        // The age of a record counts towards a stall from the cycle after the one that finds it.
        let mut was_pending = pending(&report, depth) > 0;
        for _ in 0..MAX_LOOKS {
            tokio::time::sleep(LOOK_SPACING).await;
            report = look(&mut watcher, &mut has_history).await;
            let left = pending(&report, depth);
            if depth == Depth::Commits || cluster.poll.max_lookups == 0 || (left == 0 && !was_pending) {
                break;
            }
            was_pending = left > 0;
            if was_pending {
                progress(&format!("Looking up timestamps: {} left", count(left as i64, "position")));
            }
        }
    }
    progress("");
    if let Some(tail) = &mut watcher.live.tail {
        tail.stop(STOP_PATIENCE).await;
    }
    Ok(Glance { report, has_history })
}

/// The logs as they are now, and a store that tells what has become of them since the state was saved.
pub async fn logs(cluster: &ClusterSettings) -> prometheus::Result<(Report, Store)> {
    let mut quick = ClusterSettings { tail_offsets_log: false, ..cluster.clone() };
    quick.poll.max_lookups = 0;
    let mut watcher = watcher(&quick)?;
    adopt_saved_state(&mut watcher, cluster);
    Ok((look(&mut watcher, &mut false).await, watcher.engine.store))
}

/// Returns whether there was any.
fn adopt_saved_state(watcher: &mut Watcher, cluster: &ClusterSettings) -> bool {
    match state::read_only(cluster) {
        Ok(Some(store)) => {
            watcher.adopt(store);
            return true;
        }
        Ok(None) => cluster
            .state_dir
            .iter()
            .for_each(|path| eprintln!("warning: there is no saved state in {}", path.display())),
        Err(error) => eprintln!("warning: going on without the saved state: {error}"),
    }
    false
}

fn watcher(cluster: &ClusterSettings) -> prometheus::Result<Watcher> {
    let mut watcher = Watcher::without_state(cluster, &ClusterMetrics::new(cluster)?);
    watcher.live.patience = PATIENCE;
    Ok(watcher)
}

async fn look(watcher: &mut Watcher, has_history: &mut bool) -> Report {
    for _ in 0..2 {
        match watcher.look().await {
            Ok(report) => return report,
            Err(refusal) => eprintln!("warning: going on without the saved state: {refusal}"),
        }
        *has_history = false;
    }
    // With nothing known, no cycle is refused.
    watcher.first_report()
}

/// The positions that wait for look-ups.
fn pending(report: &Report, depth: Depth) -> usize {
    let is_imprecise = |position: &&PositionFacts| {
        position.partitions.iter().any(|one| one.time_lag == Err(Unknown::Pending))
    };
    match depth {
        Depth::Verdicts { precise: true, .. } => {
            report.facts.groups.iter().flat_map(|group| &group.topics).filter(is_imprecise).count()
        }
        _ => report.verdicts.iter().filter(|verdict| verdict.finding.is_provisional).count(),
    }
}

async fn replay(watcher: &Watcher, cycle: &Cycle) {
    let (mut least, mut advanced_at) = (i64::MAX, Instant::now());
    while let Some(left) = watcher.live.replay_left(cycle).await {
        progress(&format!("Replaying __consumer_offsets: {} left", count(left, "offset")));
        if left < least {
            (least, advanced_at) = (left, Instant::now());
        } else if advanced_at.elapsed() >= REPLAY_PATIENCE {
            return;
        }
    }
}

/// On a terminal, each line replaces the one before.
pub fn progress(line: &str) {
    if std::io::stderr().is_terminal() {
        eprint!("\r\x1b[K{line}");
    } else if !line.is_empty() {
        eprintln!("{line}");
    }
}
