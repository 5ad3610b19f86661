//! Commits, lag and members, under kafka_exporter's names.

use crate::assess::facts::PositionFacts;
use crate::assess::partition::PartitionFacts;
use crate::domain::names::Storage::{self, Kafka, Zookeeper};
use crate::domain::snapshot::ShareOffset;
use crate::domain::unknown::Known;
use crate::metrics::catalogue::{Family, View};
use crate::metrics::metric::Kind;
use crate::metrics::writer::{Label, Samples, Value};
use crate::settings::cluster::Granularity;

const GROUP: &[&str] = &["consumergroup"];
const TOPIC: &[&str] = &["consumergroup", "topic"];
const PARTITION: &[&str] = &["consumergroup", "partition", "topic"];
const SHARE: &[&str] = &["partition", "sharegroup", "topic"];

pub const FAMILIES: &[Family] = &[
    Family::gauge(
        "kafka_consumergroup_current_offset",
        PARTITION,
        "The committed offset. Absent without a commit.",
        |view, out| {
            each_partition(view, out, Kafka, commit);
        },
    ),
    Family::gauge(
        "kafka_consumergroup_current_offset_sum",
        TOPIC,
        "The sum of the committed offsets.",
        |view, out| {
            each_topic(view, out, Kafka, |position| position.sum(commit));
        },
    )
    .of_kind(Kind::Untyped),
    Family::gauge(
        "kafka_consumergroup_lag",
        PARTITION,
        "Offsets between the commit and the log end. Never negative.",
        |view, out| {
            each_partition(view, out, Kafka, PartitionFacts::lag);
        },
    ),
    Family::gauge(
        "kafka_consumergroup_lag_sum",
        TOPIC,
        "The lag of all committed partitions. Absent if one of them is unknown.",
        |view, out| {
            each_topic(view, out, Kafka, |position| position.sum(PartitionFacts::lag));
        },
    )
    .of_kind(Kind::Untyped),
    Family::gauge("kafka_consumergroup_members", GROUP, "Members of the group.", |view, out| {
        members(view, out, Kafka)
    }),
    Family::gauge(
        "kafka_consumergroupzookeeper_current_offset",
        PARTITION,
        "The offset held in ZooKeeper.",
        |view, out| {
            each_partition(view, out, Zookeeper, commit);
        },
    ),
    Family::gauge(
        "kafka_consumergroupzookeeper_lag_zookeeper",
        PARTITION,
        "Offsets between the one held in ZooKeeper and the log end. Never negative.",
        |view, out| {
            each_partition(view, out, Zookeeper, PartitionFacts::lag);
        },
    ),
    Family::gauge(
        "kafka_consumergroupzookeeper_lag_sum",
        TOPIC,
        "The lag of all partitions with an offset in ZooKeeper. Absent if one of them is unknown.",
        |view, out| {
            each_topic(view, out, Zookeeper, |position| position.sum(PartitionFacts::lag));
        },
    )
    .of_kind(Kind::Untyped),
    Family::gauge(
        "kafka_consumergroupzookeeper_members",
        GROUP,
        "Consumers registered in ZooKeeper.",
        |view, out| members(view, out, Zookeeper),
    ),
    Family::gauge(
        "kafka_consumergroupzookeeper_owned_partitions",
        TOPIC,
        "Partitions that have an owner in ZooKeeper.",
        |view, out| {
            each_topic(view, out, Zookeeper, |position| position.owned);
        },
    ),
    Family::gauge(
        "kafka_sharegroup_start_offset",
        SHARE,
        "The offset before which the share group has finished every record.",
        |view, out| each_share(view, out, |share| Some(share.start.0)),
    ),
    Family::gauge(
        "kafka_sharegroup_lag",
        SHARE,
        "Records that the share group has yet to finish. Brokers tell it from 4.2.",
        |view, out| each_share(view, out, |share| share.lag),
    ),
];

fn each_share(view: &View<'_>, out: &mut Samples<'_>, value: fn(&ShareOffset) -> Option<i64>) {
    for (name, offsets) in view.facts.cluster.iter().flat_map(|cycle| &cycle.share_groups) {
        for share in offsets {
            out.put_some(&[share.partition.into(), name.into(), (&share.topic).into()], value(share));
        }
    }
}

fn commit(partition: &PartitionFacts) -> Known<i64> {
    partition.commit.map(|offset| offset.0)
}

fn each_partition(
    view: &View<'_>,
    out: &mut Samples<'_>,
    storage: Storage,
    value: impl Fn(&PartitionFacts) -> Known<i64>,
) {
    if view.granularity == Granularity::Topic {
        return;
    }
    for (group, position) in view.positions().filter(|(group, _)| group.key.storage == storage) {
        let values = position.partitions.iter().map(|one| (one.partition, value(&one).ok()));
        out.put_partitions(&[(&group.key.name).into(), Label::Partition, (&position.topic).into()], values);
    }
}

fn each_topic<V: Into<Value>>(
    view: &View<'_>,
    out: &mut Samples<'_>,
    storage: Storage,
    value: impl Fn(&PositionFacts) -> Option<V>,
) {
    for (group, position) in view.positions().filter(|(group, _)| group.key.storage == storage) {
        out.put_some(&[(&group.key.name).into(), (&position.topic).into()], value(position));
    }
}

fn members(view: &View<'_>, out: &mut Samples<'_>, storage: Storage) {
    for group in view.groups().filter(|group| group.key.storage == storage) {
        out.put_some(&[(&group.key.name).into()], group.status.as_ref().map(|status| status.members));
    }
}
