//! What `offsets` prints: text that Kafka's tool, or ZooKeeper's shell, reads back.

use super::OffsetsFormat;
use crate::domain::incident::{Cut, Proof};
use crate::domain::names::Storage;
use crate::domain::past::{LogFate, Moment, Past, PastCommit};
use crate::domain::units::{Offset, PartitionId};
use crate::words::{number, quoted};

#[derive(Default)]
pub struct Listing {
    pub text: String,
    pub warnings: Vec<String>,
    /// What is missing from `text`, which is then not the whole.
    pub errors: Vec<String>,
}

pub struct Request<'a> {
    pub format: OffsetsFormat,
    /// `None` for now.
    pub moment: Option<Moment>,
    /// Kafka's tool wants no group column when it is given one group.
    pub one_group: bool,
    pub chroot: &'a str,
}

pub fn list(past: Past, request: &Request<'_>) -> Listing {
    let (storage, other_format) = match request.format {
        OffsetsFormat::Csv => (Storage::Kafka, "in ZooKeeper; use --format=zkcli"),
        OffsetsFormat::Zkcli => (Storage::Zookeeper, "in Kafka; use --format=csv"),
    };
    let mut listing =
        Listing { text: String::new(), warnings: past.warnings.clone(), errors: past.gaps.clone() };
    for commits in past.positions().filter(|commits| commits[0].group.storage == storage) {
        let (group, topic) = (&*commits[0].group.name, &*commits[0].at.topic);
        let place = format!("group {}, topic {}", quoted(group), quoted(topic));
        if commits.iter().any(|commit| commit.since_then == LogFate::Recreated) {
            listing
                .errors
                .push(format!("{place}: the topic has been deleted since, so the old offsets mean nothing"));
            continue;
        }
        let line = |commit: &PastCommit| {
            let warn =
                |text| listing.warnings.push(format!("{place}, partition {}: {text}", commit.at.partition));
            let offset = resume_at(commit, past.starts.get(&commit.at).copied(), warn);
            line(request, group, topic, commit.at.partition, offset)
        };
        match commits.iter().map(line).collect::<Option<String>>() {
            Some(lines) => listing.text += &lines,
            None => {
                listing.errors.push(format!("{place}: the tool that reads this format cannot take that name"))
            }
        }
    }
    if past.commits.iter().any(|commit| commit.group.storage != storage) {
        listing.warnings.push(format!("left out: offsets held {other_format}"));
    }
    if listing.text.is_empty() && listing.errors.is_empty() {
        let missing = match request.moment {
            Some(Moment::BeforeIncident) => "no incident is known; is --state.dir or --url the daemon's?",
            _ => "there are no offsets to print",
        };
        listing.errors.push(missing.into());
    } else if storage == Storage::Zookeeper && !request.chroot.is_empty() {
        listing.warnings.push("the paths include the chroot, so connect the shell without one".into());
    }
    listing
}

/// The nearest offset that is in the log now, and skips nothing if that can be helped.
fn resume_at(commit: &PastCommit, start: Option<Offset>, mut warn: impl FnMut(String)) -> Offset {
    let mut place = commit.offset;
    if let LogFate::Cut(Cut { offset, proof }) = commit.since_then {
        warn(match proof {
            Proof::Epoch => {
                format!("the log was cut at {offset}; the old commit, {place}, would skip new records")
            }
            Proof::End => {
                format!("the point of the cut is unknown; it is {offset} or lower, so this may skip records")
            }
            Proof::None => format!(
                "the log ended at {offset}, below the commit; if it was cut before that was seen, this may skip records"
            ),
        });
        place = offset;
    }
    let Some(start) = start.filter(|start| *start > place) else { return place };
    warn(format!("the records from {place} up to {start} are deleted, {} in all", number(start.past(place))));
    start
}

/// `None` for a name that the format cannot hold.
fn line(
    request: &Request<'_>,
    name: &str,
    topic: &str,
    partition: PartitionId,
    offset: Offset,
) -> Option<String> {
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
