//! What happened to groups, in order and in words.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::chronicle::Entry;
use super::error::{Fault, HistoryError};
use super::format::{Event, Incident, Step};
use super::segment::{self, Reader};
use crate::domain::names::{GroupName, Storage, TopicName};
use crate::domain::selection::Selection;
use crate::domain::units::Timestamp;
use crate::words::{count, from_seconds, printable, quoted, seconds, some_of, utc};

pub const MAX_LINES: usize = 10_000;

/// This is also the JSON of the API and of the command.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Timeline {
    /// Oldest first.
    pub items: Vec<Line>,
    /// Whether earlier ones were left out.
    pub truncated: bool,
    /// The files that could not be read.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    pub timestamp_seconds: f64,
    /// The same in RFC 3339.
    pub time: String,
    pub group: GroupName,
    pub storage: Storage,
    pub topic: Option<TopicName>,
    pub text: String,
    /// `event` and its fields. They stay loose, so that a command can pass on a newer daemon's.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Line {
    pub fn at(&self) -> Timestamp {
        from_seconds(self.timestamp_seconds)
    }
}

/// The latest entries from `since` on, up to `limit`. Those of a whole group pass any choice of topics.
pub fn read(
    directory: &Path,
    selection: &Selection,
    since: Timestamp,
    limit: usize,
) -> Result<Timeline, HistoryError> {
    let segments = segment::list(directory)?;
    if segments.is_empty() {
        return Err(HistoryError::Empty(directory.into()));
    }
    let (mut timeline, mut entries) = (Timeline::default(), Vec::new());
    for segment in segments.iter().rev().filter(|segment| segment.end() > since) {
        let mut earlier = Vec::new();
        let outcome = segment.read(|reader| gather(reader, selection, since, limit + 1, &mut earlier));
        timeline
            .warnings
            .extend(outcome.err().map(|error| format!("entries are missing, because of {error}")));
        entries.splice(..0, earlier);
        if entries.len() > limit {
            break;
        }
    }
    entries.sort_by_key(|entry| entry.at);
    // After `kill -9`, a process can tell again what the one before it had not yet saved as told.
    entries.dedup();
    timeline.truncated = entries.len() > limit;
    timeline.items = entries.drain(entries.len().saturating_sub(limit)..).map(line).collect();
    Ok(timeline)
}

pub(super) fn gather(
    reader: &Reader,
    selection: &Selection,
    since: Timestamp,
    limit: usize,
    entries: &mut Vec<Entry>,
) -> Result<(), Fault> {
    let mut query = reader
        .0
        .prepare("SELECT at, topic, event FROM entries WHERE series = ? AND at >= ? ORDER BY rowid")?;
    for (group, series) in reader.groups(selection)? {
        for row in query.query_map([series, since.0], |row| row.try_into())? {
            let (at, topic, event): (i64, Option<String>, String) = row?;
            if topic.as_ref().is_none_or(|topic| selection.has_topic(topic)) {
                let (topic, event) = (topic.as_deref().map(Into::into), serde_json::from_str(&event));
                entries.push(Entry {
                    at: Timestamp(at),
                    group: group.clone(),
                    topic,
                    event: event.map_err(Fault::damaged)?,
                });
            }
        }
        if entries.len() > 2 * limit {
            entries.sort_by_key(|entry| entry.at);
            entries.drain(..entries.len() - limit);
        }
    }
    Ok(())
}

fn line(Entry { at, group, topic, event }: Entry) -> Line {
    Line {
        timestamp_seconds: seconds(at),
        time: utc(at),
        group: group.name,
        storage: group.storage,
        topic,
        text: text(&event),
        details: serde_json::to_value(event).and_then(serde_json::from_value).unwrap_or_default(),
    }
}

fn text(event: &Event) -> String {
    let members = |number: usize| count(number as i64, "member");
    let incident = |what: &str, Incident { kind, certain, offsets, partitions }: &Incident| {
        let doubt = if *certain { "" } else { "perhaps " };
        format!("Incident {what}: {doubt}{kind}, {}; {}", count(*offsets, "offset"), steps(partitions))
    };
    match event {
        Event::Seen { members: None } => "Watching began".into(),
        Event::Seen { members: Some(number) } => format!("Watching began, with {}", members(*number)),
        Event::Members { from, to } if from < to => format!("{} came, which makes {to}", members(to - from)),
        Event::Members { from, to } => format!("{} went, which leaves {to}", members(from - to)),
        Event::Gone => "The group is gone".into(),
        Event::Verdict { kind, severity } => format!("Verdict: {kind}, {severity}"),
        Event::VerdictEnded { kind } => format!("Verdict ended: {kind}"),
        Event::IncidentOpened(one) => incident("opened", one),
        Event::IncidentSpread(one) => incident("spread", one),
        Event::IncidentClosed(one) => incident("closed", one),
        Event::Acknowledged { id, cover, kind, reason, by, until } => {
            let until = until.as_ref().map(|until| format!(", until {until}")).unwrap_or_default();
            let kind = kind.as_ref().map(|kind| format!(" {kind}")).unwrap_or_default();
            let by = by.as_ref().map(|by| format!(", by {by}")).unwrap_or_default();
            printable(&format!("Acknowledgement {id}: {cover}{kind}{until}{by}: {reason}"))
        }
        Event::AckEnded { id, because } => printable(&format!("Acknowledgement {id} ended: {because}")),
        Event::Wrote { action, id, partitions } => {
            format!("Write {}: {action}; {}", quoted(id), steps(partitions))
        }
    }
}

fn steps(steps: &[Step]) -> String {
    let offset = |offset: Option<i64>| offset.map_or("no commit".into(), |offset| offset.to_string());
    some_of(steps.iter().map(|Step { partition, before, after }| match before == after {
        true => format!("partition {partition} at {}", offset(*after)),
        false => format!("partition {partition} from {} to {}", offset(*before), offset(*after)),
    }))
}
