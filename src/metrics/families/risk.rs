//! How close each group is to losing its place.

use std::collections::BTreeMap;

use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::assess::partition::PartitionFacts;
use crate::domain::spelled::Spelled;
use crate::domain::unknown::{Known, Unknown};
use crate::metrics::catalogue::{Family, View};
use crate::metrics::metric::Kind;
use crate::metrics::writer::{Label, Samples, Value};
use crate::settings::cluster::Granularity;

pub const GROUP: &[&str] = &["consumergroup", "storage?"];
pub const TOPIC: &[&str] = &["consumergroup", "storage?", "topic"];
pub const PARTITION: &[&str] = &["consumergroup", "storage?", "topic", "partition?"];

pub const FAMILIES: &[Family] = &[
    Family::gauge(
        "kafka_consumergroup_offset_expiry_timestamp_seconds",
        PARTITION,
        "When the broker may delete the commit; per topic, the soonest. Absent while no clock runs.",
        |view, out| by_granularity(view, out, None, |partition| Ok(partition.expiry.at), Ord::min),
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "kafka_consumergroup_offset_expiry_info",
        &["consumergroup", "storage?", "topic", "rule", "basis"],
        "Always 1. The rule behind the soonest deadline, and how sure that deadline is.",
        |view, out| {
            for (group, position) in view.positions().filter(|(_, position)| !position.is_evidence_only()) {
                let expiry = if view.stale { position.expiry().last_known() } else { position.expiry() };
                put_position(
                    out,
                    group,
                    position,
                    &[expiry.rule.as_str().into(), expiry.basis.as_str().into()],
                    Some(true),
                );
            }
        },
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "kafka_consumergroup_offset_retention_seconds",
        GROUP,
        "How long the group's coordinator keeps committed offsets.",
        |view, out| {
            each_group(view, out, |group| group.offsets_retention);
        },
    )
    .lasting(),
    Family::gauge(
        "kafka_consumergroup_last_commit_timestamp_seconds",
        TOPIC,
        "The time of the newest commit, from __consumer_offsets.",
        |view, out| {
            each_position(view, out, |position| position.last_commit);
        },
    ),
    Family::gauge(
        "kafka_consumergroup_retention_headroom_seconds",
        &["consumergroup", "storage?", "topic", "partition?", "limit"],
        "Time until retention may delete the oldest unread record, negative once it may; per topic, the least. \
         A safe bound for the time limit, an estimate for the size limit. Absent when nothing unread is at risk.",
        |view, out| {
            by_granularity(view, out, Some("time"), |partition| partition.time_headroom, Ord::min);
            let at_write_rate =
                |partition: &PartitionFacts| Ok(partition.size_headroom?.and_then(|headroom| headroom.time));
            by_granularity(view, out, Some("size"), at_write_rate, Ord::min);
        },
    )
    .for_alerts(),
    Family::gauge(
        "kafka_consumergroup_retention_headroom_bytes",
        PARTITION,
        "Estimated bytes that may be written to a partition until size retention reaches its oldest unread record; per topic, the least.",
        |view, out| {
            by_granularity(
                view,
                out,
                None,
                |partition| Ok(partition.size_headroom?.map(|headroom| headroom.bytes)),
                Ord::min,
            )
        },
    ),
    Family::gauge(
        "kafka_consumergroup_lag_seconds",
        PARTITION,
        "Age of the oldest unread record, 0 when caught up; per topic, the largest. Within one poll interval or 2%.",
        |view, out| by_granularity(view, out, None, |partition| partition.time_lag.map(Some), Ord::max),
    )
    .for_alerts(),
    Family::gauge(
        "kafka_consumergroup_lag_upper_bound_seconds",
        PARTITION,
        "The most that the time lag can be. Only while the look-ups have yet to make it precise; the headroom may then be far too low.",
        lag_bounds,
    ),
    Family::gauge(
        "kafka_consumergroup_offset_below_log_start",
        PARTITION,
        "Offsets by which the commit lies below the log start, or 0; per topic, the sum.",
        |view, out| {
            by_granularity(
                view,
                out,
                None,
                |partition| partition.below_start().map(Some),
                i64::saturating_add,
            )
        },
    ),
    Family::gauge(
        "kafka_consumergroup_offset_beyond_log_end",
        PARTITION,
        "Offsets by which the commit lies beyond the log end, or 0; per topic, the sum.",
        |view, out| {
            by_granularity(view, out, None, |partition| partition.beyond_end().map(Some), i64::saturating_add)
        },
    ),
    Family::gauge(
        "kafka_consumergroup_offset_diverged",
        PARTITION,
        "Offsets by which the commit lies past the point where the log was cut; per topic, the sum. Only while above 0.",
        |view, out| by_granularity(view, out, None, PartitionFacts::diverged, i64::saturating_add),
    ),
    Family::gauge(
        "kafka_consumergroup_safe_downtime_seconds",
        &["consumergroup", "storage?", "topic", "cause"],
        "If the group stopped now, the time until its first loss, and the cause. Absent if unknown or unlimited.",
        |view, out| {
            for (group, position) in view.positions() {
                if let Ok(Some((time, cause))) = position.safe_downtime {
                    put_position(out, group, position, &[cause.as_str().into()], Some(time));
                }
            }
        },
    )
    .for_alerts(),
    Family::gauge(
        "kafka_consumergroup_progress",
        &["consumergroup", "storage?", "topic", "status"],
        "1 for the status that holds over the group's stall_after window.",
        |view, out| {
            for (group, position) in view.positions() {
                let status = position.progress.map(Spelled::as_str);
                put_position(out, group, position, &[status.into()], status.map(|_| true));
            }
        },
    )
    .for_alerts(),
    Family::gauge(
        "kafka_consumergroup_commits_total",
        GROUP,
        "Commit records of the group read since the start, one for each partition of a commit.",
        |view, out| each_group(view, out, |group| group.commits_seen),
    )
    .for_alerts()
    .of_kind(Kind::Counter),
    Family::gauge(
        "kafka_consumergroup_policy_info",
        &["consumergroup", "storage?", "page", "team?"],
        "Always 1. Whether the group may page, and whom.",
        |view, out| {
            for GroupFacts { key, policy, .. } in view.groups() {
                let page = if policy.page { "true" } else { "false" };
                out.put(
                    &[(&key.name).into(), key.storage.into(), page.into(), policy.team.as_deref().into()],
                    true,
                );
            }
        },
    )
    .lasting(),
    Family::gauge(
        "kafka_consumergroup_uncommitted_partitions",
        TOPIC,
        "Partitions with no commit, where the reset policy would apply.",
        |view, out| {
            each_position(view, out, |position| position.uncommitted);
        },
    ),
    Family::gauge(
        "kafka_consumergroup_unknown_partitions",
        &["consumergroup", "storage?", "topic", "value", "reason"],
        "Committed partitions whose lag, time lag or headroom could not be had, and why. Only while above 0.",
        unknown_partitions,
    )
    .for_alerts(),
    Family::gauge(
        "kafka_consumergroup_info",
        &["consumergroup", "storage?", "state", "protocol", "coordinator?"],
        "Always 1. The group's state, its kind, and its coordinator's broker id.",
        |view, out| {
            for GroupFacts { key, status, .. } in view.groups() {
                let Some(status) = status else { continue };
                let (state, protocol) = (&*status.state, status.protocol.as_str());
                out.put(
                    &[
                        (&key.name).into(),
                        key.storage.into(),
                        state.into(),
                        protocol.into(),
                        status.coordinator.into(),
                    ],
                    true,
                );
            }
        },
    ),
];

