//! Holds the model to account: `tests/e2e/stories.rs` runs these stories on real brokers.

#[path = "../../tests/stories/script.rs"]
mod script;

use script::{Step, Story};

use super::coordinator::{Coordinator, GroupType};
use super::exporter::settings;
use super::exporter::{Exporter, Surroundings};
use super::kafka::Kafka;
use super::log::Limits;
use crate::assess::facts::PositionFacts;
use crate::domain::policy::PolicyRule;
use crate::domain::snapshot::Generation;
use crate::domain::spelled::Spelled;
use crate::domain::subject::Severity;
use crate::domain::units::Span;
use crate::verdict::report::Report;

const INTERVAL: Span = Span(500);
/// How many polls an expectation may take to come true.
const PATIENCE: usize = 40;

impl Surroundings for Kafka {
    fn kafka(&self) -> &Kafka {
        self
    }
}

struct Stage {
    kafka: Kafka,
    exporter: Exporter,
    is_polling: bool,
    report: Report,
}

impl Stage {
    fn pass(&mut self, polls: usize) {
        for _ in 0..polls {
            let now = self.kafka.now + INTERVAL;
            self.kafka.now = now;
            self.kafka.coordinator.sweep(now);
            if self.is_polling {
                self.report = self.exporter.poll(&mut self.kafka);
            }
        }
    }

    fn positions(&self) -> impl Iterator<Item = &PositionFacts> {
        self.report
            .facts
            .groups
            .iter()
            .flat_map(|group| &group.topics)
            .filter(|position| &*position.topic == "t")
    }

    /// What the exporter shows, in the form of the expectation.
    fn shown(&self, expected: &Step) -> Step {
        if matches!(expected, Step::Verdicts(_)) {
            let verdicts = self.report.verdicts.iter().filter(|verdict| {
                verdict.subject.group().is_some()
                    && verdict.severity() > Severity::Notice
                    && verdict.kind.name != "unreadable"
            });
            let mut shown: Vec<_> = verdicts
                .map(|one| script::Verdict {
                    kind: one.kind.name.into(),
                    severity: one.severity().as_str().into(),
                })
                .collect();
            shown.sort();
            return Step::Verdicts(shown);
        }
        let mut incidents: Vec<_> = self
            .positions()
            .flat_map(|position| position.incidents.iter().map(move |one| (position, one)))
            .collect();
        incidents.sort_by_key(|(_, incident)| (incident.at, incident.kind.as_str()));
        let shown = incidents.into_iter().map(|(position, incident)| script::Incident {
            kind: incident.kind.as_str().into(),
            size: incident.offsets(),
            resume: position.resume(&incident.losses[0]).0.0,
            is_open: incident.is_open(),
        });
        Step::Incidents(shown.collect())
    }

    fn act(&mut self, step: &Step) {
        self.kafka.now = self.kafka.now + Span(10);
        let (now, kafka) = (self.kafka.now, &mut self.kafka);
        match *step {
            Step::Topic { partitions, ref settings } => {
                let setting = |key, default| {
                    settings
                        .iter()
                        .find(|(name, _)| name == key)
                        .map_or(default, |(_, value)| Span(value.parse().unwrap()))
                };
                let retention =
                    Some(setting("retention.ms", Span::hours(168))).filter(|span| *span >= Span::ZERO);
                let limits = Limits {
                    retention,
                    bytes: None,
                    segment: setting("segment.ms", Span::hours(168)),
                    is_compacted: false,
                };
                [partitions, 1].into_iter().for_each(|partitions| kafka.create_topic(partitions, limits));
            }
            Step::Grow { partitions } => kafka.topics[0].logs.resize_with(partitions, Default::default),
            Step::Write { partition, count, age } => {
                let (timestamp, limits) =
                    (age.map(|age| now - Span::seconds(age.into())), kafka.topics[0].limits);
                kafka.log_mut((0, partition as usize)).append(count as i64, timestamp, true, now, limits);
            }
            Step::Purge { partition, offset } => kafka.log_mut((0, partition as usize)).delete_before(offset),
            Step::Recreate => kafka.recreate(0),
            Step::Join => kafka.coordinator.join(0, GroupType::Classic, vec![0], now),
            Step::JoinOther => kafka.coordinator.join(0, GroupType::Classic, vec![1], now),
            Step::Leave => kafka.coordinator.leave(0, now),
            Step::Commit { partition, offset } => {
                kafka.coordinator.commit(0, (0, partition as usize), (offset, None), None, now)
            }
            Step::DeleteGroup => _ = kafka.coordinator.delete(0, |_| true, now),
            Step::Expire => {
                while !self.kafka.coordinator.groups[0].commits.is_empty() {
                    self.pass(1);
                }
            }
            Step::Polls => self.pass(3),
            Step::Wait { seconds } => self.pass(2 * seconds as usize),
            Step::Pause => self.is_polling = false,
            Step::Stop => {
                self.exporter.restart(true, true);
                self.is_polling = false;
            }
            Step::Resume | Step::Start => self.is_polling = true,
            Step::Incidents(_) | Step::Verdicts(_) => {}
        }
    }
}

fn play(name: &str, story: &Story) {
    let retention = if story.expires() { Span::minutes(1) } else { Span::hours(168) };
    let stall_after = story.stall_after.map(|seconds| Span::seconds(seconds.into()));
    let mut stage = Stage {
        kafka: Kafka::new(Coordinator::new(Generation::Current, retention), Span::seconds(1)),
        exporter: Exporter::new(
            settings(INTERVAL, PolicyRule { stall_after, ..PolicyRule::default() }),
            true,
        ),
        is_polling: true,
        report: Report::default(),
    };
    stage.pass(1);
    for (line, step) in &story.steps {
        stage.act(step);
        if let Step::Incidents(_) | Step::Verdicts(_) = step {
            (0..PATIENCE).any(|_| {
                stage.pass(1);
                stage.shown(step) == *step
            });
            stage.pass(2);
            assert_eq!(stage.shown(step), *step, "{name}, line {line}");
        }
    }
}

#[test]
fn the_model_ends_each_story_as_real_brokers_do() {
    let stories = script::all();
    assert!(stories.len() >= 10);
    stories.iter().for_each(|(name, story)| play(name, story));
}
