//! Chooses the timestamp look-ups of one poll. Each costs a broker a disk read, so they are capped,
//! and the positions nearest to loss go first.

use std::collections::BTreeMap;

use crate::assess::inputs::Settings;
use crate::assess::range;
use crate::assess::shortlist::Shortlist;
use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::snapshot::{Cycle, Snapshot};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::{FoundRecord, TimeProbe};
use crate::store::Store;
use crate::store::commits::GroupRow;
use crate::store::time_index::TimeIndex;
use crate::store::time_index::{arrival_slack, tolerance};

/// Enough to halve any range down to the tolerance.
const MAX_ATTEMPTS: u32 = 24;
/// One request can name a partition once, so this bounds the requests of a round.
const PROBES_PER_PARTITION: usize = 4;
/// Goals join a round only as far as each can expect this many probes.
const EXPECTED_PROBES: usize = 2;
/// Checks on values that we already have may use one part in this many of the cap.
const RECHECK_SHARE: usize = 10;
const RETRY_UNSTAMPED_AFTER: Span = Span::minutes(10);
/// Ranks the positions on topics that time retention does not threaten after all others.
const NO_RETENTION: Span = Span::hours(24 * 365 * 10);

pub struct TimeSearch {
    /// Most urgent first.
    goals: Vec<Goal>,
    /// The largest timestamp of each partition that needed it asked; see `learn`.
    newest: BTreeMap<TopicPartition, Newest>,
    budget: usize,
    interval: Span,
    now: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Newest {
    Wanted,
    Is(Option<Timestamp>),
}

/// An unread offset whose time is wanted.
struct Goal {
    at: TopicPartition,
    offset: Offset,
    range: (Offset, Offset),
    attempts: u32,
}

impl TimeSearch {
    pub fn plan(snapshot: &Snapshot, store: &mut Store, settings: &Settings, now: Timestamp) -> Self {
        let interval = settings.interval;
        let mut needed = Shortlist::new(settings.max_lookups);
        let mut rechecks = Shortlist::new(settings.max_lookups.div_ceil(RECHECK_SHARE));
        let mut positions = unread_positions(snapshot, &store.groups, now);
        for (topic, known) in &mut store.topics {
            let retention = snapshot.configs.topic(topic).and_then(|config| config.retention_time);
            let retention = retention.ok().flatten().unwrap_or(NO_RETENTION);
            let mut of_topic = positions.remove(topic).unwrap_or_default();
            of_topic.sort_unstable();
            of_topic.dedup();
            for (index, log) in known.partitions.iter_mut().enumerate() {
                let partition = PartitionId::from_index(index);
                let Some(range) =
                    snapshot.kafka.as_deref().and_then(|cycle| range_of(cycle, topic, partition))
                else {
                    continue;
                };
                let from = of_topic.partition_point(|(id, _)| *id < partition);
                let here = of_topic[from..].iter().take_while(|(id, _)| *id == partition);
                let offsets: Vec<Offset> = here.map(|(_, offset)| *offset).collect();
                let index = &mut log.index;
                index.trim(&offsets);
                index.failure.take_if(|(reason, at)| {
                    !matches!(reason, Unknown::NoTimestamps | Unknown::Unsupported)
                        || now - *at >= RETRY_UNSTAMPED_AFTER
                });
                for offset in offsets.into_iter().filter(|_| index.failure.is_none()) {
                    let proven = index.bracket(offset);
                    if proven.age(now, interval).is_some() {
                        continue;
                    }
                    let goal = Goal { at: TopicPartition::new(topic, partition), offset, range, attempts: 0 };
                    let headroom = proven.earliest.map(|earliest| earliest + retention - now);
                    // Headroom rests on record timestamps alone, so arrival times cannot refresh it.
                    let has_enough = index.age(offset, proven, now, interval).is_ok_and(|age| {
                        headroom.is_some_and(|headroom| headroom >= (retention - age).scaled(0.9))
                    });
                    if has_enough {
                        rechecks.offer(index.stamped_on_arrival, || goal);
                    } else {
                        needed.offer(goal.urgency(retention, headroom), || goal);
                    }
                }
            }
        }
        Self {
            goals: needed.into_best().chain(rechecks.into_best()).take(settings.max_lookups).collect(),
            newest: BTreeMap::new(),
            budget: settings.max_lookups,
            interval,
            now,
        }
    }

    /// The next look-ups, which may all be made at once. Empty when the search is over.
    pub fn next_round(&mut self, store: &mut Store) -> Vec<TimeProbe> {
        let (now, interval) = (self.now, self.interval);
        self.goals.retain(|goal| {
            let Some(log) = store.log_mut(&goal.at.topic, goal.at.partition) else { return false };
            log.index.compare_with_arrival(goal.offset, now, interval);
            let is_settled = log.index.bracket(goal.offset).age(now, interval).is_some()
                || (goal.attempts > 0
                    && log.index.stamped_on_arrival == Some(now)
                    && log.index.age(goal.offset, log.index.bracket(goal.offset), now, interval).is_ok());
            !is_settled && log.index.failure.is_none() && goal.attempts < MAX_ATTEMPTS
        });

        let mut times: BTreeMap<&TopicPartition, Vec<Timestamp>> = BTreeMap::new();
        let mut room = self.budget.div_ceil(EXPECTED_PROBES);
        for Goal { at, offset, range, attempts } in &mut self.goals {
            let Some(log) = store.log(&at.topic, at.partition).filter(|_| room > 0) else { break };
            let time = match self.newest.get(at) {
                Some(Newest::Wanted) => TimeProbe::NEWEST,
                _ => next_time(&log.index, *offset, *range, *attempts, now, interval),
            };
            let of_partition = times.entry(at).or_default();
            if !of_partition.contains(&time) {
                if of_partition.len() == PROBES_PER_PARTITION {
                    continue;
                }
                of_partition.push(time);
                room -= 1;
                self.budget -= 1;
            }
            *attempts += 1;
        }
        let probes = times
            .into_iter()
            .flat_map(|(at, times)| times.into_iter().map(|time| TimeProbe { at: at.clone(), time }));
        probes.collect()
    }

