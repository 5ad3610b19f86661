//! All that `check` says, whether it has looked for itself or a daemon has.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{check, downtime};
use crate::assess::facts::Facts;
use crate::domain::selection::Selection;
use crate::domain::snapshot::Source;
use crate::domain::spelled::Spelled;
use crate::verdict::report::Report;
use crate::words::quoted;

/// One cluster, narrowed to what was asked.
pub struct Seen {
    pub cluster: Option<String>,
    pub report: Arc<Report>,
    pub has_history: bool,
    /// Why the report may not be the whole truth.
    pub doubts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub exit_code: u8,
    pub text: String,
    pub json: Value,
}

pub fn answer(selection: &Selection, downtime: Option<Duration>, clusters: Vec<Seen>) -> Answer {
    let (mut worst, mut text, mut results, is_alone) = (None, String::new(), Vec::new(), clusters.len() == 1);
    for Seen { cluster, report, has_history, doubts: mut unknowns } in clusters {
        let (facts, name) = (&report.facts, cluster.as_deref());
        unknowns.extend(blind_spots(facts, &[Source::Metadata, Source::Groups, Source::Zookeeper]));
        // With several clusters, a name need not be on each.
        if is_alone && unknowns.is_empty() {
            unknowns = missing_names(selection, facts);
        }
        let outcome = match downtime {
            Some(downtime) => {
                downtime::answer(facts, name, &unknowns, downtime.into(), !selection.groups.is_empty())
            }
            None => check::risks(&report, name, &unknowns, has_history),
        };
        worst = worst.max(outcome.worst);
        text += &name.map(|name| format!("Cluster {}\n", quoted(name))).unwrap_or_default();
        text += &outcome.text;
        results.push(outcome.json);
    }
    let json = json!({ "status": check::status(worst), "clusters": Value::Array(results) });
    Answer { exit_code: check::exit_code(worst), text, json }
}

pub fn blind_spots(facts: &Facts, sources: &[Source]) -> Vec<String> {
    // Without metadata, the groups are unread for the same reason.
    let telling = sources.iter().filter(|source| **source != Source::Groups || facts.cluster.is_some());
    telling
        .filter_map(|source| {
            Some(format!("{}: {}", source.as_str(), facts.sources.get(source)?.problem.as_ref()?))
        })
        .collect()
}

pub fn missing_names(Selection { groups, topics, .. }: &Selection, facts: &Facts) -> Vec<String> {
    let groups = groups
        .iter()
        .filter(|name| facts.groups.iter().all(|group| *group.key.name != **name))
        .map(|name| ("group", name));
    // A shard has every topic's name, though it reports on only some.
    let is_known = |name: &str| {
        facts.cluster.iter().any(|cycle| cycle.topics.get(name).is_some_and(|topic| topic.selected))
    };
    let topics = topics.iter().filter(|name| !is_known(name)).map(|name| ("topic", name));
    groups
        .chain(topics)
        .map(|(kind, name)| format!("there is no {kind} {}, or an ACL hides it", quoted(name)))
        .collect()
}
