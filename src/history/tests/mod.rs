mod answers;
mod faults;
mod load;
mod resharding;

use std::path::Path;

use tempfile::TempDir;

use super::archive::Archive;
use super::capture;
use super::chronicle::Chronicle;
use super::error::HistoryError;
use super::past::{self, Present};
use super::{timeline, told};
use crate::domain::past::Past;
use crate::domain::selection::Selection;
use crate::domain::units::Timestamp;
use crate::engine::tests::world::World;
use crate::store::Store;

const LIMIT: u64 = 512 << 20;

/// Writes the store as it is at each of `times`, with every offset one lower for each second before `now`.
pub fn backdate(directory: &Path, store: &Store, now: Timestamp, times: impl IntoIterator<Item = Timestamp>) {
    let (mut archive, mut chronicle) = (Archive::new(directory.into(), LIMIT), Chronicle::default());
    for at in times {
        let mut sample = capture::Sample { at, ..capture::sample(store, now) };
        let offsets = sample.series.iter_mut().flat_map(|series| &mut series.offsets);
        offsets.for_each(|offset| *offset = (*offset - (now - at).0 / 1000).max(0));
        archive.write(at, Some(&sample), &chronicle.news(store, now)).unwrap();
    }
}

/// The engine, and a sample at every poll.
struct Rig {
    world: World,
    chronicle: Chronicle,
    archive: Archive,
    directory: TempDir,
}

impl Rig {
    /// Two partitions of 100 records.
    fn new() -> Self {
        let (mut world, directory) = (World::new(2), TempDir::new().unwrap());
        (0..2).for_each(|partition| world.write(partition, 100));
        let archive = Archive::new(directory.path().into(), LIMIT);
        Self { world, chronicle: Chronicle::default(), archive, directory }
    }

    fn path(&self) -> &Path {
        self.directory.path()
    }

    fn try_poll(&mut self) -> Result<Timestamp, HistoryError> {
        let report = self.world.report();
        let now = report.facts.at;
        let mut news = self.chronicle.news(&self.world.store, now);
        news.entries.splice(..0, told::entries(&report.notes, &report.ended_acks, now));
        self.archive.write(now, Some(&capture::sample(&self.world.store, now)), &news).map(|()| now)
    }

    fn poll(&mut self) -> Timestamp {
        self.try_poll().unwrap()
    }

    /// Commits in partition 0, and gives the time of the sample that has it.
    fn commit(&mut self, offset: i64) -> Timestamp {
        self.world.commit(0, offset);
        self.poll()
    }

    fn restart(&mut self) {
        self.archive = Archive::new(self.path().into(), LIMIT);
        self.chronicle = Chronicle::after(&self.world.store);
    }

    fn ask(&self, selection: &Selection, time: Timestamp) -> Result<Past, HistoryError> {
        let present = Present { now: self.world.now, cycle: Some(&self.world.cycle), store: None };
        past::at(self.path(), selection, time, present)
    }

    fn at(&self, time: Timestamp) -> Past {
        self.ask(&Selection::default(), time).unwrap()
    }
}

fn offsets(past: &Past) -> Vec<i64> {
    past.commits.iter().map(|commit| commit.offset.0).collect()
}

fn story(directory: &Path) -> Vec<String> {
    let timeline = timeline::read(directory, &Selection::default(), Timestamp(0), 100).unwrap();
    timeline.items.iter().map(|line| format!("{} {}", &line.time[11..19], line.text)).collect()
}