pub fn each_group<V: Into<Value>>(
    view: &View<'_>,
    out: &mut Samples<'_>,
    value: impl Fn(&GroupFacts) -> Option<V>,
) {
    for group in view.groups().filter(|group| !group.is_guest) {
        out.put_some(&[(&group.key.name).into(), group.key.storage.into()], value(group));
    }
}

pub fn each_position<V: Into<Value>>(
    view: &View<'_>,
    out: &mut Samples<'_>,
    value: impl Fn(&PositionFacts) -> Option<V>,
) {
    for (group, position) in view.positions() {
        put_position(out, group, position, &[], value(position));
    }
}

/// Writes a sample with the labels of a group and topic, followed by at most two `more`.
pub fn put_position(
    out: &mut Samples<'_>,
    group: &GroupFacts,
    position: &PositionFacts,
    more: &[Label<'_>],
    value: Option<impl Into<Value>>,
) {
    let mut labels = [
        (&group.key.name).into(),
        group.key.storage.into(),
        (&position.topic).into(),
        Label::Absent,
        Label::Absent,
    ];
    labels[3..3 + more.len()].copy_from_slice(more);
    out.put_some(&labels[..3 + more.len()], value);
}

/// Writes a value for each partition, or merged for each topic.
pub fn by_granularity<V: Into<Value>>(
    view: &View<'_>,
    out: &mut Samples<'_>,
    limit: Option<&str>,
    value: impl Fn(&PartitionFacts) -> Known<Option<V>>,
    merge: impl Fn(V, V) -> V + Copy,
) {
    let count = 1 + usize::from(limit.is_some());
    for (group, position) in view.positions() {
        if view.granularity == Granularity::Partition {
            let (key, topic) = (&group.key, &position.topic);
            let labels =
                [(&key.name).into(), key.storage.into(), topic.into(), Label::Partition, limit.into()];
            let values = position.partitions.iter().map(|one| (one.partition, value(&one).ok().flatten()));
            out.put_partitions(&labels[..3 + count], values);
        } else {
            put_position(
                out,
                group,
                position,
                &[Label::Absent, limit.into()][..count],
                position.combine(&value, merge),
            );
        }
    }
}

fn lag_bounds(view: &View<'_>, out: &mut Samples<'_>) {
    if view.granularity == Granularity::Partition {
        return by_granularity(view, out, None, |partition| Ok(partition.time_lag_at_most), Ord::max);
    }
    let at_most = |one: &PartitionFacts| one.time_lag_at_most.map_or(one.time_lag, Ok).map(Some);
    for (group, position) in view.positions() {
        if !position.partitions.is_whole()
            && position.partitions.iter().any(|one| one.time_lag_at_most.is_some())
        {
            put_position(out, group, position, &[Label::Absent], position.combine(at_most, Ord::max));
        }
    }
}

fn unknown_partitions(view: &View<'_>, out: &mut Samples<'_>) {
    for (group, position) in view.positions().filter(|(_, position)| !position.partitions.is_whole()) {
        let mut counts: BTreeMap<(&str, Unknown), usize> = BTreeMap::new();
        for partition in position.partitions.iter() {
            let headroom = partition.time_headroom.err().or(partition.size_headroom.err());
            for (value, reason) in [
                ("lag", partition.lag().err()),
                ("time_lag", partition.time_lag.err()),
                ("headroom", headroom),
            ] {
                if let Some(reason) = reason {
                    *counts.entry((value, reason)).or_default() += 1;
                }
            }
        }
        for ((value, reason), count) in counts {
            put_position(out, group, position, &[value.into(), reason.as_str().into()], Some(count));
        }
    }
}
