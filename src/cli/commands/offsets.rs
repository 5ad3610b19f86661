//! What `offsets` prints: text that Kafka's tool, or ZooKeeper's shell, reads back.

use super::OffsetsFormat;
use crate::assess::facts::{Facts, GroupFacts, PositionFacts};
use crate::domain::incident::Loss;
use crate::domain::incident::{Cut, Proof};
use crate::domain::names::Storage;
use crate::domain::spelled::Spelled;
use crate::domain::units::{Offset, PartitionId};
use crate::words::{number, quoted, relative};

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

pub fn list(facts: &Facts, request: &Request<'_>) -> Listing {
    let (storage, other_format) = match request.format {
        OffsetsFormat::Csv => (Storage::Kafka, "in ZooKeeper; use --format=zkcli"),
        OffsetsFormat::Zkcli => (Storage::Zookeeper, "in Kafka; use --format=csv"),
    };
    let mut listing = Listing::default();
    for group in facts.groups.iter().filter(|group| group.key.storage == storage) {
        if let Some(reason) = group.unreadable.filter(|_| !request.before_incident && group.topics.is_empty())
        {
            listing.errors.push(format!("group {}: {}", quoted(&group.key.name), reason.explain()));
        }
        for position in &group.topics {
            let place = format!("group {}, topic {}", quoted(&group.key.name), quoted(&position.topic));
            let offsets = match request.before_incident {
                true => before_incident(facts, position, &place, &mut listing.warnings),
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
    if facts.groups.iter().any(|group| group.key.storage != storage) {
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

fn current(position: &PositionFacts, place: &str, errors: &mut Vec<String>) -> Vec<(PartitionId, Offset)> {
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

fn before_incident(
    facts: &Facts,
    position: &PositionFacts,
    place: &str,
    warnings: &mut Vec<String>,
) -> Vec<(PartitionId, Offset)> {
    let last_closed = position.incidents.iter().filter_map(|incident| incident.closed_at).max();
    if let (None, Some(closed_at)) = (position.open_incidents().next(), last_closed) {
        warnings.push(format!(
            "{place}: the incident closed {}; these offsets undo all progress since",
            relative(closed_at, facts.at)
        ));
    }
    let resume = |(id, loss): (PartitionId, &Loss)| {
        let mut warn = |text: String| warnings.push(format!("{place}, partition {id}: {text}"));
        match loss.cut.filter(|cut| cut.offset < loss.before) {
            Some(Cut { offset, proof: Proof::Epoch }) => warn(format!(
                "the log was cut at {offset}; the old commit, {}, would skip new records",
                loss.before
            )),
            Some(Cut { offset, proof: Proof::End }) => warn(format!(
                "the point of the cut is unknown; it is {offset} or lower, so this may skip records"
            )),
            Some(Cut { offset, proof: Proof::None }) => warn(format!(
                "the log ended at {offset}, below the commit; if it was cut before that was seen, this may skip records"
            )),
            None => {}
        }
        let (resume_at, gone) = position.resume(loss);
        if gone > 0 {
            warn(format!(
                "the records from {} up to {resume_at} are deleted, {} in all",
                loss.place(),
                number(gone)
            ));
        }
        for incident in position.open_incidents() {
            if let Some(earlier) = incident
                .loss(id)
                .filter(|earlier| !earlier.is_over && position.resume(earlier).0 != resume_at)
            {
                let (kind, when) = (incident.kind.as_str(), relative(incident.at, facts.at));
                warn(format!(
                    "to undo the earlier incident too ({kind}, {when}), use {}",
                    position.resume(earlier).0
                ));
            }
        }
        (id, resume_at)
    };
    position.to_undo().into_iter().map(resume).collect()
}

/// `None` for a name that the format cannot hold.
fn line(
    request: &Request<'_>,
    group: &GroupFacts,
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
