//! Brokers, topics and partitions.

use crate::domain::configs::TopicConfig;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::snapshot::Partition;
use crate::metrics::catalogue::{Family, View};
use crate::metrics::writer::{Label, Samples, Value};

const TOPIC: &[&str] = &["topic"];
const PARTITION: &[&str] = &["partition", "topic"];

pub const FAMILIES: &[Family] = &[
    Family::gauge("kafka_brokers", &[], "Brokers in the metadata, reachable or not.", |view, out| {
        out.put_some(&[], view.facts.cluster.as_ref().map(|cycle| cycle.brokers.len()));
    })
    .cluster_wide(),
    Family::gauge(
        "kafka_broker_info",
        &["address", "id"],
        "Always 1. The address is the advertised one.",
        |view, out| {
            for (id, broker) in view.facts.cluster.iter().flat_map(|cycle| &cycle.brokers) {
                out.put(&[broker.address.to_string().as_str().into(), (*id).into()], true);
            }
        },
    )
    .cluster_wide(),
    Family::gauge(
        "kafka_broker_offsets_retention_seconds",
        &["id"],
        "How long the broker keeps committed offsets.",
        |view, out| {
            for id in view.facts.cluster.iter().flat_map(|cycle| cycle.brokers.keys()) {
                let retention = view.facts.configs.broker(*id).and_then(|config| config.offsets_retention);
                out.put_some(&[(*id).into()], retention.ok().flatten());
            }
        },
    )
    .cluster_wide(),
    Family::gauge(
        "kafka_topic_partitions",
        TOPIC,
        "Partitions of the topic, offline ones included.",
        |view, out| {
            for (name, topic) in view.facts.topics() {
                out.put(&[name.into()], topic.partitions.len());
            }
        },
    ),
    Family::gauge(
        "kafka_topic_retention_seconds",
        TOPIC,
        "The effective retention time. Absent where nothing is deleted by age.",
        |view, out| {
            each_config(view, out, |config| config.retention_time.ok()?);
        },
    ),
    Family::gauge(
        "kafka_topic_retention_bytes",
        TOPIC,
        "The effective size limit of each partition. Absent where there is none.",
        |view, out| {
            each_config(view, out, |config| config.retention_bytes.ok()?);
        },
    ),
    Family::gauge(
        "kafka_topic_min_insync_replicas",
        TOPIC,
        "The effective min.insync.replicas.",
        |view, out| {
            each_config(view, out, |config| config.min_isr);
        },
    ),
    Family::gauge(
        "kafka_topic_partition_current_offset",
        PARTITION,
        "The log end: the high watermark.",
        |view, out| {
            each_partition(view, out, |partition| partition.end.ok());
        },
    ),
    Family::gauge("kafka_topic_partition_oldest_offset", PARTITION, "The log start.", |view, out| {
        each_partition(view, out, |partition| partition.start.ok());
    }),
    Family::gauge(
        "kafka_topic_partition_leader",
        PARTITION,
        "The leader's broker id. Absent without a leader.",
        |view, out| {
            each_partition(view, out, |partition| partition.leader);
        },
    ),
    Family::gauge(
        "kafka_topic_partition_leader_is_preferred",
        PARTITION,
        "1 if the leader is the first replica, else 0.",
        |view, out| {
            each_partition(view, out, |partition| {
                Some(partition.leader.is_some_and(|id| partition.replicas.first() == Some(&id)))
            });
        },
    ),
    Family::gauge("kafka_topic_partition_replicas", PARTITION, "Replicas of the partition.", |view, out| {
        each_partition(view, out, |partition| Some(partition.replicas.len()));
    }),
    Family::gauge("kafka_topic_partition_in_sync_replica", PARTITION, "Replicas in the ISR.", |view, out| {
        each_partition(view, out, |partition| Some(partition.isr.len()));
    }),
    Family::gauge(
        "kafka_topic_partition_under_replicated_partition",
        PARTITION,
        "1 if the ISR is shorter than the replica list, else 0.",
        |view, out| {
            each_partition(view, out, |partition| Some(partition.isr.len() < partition.replicas.len()));
        },
    ),
    Family::gauge(
        "kafka_topic_partition_offline",
        PARTITION,
        "1 if the partition has no leader, else 0.",
        |view, out| {
            each_partition(view, out, |partition| Some(partition.leader.is_none()).filter(|is| view.shows(*is)));
        },
    )
    .for_alerts(),
    Family::gauge(
        "kafka_topic_partition_under_min_isr",
        PARTITION,
        "1 if the ISR is shorter than min.insync.replicas, else 0. From Kafka 3.7 that setting counts only up to the number of replicas.",
        under_min_isr,
    )
    .for_alerts(),
    Family::gauge(
        "kafka_topic_partition_replica_out_of_sync",
        &["broker", "partition", "topic"],
        "1 for each replica outside the ISR.",
        |view, out| {
            for (name, topic) in view.facts.topics() {
                for (id, partition) in topic.numbered() {
                    for replica in
                        partition.replicas.iter().filter(|replica| !partition.isr.contains(replica))
                    {
                        out.put(&[(*replica).into(), id.into(), name.into()], true);
                    }
                }
            }
        },
    ),
    Family::gauge(
        "kafka_topic_partition_unstable_offsets",
        PARTITION,
        "Offsets between the last stable offset and the end, held back by an open transaction. Only while above 0.",
        |view, out| {
            each_partition(view, out, |partition| {
                Some(partition.end.ok()?.past(partition.stable.ok()?)).filter(|gap| *gap > 0)
            });
        },
    ),
    Family::gauge(
        "kafka_broker_out_of_sync_partitions",
        &["id"],
        "Partitions whose last known ISR lacks the broker. While every broker is down, one above 0 must not start first.",
        |view, out| view.facts.out_of_sync.iter().for_each(|(id, count)| out.put(&[(*id).into()], *count)),
    )
    .for_alerts()
    .lasting()
    .cluster_wide(),
    Family::gauge(
        "kafka_offsets_topic_size_bytes",
        &["partition"],
        "The size of a partition of __consumer_offsets on its leader.",
        |view, out| {
            let topic = view.facts.cluster.as_ref().and_then(|cycle| cycle.topics.get(OFFSETS_TOPIC));
            for (id, partition) in topic.iter().flat_map(|topic| topic.numbered()) {
                out.put_some(&[id.into()], partition.size.ok());
            }
        },
    )
    .cluster_wide(),
];

