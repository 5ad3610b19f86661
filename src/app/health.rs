//! The log lines that a poll gives rise to: changes in each source's health, and incidents.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::assess::facts::SourceHealth;
use crate::domain::incident::{Event, Loss};
use crate::domain::snapshot::{Source, Sources};
use crate::domain::spelled::Spelled;
use crate::domain::units::Timestamp;

/// A problem whose wording keeps changing is logged no more often than this.
const MIN_LOG_SPACING: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct HealthLog {
    sources: BTreeMap<Source, SourceHealth>,
    logged: BTreeMap<Source, (String, Instant)>,
}

impl HealthLog {
    pub fn update(&mut self, sources: &Sources, now: Timestamp) -> BTreeMap<Source, SourceHealth> {
        let has_metadata = sources.get(&Source::Metadata).is_some_and(Result::is_ok);
        for (&source, outcome) in sources {
            let health = self.sources.entry(source).or_default();
            health.problem = outcome.clone().err();
            match outcome {
                Ok(()) => {
                    let is_first = health.last_success.replace(now).is_none();
                    if self.logged.remove(&source).is_some() || is_first {
                        tracing::info!(source = source.as_str(), "source is up");
                    }
                }
                // Without metadata the other Kafka sources are down for the same reason.
                Err(problem)
                    if has_metadata
                        || matches!(source, Source::Metadata | Source::Zookeeper | Source::State) =>
                {
                    self.log(source, problem)
                }
                Err(_) => {}
            }
        }
        self.sources.clone()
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
                before = each(|loss| Some(format!("{}:{}", loss.partition, loss.before))),
                cut = each(|loss| loss.cut.map(|cut| format!(
                    "{}:{}{}",
                    loss.partition,
                    if cut.is_exact { "" } else { "<=" },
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
