//! After a hold: reads what it takes to say which retention would save the unread records.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use tokio::signal::unix::{SignalKind, signal};

use super::site::LiveSite;
use crate::assess::retention::rescue::{AgeSearch, Log, rescue};
use crate::cli::commands::retention::Advice;
use crate::domain::configs::{Configs, TopicConfig};
use crate::domain::names::{GroupName, TopicName, TopicPartition};
use crate::domain::selection::Selection;
use crate::domain::snapshot::Cycle;
use crate::domain::units::{ByteCount, Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::FoundRecord;
use crate::kafka::wire::{Brokers, DescribeTopics, ListOffsets, LogSizes, OffsetQuery};
use crate::kafka::write::coordinators::Coordinators;
use crate::poll::{ask_gently, ask_leaders, read_bounds};
use crate::repair::plan::Plan;

/// After this, ages stay as rough as they are, which only makes the advice more generous.
const SEARCH_TIME: Duration = Duration::from_secs(2);
/// After this, a topic whose brokers are slow gets no advice.
const FIRST_RECORDS_TIME: Duration = Duration::from_secs(10);

type Logs = BTreeMap<TopicName, Vec<Log>>;

/// The text for the groups that `plan` holds, or finds held. A signal ends the wait for it.
pub async fn advise(
    site: &mut LiveSite<'_>,
    plan: &Plan,
    selection: &Selection,
    downtime: Span,
) -> Option<String> {
    let held = plan.iter().filter(|(_, entry)| entry.is_ok());
    let groups: Vec<GroupName> = held.map(|(group, _)| group.name.clone()).collect();
    let mut interrupt = signal(SignalKind::interrupt()).ok().filter(|_| !groups.is_empty())?;
    let mut terminate = signal(SignalKind::terminate()).ok()?;
    tokio::select! {
        advice = read(&mut site.kafka, &groups, selection, downtime) => Some(advice.text(&site.cluster.into())),
        _ = interrupt.recv() => None,
        _ = terminate.recv() => None,
    }
}

async fn read(
    kafka: &mut Coordinators,
    groups: &[GroupName],
    selection: &Selection,
    downtime: Span,
) -> Advice {
    let (commits, unread_groups) = lowest_commits(kafka, groups, selection).await;
    let mut topics = kafka.topics.clone();
    topics.retain(|name, _| commits.contains_key(name));
    let brokers = &mut kafka.brokers;
    read_bounds(brokers, &mut topics, &[OffsetQuery::Start, OffsetQuery::End], |_| true).await;
    let configs = configs(brokers, topics.keys().cloned().collect()).await;
    let known = Configs { topics: configs.clone().unwrap_or_default(), ..Configs::default() };
    let cycle = Cycle { topics, brokers: brokers.describe(), ..Cycle::default() };
    let mut logs = logs(brokers, (&cycle, &known), &commits).await;

    let now = Timestamp::from(SystemTime::now());
    let rescue = |topic: &TopicName, logs: &[Log]| {
        let config = configs.as_ref().map_err(|reason| *reason);
        rescue(config.and_then(|all| *all.get(topic).ok_or(Unknown::BrokerError)?), logs, downtime, now)
    };
    // Where even the log's first record is safe, the age of the first unread one does not matter.
    let in_doubt =
        logs.iter().filter(|(topic, logs)| rescue(topic, logs).is_ok_and(|one| !one.is_needless()));
    let searches = in_doubt.map(|(topic, _)| (topic.clone(), AgeSearch::new(downtime, now))).collect();
    search(brokers, (&cycle, &known), &mut logs, searches).await;
    Advice {
        downtime,
        oldest: cycle.oldest_generation(),
        topics: logs.iter().map(|(topic, logs)| (topic.clone(), rescue(topic, logs))).collect(),
        unread_groups,
    }
}

type Commits = BTreeMap<TopicName, BTreeMap<PartitionId, Offset>>;

/// Also gives the groups that could not be read.
async fn lowest_commits(
    kafka: &mut Coordinators,
    groups: &[GroupName],
    selection: &Selection,
) -> (Commits, Vec<GroupName>) {
    let (mut lowest, mut unread) = (Commits::new(), Vec::new());
    for (group, standing) in kafka.read(groups).await {
        let Ok(standing) = standing else {
            unread.push(group);
            continue;
        };
        for (at, stored) in standing.commits.iter().filter(|(at, _)| selection.has_topic(&at.topic)) {
            let offset = stored.value.offset;
            let known = lowest.entry(at.topic.clone()).or_default().entry(at.partition).or_insert(offset);
            *known = offset.min(*known);
        }
    }
    (lowest, unread)
}

async fn configs(
    brokers: &mut Brokers,
    topics: Vec<TopicName>,
) -> Known<BTreeMap<TopicName, Known<TopicConfig>>> {
    let broker = brokers.healthy().next().ok_or(Unknown::Unreachable)?;
    let (_, _, answer) =
        brokers.ask_each([(broker, DescribeTopics(topics))]).await.pop().ok_or(Unknown::Unreachable)?;
    answer.map_err(|error| error.reason())
}

/// Each partition with its size, and the time of its first record.
async fn logs(brokers: &mut Brokers, (cycle, configs): (&Cycle, &Configs), commits: &Commits) -> Logs {
    let partitions = cycle.topics.iter().flat_map(|(name, topic)| {
        topic.numbered().map(|(partition, found)| (TopicPartition { topic: name.clone(), partition }, found))
    });
    let (places, partitions): (Vec<_>, Vec<_>) = partitions.unzip();
    let sizes = ask_leaders(brokers, cycle, places.iter().map(|at| (at, ())).collect(), LogSizes).await;
    let (mut firsts, began) = (vec![Err(Unknown::Pending); places.len()], Instant::now());
    while firsts.contains(&Err(Unknown::Pending)) && began.elapsed() < FIRST_RECORDS_TIME {
        let waiting = places.iter().zip(&mut firsts).filter(|(_, first)| **first == Err(Unknown::Pending));
        let (items, slots): (Vec<_>, Vec<_>) =
            waiting.map(|(at, first)| ((at, OffsetQuery::From(Timestamp(0))), first)).unzip();
        let answers = ask_gently(brokers, (cycle, configs), items, ListOffsets).await;
        slots.into_iter().zip(answers).for_each(|(slot, answer)| *slot = answer);
    }
    let mut logs = Logs::new();
    for (((at, partition), size), first) in places.into_iter().zip(partitions).zip(sizes).zip(firsts) {
        let stamped = |first: Option<FoundRecord>| {
            first.map(|first| first.timestamp).filter(|time| *time > Timestamp(0))
        };
        let began = first.and_then(|first| stamped(first).ok_or(Unknown::NoTimestamps));
        let commit = commits.get(&at.topic).and_then(|commits| commits.get(&at.partition)).copied();
        let mut partition = partition.clone();
        partition.size = size.map(ByteCount);
        logs.entry(at.topic).or_default().push(Log { partition, commit, began, unread_since: began });
    }
    logs
}

/// All topics share each round's requests.
async fn search(
    brokers: &mut Brokers,
    known: (&Cycle, &Configs),
    logs: &mut Logs,
    mut searches: BTreeMap<TopicName, AgeSearch>,
) {
    let began = Instant::now();
    while began.elapsed() < SEARCH_TIME {
        let mut probes = Vec::new();
        for (topic, search) in &searches {
            let Some((time, asked)) = logs.get(topic).and_then(|logs| search.next(logs)) else { continue };
            let at =
                |index| TopicPartition { topic: topic.clone(), partition: PartitionId::from_index(index) };
            probes.extend(asked.into_iter().map(|index| (at(index), time)));
        }
        if probes.is_empty() {
            return;
        }
        let items = probes.iter().map(|(at, time)| (at, OffsetQuery::From(*time))).collect();
        let answers = ask_gently(brokers, known, items, ListOffsets).await;
        for ((at, time), found) in
            probes.into_iter().zip(answers).filter(|(_, found)| *found != Err(Unknown::Pending))
        {
            let log = logs.get_mut(&at.topic).and_then(|logs| logs.get_mut(at.partition.index()));
            if let Some((search, log)) = searches.get_mut(&at.topic).zip(log) {
                search.learn(log, time, found);
            }
        }
    }
}