fn under_min_isr(view: &View<'_>, out: &mut Samples<'_>) {
    let Some(cycle) = &view.facts.cluster else { return };
    for (name, topic) in view.facts.topics() {
        let Some(min_isr) = view.facts.configs.topic(name).ok().and_then(|config| config.min_isr) else {
            continue;
        };
        // An offline partition's ISR is the last one, of brokers that are gone.
        let is_under = |partition: &Partition| {
            partition.leader.is_none() || partition.isr.len() < cycle.required_isr(partition, min_isr)
        };
        let values = topic.numbered().map(|(id, one)| (id, Some(is_under(one)).filter(|is| view.shows(*is))));
        out.put_partitions(&[Label::Partition, name.into()], values);
    }
}

fn each_config<V: Into<Value>>(
    view: &View<'_>,
    out: &mut Samples<'_>,
    value: impl Fn(TopicConfig) -> Option<V>,
) {
    for (name, _) in view.facts.topics() {
        out.put_some(&[name.into()], view.facts.configs.topic(name).ok().and_then(&value));
    }
}

fn each_partition<V: Into<Value>>(
    view: &View<'_>,
    out: &mut Samples<'_>,
    value: impl Fn(&Partition) -> Option<V>,
) {
    for (name, topic) in view.facts.topics() {
        let values = topic.numbered().map(|(id, partition)| (id, value(partition)));
        out.put_partitions(&[Label::Partition, name.into()], values);
    }
}
