use std::path::PathBuf;

use tempfile::TempDir;

use super::{Rig, offsets, story};
use crate::domain::past::Past;
use crate::domain::selection::Selection;
use crate::domain::units::{Span, Timestamp};
use crate::history::past::{self, Present};
use crate::history::{reshard, segment};

/// Every group goes to the second of two shards.
fn rewritten(rigs: &[&Rig]) -> ([TempDir; 2], Vec<String>) {
    let to = [TempDir::new().unwrap(), TempDir::new().unwrap()];
    let from: Vec<PathBuf> = rigs.iter().map(|rig| rig.path().into()).collect();
    let damage = reshard::rewrite(&from, &to.each_ref().map(|one| one.path().into()), |_| 1).unwrap();
    (to, damage.into_iter().collect())
}

fn at(directory: &TempDir, time: Timestamp) -> Past {
    let present = Present { now: time, cycle: None, store: None };
    past::at(directory.path(), &Selection::default(), time, present).unwrap()
}

#[test]
fn a_group_takes_each_of_its_files_along_and_a_damaged_one_costs_only_itself() {
    let mut rig = Rig::new();
    let times = [10, 20, 30].map(|offset| {
        rig.world.now = rig.world.now + Span::hours(6);
        rig.commit(offset)
    });
    rig.restart();
    let ([other, own], damage) = rewritten(&[&rig]);
    assert_eq!(times.map(|time| offsets(&at(&own, time))), [[10], [20], [30]]);
    assert_eq!((story(own.path()), damage), (story(rig.path()), vec![]));
    assert!(at(&other, times[2]).commits.is_empty() && story(other.path()).is_empty());

    std::fs::write(&segment::list(rig.path()).unwrap()[1].path, [7; 4096]).unwrap();
    let ([_, own], damage) = rewritten(&[&rig]);
    assert_eq!(
        (times.map(|time| offsets(&at(&own, time))), damage.len()),
        ([10, 10, 30].map(|one| vec![one]), 1)
    );
}

#[test]
fn of_two_shards_that_had_a_group_the_later_reading_counts_and_never_too_soon() {
    let (mut left, mut stayed) = (Rig::new(), Rig::new());
    stayed.world.now = stayed.world.now + Span::seconds(5);
    let (_, first) = (left.commit(10), stayed.commit(11));
    stayed.world.now = stayed.world.now + Span::hours(1);
    let second = stayed.commit(50);
    let ([_, own], _) = rewritten(&[&stayed, &left]);
    assert_eq!([first, second - Span(1), second].map(|time| offsets(&at(&own, time))), [[11], [11], [50]]);
}
