//! How complete and how fresh the rest is.

use crate::domain::spelled::Spelled;
use crate::metrics::catalogue::Family;

pub const FAMILIES: &[Family] = &[
    Family::gauge(
        "offsetwatch_up",
        &[],
        "1 if the latest poll reached the cluster and is fresh, else 0. \
         Kafka is polled in the background, so values can be one poll interval plus one poll old.",
        |view, out| out.put(&[], view.facts.cluster.is_some() && !view.stale),
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "offsetwatch_source_up",
        &["source"],
        "1 if the source was read completely, else 0. Absent if it is switched off.",
        |view, out| {
            for (source, health) in &view.facts.sources {
                out.put(&[source.as_str().into()], health.problem.is_none() && !view.stale);
            }
        },
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "offsetwatch_source_last_success_timestamp_seconds",
        &["source"],
        "When the source was last read completely.",
        |view, out| {
            for (source, health) in &view.facts.sources {
                out.put_some(&[source.as_str().into()], health.last_success);
            }
        },
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "offsetwatch_offsets_log_lag_offsets",
        &[],
        "Offsets of __consumer_offsets that the tail has yet to read.",
        |view, out| {
            out.put_some(&[], view.facts.tail_lag);
        },
    )
    .for_alerts(),
    Family::gauge(
        "offsetwatch_clock_skew_seconds",
        &[],
        "How far this machine's clock is ahead of the brokers', whose time is then used instead. 0 while it is trusted.",
        |view, out| out.put(&[], view.facts.clock_skew),
    )
    .for_alerts(),
    Family::gauge(
        "offsetwatch_dropped_groups",
        &[],
        "Groups that have no series because of metrics.max-groups.",
        |view, out| out.put(&[], view.facts.dropped_groups),
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "offsetwatch_shards",
        &["shard"],
        "The number of shards, with this one's index. Absent without sharding.",
        |view, out| {
            if let Some((index, count)) = view.facts.shard.place() {
                out.put(&[index.to_string().as_str().into()], count);
            }
        },
    )
    .for_alerts()
    .lasting(),
];
