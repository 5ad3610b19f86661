//! Partitions have no leader, and the order in which brokers come back decides what is lost.

use std::collections::BTreeSet;

use crate::assess::facts::Facts;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::BrokerId;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::verdict::phrases;

/// The advice names so many choices of brokers.
const SHOWN: usize = 6;

pub const KIND: Kind = Kind {
    name: "offline",
    title: "Partitions offline",
    when: "A partition has no leader. Unknown while no broker answers",
    runbook: "docs/runbooks/cluster.md#kafkapartitionsoffline",
    thresholds: &[],
    exit: Exit::BySeverity,
    judge: Judge::Cluster(judge),
};

fn judge(facts: &Facts) -> Vec<(Subject, Finding)> {
    if facts.offline.is_empty() {
        return Vec::new();
    }
    let partitions = phrases::partitions(facts.offline.iter().map(|(at, _)| at));
    let (severity, meaning) = match facts.cluster {
        Some(_) => (Severity::Critical, format!("No leader for {partitions}.")),
        // From here, a dead cluster and a broken network look alike.
        None => (Severity::Unknown, format!("No broker answers, so {partitions} may be offline.")),
    };
    let (start_first, action) = start_order(facts);
    vec![(
        Subject::Cluster,
        Finding { start_first: Some(start_first), ..Finding::new(severity, meaning, action) }
            .with_extent(facts.offline.len()),
    )]
}

/// The brokers that can lead every offline partition without a loss, and the advice that follows.
pub fn start_order(facts: &Facts) -> (Vec<BrokerId>, String) {
    let isrs: BTreeSet<BTreeSet<BrokerId>> =
        facts.offline.iter().map(|(_, isr)| isr.iter().copied().collect()).collect();
    let in_all = |id: &&BrokerId| isrs.iter().all(|isr| isr.contains(id));
    let start_first: Vec<BrokerId> = isrs.first().into_iter().flatten().filter(in_all).copied().collect();
    let known = || isrs.iter().filter(|isr| !isr.is_empty());
    // Whoever waits for broker 0 need not also be told to wait for 0 or 1.
    let is_implied = |isr: &BTreeSet<BrokerId>| known().any(|other| other != isr && other.is_subset(isr));
    // Each costs a pass over all, and one beyond those shown tells that there are more.
    let needed = known().filter(|isr| !is_implied(isr)).take(SHOWN + 1);
    let wait_for: Vec<Vec<BrokerId>> = needed.map(|isr| isr.iter().copied().collect()).collect();
    let advice = safe_start(&start_first, &wait_for);
    (start_first, advice)
}

fn safe_start(start_first: &[BrokerId], wait_for: &[Vec<BrokerId>]) -> String {
    match (start_first, wait_for) {
        (_, []) => {
            "The last ISR is unknown. Start the broker that stopped last, and force no election.".into()
        }
        ([], sets) => {
            let more = if sets.len() > SHOWN { "; and more" } else { "" };
            let sets: Vec<String> = sets.iter().take(SHOWN).map(|set| brokers(set)).collect();
            format!(
                "No one broker was in sync everywhere. Keep unclean election off until these are up: broker {}{more}.",
                sets.join("; ")
            )
        }
        (ids, _) => format!(
            "Start broker {} first. Any other was out of sync, and would lose records if it came to lead.",
            brokers(ids)
        ),
    }
}

fn brokers(ids: &[BrokerId]) -> String {
    ids.iter().map(BrokerId::to_string).collect::<Vec<_>>().join(" or ")
}
