//! What `offsets` prints: text that Kafka's tool, or ZooKeeper's shell, reads back.

use std::collections::BTreeMap;

use super::OffsetsFormat;
use crate::assess::facts::{GroupReport, PositionReport, Report};
use crate::domain::incident::Loss;
use crate::domain::names::Storage;
use crate::domain::units::{Offset, PartitionId};
use crate::words::{quoted, relative};

#[derive(Default)]
pub struct Listing {
    pub text: String,
    pub warnings: Vec<String>,
    /// What is missing from `text`, which is then not the whole.
    pub errors: Vec<String>,
}

pub struct Request<'a> {
    pub format: OffsetsFormat,
    pub before_incident: bool,
    /// Kafka's tool wants no group column when it is given one group.
    pub one_group: bool,
    pub chroot: &'a str,
}

pub fn list(report: &Report, request: &Request<'_>) -> Listing {
    let (storage, other_format) = match request.format {
        OffsetsFormat::Csv => (Storage::Kafka, "in ZooKeeper; use --format=zkcli"),
        OffsetsFormat::Zkcli => (Storage::Zookeeper, "in Kafka; use --format=csv"),
    };
    let mut listing = Listing::default();
    for group in report.groups.iter().filter(|group| group.key.storage == storage) {
        if let Some(reason) = group.unreadable.filter(|_| !request.before_incident && group.topics.is_empty())
        {
            listing.errors.push(format!("group {}: {}", quoted(&group.key.name), reason.explain()));
        }
        for position in &group.topics {
            let place = format!("group {}, topic {}", quoted(&group.key.name), quoted(&position.topic));
            let offsets = match request.before_incident {
                true => before_incident(report, position, &place, &mut listing.warnings),
                false => current(position, &place, &mut listing.errors),
            };
            let lines: Option<String> = offsets
                .into_iter()
                .map(|(partition, offset)| line(request, group, &position.topic, partition, offset))
                .collect();
            match lines {
                Some(lines) => listing.text += &lines,
                None => listing
                    .errors
                    .push(format!("{place}: the tool that reads this format cannot take that name")),
            }
        }
    }
    if report.groups.iter().any(|group| group.key.storage != storage) {
        listing.warnings.push(format!("left out: offsets held {other_format}"));
    }
    if listing.text.is_empty() && listing.errors.is_empty() {
        let missing = if request.before_incident {
            "no incident is known; is --state.dir the daemon's?"
        } else {
            "there are no offsets to print"
        };
        listing.errors.push(missing.into());
    } else if storage == Storage::Zookeeper && !request.chroot.is_empty() {
        listing.warnings.push("the paths include the chroot, so connect the shell without one".into());
    }
    listing
}

fn current(position: &PositionReport, place: &str, errors: &mut Vec<String>) -> Vec<(PartitionId, Offset)> {
    let offsets: Result<_, _> = position
        .partitions
        .iter()
        .map(|partition| partition.commit.map(|commit| (partition.partition, commit)))
        .collect();
    offsets.unwrap_or_else(|reason| {
        errors.push(format!("{place}: {}", reason.explain()));
        Vec::new()
    })
}

/// The partitions that were struck and have not recovered. Rewinding others would do new harm.
fn before_incident(
    report: &Report,
    position: &PositionReport,
    place: &str,
    warnings: &mut Vec<String>,
) -> Vec<(PartitionId, Offset)> {
    let Some(latest) =
        position.incidents.iter().map(|incident| (incident.is_open(), incident.closed_at)).max()
    else {
        return Vec::new();
    };
    if let (_, Some(closed_at)) = latest {
        warnings.push(format!(
            "{place}: the incident closed {}; these offsets undo all progress since",
            relative(closed_at, report.at)
        ));
    }
    let mut losses: BTreeMap<PartitionId, &Loss> = BTreeMap::new();
    for loss in position
        .incidents
        .iter()
        .filter(|incident| incident.closed_at == latest.1)
        .flat_map(|incident| &incident.losses)
        .filter(|loss| !(latest.0 && loss.is_over))
    {
        losses
            .entry(loss.partition)
            .and_modify(|known| *known = std::cmp::min_by_key(*known, loss, |loss| loss.resume_at()))
            .or_insert(loss);
    }
    let resume = |(id, loss): (PartitionId, &Loss)| {
        let mut warn = |text: String| warnings.push(format!("{place}, partition {id}: {text}"));
        match loss.cut.filter(|cut| cut.offset < loss.before) {
            Some(cut) if cut.is_exact => warn(format!(
                "the log was cut at {}; the old commit, {}, would skip new records",
                cut.offset, loss.before
            )),
            Some(cut) => warn(format!(
                "the point of the cut is unknown; it is {} or lower, so this may skip records",
                cut.offset
            )),
            None => {}
        }
        let start =
            report.cluster.as_ref().and_then(|cycle| cycle.partition(&position.topic, id).ok()?.start.ok());
        let start = start.filter(|start| *start > loss.resume_at()).inspect(|start| {
            warn(format!("the records from {} up to {start} are deleted", loss.resume_at()))
        });
        (id, start.unwrap_or(loss.resume_at()))
    };
    losses.into_iter().map(resume).collect()
}

/// `None` for a name that the format cannot hold.
fn line(
    request: &Request<'_>,
    group: &GroupReport,
    topic: &str,
    partition: PartitionId,
    offset: Offset,
) -> Option<String> {
    let name = &*group.key.name;
    match request.format {
        OffsetsFormat::Csv => {
            let fields = [name, topic, &partition.to_string(), &offset.to_string()];
            let fields = &fields[usize::from(request.one_group)..];
            // Kafka's tool splits the file into lines before it looks at quotes.
            if fields.iter().any(|field| field.contains(['\n', '\r'])) {
                return None;
            }
            let mut writer = csv::Writer::from_writer(Vec::new());
            writer.write_record(fields).ok()?;
            String::from_utf8(writer.into_inner().ok()?).ok()
        }
        OffsetsFormat::Zkcli => {
            let path = format!("{}/consumers/{name}/offsets/{topic}/{partition}", request.chroot);
            // The shell has quotes, but no escapes.
            let quote = if path.contains([' ', '"', '\'']) {
                ["\"", "'"].into_iter().find(|quote| !path.contains(quote))?
            } else {
                ""
            };
            (!path.contains(char::is_control)).then(|| format!("set {quote}{path}{quote} {offset}\n"))
        }
    }
}
