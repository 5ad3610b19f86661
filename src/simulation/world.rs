//! A cluster with producers, consumers and administrators, all drawn from one seed.

use fastrand::Rng;

use super::consumer::{Consumer, Habits};
use super::coordinator::{Coordinator, GROUPS, GroupType, Place, TOPICS};
use super::exporter::{Request, Surroundings};
use super::kafka::{Kafka, START};
use super::log::{Limits, RECORD_BYTES};
use super::truth::{Culprit, Harm, Mark, Truth, named};
use crate::domain::incident::IncidentKind;
use crate::domain::snapshot::Generation;
use crate::domain::units::{Span, Timestamp};

pub const TICK: Span = Span::seconds(5);
/// Of the sweep, and of the check for retention.
pub const CHECK_INTERVAL: Span = Span::seconds(30);
pub const OFFSETS_RETENTION: Span = Span::minutes(12);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamps {
    Right,
    Absent,
    /// Off by this much.
    Skewed(Span),
    /// Now and then one is far in the past.
    Stray,
}

#[derive(Clone, Copy, Debug)]
pub struct Producer {
    /// Records to each partition in one tick.
    pub rate: i64,
    pub stamps: Stamps,
    is_transactional: bool,
    quiet_until: Timestamp,
}

#[derive(Clone)]
pub struct World {
    pub rng: Rng,
    pub kafka: Kafka,
    pub truth: Truth,
    pub producers: Vec<Producer>,
    pub consumers: Vec<Consumer>,
    /// The requests that fail, each until when.
    pub failing: Vec<(Request, Timestamp)>,
    /// Nothing new goes wrong.
    pub is_calm: bool,
    checked_at: Timestamp,
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn one_in(rng: &mut Rng, cases: u32) -> bool {
    rng.u32(..cases) == 0
}

impl World {
    pub fn new(seed: u64) -> Self {
        use Generation::{Current, PerCommit, Unsubscribed, WhenEmpty};
        let (mut rng, mut truth) = (Rng::with_seed(seed), Truth::default());
        let generation = pick(&mut rng, &[PerCommit, WhenEmpty, Unsubscribed, Current, Current, Current]);
        let mut kafka = Kafka::new(Coordinator::new(generation, OFFSETS_RETENTION), CHECK_INTERVAL);
        truth.tell(START, None, format!("the brokers are of generation {generation:?}"));
        let producers = TOPICS.map(|name| {
            let (producer, limits) = draw_topic(&mut rng);
            truth.tell(START, None, format!("topic {name}: {limits:?}, {producer:?}"));
            kafka.create_topic(rng.usize(1..=2), limits);
            producer
        });
        let consumers = [0, 1].map(|group| {
            let habits = draw_habits(&mut rng, generation, group);
            truth.tell(START, Some(group), format!("has {habits:?}"));
            Consumer::new(group, habits, START)
        });
        Self {
            rng,
            kafka,
            truth,
            producers: producers.into(),
            consumers: consumers.into(),
            failing: Vec::new(),
            is_calm: false,
            checked_at: START,
        }
    }

    pub fn tell(&mut self, group: Option<usize>, line: String) {
        self.truth.tell(self.kafka.now, group, line);
    }

    pub fn mark(&mut self, mark: Mark) {
        self.truth.marks.push((self.kafka.now, mark));
    }

    /// A time between two bounds from now, in minutes.
    pub fn later(&mut self, least: f64, most: f64) -> Timestamp {
        self.kafka.now + Span::from_seconds(60.0 * (least + (most - least) * self.rng.f64()))
    }

    pub fn tick(&mut self) {
        self.pass(TICK);
        self.produce();
        self.consume();
        if self.kafka.now - self.checked_at >= CHECK_INTERVAL {
            self.checked_at = self.kafka.now;
            self.clean_up();
        }
    }

    /// Nothing happens at the very time of something else.
    pub fn pass(&mut self, time: Span) {
        self.truth.follow_commits(&self.kafka);
        self.kafka.now = self.kafka.now + time;
    }

    fn produce(&mut self) {
        let now = self.kafka.now;
        for place in self.kafka.places(&[0, 1]) {
            let (producer, limits) = (self.producers[place.0], self.kafka.topics[place.0].limits);
            if producer.quiet_until > now || !self.kafka.is_online(place) {
                continue;
            }
            let timestamp = match producer.stamps {
                Stamps::Absent => None,
                Stamps::Skewed(skew) => Some(now + skew),
                Stamps::Stray if one_in(&mut self.rng, 10) => Some(now - Span::hours(1)),
                Stamps::Right | Stamps::Stray => Some(now),
            };
            let log = self.kafka.log_mut(place);
            log.append(
                self.rng.i64(1 + producer.rate / 2..=1 + producer.rate * 3 / 2),
                timestamp,
                true,
                now,
                limits,
            );
            if producer.is_transactional {
                log.append(1, timestamp, false, now, limits);
            }
        }
    }

    fn consume(&mut self) {
        for group in 0..GROUPS.len() {
            for (place, offset) in self.consumers[group].tick(&mut self.kafka, &mut self.truth) {
                self.delete_before(place, offset, Culprit::Purge);
            }
        }
    }

