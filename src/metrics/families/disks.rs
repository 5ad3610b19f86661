//! Log sizes, free space, and partitions on the move.

use crate::domain::disks::Directory;
use crate::metrics::catalogue::{Family, View};
use crate::metrics::writer::{Samples, Value};

const DIRECTORY: &[&str] = &["directory", "id"];

pub const FAMILIES: &[Family] = &[
    Family::gauge(
        "kafka_topic_size_bytes",
        &["topic"],
        "The size of all replicas of the topic on the brokers' disks, without remote storage. Absent if one is unknown. Sizes are read every poll.config-interval.",
        |view, out| {
            let Some(cycle) = &view.facts.cluster else { return };
            for (name, _) in view.facts.topics() {
                out.put_some(&[name.into()], cycle.disks.topics.get(name).copied());
            }
        },
    ),
    Family::gauge(
        "kafka_broker_size_bytes",
        &["id"],
        "The size of all logs on the broker, whatever the topic filters. Absent while one of its directories is offline.",
        |view, out| {
            for (id, directories) in view.facts.cluster.iter().flat_map(|cycle| &cycle.disks.directories) {
                let size = directories.iter().try_fold(0_i64, |sum, one| Some(sum.saturating_add(one.size?)));
                out.put_some(&[(*id).into()], size);
            }
        },
    )
    .cluster_wide(),
    of_directories("kafka_broker_log_dir_size_bytes", "The size of the logs in the directory.", |view, out| {
        each_directory(view, out, |directory| directory.size);
    }),
    of_directories(
        "kafka_broker_log_dir_free_bytes",
        "The space that is left on the directory's volume. Brokers tell it from 3.3.",
        |view, out| each_directory(view, out, |directory| directory.free),
    ),
    of_directories(
        "kafka_broker_log_dir_capacity_bytes",
        "The size of the directory's volume. Brokers tell it from 3.3.",
        |view, out| each_directory(view, out, |directory| directory.capacity),
    ),
    of_directories("kafka_broker_log_dir_offline", "1 if the broker cannot use the directory, else 0.", |view, out| {
        each_directory(view, out, |directory| Some(directory.size.is_none()));
    }),
    Family::gauge(
        "kafka_reassigning_partitions",
        &[],
        "Partitions that are being moved to other brokers, whatever the topic filters. Brokers tell them from 2.4.",
        |view, out| {
            out.put_some(&[], view.facts.cluster.as_ref().and_then(|cycle| Some(cycle.reassigning.as_ref()?.len())));
        },
    )
    .cluster_wide(),
    Family::gauge(
        "kafka_topic_partition_reassigning",
        &["partition", "topic"],
        "1 while the partition is being moved.",
        |view, out| {
            let Some(cycle) = &view.facts.cluster else { return };
            for at in cycle.reassigning.iter().flat_map(|moving| moving.iter()) {
                if cycle.topics.get(&at.topic).is_some_and(|topic| topic.selected) {
                    out.put(&[at.partition.into(), (&at.topic).into()], true);
                }
            }
        },
    )
    .cluster_wide(),
];

const fn of_directories(
    name: &'static str,
    help: &'static str,
    write: fn(&View<'_>, &mut Samples<'_>),
) -> Family {
    Family::gauge(name, DIRECTORY, help, write).cluster_wide().overriding_labels()
}

fn each_directory<V: Into<Value>>(
    view: &View<'_>,
    out: &mut Samples<'_>,
    value: fn(&Directory) -> Option<V>,
) {
    for (id, directories) in view.facts.cluster.iter().flat_map(|cycle| &cycle.disks.directories) {
        for directory in directories {
            out.put_some(&[directory.path.as_str().into(), (*id).into()], value(directory));
        }
    }
}
