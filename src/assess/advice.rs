//! What a concern means, and the next thing to do about it.

use serde_json::{Value, json};

use crate::assess::concern::{Concern, GroupRisk, Trouble};
use crate::assess::facts::{Cause, ResetCost};
use crate::assess::hazard::{Hazard, Subject};
use crate::domain::expiry::{Basis, Expiry, Rule};
use crate::domain::incident::IncidentKind;
use crate::domain::names::{GroupKey, Storage};
use crate::domain::spelled::Spelled;
use crate::domain::units::{BrokerId, Timestamp};
use crate::words::{count, number, quoted, span, utc};

/// JSON gives times as the metrics do.
pub fn seconds(time: Timestamp) -> f64 {
    time.0 as f64 / 1000.0
}

pub fn rule(rule: Rule) -> &'static str {
    match rule {
        Rule::None => "No expiry clock runs for these offsets.",
        Rule::EmptySince => "The group has no members, and the clock runs from when the last one left.",
        Rule::LastCommit => "The clock runs from each partition's last commit.",
        Rule::Unsubscribed => {
            "No member subscribes to this topic, so the clock runs from each partition's last commit."
        }
        Rule::Explicit => {
            "Each commit carries its own expiry time, which raising the retention does not move."
        }
    }
}

pub fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::Exact => "That time is exact.",
        Basis::LowerBound => "It may be later, but not sooner.",
        Basis::UpperBound => "It may be sooner.",
        Basis::Unknown => "The deadline is unknown.",
    }
}

pub fn incident(kind: IncidentKind, offsets: i64) -> String {
    let offsets = count(offsets, "offset");
    match kind {
        IncidentKind::Expired => format!("Its offsets expired, {offsets} into the log."),
        IncidentKind::Overtaken => format!("Retention deleted {offsets} that it had not read."),
        IncidentKind::BeyondEnd | IncidentKind::Diverged => {
            format!("The log was cut {offsets} below its commit.")
        }
        IncidentKind::Rewound => format!("It jumped back by {offsets}."),
        IncidentKind::Skipped => format!("It jumped ahead by {offsets}."),
    }
}

pub fn reset(cost: ResetCost) -> String {
    format!(
        "A reset to earliest replays {}; one to latest skips {}.",
        count(cost.replay, "offset"),
        number(cost.skip)
    )
}

fn brokers(ids: &[BrokerId]) -> String {
    ids.iter().map(BrokerId::to_string).collect::<Vec<_>>().join(" or ")
}

impl Hazard {
    pub fn subject(&self) -> String {
        match &self.subject {
            Subject::Topic(topic) => format!("topic {}", quoted(topic)),
            Subject::Broker(id) => format!("broker {id}"),
        }
    }

    pub fn to_json(&self, cluster: Option<&str>) -> Value {
        let (reason, fix) = self.check.reason_and_fix();
        let (topic, broker) = match &self.subject {
            Subject::Topic(topic) => (Some(topic), None),
            Subject::Broker(id) => (None, Some(id)),
        };
        json!({ "cluster": cluster, "check": self.check, "topic": topic, "broker": broker, "reason": reason, "fix": fix })
    }
}

impl Concern {
    pub fn group(&self) -> Option<(&GroupKey, &str)> {
        match &self.trouble {
            Trouble::Group { key, topic, .. } => Some((key, topic)),
            _ => None,
        }
    }

    /// A name for programs, and one for people.
    pub fn kind(&self) -> (&'static str, &'static str) {
        match &self.trouble {
            Trouble::Offline { every_broker: true, .. } => ("offline", "No broker answers"),
            Trouble::Offline { .. } => ("offline", "Partitions offline"),
            Trouble::UnderMinIsr { .. } => ("under_min_isr", "Under min ISR"),
            Trouble::Group { risk, .. } => match risk {
                GroupRisk::Lost(_) => ("incident", "Lost its place"),
                GroupRisk::Expiring(_) => ("expiry", "Offsets expire"),
                GroupRisk::Overtaking { .. } => ("retention", "Retention overtakes"),
                GroupRisk::Stalled { .. } => ("stalled", "Stalled"),
                GroupRisk::Unreadable { .. } => ("unreadable", "Cannot tell"),
            },
        }
    }

    pub fn meaning(&self) -> String {
        let (risk, cost) = match &self.trouble {
            Trouble::Offline { partitions, every_broker: true, .. } => {
                return format!("{} may be offline.", count(*partitions as i64, "partition"));
            }
            Trouble::Offline { partitions, .. } => {
                return format!("No leader for {}.", count(*partitions as i64, "partition"));
            }
            Trouble::UnderMinIsr { partitions } => {
                return format!(
                    "Writes with acks=all are refused on {}.",
                    count(*partitions as i64, "partition")
                );
            }
            Trouble::Group { risk, reset, .. } => (risk, reset.map(self::reset).unwrap_or_default()),
        };
        let time = self.at.map(utc).unwrap_or_default();
        let text = match risk {
            GroupRisk::Lost(all) => format!(
                "{} {cost}",
                all.iter().map(|(kind, offsets)| incident(*kind, *offsets)).collect::<Vec<_>>().join(" ")
            ),
            GroupRisk::Expiring(Expiry { basis: sure, .. }) => {
                format!("The broker may delete its offsets from {time}. {} {cost}", basis(*sure))
            }
            GroupRisk::Overtaking { cause: Cause::Size, bytes: Some(bytes @ 1..) } => {
                format!(
                    "About {} more, and size retention may delete records that it has not read.",
                    count(*bytes, "byte")
                )
            }
            GroupRisk::Overtaking { cause: Cause::Size, .. } => {
                "Size retention may delete records that it has not read, at any moment.".into()
            }
            GroupRisk::Overtaking { .. } => {
                format!("Retention may delete its oldest unread record from {time}.")
            }
            GroupRisk::Stalled { window } => format!(
                "It has members and unread records, but a commit has not moved for {}.",
                span(*window)
            ),
            GroupRisk::Unreadable { what, reason: Some(reason) } => {
                format!("Its {what} is unknown: {}.", reason.explain())
            }
            GroupRisk::Unreadable { what, reason: None } => format!("Its {what} is unknown."),
        };
        text.trim_end().into()
    }

