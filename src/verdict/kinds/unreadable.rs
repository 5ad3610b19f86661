//! Something that the other kinds go by cannot be had.

use super::retention;
use crate::assess::partition::PartitionFacts;
use crate::assess::times::Wait;
use crate::domain::subject::Severity;
use crate::domain::unknown::Unknown;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};

pub const KIND: Kind = Kind {
    name: "unreadable",
    title: "Cannot tell",
    when: "Its lag or its retention headroom cannot be read",
    runbook: "docs/runbooks/exporter.md#unreadable",
    thresholds: &[],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

fn judge(case: &Case<'_>) -> Option<Finding> {
    // While no broker answers, that is the one thing to say.
    case.facts.cluster.as_ref()?;
    // An old broker's limits are nobody's to fix, and a stray commit has an incident of its own.
    let is_gap =
        |reason: &Unknown| !matches!(reason, Unknown::Unsupported | Unknown::OutOfRange | Unknown::NoTopic);
    let partitions = || case.position.partitions.iter();
    if case.position.partitions.is_whole() {
        return None;
    }
    let lag = partitions().filter_map(|partition| partition.lag().err()).find(is_gap);
    let awaits_look_ups = |partition: PartitionFacts| {
        partition.wait == Wait::InDoubt || retention::is_in_doubt(case, &partition)
    };
    let of_headroom = |partition: PartitionFacts| {
        let of_age = partition.time_lag.err().filter(|reason| match reason {
            Unknown::Pending => awaits_look_ups(partition),
            reason => *reason != Unknown::NoTimestamps,
        });
        [partition.time_headroom.err(), partition.size_headroom.err(), of_age]
    };
    let headroom = || partitions().flat_map(of_headroom).flatten().find(is_gap);
    let (what, reason) =
        lag.map(|reason| ("lag", reason)).or_else(|| Some(("retention headroom", headroom()?)))?;
    let meaning = format!("Its {what} is unknown: {}.", reason.explain());
    let finding = match reason {
        Unknown::NoTimestamps => {
            Finding::new(Severity::Unknown, meaning, "Set message.timestamp.type=LogAppendTime on the topic.")
        }
        _ => Finding::new(Severity::Unknown, meaning, "Find what is missing:")
            .with_command("offsetwatch doctor"),
    };
    Some(Finding { is_provisional: partitions().any(awaits_look_ups), ..finding })
}
