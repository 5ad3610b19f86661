//! The busy reference load in simulated time. `scripts/bench history` runs it at its full size.

use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{LIMIT, offsets};
use crate::domain::names::{GroupKey, Storage, TopicName};
use crate::domain::selection::Selection;
use crate::domain::snapshot::Commit;
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::engine::tests::world::START;
use crate::history::archive::Archive;
use crate::history::chronicle::Chronicle;
use crate::history::past::{self, Present};
use crate::history::{capture, course};
use crate::store::Store;
use crate::store::commit::{CommitRow, Observed};
use crate::store::partitions::{LogSample, PartitionRow};

const REFERENCE_GROUPS: usize = 500;
const PARTITIONS: usize = 20;
const DAY: i64 = 24 * 60;

/// As many topics as groups, and each group on five of them.
#[derive(Clone, Copy)]
struct Load {
    groups: usize,
    traffic: Traffic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Traffic {
    /// A record every 5 s in each partition, and a lag of one to five.
    Reference,
    /// Each partition has a rate of its own, up to 100 a second, and each commit a lag of its own.
    Uneven,
}

fn noise(keys: [usize; 3], below: i64) -> i64 {
    let seed = keys.iter().fold(0_u64, |seed, key| seed.wrapping_mul(1_000_003).wrapping_add(*key as u64));
    fastrand::Rng::with_seed(seed).i64(0..below)
}

fn time(minute: i64) -> Timestamp {
    START + Span::minutes(minute)
}

fn key(group: usize) -> GroupKey {
    GroupKey { name: format!("group-{group:04}").as_str().into(), storage: Storage::Kafka }
}

impl Load {
    /// The end of a log, counted through all topics.
    fn end(self, log: usize, minute: i64) -> i64 {
        match self.traffic {
            Traffic::Reference => 20 + 12 * minute,
            Traffic::Uneven => (1_000_000 + minute) * (1 + noise([log, 0, 0], 6000)),
        }
    }

    fn commit(self, group: usize, log: usize, minute: i64) -> i64 {
        self.end(log, minute)
            - match self.traffic {
                Traffic::Reference => 1 + group as i64 % 5,
                Traffic::Uneven => noise([group, log, minute as usize], 500),
            }
    }

    fn topics(self, group: usize) -> Vec<usize> {
        let mut topics: Vec<_> = (group..group + 5).map(|topic| topic % self.groups).collect();
        topics.sort_unstable();
        topics
    }

    fn commits(self, group: usize, minute: i64) -> Vec<i64> {
        let logs =
            self.topics(group).into_iter().flat_map(|topic| topic * PARTITIONS..(topic + 1) * PARTITIONS);
        logs.map(|log| self.commit(group, log, minute)).collect()
    }

    fn store(self) -> Store {
        let (mut store, name) =
            (Store::default(), |topic: usize| TopicName::from(&*format!("topic-{topic:04}")));
        let commit =
            |index| Commit { partition: PartitionId::from_index(index), offset: Offset(0), epoch: None };
        let row = |index| CommitRow::new(commit(index), Observed::Before(START), START);
        for index in 0..self.groups {
            store.topics.entry(name(index)).or_default().partitions =
                vec![PartitionRow::default(); PARTITIONS];
            for topic in self.topics(index) {
                let positions = &mut store.groups.entry(key(index)).or_default().positions;
                positions.entry(name(topic)).or_default().commits = (0..PARTITIONS).map(row).collect();
            }
        }
        store
    }

    fn advance(self, store: &mut Store, minute: i64) {
        for (index, log) in store.topics.values_mut().flat_map(|topic| &mut topic.partitions).enumerate() {
            // A week's retention deletes once a day.
            let start = if minute < 8 * DAY { 0 } else { self.end(index, (minute / DAY - 7) * DAY) };
            let (start, end) = (Offset(start), Offset(self.end(index, minute)));
            log.last = Some(LogSample { start, end, leader: None, epoch: None, at: time(minute) });
        }
        for (index, group) in store.groups.values_mut().enumerate() {
            group.assessed_at = Some(time(minute));
            let mut offsets = self.commits(index, minute).into_iter().map(Offset);
            for (_, position) in group.positions.iter_mut() {
                let moved = |row: CommitRow| CommitRow {
                    commit: Commit { offset: offsets.next().unwrap(), ..row.commit },
                    ..row
                };
                position.commits = position.commits.iter().map(moved).collect();
            }
        }
    }
}

struct Run {
    load: Load,
    directory: TempDir,
    last: i64,
    peak: u64,
    thinned: usize,
}

impl Run {
    fn new(load: Load, limit: u64, minutes: impl IntoIterator<Item = i64>) -> Self {
        let mut run = Self { load, directory: TempDir::new().unwrap(), last: 0, peak: 0, thinned: 0 };
        let (mut archive, mut chronicle) =
            (Archive::new(run.directory.path().into(), limit), Chronicle::default());
        let (mut store, mut samples, mut in_poll, mut aside) =
            (load.store(), 0, Duration::ZERO, Duration::ZERO);
        for minute in minutes {
            load.advance(&mut store, minute);
            let (now, began) = (time(minute), Instant::now());
            let (sample, news) = (capture::sample(&store, now), chronicle.news(&store, now));
            let captured = Instant::now();
            archive.write(now, Some(&sample), &news).unwrap();
            let tidied = archive.tidy(now).unwrap();
            (samples, in_poll, aside) =
                (samples + 1, in_poll + (captured - began), aside + captured.elapsed());
            (run.last, run.peak, run.thinned) =
                (minute, run.peak.max(tidied.bytes), run.thinned + tidied.thinned);
        }
        println!(
            "{:?}, {} groups, {samples} samples: at most {:.1} MiB, {} thinned early; a sample takes {:.1?} in the poll and {:.1?} beside it",
            load.traffic,
            load.groups,
            run.peak as f64 / f64::from(1 << 20),
            run.thinned,
            in_poll / samples,
            aside / samples
        );
        run
    }

