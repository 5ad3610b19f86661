//! Compares what the exporter said with what happened.

use std::collections::BTreeMap;

use super::kafka::START;
use super::rules::{Excuse, Ruling};
use super::run::{EVENTFUL, Run};
use super::{losses, pages, protection, remedies, warnings};
use crate::domain::spelled::Spelled;

#[derive(Debug, Default)]
pub struct Tally {
    /// For each requirement and kind, how often the exporter was right.
    pub right: BTreeMap<(&'static str, &'static str), u64>,
    pub excused: BTreeMap<(&'static str, Excuse), u64>,
    /// Each with its seed, what was wrong, and the story.
    pub failures: Vec<(u64, String, String)>,
}

impl Tally {
    pub fn check(&mut self, seed: u64) {
        let mut rulings = Vec::new();
        let mut run = Run::play(seed, |world, report, verdict| {
            rulings.extend(
                remedies::follow(world, report, verdict)
                    .map(|(group, ruling)| ("remedy", verdict.kind.name, group, world.kafka.now, ruling)),
            );
        });
        rulings
            .extend(run.writes.drain(..).map(|(kind, group, at, ruling)| ("write", kind, group, at, ruling)));
        for harm in run.world.truth.harms.iter().filter(|harm| harm.at <= START + EVENTFUL) {
            rulings.push(("loss", harm.kind.as_str(), harm.group, harm.at, losses::was_found(&run, harm)));
            rulings.extend(
                protection::saved(&run, harm)
                    .map(|ruling| ("write", "put back", harm.group, harm.at, ruling)),
            );
            rulings.extend(
                warnings::was_announced(&run, harm)
                    .map(|ruling| ("warning", harm.kind.as_str(), harm.group, harm.at, ruling)),
            );
        }
        for sighting in run.sightings.values().filter(|sighting| sighting.is_certain) {
            rulings.push((
                "page",
                sighting.kind.as_str(),
                sighting.group,
                sighting.first.0,
                pages::had_harm(&run, sighting),
            ));
        }
        rulings.extend(
            pages::of_coming_harm(&run)
                .into_iter()
                .map(|(kind, group, at, ruling)| ("page", kind, group, at, ruling)),
        );
        let mut has_failed = false;
        for (requirement, kind, group, at, ruling) in rulings {
            match ruling {
                Ruling::Right => *self.right.entry((requirement, kind)).or_default() += 1,
                Ruling::Excused(excuse) => *self.excused.entry((requirement, excuse)).or_default() += 1,
                Ruling::Wrong(complaint) if !std::mem::replace(&mut has_failed, true) => {
                    let complaint =
                        format!("{requirement} {kind} at {}: {complaint}", crate::words::span(at - START));
                    self.failures.push((seed, complaint, run.world.truth.story(group, at)));
                }
                Ruling::Wrong(_) => {}
            }
        }
    }

    pub fn add(mut self, other: Self) -> Self {
        other.right.into_iter().for_each(|(key, count)| *self.right.entry(key).or_default() += count);
        other.excused.into_iter().for_each(|(key, count)| *self.excused.entry(key).or_default() += count);
        self.failures.extend(other.failures);
        self
    }
}
