//! The log lines that a poll gives rise to: changes in each source's health, and incidents.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::assess::facts::Facts;
use crate::domain::ack::{Ack, Ending};
use crate::domain::incident::{Event, Loss};
use crate::domain::note::Note;
use crate::domain::snapshot::Source;
use crate::domain::snapshot::{Cycle, Generation};
use crate::domain::spelled::Spelled;
use crate::words::utc;

/// A problem whose wording keeps changing is logged no more often than this.
const MIN_LOG_SPACING: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct HealthLog {
    /// The sources that have been up.
    seen: BTreeSet<Source>,
    logged: BTreeMap<Source, (String, Instant)>,
    generation: Option<Generation>,
}

impl HealthLog {
    pub fn update(&mut self, facts: &Facts) {
        for (&source, health) in &facts.sources {
            match &health.problem {
                None => {
                    if self.logged.remove(&source).is_some() | self.seen.insert(source) {
                        tracing::info!(source = source.as_str(), "source is up");
                    }
                }
                // Without metadata the other Kafka sources are down for the same reason.
                Some(problem)
                    if facts.cluster.is_some()
                        || matches!(source, Source::Metadata | Source::Zookeeper | Source::State) =>
                {
                    self.log(source, problem)
                }
                Some(_) => {}
            }
        }
        let oldest = facts.cluster.as_deref().and_then(Cycle::oldest_generation).or(self.generation);
        if oldest != self.generation && oldest.is_some_and(|oldest| oldest <= Generation::V0_10_2) {
            tracing::info!(
                "a broker is older than 0.11; what it cannot tell is absent, as docs/versions.md lists"
            );
        }
        self.generation = oldest;
    }

    fn log(&mut self, source: Source, problem: &str) {
        if self
            .logged
            .get(&source)
            .is_some_and(|(known, at)| known == problem || at.elapsed() < MIN_LOG_SPACING)
        {
            return;
        }
        self.logged.insert(source, (problem.to_owned(), Instant::now()));
        match source {
            Source::Metadata => tracing::warn!(problem, "Kafka is unreachable; trying again at every poll"),
            _ => tracing::warn!(source = source.as_str(), problem, "source is incomplete"),
        }
    }
}

pub fn log_note(note: &Note) {
    match note {
        Note::Acks(acks) => acks.iter().for_each(|ack| log_ack(ack, None, "acknowledged")),
        Note::Revoked(acks) => {
            acks.iter().for_each(|ack| log_ack(ack, None, "an acknowledgement is taken back"))
        }
        Note::Writes(writes) => {
            for write in writes {
                tracing::info!(
                    id = write.id,
                    action = write.action.as_str(),
                    consumergroup = &*write.group.name,
                    partitions = write.changes.len(),
                    "told of a write"
                );
            }
        }
    }
}

pub fn log_ending((ack, ending): &(Ack, Ending)) {
    log_ack(ack, Some(*ending), "an acknowledgement has ended");
}

fn log_ack(ack: &Ack, ending: Option<Ending>, message: &str) {
    tracing::info!(
        id = &*ack.id,
        cover = ack.cover.as_str(),
        kind = ack.cover.kind().map(|kind| &**kind),
        consumergroup = ack.subject.group().map(|key| &*key.name),
        topic = ack.subject.topic().map(|topic| &**topic),
        by = ack.by.as_deref(),
        until = ack.until.map(utc),
        reason = &*ack.reason,
        because = ending.map(Spelled::as_str),
        "{message}"
    );
}

/// One line with all that is needed to undo the harm, in case nothing else is kept.
pub fn log_event(event: &Event) {
    let list = |entries: Vec<String>| entries.join(",");
    match event {
        Event::Opened(key, topic, incident) | Event::Spread(key, topic, incident) => {
            let message =
                if matches!(event, Event::Opened(..)) { "incident" } else { "further partitions are struck" };
            let each =
                |entry: fn(&Loss) -> Option<String>| list(incident.losses.iter().filter_map(entry).collect());
            tracing::warn!(
                kind = incident.kind.as_str(),
                consumergroup = &*key.name,
                storage = key.storage.as_str(),
                topic = &**topic,
                offsets = incident.offsets(),
                certain = incident.is_certain,
                before = each(|loss| Some(format!("{}:{}", loss.partition, loss.before))),
                cut = each(|loss| loss.cut.filter(|cut| cut.is_proven()).map(|cut| format!(
                    "{}:{}{}",
                    loss.partition,
                    if cut.is_exact() { "" } else { "<=" },
                    cut.offset
                ))),
                "{message}"
            );
        }
        Event::Log(at, incident) => {
            tracing::warn!(
                kind = incident.kind.as_str(),
                topic = &*at.topic,
                partition = { at.partition.0 },
                offsets = incident.offsets,
                "incident"
            );
        }
        Event::Vanished(key, topic, commits) => tracing::warn!(
            consumergroup = &*key.name,
            topic = &**topic,
            before =
                list(commits.iter().map(|(partition, offset)| format!("{partition}:{offset}")).collect()),
            "commits are gone or were replaced unseen, and may have expired"
        ),
    }
}
