//! Finds the unread offsets whose time is not known well enough, and ranks them.

use super::goal::{Aim, Goal};
use super::headroom::may_be_stuck;
use crate::assess::inputs::Settings;
use crate::assess::range;
use crate::assess::shortlist::Shortlist;
use crate::domain::ledger::FastMap;
use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::policy::Policy;
use crate::domain::snapshot::{Partition, Snapshot};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::Unknown;
use crate::store::Store;
use crate::store::commits::{GroupRow, Position};
use crate::store::time_index::TimeIndex;

const RETRY_UNSTAMPED_AFTER: Span = Span::minutes(10);
/// Bounds memory. The next survey finds the rest.
const LARGEST_SURVEY: usize = 4096;
/// Ranks the positions on topics that time retention does not threaten after all others.
const NO_RETENTION: Span = Span::hours(24 * 365 * 10);

/// What one poll's look-ups go by.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub snapshot: &'a Snapshot,
    pub settings: &'a Settings,
    /// The headroom from which a group has no verdict, on a topic of that retention.
    pub ample: fn(&Policy, Span) -> Span,
    /// Whether to go on once the verdicts are decided.
    pub refines: bool,
    pub now: Timestamp,
}

struct Survey {
    /// At most two for each log, since one look-up mostly decides for all its readers.
    deciding: Shortlist<Span, Goal>,
    refining: Shortlist<Span, Goal>,
    /// Values that rest on arrival times, by when those were last compared with the records' own.
    rechecks: Shortlist<Option<Timestamp>, Goal>,
}

/// One group on one topic.
struct Reader<'a> {
    group: &'a GroupRow,
    position: &'a Position,
    stall_after: Span,
    /// What its retention verdict needs to know of each commit.
    aim: Aim,
}

/// A reader's oldest unread offset that still exists.
#[derive(Clone, Copy)]
struct Unread {
    partition: PartitionId,
    offset: Offset,
    aims: [Option<Aim>; 2],
}

/// The most urgent goals, and whether there are more. Also drops from each index what no reader needs.
pub fn survey(
    Terms { snapshot, settings, ample, refines, now }: Terms<'_>,
    store: &mut Store,
) -> (Vec<Goal>, bool) {
    let room = settings.max_lookups.min(LARGEST_SURVEY);
    let mut survey = Survey {
        deciding: Shortlist::new(room),
        refining: Shortlist::new(if refines { room } else { 0 }),
        rechecks: Shortlist::new(if refines { settings.max_routine_checks() } else { 0 }),
    };
    let retention =
        |topic: &str| snapshot.configs.topic(topic).and_then(|config| config.retention_time).ok()?;
    let mut readers: FastMap<&TopicName, Vec<Reader<'_>>> = FastMap::default();
    for (key, group) in store.groups.iter().filter(|(_, group)| group.assessed_at == Some(now)) {
        let policy = Policy::of(&key.name, &settings.policies);
        for (topic, position) in group.positions.iter() {
            let aim =
                retention(topic).map_or(Aim::Bound, |kept| Aim::Clear(now - kept + ample(&policy, kept)));
            readers.entry(topic).or_default().push(Reader {
                group,
                position,
                stall_after: policy.stall_after,
                aim,
            });
        }
    }
    let (mut unread, mut offsets) = (Vec::new(), Vec::new());
    for (topic, known) in &mut store.topics {
        let Some(found) = snapshot.kafka.as_ref().and_then(|cycle| cycle.topics.get(topic)) else { continue };
        unread.clear();
        readers
            .get(topic)
            .into_iter()
            .flatten()
            .for_each(|reader| reader.add(&found.partitions, now, &mut unread));
        unread.sort_by_key(|one| (one.partition, one.offset));
        let (mut rest, retention) = (unread.as_slice(), retention(topic).unwrap_or(NO_RETENTION));
        for ((id, partition), log) in found.numbered().zip(&mut known.partitions) {
            let here;
            (here, rest) = rest.split_at(rest.iter().take_while(|one| one.partition == id).count());
            let Ok(range) = partition.range() else { continue };
            offsets.clear();
            offsets.extend(here.iter().map(|one| one.offset));
            offsets.dedup();
            log.index.trim(&offsets);
            log.index.failure.take_if(|(reason, at)| match reason {
                Unknown::NoTimestamps | Unknown::Unsupported => now - *at >= RETRY_UNSTAMPED_AFTER,
                _ => *at != now,
            });
            if log.index.failure.is_none() {
                survey.add(&Log { topic, index: &log.index, range, retention }, here, now, settings.interval);
            }
        }
    }
    let mut goals: Vec<Goal> = survey.deciding.into_best().collect();
    if goals.len() < LARGEST_SURVEY {
        goals.extend(survey.refining.into_best());
    }
    let has_more = goals.len() >= LARGEST_SURVEY;
    goals.extend(survey.rechecks.into_best().filter(|_| !has_more));
    (goals, has_more)
}

impl Reader<'_> {
    fn add(&self, partitions: &[Partition], now: Timestamp, unread: &mut Vec<Unread>) {
        unread.extend(self.position.commits.iter().filter_map(|known| {
            let partition = partitions.get(known.commit.partition.index())?;
            let (start, end) = partition.range().ok()?;
            let offset = range::next_unread(&known, partition).max(start);
            let stall = may_be_stuck(self.group, &known, self.stall_after, now)
                .then_some(Aim::Side(now - self.stall_after));
            (offset < end).then_some(Unread {
                partition: known.commit.partition,
                offset,
                aims: [Some(self.aim), stall],
            })
        }));
    }
}

struct Log<'a> {
    topic: &'a TopicName,
    index: &'a TimeIndex,
    range: (Offset, Offset),
    retention: Span,
}

impl Survey {
    /// `unread` is in offset order.
    fn add(
        &mut self,
        &Log { topic, index, range, retention }: &Log<'_>,
        unread: &[Unread],
        now: Timestamp,
        interval: Span,
    ) {
        let mut is_offered = [false; 2];
        for readers in unread.chunk_by(|one, other| one.offset == other.offset) {
            let Unread { partition, offset, .. } = readers[0];
            let proven = index.bracket(offset);
            if proven.age(now, interval).is_some() {
                continue;
            }
            let goal = |aim| Goal {
                at: TopicPartition::new(topic, partition),
                offset,
                range,
                aim,
                attempts: 0,
                guesses: 0,
            };
            let headroom = proven.earliest.map(|earliest| earliest + retention - now);
            // Headroom rests on record timestamps alone, so arrival times cannot refresh it.
            let is_close =
                |age: Span| headroom.is_some_and(|headroom| headroom >= (retention - age).scaled(0.9));
            if index.age(offset, proven, now, interval).is_ok_and(is_close) {
                self.rechecks.offer(index.stamped_on_arrival, || goal(Aim::Value));
                continue;
            }
            // A blend of the headroom that is shown, since a false alarm needs clearing, with the
            // headroom that the place in the log suggests.
            let (start, end) = range;
            let suggested = retention.scaled(offset.past(start) as f64 / end.past(start).max(1) as f64);
            let urgency = suggested + headroom.unwrap_or(Span::ZERO);
            for (slot, is_offered) in
                is_offered.iter_mut().enumerate().filter(|(_, is_offered)| !**is_offered)
            {
                if let Some(aim) =
                    readers.iter().filter_map(|one| one.aims[slot]).find(|aim| !aim.is_met(proven))
                {
                    self.deciding.offer(urgency, || goal(aim));
                    *is_offered = true;
                }
            }
            self.refining.offer(urgency, || goal(Aim::Value));
        }
    }
}
