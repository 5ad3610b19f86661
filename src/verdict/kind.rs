//! What a kind of verdict consists of, and what it is given to judge.

use std::collections::{BTreeMap, BTreeSet};

use crate::assess::facts::{Facts, GroupFacts, PositionFacts};
use crate::domain::names::Storage;
use crate::domain::policy::Policy;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::Timestamp;
use crate::settings::tools::ToolAccess;
use crate::store::Latch;
use crate::verdict::finding::Finding;
use crate::verdict::threshold::Threshold;
use crate::words::quoted;

#[derive(Debug)]
pub struct Kind {
    /// For programs: the `kind` of the series and of the JSON.
    pub name: &'static str,
    /// For people.
    pub title: &'static str,
    /// The condition, for the reference and the status page.
    pub when: &'static str,
    pub runbook: &'static str,
    pub thresholds: &'static [Threshold],
    pub exit: Exit,
    pub judge: Judge,
}

/// What a verdict does to the exit code of `check`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    BySeverity,
    AsUnknown,
    Nothing,
}

#[derive(Debug)]
pub enum Judge {
    /// A group that never pages, and a topic that a group has dropped, make it a notice.
    Position(fn(&Case<'_>) -> Option<Finding>),
    /// The same, but it is about topics that were dropped.
    DroppedPosition(fn(&Case<'_>) -> Option<Finding>),
    /// It is also given its verdict of the last cycle.
    Group(fn(&GroupFacts, Option<&Latch>) -> Option<Finding>),
    Cluster(fn(&Facts) -> Vec<(Subject, Finding)>),
}

/// One position, before one kind.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub facts: &'a Facts,
    pub group: &'a GroupFacts,
    pub position: &'a PositionFacts,
    /// The cluster's name.
    pub cluster: Option<&'a str>,
    pub tools: &'a ToolAccess,
    /// The kind's verdicts of the last cycle.
    pub latches: Option<&'a BTreeMap<Subject, Latch>>,
    /// The verdicts of earlier kinds that are acknowledged in this cycle.
    pub acknowledged: &'a BTreeSet<(&'static str, Subject)>,
}

impl Case<'_> {
    pub fn now(&self) -> Timestamp {
        self.facts.at
    }

    pub fn policy(&self) -> &Policy {
        &self.group.policy
    }

    pub fn subject(&self) -> Subject {
        Subject::Position(self.group.key.clone(), self.position.topic.clone())
    }

    /// Such a verdict pages nobody, so it cannot stand in for another.
    pub fn is_acknowledged(&self, kind: &Kind) -> bool {
        self.acknowledged.contains(&(kind.name, self.subject()))
    }

    /// The last cycle's page, for a kind whose facts cannot be read now. It ends once they can.
    pub fn held(&self, action: &'static str) -> Option<Finding> {
        let latch =
            self.latches?.get(&self.subject()).filter(|latch| latch.severity == Severity::Critical)?;
        let finding = Finding::new(latch.severity, "That was so when it could last be seen.", action);
        Some(Finding { deadline: latch.deadline, is_held: true, ..finding })
    }

    /// `offsetwatch ack` for the position.
    pub fn ack_command(&self) -> String {
        self.command("ack", &format!(" --topic={} --for=1d --reason=TEXT", quoted(&self.position.topic)))
    }

    /// A command for the whole group.
    pub fn command(&self, name: &str, options: &str) -> String {
        let cluster = self.cluster.map(|name| format!(" --cluster={}", quoted(name))).unwrap_or_default();
        format!("offsetwatch {name} --group={}{cluster}{options}", quoted(&self.group.key.name))
    }

    pub fn offsets_command(&self) -> String {
        self.command(
            "offsets",
            if self.group.key.storage == Storage::Zookeeper { " --format=zkcli" } else { "" },
        )
    }
}
