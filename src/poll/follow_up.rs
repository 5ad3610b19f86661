//! The look-ups that an assessment asks for after a cycle.

use std::collections::BTreeMap;

use super::logs::per_target;
use super::pace::ask_gently;
use crate::domain::configs::Configs;
use crate::domain::filter::Filters;
use crate::domain::names::TopicPartition;
use crate::domain::snapshot::{Cycle, Topics};
use crate::domain::units::{BrokerId, Offset};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::{Findings, FoundRecord, TimeProbe, Wanted};
use crate::kafka::wire::{Brokers, EpochEnds, FirstUnread, ListOffsets, OffsetQuery, Question, Target};

pub async fn answer(
    brokers: &mut Brokers,
    (cycle, configs): (&Cycle, &Configs),
    filters: &Filters,
    wanted: Wanted,
    findings: &mut Findings,
) {
    let ends = ask_leaders(
        brokers,
        cycle,
        wanted.epoch_ends.iter().map(|(at, epoch)| (at, *epoch)).collect(),
        EpochEnds,
    )
    .await;
    findings.epoch_ends.extend(wanted.epoch_ends.into_iter().zip(ends));

    let probes: Vec<TimeProbe> = wanted.records.into_iter().collect();
    let records = look_up(brokers, (cycle, configs), &probes).await;
    findings.records.extend(probes.into_iter().zip(records));

    let unread = ask_gently(
        brokers,
        (cycle, configs),
        wanted.unread.iter().map(|(at, offset)| (at, *offset)).collect(),
        FirstUnread,
    )
    .await;
    findings.unread.extend(wanted.unread.into_iter().zip(unread));

    let suspects: Vec<TopicPartition> = wanted.confirmations.into_iter().collect();
    if !suspects.is_empty() {
        let ends = confirm(brokers, cycle, filters, &suspects).await;
        findings.confirmed_ends.extend(suspects.into_iter().zip(ends));
    }
}

pub async fn look_up(
    brokers: &mut Brokers,
    logs: (&Cycle, &Configs),
    probes: &[TimeProbe],
) -> Vec<Known<Option<FoundRecord>>> {
    let (newest, by_time): (Vec<_>, Vec<_>) =
        probes.iter().partition(|probe| probe.time == TimeProbe::NEWEST);
    let items = by_time.into_iter().map(|probe| (&probe.at, OffsetQuery::From(probe.time))).collect();
    let mut by_time = ask_gently(brokers, logs, items, ListOffsets).await.into_iter();
    let items = newest.into_iter().map(|probe| (&probe.at, OffsetQuery::Newest)).collect();
    let mut newest = ask_gently(brokers, logs, items, ListOffsets).await.into_iter();
    let answer =
        |probe: &TimeProbe| if probe.time == TimeProbe::NEWEST { newest.next() } else { by_time.next() };
    probes.iter().filter_map(answer).collect()
}

/// Reads each log's true end, then has a second broker agree on the topic, leader and epoch.
/// A deposed leader or a recreated topic fails that.
async fn confirm(
    brokers: &mut Brokers,
    cycle: &Cycle,
    filters: &Filters,
    suspects: &[TopicPartition],
) -> Vec<Known<Offset>> {
    let items = suspects.iter().map(|at| (at, OffsetQuery::LogEnd)).collect();
    let ends = ask_leaders(brokers, cycle, items, ListOffsets).await;
    brokers.change_informant();
    let afterwards = brokers.begin_poll(&filters.topics).await.unwrap_or_default();
    let identity = |topics: &Topics, at: &TopicPartition| {
        let topic = topics.get(&at.topic)?;
        topic
            .partitions
            .get(at.partition.index())
            .map(|partition| (topic.id, partition.leader, partition.epoch))
    };
    let confirmed = |(at, end): (&TopicPartition, Known<Option<FoundRecord>>)| match identity(&afterwards, at)
        == identity(&cycle.topics, at)
    {
        true => end?.map(|found| found.offset).ok_or(Unknown::BrokerError),
        false => Err(Unknown::NoLeader),
    };
    suspects.iter().zip(ends).map(confirmed).collect()
}

/// Puts each item to its partition's leader. The answers are in the items' order.
pub async fn ask_leaders<T, A: Clone, Q: Question<Answer = Vec<Known<A>>>>(
    brokers: &mut Brokers,
    cycle: &Cycle,
    items: Vec<(&TopicPartition, T)>,
    question: fn(Vec<Target<T>>) -> Q,
) -> Vec<Known<A>> {
    let mut answers = vec![Err(Unknown::NoLeader); items.len()];
    let mut places: BTreeMap<BrokerId, Vec<usize>> = BTreeMap::new();
    let mut targets: BTreeMap<BrokerId, Vec<Target<T>>> = BTreeMap::new();
    for (place, (at, detail)) in items.into_iter().enumerate() {
        let Some((leader, target)) = Target::at_leader(cycle, at, detail) else { continue };
        places.entry(leader).or_default().push(place);
        targets.entry(leader).or_default().push(target);
    }
    let questions: Vec<_> = targets.into_iter().map(|(id, list)| (id, question(list))).collect();
    for (broker, _, answer) in brokers.ask_each(questions).await {
        let places = places.remove(&broker).unwrap_or_default();
        let answer = per_target(answer.map_err(|error| error.reason()), places.len());
        places.into_iter().zip(answer).for_each(|(place, one)| answers[place] = one);
    }
    answers
}
