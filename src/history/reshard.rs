//! The histories of some shards, written anew as those of others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::archive::Archive;
use super::capture::{Sample, Series};
use super::chronicle::News;
use super::error::{Fault, HistoryError};
use super::format::{GroupShape, Kind, LogShape};
use super::segment::{self, Reader, Segment};
use super::{pack, past, timeline};
use crate::domain::names::GroupKey;
use crate::domain::selection::Selection;
use crate::domain::units::{Span, Timestamp};

/// The shards' samples become one if they were taken within this time. It bears the latest's time,
/// so that going back to it skips nothing.
const ROUND: Span = Span::minutes(1);

/// Where a sample is.
struct Stamp<'a> {
    at: Timestamp,
    source: usize,
    segment: &'a Segment,
    id: i64,
    cluster_id: Option<String>,
}

/// What a sample holds.
struct Contents {
    at: Timestamp,
    groups: Vec<(GroupKey, GroupShape, Vec<i64>)>,
    /// Of the topics that those groups read.
    logs: BTreeMap<String, Option<Log>>,
}

/// The packed shape, and the offsets.
type Log = (Vec<u8>, Vec<i64>);

/// `owner` gives a group's index in `to`. Returns the damage that was passed over.
pub fn rewrite(
    from: &[PathBuf],
    to: &[PathBuf],
    owner: impl Fn(&GroupKey) -> usize,
) -> Result<BTreeSet<String>, HistoryError> {
    let mut windows: BTreeMap<Timestamp, Vec<(usize, Segment)>> = BTreeMap::new();
    for (source, directory) in from.iter().enumerate() {
        for segment in segment::list(directory)? {
            windows.entry(segment.end()).or_default().push((source, segment));
        }
    }
    let mut rewriter = Rewriter {
        archives: to.iter().map(|directory| Archive::new(directory.clone(), u64::MAX)).collect(),
        owner,
        latest: BTreeMap::new(),
        damage: BTreeSet::new(),
    };
    windows.values().try_for_each(|segments| rewriter.window(segments))?;
    Ok(rewriter.damage)
}

struct Rewriter<F> {
    archives: Vec<Archive>,
    owner: F,
    /// Each source's last sample so far. It stands in while that shard took none.
    latest: BTreeMap<usize, Contents>,
    damage: BTreeSet<String>,
}

impl<F: Fn(&GroupKey) -> usize> Rewriter<F> {
    /// The files of the same six hours become one for each shard.
    fn window(&mut self, segments: &[(usize, Segment)]) -> Result<(), HistoryError> {
        let Some(start) = segments.iter().map(|(_, segment)| segment.start).min() else { return Ok(()) };
        let (mut entries, mut notices, mut stamps) = (Vec::new(), Vec::new(), Vec::new());
        for (source, segment) in segments {
            let (all, no_limit) = (Selection::default(), usize::MAX / 2);
            self.read(segment, |reader| {
                timeline::gather(reader, &all, Timestamp(0), no_limit, &mut entries)
            })?;
            notices.extend(self.read(segment, past::mishaps)?);
            let stamp =
                |(id, at, cluster_id)| Stamp { at: Timestamp(at), source: *source, segment, id, cluster_id };
            stamps.extend(self.read(segment, samples)?.into_iter().map(stamp));
        }
        entries.sort_by_key(|entry| entry.at);
        stamps.sort_by_key(|stamp| stamp.at);
        for (index, archive) in self.archives.iter_mut().enumerate() {
            let entries = entries.iter().filter(|entry| (self.owner)(&entry.group) == index).cloned();
            archive.write(start, None, &News { entries: entries.collect(), notices: notices.clone() })?;
        }

        let mut rest = stamps.as_slice();
        while let [first, ..] = rest {
            let mut sources = BTreeSet::new();
            let round = rest.iter().take_while(|one| one.at - first.at < ROUND && sources.insert(one.source));
            let (round, later) = rest.split_at(round.count());
            for stamp in round {
                let contents = self.read(stamp.segment, |reader| contents(reader, stamp).map(Some))?;
                self.latest.extend(contents.map(|contents| (stamp.source, contents)));
            }
            let last = round.last().unwrap_or(first);
            // Commits from before a cut must not pass for having been read after it.
            let is_calm = notices.iter().all(|notice| notice.at <= first.at || notice.at > last.at);
            let samples = self.deal(last, if is_calm { first.at } else { last.at });
            for (archive, sample) in self.archives.iter_mut().zip(samples) {
                archive.write(start, Some(&sample), &News::default())?;
            }
            rest = later;
        }
        Ok(())
    }

