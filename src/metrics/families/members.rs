//! How a group's partitions are shared among its members, and how often that changes.

use crate::domain::names::{GroupName, Storage, TopicName};
use crate::domain::snapshot::{Membership, Topic};
use crate::metrics::catalogue::{Family, View};
use crate::metrics::metric::Kind;
use crate::metrics::writer::Samples;

const GROUP: &[&str] = &["consumergroup"];
const TOPIC: &[&str] = &["consumergroup", "topic"];

pub const FAMILIES: &[Family] = &[
    Family::gauge(
        "kafka_consumergroup_topic_members",
        TOPIC,
        "Members that own a partition of the topic. This and the next three are there only while a group of consumers is Stable.",
        |view, out| each_topic(view, out, |membership, name, _| membership.members_on(name)),
    ),
    Family::gauge(
        "kafka_consumergroup_assigned_partitions",
        TOPIC,
        "Partitions of the topic that a member owns.",
        |view, out| each_topic(view, out, |membership, name, _| membership.assigned(name)),
    ),
    Family::gauge(
        "kafka_consumergroup_unowned_partitions",
        TOPIC,
        "Partitions that no member owns, of a topic that the group subscribes to.",
        |view, out| {
            each_topic(view, out, |membership, name, topic| {
                topic.partitions.len().saturating_sub(membership.assigned(name))
            });
        },
    ),
    Family::gauge("kafka_consumergroup_idle_members", GROUP, "Members that own no partition.", |view, out| {
        stable_groups(view).for_each(|(name, membership)| out.put(&[name.into()], membership.idle_members()));
    }),
    Family::gauge(
        "kafka_consumergroup_rebalances_total",
        GROUP,
        "Rebalances since the group was first seen. Without __consumer_offsets, those of a classic group between two polls count as one at most.",
        |view, out| {
            for group in view.groups().filter(|group| group.key.storage == Storage::Kafka && !group.is_guest) {
                out.put_some(&[(&group.key.name).into()], group.rebalances.map(|rebalances| rebalances.total));
            }
        },
    )
    .of_kind(Kind::Counter),
];

/// The groups whose assignments can be read, and are not about to change.
fn stable_groups<'a>(view: &View<'a>) -> impl Iterator<Item = (&'a GroupName, &'a Membership)> {
    let cycle = view.facts.cluster.as_deref();
    let groups = view.groups().filter(|group| group.key.storage == Storage::Kafka && !group.is_guest);
    groups.filter_map(move |group| {
        let membership = cycle?.groups.get(&group.key.name)?.membership.as_ref().ok()?;
        (membership.is_stable() && membership.subscribed.is_some()).then_some((&group.key.name, membership))
    })
}

fn each_topic(view: &View<'_>, out: &mut Samples<'_>, value: fn(&Membership, &TopicName, &Topic) -> usize) {
    let Some(cycle) = &view.facts.cluster else { return };
    for (group, membership) in stable_groups(view) {
        for name in membership.subscribed.iter().flatten() {
            let topic = cycle.topics.get(name).filter(|topic| topic.selected);
            out.put_some(&[group.into(), name.into()], topic.map(|topic| value(membership, name, topic)));
        }
    }
}
