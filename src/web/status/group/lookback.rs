//! What a group's page is about, and what the history has of that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use maud::Markup;

use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::config::when::{self, WhenError};
use crate::domain::names::{GroupKey, Storage, TopicName};
use crate::domain::past::Past;
use crate::domain::selection::Selection;
use crate::domain::units::{PartitionId, Span, Timestamp};
use crate::history::course::{self, Point};
use crate::history::error::HistoryError;
use crate::history::past::{self, Present};
use crate::history::segment;
use crate::history::timeline::{self, Line};
use crate::web::status::table::paged;
use crate::web::status::view::Cluster;
use crate::web::status::visit::Visit;

pub const RANGES: [(&str, &str, Span); 3] = [
    ("1h", "1 hour", Span::hours(1)),
    ("1d", "1 day", Span::hours(24)),
    ("14d", "14 days", Span::hours(14 * 24)),
];
pub const TOPICS_ON_A_PAGE: usize = 5;
const LINES: usize = 2000;
/// A history that has only just begun is drawn over this much.
const SHORTEST: Span = Span::seconds(30);

pub struct Choice<'a> {
    pub cluster: Cluster<'a>,
    pub key: GroupKey,
    /// Absent if it is gone, or never was.
    pub group: Option<&'a GroupFacts>,
    /// Those on this page, and the links to the others.
    pub positions: Vec<&'a PositionFacts>,
    pub pager: Markup,
    pub range: Span,
    pub partition: Option<PartitionId>,
}

impl<'a> Choice<'a> {
    pub fn of(visit: &'a Visit) -> Option<Self> {
        let view = visit.view();
        let found = view.group();
        let cluster = found.map(|(cluster, _)| cluster).or(view.clusters.first().copied())?;
        let group = found.map(|(_, group)| group);
        let storage =
            group.map(|group| group.key.storage).or(view.parameters.storage).unwrap_or(Storage::Kafka);
        let key = GroupKey { name: view.parameters.name.as_deref()?.into(), storage };
        let own = cluster.verdicts.iter().filter(|verdict| verdict.subject.group() == Some(&key));
        let troubled: BTreeSet<_> = own.filter_map(|verdict| verdict.subject.topic()).collect();
        let mut positions: Vec<_> = group.iter().flat_map(|group| &group.topics).collect();
        positions.sort_by_key(|position| !troubled.contains(&position.topic));
        let (positions, pager) = paged(visit, "topics-page", "topics", &positions, TOPICS_ON_A_PAGE);
        let (.., range) =
            RANGES.into_iter().find(|(key, ..)| visit.get("range") == Some(key)).unwrap_or(RANGES[0]);
        // A group that is gone has its partitions in the history alone.
        let has = |id: &PartitionId| {
            group.is_none_or(|group| {
                group.topics.iter().any(|one| one.is_evidence_only() || one.partitions.has(*id))
            })
        };
        let partition = visit
            .get("partition")
            .and_then(|text| PartitionId::from_wire(text.trim().parse().ok()?))
            .filter(has);
        Some(Self { cluster, key, group, positions: positions.to_vec(), pager, range, partition })
    }
}

/// The time that was chosen.
pub fn moment(visit: &Visit) -> Option<Result<Timestamp, WhenError>> {
    let time = when::past_in_utc(visit.get("at")?, visit.now);
    // In whole seconds, as the command has it.
    Some(time.map(|time| Timestamp(time.0 / 1000 * 1000)))
}

#[derive(Default)]
pub struct Lookback {
    /// What the charts span. Absent without a history.
    pub times: Option<(Timestamp, Timestamp)>,
    /// Why there is none.
    pub absence: Option<&'static str>,
    /// The time between two samples.
    pub interval: Span,
    pub course: BTreeMap<TopicName, Vec<Point>>,
    /// Oldest first.
    pub lines: Vec<Line>,
    pub is_truncated: bool,
    /// The offsets at the chosen time.
    pub moment: Option<(Timestamp, Past)>,
    pub problems: Vec<String>,
}

impl Lookback {
    pub fn too_slow() -> Self {
        Self {
            absence: Some("The disk is too slow for the history just now. The page tries again."),
            ..Self::default()
        }
    }

    /// It blocks on the disk.
    pub fn read(visit: &Visit) -> Self {
        let mut lookback = Self::default();
        let Some(choice) = Choice::of(visit) else { return lookback };
        let Some((directory, settings)) =
            visit.settings(choice.cluster).and_then(|one| Some((segment::directory(one)?, one)))
        else {
            lookback.absence =
                Some("Start the daemon with --state.dir, and this page gets charts and a timeline.");
            return lookback;
        };
        lookback.interval = settings.history.interval.max(settings.poll.interval).into();
        if let Err(error) = lookback.fill(visit, &choice, &directory) {
            lookback.problems.push(format!("The history cannot be read: {error}"));
        }
        lookback
    }

    fn fill(&mut self, visit: &Visit, choice: &Choice<'_>, directory: &Path) -> Result<(), HistoryError> {
        let Some(beginning) = course::beginning(directory)? else {
            self.absence = Some("The history has no sample yet.");
            return Ok(());
        };
        let from = (visit.now - choice.range).max(beginning).min(visit.now - SHORTEST);
        self.times = Some((from, visit.now));
        let topics = choice.positions.iter().map(|position| position.topic.clone()).collect();
        let request = course::Request {
            group: choice.key.clone(),
            times: from..=visit.now,
            partition: choice.partition,
            topics,
        };
        let course = course::read(directory, &request)?;
        let selection = Selection { groups: vec![choice.key.name.to_string()], ..Selection::default() };
        let timeline = timeline::read(directory, &selection, Timestamp::default(), LINES)?;
        (self.course, self.lines, self.is_truncated) = (course.topics, timeline.items, timeline.truncated);
        self.lines.retain(|line| line.storage == choice.key.storage);
        self.problems.extend(course.warnings.into_iter().chain(timeline.warnings));

        let present = Present { now: visit.now, cycle: choice.cluster.facts.cluster.as_deref(), store: None };
        match moment(visit)
            .map(|time| time.map(|time| (time, past::at(directory, &selection, time, present))))
        {
            Some(Ok((time, Ok(mut past)))) => {
                past.commits.retain(|commit| commit.group == choice.key);
                self.moment = Some((time, past));
            }
            Some(Ok((_, Err(error)))) => self.problems.push(format!("Offsets at: {error}")),
            Some(Err(error)) => self.problems.push(format!("Offsets at: {error}")),
            None => {}
        }
        Ok(())
    }
}
