//! The outcome of one cycle. Metrics, pages and commands only show it.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Value, json};

use super::kind::Kind;
use crate::assess::facts::Facts;
use crate::domain::ack::{Ack, Ending};
use crate::domain::note::Note;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::Timestamp;
use crate::verdict::finding::Finding;
use crate::verdict::kind::Exit;
use crate::words::seconds;

#[derive(Debug, Default)]
pub struct Report {
    pub facts: Facts,
    /// The worst first.
    pub verdicts: Vec<Verdict>,
    /// Those in force, whether or not they cover a verdict now.
    pub acks: Vec<Ack>,
    /// Those that this cycle has ended.
    pub ended_acks: Vec<(Ack, Ending)>,
    /// What this cycle was told.
    pub notes: Vec<Note>,
}

/// Something that a person should know.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub kind: &'static Kind,
    pub subject: Subject,
    pub team: Option<Arc<str>>,
    pub since: Timestamp,
    pub finding: Finding,
    /// It is then a notice.
    pub acknowledged: Option<Box<Acknowledged>>,
}

#[derive(Clone, Debug)]
pub struct Acknowledged {
    pub ack: Ack,
    /// What the verdict would have without it.
    pub severity: Severity,
}

impl Verdict {
    pub fn severity(&self) -> Severity {
        self.finding.severity
    }

    /// When the harm may come, or when it came.
    pub fn at(&self) -> Option<Timestamp> {
        self.finding.deadline.or(self.finding.struck_at)
    }

    /// Sorts the worst first; among equals, consumers' troubles before tickets, and then the soonest.
    pub fn rank(&self, now: Timestamp) -> impl Ord + use<> {
        (Reverse(self.severity()), self.kind.exit == Exit::Nothing, self.at().unwrap_or(now))
    }

    pub fn to_json(&self, cluster: Option<&str>) -> Value {
        let Self { kind, subject, finding, .. } = self;
        json!({
            "cluster": cluster,
            "severity": finding.severity,
            "kind": kind.name,
            "title": kind.title,
            "group": subject.group().map(|key| &key.name),
            "storage": subject.group().map(|key| key.storage),
            "topic": subject.topic(),
            "check": subject.check(),
            "source": subject.source(),
            "timestamp_seconds": self.at().map(seconds),
            "since_timestamp_seconds": seconds(self.since),
            "deadline_timestamp_seconds": finding.deadline.map(seconds),
            "meaning": finding.meaning,
            "action": finding.action,
            "command": finding.command,
            "runbook": kind.runbook,
            "start_first": finding.start_first,
            "acknowledged": self.acknowledged.as_deref().map(|Acknowledged { ack, severity }| json!({
                "id": ack.id,
                "severity": severity,
                "reason": ack.reason,
                "by": ack.by,
                "timestamp_seconds": seconds(ack.given_at),
                "until_timestamp_seconds": ack.until.map(seconds),
            })),
        })
    }
}
