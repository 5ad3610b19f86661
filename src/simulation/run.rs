//! One seed from start to end: the world, the exporter on it, and a record of what each poll showed.

use std::collections::BTreeMap;

use super::coordinator::{GROUPS, Place, TOPICS};
use super::danger::{self, Danger};
use super::exporter::{Exporter, settings};
use super::kafka::START;
use super::rules::Ruling;
use super::truth::Mark;
use super::world::{World, one_in, pick};
use super::{errands, protection};
use crate::assess::facts::PositionFacts;
use crate::domain::expiry::Basis;
use crate::domain::incident::{Incident, IncidentKind, Loss};
use crate::domain::policy::PolicyRule;
use crate::domain::spelled::Spelled;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::{Span, Timestamp};
use crate::verdict::report::{Report, Verdict};

pub const INTERVAL: Span = Span::seconds(15);
pub const STALL_AFTER: Span = Span::minutes(2);
/// Things go wrong for this long. What follows gives the exporter time to find the last of them.
pub const EVENTFUL: Span = Span::minutes(32);
const CALM: Span = Span::minutes(6);
const POLLS_PER_ERRAND: usize = 40;

/// A group and a topic, by their indexes.
pub type Reader = (usize, usize);

pub struct Poll {
    pub started: Timestamp,
    pub finished: Timestamp,
    pub is_tailed: bool,
    /// The start and the end of each log that it read, for each group whose commits it read too.
    pub logs: BTreeMap<(usize, Place), (i64, i64)>,
    pub shown: Vec<Shown>,
    pub dangers: BTreeMap<Reader, Danger>,
    /// The positions that it said could not stop for long, or of which it could not say.
    pub short_downtime: Vec<Reader>,
    /// The positions whose consumer was really running without that topic.
    pub dropped: Vec<Reader>,
}

pub struct Shown {
    pub kind: &'static str,
    pub reader: Reader,
    pub severity: Severity,
    /// It rests on what was last known, or on a bound.
    pub is_held: bool,
    pub is_bound: bool,
}

/// An incident on one partition, as the reports showed it.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub group: usize,
    pub place: Place,
    pub kind: IncidentKind,
    pub is_certain: bool,
    pub first: (Timestamp, Loss),
    /// When it last grew, and was last open.
    pub latest: (Timestamp, Loss),
    pub open_until: Option<Timestamp>,
}

pub struct Run {
    pub world: World,
    pub polls: Vec<Poll>,
    /// Whether the exporter protects both groups.
    pub protects: bool,
    /// How our writes have fared, each with its kind, group and time.
    pub writes: Vec<(&'static str, usize, Timestamp, Ruling)>,
    pub sightings: BTreeMap<(usize, Place, IncidentKind, Timestamp, i64), Sighting>,
}

pub fn reader(subject: &Subject) -> Option<Reader> {
    let (key, topic) = subject.group().zip(subject.topic())?;
    GROUPS.iter().position(|name| **name == *key.name).zip(TOPICS.iter().position(|name| **name == **topic))
}

impl Run {
    /// `on_news` is given each verdict when it first stands, with the world as it is then.
    pub fn play(seed: u64, mut on_news: impl FnMut(&World, &Report, &Verdict)) -> Self {
        let (world, protects) = (World::new(seed), seed % 4 == 3);
        let mut run =
            Self { world, polls: Vec::new(), protects, writes: Vec::new(), sightings: BTreeMap::new() };
        let thresholds = vec![("thresholds.rewind-page-seconds", 60.0)];
        let policy = PolicyRule {
            stall_after: Some(STALL_AFTER),
            thresholds,
            protect: Some(protects),
            ..PolicyRule::default()
        };
        let mut exporter =
            Exporter::new(settings(INTERVAL, policy), !one_in(&mut run.world.rng, 5) || protects);
        exporter.compacted_until = pick(&mut run.world.rng, &[Span::minutes(5), Span::hours(1)]);
        run.world
            .tell(None, format!("the exporter's tail is {}", if exporter.has_tail { "on" } else { "off" }));
        let mut next_poll = if one_in(&mut run.world.rng, 4) { run.world.later(0.0, 10.0) } else { START };
        let ticks_per_mishap = pick(&mut run.world.rng, &[25, 60]);
        while run.world.kafka.now < START + EVENTFUL + CALM {
            let world = &mut run.world;
            world.tick();
            world.is_calm = world.kafka.now > START + EVENTFUL;
            if !world.is_calm && one_in(&mut world.rng, ticks_per_mishap) {
                world.mishap();
            }
            if !world.is_calm && one_in(&mut world.rng, 300) {
                let (keeps_state, is_clean) = (!one_in(&mut world.rng, 3), world.rng.bool());
                next_poll = world.later(0.0, 3.0);
                world.tell(
                    None,
                    format!("the exporter ends; state kept: {keeps_state}, saved on the way out: {is_clean}"),
                );
                world.mark(if keeps_state { Mark::Restart } else { Mark::Amnesia });
                exporter.restart(keeps_state, is_clean);
            }
            if world.kafka.now >= next_poll {
                world.pass(Span(1));
                let started = world.kafka.now;
                next_poll = started + INTERVAL - Span::seconds(1);
                let report = exporter.poll(world);
                let poll = run.record(started, exporter.is_tailing(&run.world.kafka), &report);
                let is_news = |verdict: &&Verdict| {
                    let is_same = |old: &Shown| {
                        (old.kind, Some(old.reader), old.severity)
                            == (verdict.kind.name, reader(&verdict.subject), verdict.severity())
                    };
                    run.polls.last().is_none_or(|last| !last.shown.iter().any(is_same))
                };
                for verdict in report
                    .verdicts
                    .iter()
                    .filter(is_news)
                    .filter(|verdict| verdict.severity() >= Severity::Warning)
                {
                    let Some((group, topic)) = reader(&verdict.subject) else { continue };
                    run.world.truth.tell(
                        run.world.kafka.now,
                        Some(group),
                        format!(
                            "IS TOLD {} {} on {}",
                            verdict.severity().as_str(),
                            verdict.kind.name,
                            TOPICS[topic]
                        ),
                    );
                    on_news(&run.world, &report, verdict);
                }
                run.polls.push(poll);
                run.writes.extend(protection::round(&mut run.world, &mut exporter, &report));
                if run.polls.len().is_multiple_of(POLLS_PER_ERRAND) {
                    run.writes.extend(errands::run(&run.world));
                }
            }
        }
        run.world.pass(Span(1));
        run
    }

