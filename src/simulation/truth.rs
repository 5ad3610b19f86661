//! What really happened: the story, and each loss that a consumer suffered.

use std::collections::BTreeMap;

use super::coordinator::{GROUPS, Place, TOPICS};
use super::kafka::{Kafka, START};
use crate::domain::incident::IncidentKind;
use crate::domain::spelled::Spelled;
use crate::domain::units::{Span, Timestamp};
use crate::words;

/// Who or what did it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    Sweep,
    Age,
    Size,
    Purge,
    Election,
    Administrator,
    /// The consumer's reset policy, where its commit was outside the log.
    OutOfRange,
    /// The same, where it had none.
    NoCommit,
}

#[derive(Clone, Copy, Debug)]
pub struct Harm {
    /// A cut is `Diverged`, whether or not the log regrows.
    pub kind: IncidentKind,
    pub culprit: Culprit,
    pub at: Timestamp,
    pub group: usize,
    pub place: Place,
    /// The commit that it struck, and the one that took its place or the point of the cut.
    pub before: Option<i64>,
    pub after: Option<i64>,
    /// The records that were lost or skipped, or the offsets that were rewound or cut.
    pub size: i64,
}

/// When a commit was made or went, and its offset.
type CommitHistory = Vec<(Timestamp, Option<i64>)>;

#[derive(Clone, Debug, Default)]
pub struct Truth {
    pub harms: Vec<Harm>,
    /// Each line with its time, and the group that it is about unless it is about all.
    story: Vec<(Timestamp, Option<usize>, String)>,
    /// For each group and partition, the first record that the application has still to handle.
    pub unhandled: BTreeMap<(usize, Place), i64>,
    pub commits: BTreeMap<(usize, Place), CommitHistory>,
    /// What else the rules ask about.
    pub marks: Vec<(Timestamp, Mark)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Started(usize),
    Stopped(usize),
    /// A group's consumer dropped a topic.
    Dropped(usize, usize),
    Retried(usize),
    Deleted(usize),
    Reset(usize),
    Recreated(usize),
    Purged(Place),
    Cut(Place),
    /// The exporter started without state.
    Amnesia,
    /// It started with state.
    Restart,
}

pub fn named((topic, partition): Place) -> String {
    format!("{}-{partition}", TOPICS[topic])
}

impl Truth {
    pub fn tell(&mut self, now: Timestamp, group: Option<usize>, line: String) {
        self.story.push((now, group, line));
    }

    pub fn harm(&mut self, harm: Harm) {
        let Harm { kind, culprit, before, after, size, .. } = harm;
        let line = format!(
            "SUFFERS {} on {} by {culprit:?}: {before:?} to {after:?}, size {size}",
            kind.as_str(),
            named(harm.place)
        );
        self.tell(harm.at, Some(harm.group), line);
        self.harms.push(harm);
    }

    /// Notes the commits that have changed.
    pub fn follow_commits(&mut self, kafka: &Kafka) {
        for group in 0..GROUPS.len() {
            for place in kafka.places(&[0, 1]) {
                let (history, offset) =
                    (self.commits.entry((group, place)).or_default(), kafka.coordinator.offset(group, place));
                if history.last().and_then(|(_, last)| *last) != offset {
                    history.push((kafka.now, offset));
                }
            }
        }
    }

    pub fn commit_at(&self, group: usize, place: Place, time: Timestamp) -> Option<i64> {
        self.commits.get(&(group, place))?.iter().rfind(|(at, _)| *at <= time)?.1
    }

    /// The last commit that there was, even if it has gone.
    pub fn last_commit(&self, group: usize, place: Place) -> Option<i64> {
        let recreated =
            self.marks.iter().rfind(|(_, mark)| *mark == Mark::Recreated(place.0)).map(|(at, _)| *at);
        self.commits
            .get(&(group, place))?
            .iter()
            .rev()
            .take_while(|(at, _)| Some(*at) >= recreated)
            .find_map(|(_, offset)| *offset)
    }

    pub fn was_running(&self, group: usize, time: Timestamp) -> bool {
        let mut marks = self.marks.iter().rev().filter(|(at, _)| *at <= time).map(|(_, mark)| *mark);
        marks.find(|mark| [Mark::Started(group), Mark::Stopped(group)].contains(mark))
            == Some(Mark::Started(group))
    }

    pub fn last_mark(&self, mark: Mark, before: Timestamp) -> Option<Timestamp> {
        self.marks.iter().rfind(|(at, one)| *one == mark && *at < before).map(|(at, _)| *at)
    }

    pub fn has_mark(&self, mark: Mark, (from, to): (Timestamp, Timestamp)) -> bool {
        self.marks.iter().any(|(at, one)| *one == mark && (from..=to).contains(at))
    }

    /// What concerns one group, up to a little after `until`.
    pub fn story(&self, group: usize, until: Timestamp) -> String {
        const LINES: usize = 30;
        let is_relevant = |(at, about, _): &&(Timestamp, Option<usize>, String)| {
            about.is_none_or(|about| about == group) && *at <= until + Span::minutes(4)
        };
        let line = |(at, about, text): &(Timestamp, Option<usize>, String)| {
            format!(
                "{:>8}  {}{text}\n",
                words::span(*at - START),
                about.map(|group| format!("{} ", GROUPS[group])).unwrap_or_default()
            )
        };
        let lines: Vec<String> = self.story.iter().filter(is_relevant).map(line).collect();
        let setting = self.story.iter().filter(is_relevant).take_while(|(at, ..)| *at == START).count();
        [&lines[..setting], &lines[setting.max(lines.len().saturating_sub(LINES))..]].concat().concat()
    }
}