    /// How many minutes older the sample for that minute is. Its offsets must be the true ones.
    fn slack(&self, minute: i64) -> Option<i64> {
        let selection = Selection { groups: vec![key(3).name.to_string()], ..Selection::default() };
        let present = Present { now: time(self.last), cycle: None, store: None };
        let past = past::at(self.directory.path(), &selection, time(minute), present).ok()?;
        let sampled = (past.commits[0].seen_at - START).0 / 60_000;
        assert_eq!(offsets(&past), self.load.commits(3, sampled));
        Some(minute - sampled)
    }

    fn assert_charts(&self) {
        for (minutes, least) in [(60, 60), (DAY, 200), (14 * DAY, 200)] {
            let request = course::Request {
                topics: Vec::new(),
                group: key(3),
                times: time(self.last - minutes)..=time(self.last),
                partition: None,
            };
            let began = Instant::now();
            let course = course::read(self.directory.path(), &request).unwrap();
            println!("one group over {minutes} minutes: {:.1?}", began.elapsed());
            let points = &course.topics["topic-0003"];
            assert!((least..=course::MAX_POINTS as usize).contains(&points.len()), "{}", points.len());
            for point in points {
                let (minute, logs) = ((point.at - START).0 / 60_000, 3 * PARTITIONS..4 * PARTITIONS);
                assert_eq!(
                    point.commit,
                    logs.clone().map(|log| self.load.commit(3, log, minute)).sum::<i64>()
                );
                assert_eq!(point.log.unwrap().1, logs.map(|log| self.load.end(log, minute)).sum::<i64>());
            }
        }
    }
}

/// By default it has a hundredth of the groups, and at first only the samples that will be kept.
#[test]
fn fourteen_days_fit_in_their_share_of_the_limit() {
    let setting = |name: &str| std::env::var(name).ok();
    let number = |name: &str| setting(name).map(|text| text.parse::<usize>().unwrap());
    let groups = number("HISTORY_GROUPS").unwrap_or(REFERENCE_GROUPS / 100);
    let traffic = if setting("HISTORY_TRAFFIC").is_some_and(|name| name == "uneven") {
        Traffic::Uneven
    } else {
        Traffic::Reference
    };
    let in_full = number("HISTORY_HOURS_IN_FULL").unwrap_or(37) as i64 * 60;
    // The history is largest just before a file begins.
    let end = 15 * DAY + 4 * 60;
    let minutes = (0..end).filter(|minute| minute % 15 == 0 || *minute >= end - in_full);
    let share = LIMIT * groups as u64 / REFERENCE_GROUPS as u64;
    let run = Run::new(Load { groups, traffic }, share, minutes);

    assert!(run.peak <= share);
    run.assert_charts();
    if traffic == Traffic::Reference {
        assert_eq!(run.thinned, 0);
        assert!((0..=DAY).step_by(47).all(|age| run.slack(run.last - age) == Some(0)));
        for minute in (run.last - 14 * DAY..run.last - 30 * 60).step_by(199) {
            assert_eq!(run.slack(minute), Some(minute % 15));
        }
        assert_eq!(run.slack(run.last - 14 * DAY - 7 * 60), None);
    }
}

#[test]
fn at_the_limit_the_older_samples_are_thinned_more() {
    let limit = 1 << 20;
    let run = Run::new(Load { groups: 10, traffic: Traffic::Uneven }, limit, (0..2 * DAY).step_by(4));
    assert!(run.peak <= limit && run.thinned > 100, "{} {}", run.peak, run.thinned);
    let worst =
        |age: i64| (0..120).step_by(8).map(|more| run.slack(run.last - age - more).unwrap()).max().unwrap();
    assert!(worst(0) == 0 && worst(4 * 60) < worst(20 * 60), "{:?}", [0, 4 * 60, 20 * 60].map(worst));
}

#[test]
fn what_has_come_to_rest_takes_no_more_rows() {
    let mut rig = super::Rig::new();
    let rows = |rig: &super::Rig| -> i64 {
        let query = "SELECT (SELECT count(*) FROM deltas) + (SELECT count(*) FROM bases)";
        rig.archive.connection().query_row(query, [], |row| row.get(0)).unwrap()
    };
    rig.commit(1);
    rig.commit(2);
    (0..30).for_each(|_| _ = rig.poll());
    let before = rows(&rig);
    let now = (0..50).map(|_| rig.poll()).max().unwrap();
    assert_eq!((rows(&rig), offsets(&rig.at(now))), (before, vec![2]));
}