    fn clean_up(&mut self) {
        self.pass(Span(1));
        for (group, place, before) in self.kafka.coordinator.sweep(self.kafka.now) {
            let size = (before - self.kafka.log(place).start).max(0);
            self.harm(IncidentKind::Expired, Culprit::Sweep, (group, place), (before, None), size);
        }
        for place in self.kafka.places(&[0, 1]) {
            let limits = self.kafka.topics[place.0].limits;
            let (start, by_size) = self.kafka.log(place).retained_from(self.kafka.now, limits);
            self.delete_before(place, start, if by_size { Culprit::Size } else { Culprit::Age });
            if limits.is_compacted {
                self.kafka.log_mut(place).compact();
            }
        }
    }

    pub fn harm(
        &mut self,
        kind: IncidentKind,
        culprit: Culprit,
        (group, place): (usize, Place),
        (before, after): (i64, Option<i64>),
        size: i64,
    ) {
        self.truth.harm(Harm {
            kind,
            culprit,
            at: self.kafka.now,
            group,
            place,
            before: Some(before),
            after,
            size,
        });
    }

    pub fn delete_before(&mut self, place: Place, start: i64, culprit: Culprit) {
        let log = self.kafka.log(place);
        if !(log.start + 1..=log.end).contains(&start) || !self.kafka.is_online(place) {
            return;
        }
        for group in 0..GROUPS.len() {
            let Some(commit) = self.kafka.coordinator.offset(group, place) else { continue };
            let consumer = &self.consumers[group];
            let next = consumer.position(place).unwrap_or(commit + i64::from(consumer.habits.is_one_short));
            let log = self.kafka.log(place);
            if let lost @ 1.. = log.records(next.max(log.start)..start) {
                self.harm(IncidentKind::Overtaken, culprit, (group, place), (commit, Some(start)), lost);
            }
        }
        if culprit == Culprit::Purge {
            self.mark(Mark::Purged(place));
        }
        self.kafka.log_mut(place).delete_before(start);
    }

    pub fn silence(&mut self, topic: usize) {
        self.producers[topic].quiet_until = self.later(2.0, 25.0);
        self.tell(
            None,
            format!(
                "topic {} is quiet for {}",
                TOPICS[topic],
                crate::words::span(self.producers[topic].quiet_until - self.kafka.now)
            ),
        );
    }

    pub fn burst(&mut self, place: Place) {
        let (now, limits, producer) =
            (self.kafka.now, self.kafka.topics[place.0].limits, self.producers[place.0]);
        let count = 40 * producer.rate;
        self.tell(None, format!("{} gets {count} records at once", named(place)));
        self.kafka.log_mut(place).append(
            count,
            (producer.stamps != Stamps::Absent).then_some(now),
            true,
            now,
            limits,
        );
    }
}

impl Surroundings for World {
    fn kafka(&self) -> &Kafka {
        &self.kafka
    }

    fn meanwhile(&mut self) {
        self.pass(Span(10));
        if one_in(&mut self.rng, 8) {
            self.tick();
            self.pass(Span(10));
        }
    }

    fn fails(&mut self, request: Request) -> bool {
        self.failing.iter().any(|(failing, until)| *failing == request && *until > self.kafka.now)
            || (!self.is_calm && one_in(&mut self.rng, 100))
    }
}

fn draw_topic(rng: &mut Rng) -> (Producer, Limits) {
    let rate = pick(rng, &[2, 40, 40, 200]);
    let skews = [Stamps::Skewed(Span::minutes(2)), Stamps::Skewed(Span::minutes(-4))];
    let stamps = if one_in(rng, 4) {
        pick(rng, &[Stamps::Absent, Stamps::Stray, skews[0], skews[1]])
    } else {
        Stamps::Right
    };
    let kept = Limits { retention: None, bytes: None, segment: Span::minutes(1), is_compacted: false };
    let [short, long] = [10, 20].map(|minutes| Limits { retention: Some(Span::minutes(minutes)), ..kept });
    let by_size = Limits { bytes: Some(150 * rate * RECORD_BYTES), ..kept };
    let limits = pick(rng, &[short, short, long, by_size, kept, Limits { is_compacted: true, ..kept }]);
    (Producer { rate, stamps, is_transactional: one_in(rng, 4), quiet_until: START }, limits)
}

fn draw_habits(rng: &mut Rng, generation: Generation, group: usize) -> Habits {
    let modern = if generation == Generation::Current { GroupType::Modern } else { GroupType::Classic };
    let rest = one_in(rng, 4).then(|| Span::minutes(pick(rng, &[3, 5, 14])));
    Habits {
        joins_as: pick(rng, &[GroupType::Classic, GroupType::Classic, modern, GroupType::Typeless]),
        topics: if one_in(rng, 2) { vec![0, 1] } else { vec![group] },
        resets_to_latest: rng.bool(),
        speed: pick(rng, &[30, 400, 400, 20_000]),
        commit_every: Span::seconds(pick(rng, &[5, 5, 5, 40])),
        is_one_short: one_in(rng, 5),
        is_java: rng.bool(),
        own_retention: one_in(rng, 10).then(|| Span::minutes(20)),
        rest,
        purges: one_in(rng, if rest.is_some() { 3 } else { 12 }),
    }
}