    /// Once the log start has moved into a segment, the broker still picks that segment by its deleted
    /// records, finds none of the rest recent enough, and answers that the whole log has none. So
    /// that answer is checked against the log's largest timestamp.
    pub fn learn(
        &mut self,
        cycle: &Cycle,
        store: &mut Store,
        probe: &TimeProbe,
        answer: Known<Option<FoundRecord>>,
    ) {
        let TopicPartition { topic, partition } = &probe.at;
        let (Some(log), Some(range)) = (store.log_mut(topic, *partition), range_of(cycle, topic, *partition))
        else {
            return;
        };
        let (start, _) = range;
        match answer {
            _ if probe.time == TimeProbe::NEWEST => {
                self.newest
                    .insert(probe.at.clone(), Newest::Is(answer.ok().flatten().map(|found| found.timestamp)));
            }
            Ok(None) if start > Offset(0) => {
                match *self.newest.entry(probe.at.clone()).or_insert(Newest::Wanted) {
                    Newest::Wanted => {}
                    Newest::Is(newest) if newest >= Some(probe.time) && probe.time > Timestamp(0) => {
                        log.index.learn_of_deleted(probe.time, start, self.now);
                    }
                    Newest::Is(_) => log.index.learn(probe.time, None, range, self.now),
                }
            }
            Ok(found) => log.index.learn(probe.time, found, range, self.now),
            Err(reason) => log.index.failure = Some((reason, self.now)),
        }
    }
}

impl Goal {
    /// The smaller, the sooner. It blends the headroom that is shown, since a false alarm needs
    /// clearing, with the headroom that the place in the log suggests.
    fn urgency(&self, retention: Span, shown: Option<Span>) -> Span {
        let (start, end) = self.range;
        let suggested = retention.scaled(self.offset.past(start) as f64 / end.past(start).max(1) as f64);
        suggested + shown.unwrap_or(Span::ZERO)
    }
}

fn range_of(cycle: &Cycle, topic: &str, partition: PartitionId) -> Option<(Offset, Offset)> {
    let partition = cycle.partition(topic, partition).ok()?;
    Some((partition.start.ok()?, partition.end.ok()?))
}

/// For each topic, the oldest unread offsets that still exist.
fn unread_positions<'a>(
    snapshot: &Snapshot,
    groups: &'a BTreeMap<GroupKey, GroupRow>,
    now: Timestamp,
) -> BTreeMap<&'a TopicName, Vec<(PartitionId, Offset)>> {
    let mut positions: BTreeMap<&TopicName, Vec<(PartitionId, Offset)>> = BTreeMap::new();
    let Some(kafka) = &snapshot.kafka else { return positions };
    for (name, known) in
        groups.values().filter(|group| group.assessed_at == Some(now)).flat_map(|group| &group.positions)
    {
        let Some(topic) = kafka.topics.get(name) else { continue };
        let unread = known.commits.iter().filter_map(|known| {
            let partition = topic.partitions.get(known.commit.partition.index())?;
            let offset = range::next_unread(&known, partition).max(partition.start.ok()?);
            (offset < partition.end.ok()?).then_some((known.commit.partition, offset))
        });
        positions.entry(name).or_default().extend(unread);
    }
    positions
}

/// The time to ask for next, to narrow the bracket of `offset`.
fn next_time(
    index: &TimeIndex,
    offset: Offset,
    (start, end): (Offset, Offset),
    attempts: u32,
    now: Timestamp,
    interval: Span,
) -> Timestamp {
    let bracket = index.bracket(offset);
    let latest = bracket.latest.map_or(now, |latest| latest.min(now));
    if let Some(arrival) = index.arrival(offset).filter(|_| attempts == 0) {
        let on_time = arrival.after - arrival_slack(interval);
        if bracket.earliest < Some(on_time) && on_time <= latest {
            return on_time;
        }
    }
    let (below, above) = index.neighbours(offset);
    let (Some(below), Some(earliest)) = (below, bracket.earliest) else {
        // Most consumers are near the end, and that part of the log is in the page cache.
        let near_the_end = end.past(offset) < end.past(start) / 100;
        return if near_the_end && attempts == 0 && above.is_none() { now - interval } else { Timestamp(0) };
    };

    let upper_offset = above.map_or(end, |mark| mark.offset);
    let share = offset.past(below.offset) as f64 / upper_offset.past(below.offset).max(1) as f64;
    let guess = earliest + (latest - earliest).scaled(share);
    let margin = |time: Timestamp| tolerance(now - time, interval).scaled(0.6);
    let time = match attempts {
        // With a steady write rate, one probe on each side of the guess settles it.
        0 | 1 if guess - earliest > latest - guess => guess - margin(guess),
        0 | 1 => guess + margin(guess),
        // On a quiet topic the record is in the same burst as the one below, or is the next.
        2 => earliest + margin(earliest),
        // The tolerance grows with age, so halve the range on a logarithmic scale.
        _ => {
            let floor = interval.as_seconds() * 50.0;
            let scale = |time: Timestamp| (now - time).as_seconds() + floor;
            now - Span::from_seconds((scale(earliest) * scale(latest)).sqrt() - floor)
        }
    };
    time.min(latest).max(earliest + Span(1))
}
