//! Harm that is done, and settings that invite it.

use super::risk::{TOPIC, each_position, put_position};
use crate::assess::facts::{PositionFacts, ResetCost};
use crate::domain::hazard::{Hazard, Site};
use crate::domain::incident::{Incident, IncidentKind};
use crate::domain::spelled::Spelled;
use crate::metrics::catalogue::{Family, View};
use crate::metrics::metric::Kind;
use crate::metrics::writer::{Label, Samples, Value};

const INCIDENT: &[&str] = &["consumergroup", "storage?", "topic", "kind"];

pub const FAMILIES: &[Family] = &[
    Family::gauge("kafka_consumergroup_incident_open", INCIDENT, "1 until the incident is repaired or the consumer has moved past it, then 0. Of several of one kind, these series show the largest open one, or else the newest.", |view, out| {
        each_incident(view, out, Incident::is_open);
    })
    .for_alerts()
    .lasting(),
    Family::gauge("kafka_consumergroup_incident_timestamp_seconds", INCIDENT, "When the incident was noticed.", |view, out| {
        each_incident(view, out, |incident| incident.at);
    })
    .for_alerts()
    .lasting(),
    Family::gauge("kafka_consumergroup_incident_offsets", INCIDENT, "The offsets that the incident would replay, or that were lost, cut or jumped.", |view, out| {
        each_incident(view, out, Incident::offsets);
    })
    .for_alerts()
    .lasting(),
    Family::gauge(
        "kafka_consumergroup_reset_replay_offsets",
        TOPIC,
        "Offsets that a reset to earliest would replay. From the saved offsets after a loss, and the last known ones during an outage.",
        |view, out| each_position(view, out, |position| Some(reset_cost(view, position)?.replay)),
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "kafka_consumergroup_reset_skip_offsets",
        TOPIC,
        "Offsets that a reset to latest would skip. From the saved offsets after a loss, and the last known ones during an outage.",
        |view, out| each_position(view, out, |position| Some(reset_cost(view, position)?.skip)),
    )
    .for_alerts()
    .lasting(),
    Family::gauge(
        "kafka_topic_partition_incident_timestamp_seconds",
        &["partition", "topic", "kind"],
        "When the log was found truncated, led by a replica that was out of sync, or recreated. Kept for 24 hours.",
        |view, out| {
            for (at, incident) in &view.facts.log_incidents {
                out.put(&[at.partition.into(), (&at.topic).into(), incident.kind.as_str().into()], incident.at);
            }
        },
    )
    .for_alerts()
    .lasting(),
    Family::gauge("offsetwatch_incidents_total", &["kind"], "Group incidents opened since the start.", |view, out| {
        for kind in IncidentKind::ALL {
            out.put(&[kind.as_str().into()], view.facts.incident_totals.get(kind).copied().unwrap_or(0));
        }
    })
    .for_alerts()
    .of_kind(Kind::Counter)
    .lasting(),
    Family::gauge("kafka_config_hazard", &["check", "topic?", "id?"], "1 for each setting that makes a loss likely.", |view, out| {
        for Hazard { check, site, .. } in &view.facts.hazards {
            let (topic, broker) = match site {
                Site::Topic(topic) => (topic.into(), Label::Absent),
                Site::Broker(id) => (Label::Absent, (*id).into()),
            };
            out.put(&[check.as_str().into(), topic, broker], true);
        }
    })
    .for_alerts(),
];

fn reset_cost(view: &View<'_>, position: &PositionFacts) -> Option<ResetCost> {
    position.reset.filter(|_| view.shows(!position.incidents.is_empty()))
}

fn each_incident<V: Into<Value>>(view: &View<'_>, out: &mut Samples<'_>, value: impl Fn(&Incident) -> V) {
    for (group, position) in view.positions() {
        for kind in IncidentKind::ALL.iter().filter(|_| !position.incidents.is_empty()) {
            // One series has to stand for them all: the largest that is open, or else the newest.
            let of_kind = position.incidents.iter().filter(|incident| incident.kind == *kind);
            let Some(incident) =
                of_kind.max_by_key(|incident| incident.is_open().then(|| incident.offsets()))
            else {
                continue;
            };
            put_position(out, group, position, &[incident.kind.as_str().into()], Some(value(incident)));
        }
    }
}