    fn record(
        &mut self,
        started: Timestamp,
        is_tailed: bool,
        Report { facts, verdicts, .. }: &Report,
    ) -> Poll {
        let mut poll = Poll {
            started,
            finished: facts.at,
            is_tailed,
            logs: BTreeMap::new(),
            shown: Vec::new(),
            dangers: danger::all(&self.world),
            short_downtime: Vec::new(),
            dropped: Vec::new(),
        };
        for (group, name) in GROUPS.iter().enumerate() {
            let found = facts.groups.iter().find(|found| *found.key.name == **name);
            let cycle = facts.cluster.as_ref().filter(|cycle| cycle.has_every_group);
            for (topic, topic_name) in TOPICS.iter().enumerate() {
                if self.world.consumers[group].reads.as_ref().is_some_and(|topics| !topics.contains(&topic)) {
                    poll.dropped.push((group, topic));
                }
                for (id, partition) in cycle
                    .and_then(|cycle| cycle.topics.get(*topic_name))
                    .iter()
                    .flat_map(|topic| topic.numbered())
                {
                    poll.logs.extend(
                        partition
                            .start
                            .ok()
                            .zip(partition.end.ok())
                            .map(|(start, end)| ((group, (topic, id.index())), (start.0, end.0))),
                    );
                }
                let Some(position) = found
                    .and_then(|found| found.topics.iter().find(|position| *position.topic == **topic_name))
                else {
                    continue;
                };
                self.note_incidents((group, topic), position, facts.at);
                if !position
                    .safe_downtime
                    .is_ok_and(|downtime| downtime.is_none_or(|(time, _)| time > Span::minutes(3)))
                {
                    poll.short_downtime.push((group, topic));
                }
                for verdict in
                    verdicts.iter().filter(|verdict| reader(&verdict.subject) == Some((group, topic)))
                {
                    let is_read = position.partitions.iter().all(|partition| partition.commit.is_ok());
                    poll.shown.push(Shown {
                        kind: verdict.kind.name,
                        reader: (group, topic),
                        severity: verdict.severity(),
                        is_held: verdict.finding.is_held || !is_read,
                        is_bound: position.expiry().basis != Basis::Exact,
                    });
                }
            }
        }
        poll
    }

    fn note_incidents(&mut self, (group, topic): Reader, position: &PositionFacts, now: Timestamp) {
        for incident @ &Incident { kind, is_certain, at, .. } in &position.incidents {
            for &loss in &incident.losses {
                let place = (topic, loss.partition.index());
                let sighting =
                    self.sightings.entry((group, place, kind, at, loss.before.0)).or_insert_with(|| {
                        let line = format!(
                            "IS TOLD {} on {}: before {}, size {}, certain: {is_certain}",
                            kind.as_str(),
                            super::truth::named(place),
                            loss.before,
                            loss.offsets
                        );
                        self.world.truth.tell(now, Some(group), line);
                        Sighting {
                            group,
                            place,
                            kind,
                            is_certain,
                            first: (now, loss),
                            latest: (now, loss),
                            open_until: None,
                        }
                    });
                sighting.latest =
                    (if loss.offsets == sighting.latest.1.offsets { sighting.latest.0 } else { now }, loss);
                sighting.open_until =
                    (incident.is_open() && !loss.is_over).then_some(now).or(sighting.open_until);
                sighting.is_certain |= is_certain;
            }
        }
    }

    /// The polls that read this commit and its log.
    pub fn readings(
        &self,
        group: usize,
        place: Place,
    ) -> impl DoubleEndedIterator<Item = (&Poll, (i64, i64))> {
        self.polls.iter().filter_map(move |poll| Some((poll, *poll.logs.get(&(group, place))?)))
    }
}
