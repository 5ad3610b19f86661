//! One source cannot be read in full.

use crate::assess::facts::{Facts, SourceHealth};
use crate::domain::snapshot::Source;
use crate::domain::subject::{Severity, Subject};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};

pub const KIND: Kind = Kind {
    name: "partly_blind",
    title: "Partly blind",
    when: "A source is incomplete, once for each `source`",
    runbook: "docs/runbooks/exporter.md#offsetwatchpartlyblind",
    thresholds: &[],
    exit: Exit::Nothing,
    judge: Judge::Cluster(judge),
};

fn judge(facts: &Facts) -> Vec<(Subject, Finding)> {
    let verdict = |(source, health): (&Source, &SourceHealth)| {
        let meaning = format!("What depends on it is absent or only a bound: {}.", health.problem.as_ref()?);
        let finding = Finding::new(
            Severity::Warning,
            meaning,
            "The status page and the log name what is missing. So does:",
        );
        Some((Subject::Source(*source), finding.with_command("offsetwatch doctor")))
    };
    facts.sources.iter().filter(|_| facts.cluster.is_some()).filter_map(verdict).collect()
}