    /// A sample for each shard. What was read before `fresh_from` says when.
    fn deal(&mut self, stamp: &Stamp<'_>, fresh_from: Timestamp) -> Vec<Sample> {
        let mut freshest: BTreeMap<&GroupKey, (i64, _, _, _)> = BTreeMap::new();
        for Contents { at, groups, logs } in self.latest.values_mut() {
            for (key, shape, offsets) in groups {
                shape.read_at = shape.read_at.or((*at < fresh_from).then_some(at.0));
                let read_at = shape.read_at.unwrap_or(at.0);
                // A shard goes on following a group that has left it with an incident.
                if freshest.get(&*key).is_none_or(|(known, ..)| *known < read_at) {
                    freshest.insert(&*key, (read_at, &*shape, &*offsets, &*logs));
                }
            }
        }
        let empty = |_| {
            let cluster_id = stamp.cluster_id.as_deref().map(Into::into);
            (Sample { at: stamp.at, cluster_id, series: Vec::new() }, BTreeSet::new())
        };
        let mut samples: Vec<_> = self.archives.iter().map(empty).collect();
        for (key, (_, shape, offsets, logs)) in freshest {
            let (sample, topics) = &mut samples[(self.owner)(key)];
            let mut add = |kind, name: &str, shape, offsets: &[i64]| {
                sample.series.push(Series { kind, name: name.into(), shape, offsets: offsets.into() })
            };
            add(segment::kind(key.storage), &key.name, pack::value(shape), offsets);
            for topic in shape.positions.iter().map(|position| &position.topic) {
                if let Some(Some((shape, offsets))) = logs.get(topic)
                    && topics.insert(topic)
                {
                    add(Kind::Log, topic, shape.clone(), offsets);
                }
            }
        }
        samples.into_iter().map(|(sample, _)| sample).collect()
    }

    fn read<T: Default>(
        &mut self,
        segment: &Segment,
        read: impl FnOnce(&Reader) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        match segment.read(read) {
            Err(error @ HistoryError::File { fault: Fault::Damaged(_), .. }) => {
                self.damage.insert(error.to_string());
                Ok(T::default())
            }
            outcome => outcome,
        }
    }
}

fn samples(reader: &Reader) -> Result<Vec<(i64, i64, Option<String>)>, Fault> {
    let mut query = reader.0.prepare("SELECT id, at, cluster_id FROM samples ORDER BY id")?;
    Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

fn contents(reader: &Reader, stamp: &Stamp<'_>) -> Result<Contents, Fault> {
    let mut contents = Contents { at: stamp.at, groups: Vec::new(), logs: BTreeMap::new() };
    for (key, series) in reader.groups(&Selection::default())? {
        let Some((shape, offsets)) = reader.offsets::<GroupShape>(series, stamp.id)? else { continue };
        for topic in shape.positions.iter().map(|position| &position.topic) {
            if !contents.logs.contains_key(topic) {
                let log = segment::find_series(&reader.0, Kind::Log, topic)?;
                let log = log.map(|log| reader.offsets::<LogShape>(log, stamp.id)).transpose()?.flatten();
                contents
                    .logs
                    .insert(topic.clone(), log.map(|(shape, offsets)| (pack::value(&shape), offsets)));
            }
        }
        contents.groups.push((key, shape, offsets));
    }
    Ok(contents)
}