    /// The next step, and a command for it where there is one.
    pub fn action(&self, cluster: Option<&str>) -> (String, Option<String>) {
        let (key, topic, risk) = match &self.trouble {
            Trouble::Offline { start_first, wait_for, .. } => {
                return (safe_start(start_first, wait_for), None);
            }
            Trouble::UnderMinIsr { .. } => {
                return ("Bring the missing replicas back, and stop no other broker.".into(), None);
            }
            Trouble::Group { key, topic, risk, .. } => (key, topic, risk),
        };
        let offsets = |options: &str| {
            let cluster = cluster.map(|name| format!(" --cluster={}", quoted(name))).unwrap_or_default();
            let format = if key.storage == Storage::Zookeeper { " --format=zkcli" } else { "" };
            Some(format!(
                "offsetwatch offsets{options} --group={} --topic={}{cluster}{format}",
                quoted(&key.name),
                quoted(topic)
            ))
        };
        let (text, command) = match risk {
            GroupRisk::Lost(all) if all.iter().all(|(kind, _)| *kind == IncidentKind::Overtaken) => (
                "Those records are gone. Raise the topic's retention, and resume from the oldest that is left:",
                offsets(" --before-incident"),
            ),
            GroupRisk::Lost(_) => (
                "Stop the group's consumers, then reset the group to the output of:",
                offsets(" --before-incident"),
            ),
            GroupRisk::Expiring(expiry) => (renewal(expiry.rule), offsets("")),
            GroupRisk::Overtaking { cause: Cause::Size, .. } => {
                ("Raise the topic's retention.bytes now, then get the consumer going.", None)
            }
            GroupRisk::Overtaking { .. } => {
                ("Raise the topic's retention.ms now, then get the consumer going.", None)
            }
            GroupRisk::Stalled { .. } => ("Read the log of the member that owns the partition.", None),
            GroupRisk::Unreadable { .. } => ("Find what is missing:", Some("offsetwatch doctor".into())),
        };
        (text.into(), command)
    }

    pub fn to_json(&self, cluster: Option<&str>) -> Value {
        let (action, command) = self.action(cluster);
        let start_first =
            if let Trouble::Offline { start_first, .. } = &self.trouble { Some(start_first) } else { None };
        json!({
            "cluster": cluster,
            "severity": self.severity.as_str(),
            "kind": self.kind().0,
            "group": self.group().map(|(key, _)| &key.name),
            "storage": self.group().map(|(key, _)| key.storage),
            "topic": self.group().map(|(_, topic)| topic),
            "timestamp_seconds": self.at.map(seconds),
            "meaning": self.meaning(),
            "action": action,
            "command": command,
            "start_first": start_first,
        })
    }
}

/// The obvious remedy, committing again, does not save an empty classic group. Over an explicit
/// deadline it brings back the group's own, which may have passed.
fn renewal(rule: Rule) -> &'static str {
    match rule {
        Rule::EmptySince => {
            "Start all of the group's consumers, if only for a moment. They must subscribe to every topic that it has offsets in: one that is left out can lose them at once. Committing again does not help. Save the offsets first:"
        }
        Rule::Unsubscribed => {
            "Subscribe to the topic again, or let the offsets go if that is intended. To save them:"
        }
        Rule::Explicit => {
            "Join the group for a moment, subscribed to every topic that it has offsets in, and only then commit the same offsets again. The commit alone can delete them at once. Save them first:"
        }
        Rule::None | Rule::LastCommit => {
            "Commit the same offsets again; joining without a commit may not help. Save them first:"
        }
    }
}

fn safe_start(start_first: &[BrokerId], wait_for: &[Vec<BrokerId>]) -> String {
    const SHOWN: usize = 6;
    match (start_first, wait_for) {
        (_, []) => {
            "The last ISR is unknown. Start the broker that stopped last, and force no election.".into()
        }
        ([], sets) => {
            let more = if sets.len() > SHOWN { "; and more" } else { "" };
            let sets: Vec<String> = sets.iter().take(SHOWN).map(|set| brokers(set)).collect();
            format!(
                "No one broker was in sync everywhere. Keep unclean election off until these are up: broker {}{more}.",
                sets.join("; ")
            )
        }
        (ids, _) => format!(
            "Start broker {} first. Any other was out of sync, and would lose records if it came to lead.",
            brokers(ids)
        ),
    }
}
