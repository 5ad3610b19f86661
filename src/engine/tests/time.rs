use proptest::collection::vec;
use proptest::prelude::*;

use super::world::*;
use crate::assess::partition::SizeHeadroom;
use crate::domain::snapshot::Commit;
use crate::domain::units::{ByteCount, Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::Unknown;
use crate::testing::seeded;

/// Gaps between records, from bursts to hours of quiet.
fn gaps() -> impl Strategy<Value = Vec<i64>> {
    vec(prop_oneof![4 => 0..10_i64, 4 => 0..30_000_i64, 1 => 0..20_000_000_i64], 1..300)
}

fn ending_now(gaps: &[i64]) -> Vec<Timestamp> {
    let mut time = START - Span(gaps.iter().sum());
    gaps.iter()
        .map(|gap| *{
            time = time + Span(*gap);
            &time
        })
        .collect()
}

fn commit_group(world: &mut World, group: usize, partition: i32, offset: usize) {
    world.commit_as(
        &format!("g{group:03}"),
        Commit { partition: PartitionId(partition), offset: Offset(offset as i64), epoch: None },
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn ordered_timestamps_give_time_lag_within_tolerance_at_every_poll(
        gaps in gaps(),
        places in vec(0.0..1.0_f64, 1..6),
        steps in vec((0..40_usize, 0..60_usize), 1..8),
    ) {
        let mut world = World::new(1);
        world.append(0, ending_now(&gaps));
        let mut offsets: Vec<usize> = places.iter().map(|place| (place * gaps.len() as f64) as usize).collect();
        for (written, read) in steps {
            (0..).zip(&offsets).for_each(|(group, offset)| commit_group(&mut world, group, 0, *offset));
            for (group, offset) in world.poll().groups.iter().zip(&offsets) {
                let age = world.logs[0].get(*offset).map_or(Span::ZERO, |written| world.now - *written);
                let error = (group.topics[0].partitions.at(0).time_lag.unwrap() - age).0.abs();
                prop_assert!(error <= INTERVAL.0.max(age.0 / 50), "off by {error} ms at age {age}");
            }
            let now = world.now;
            world.append(0, (0..written as i64).map(|at| now + Span(at * INTERVAL.0 / written as i64)));
            offsets.iter_mut().for_each(|offset| *offset = world.logs[0].len().min(*offset + read));
        }
    }

    #[test]
    fn headroom_never_overstates_whatever_the_timestamps(
        ages in vec(-3_600_000..900_000_000_i64, 2..100),
        steps in vec((0.0..1.0_f64, 0..10_i64, 0..20_usize), 1..6),
    ) {
        let mut world = World::new(1);
        world.append(0, ages.iter().map(|age| START - Span(*age)));
        let mut start = 0;
        for (place, deleted, max_lookups) in steps {
            start = (start + deleted).min(ages.len() as i64 - 1);
            let commit = (place * ages.len() as f64) as i64;
            world.partition(0).start = Ok(Offset(start));
            world.settings.max_lookups = max_lookups;
            world.commit(0, commit);
            let headroom = world.position().partitions.at(0).time_headroom;
            prop_assert!(world.lookups <= max_lookups);
            let newest = *world.logs[0][start as usize..=commit.max(start) as usize].iter().max().unwrap();
            prop_assert!(headroom.ok().flatten().is_none_or(|headroom| headroom <= newest + RETENTION - world.now));
        }
    }
}

fn steady_log(world: &mut World, partition: usize) {
    world.append(partition, (0..1000).map(|at| START - RETENTION.scaled(1.0 - f64::from(at) / 1000.0)));
}

#[test]
fn the_position_nearest_to_loss_is_looked_up_first() {
    let mut world = World::new(20);
    world.settings.max_lookups = 2;
    for partition in 0..20 {
        steady_log(&mut world, partition as usize);
        world.commit(partition, if partition == 13 { 2 } else { 900 });
    }
    let position = world.position();
    let known: Vec<_> = position
        .partitions
        .iter()
        .filter(|one| one.time_headroom.is_ok())
        .map(|one| one.partition.0)
        .collect();
    assert_eq!(known, [13]);
    assert_eq!(position.partitions.at(0).time_lag, Err(Unknown::Pending));
    assert_eq!(position.combine(|one| one.time_headroom, Ord::min), None, "a part is not the whole");
}

#[test]
fn one_look_up_for_a_log_decides_for_all_its_readers_and_bounds_their_lag() {
    let mut world = World::new(50);
    world.settings.max_lookups = 50;
    for partition in 0..50 {
        steady_log(&mut world, partition as usize);
        (0..5).for_each(|group| commit_group(&mut world, group, partition, 500 + 90 * group));
    }
    let report = world.report();
    assert!(
        report
            .verdicts
            .iter()
            .all(|verdict| verdict.subject.group().is_none() || verdict.kind.name == "deadline_uncertain")
    );
    for (group, facts) in report.facts.groups.iter().enumerate() {
        for one in facts.topics[0].partitions.iter() {
            let age = world.now - world.logs[0][500 + 90 * group];
            assert_eq!(one.time_lag, Err(Unknown::Pending));
            assert!((age..RETENTION - Span::hours(48)).contains(&one.time_lag_at_most.unwrap()));
        }
    }
}

#[test]
fn more_logs_than_one_survey_takes_are_decided_in_one_poll() {
    let mut world = World::new(5000);
    world.settings.max_lookups = 5000;
    let commit = |index| Commit { partition: PartitionId(index), offset: Offset(1), epoch: None };
    (0..5000)
        .for_each(|partition| world.append(partition, (1..5).rev().map(|hours| START - Span::hours(hours))));
    world.group().commits = Ok([("t".into(), (0..5000).map(commit).collect())].into());
    assert!(world.position().partitions.iter().all(|one| one.time_lag_at_most.is_some()));
}

#[test]
fn a_verdict_that_a_bound_does_not_decide_is_never_fine() {
    let mut world = World::new(1);
    world.settings.max_lookups = 1;
    steady_log(&mut world, 0);
    world.commit(0, 100);
    let mut kinds = Vec::new();
    for _ in 0..10 {
        let report = world.report();
        let names = report.verdicts.iter().map(|verdict| verdict.kind.name);
        kinds.push(names.filter(|name| ["unreadable", "retention"].contains(name)).collect::<Vec<_>>());
    }
    kinds.dedup();
    assert_eq!(kinds, [["unreadable"], ["retention"]]);
}

#[test]
fn what_was_learnt_is_not_asked_again() {
    let mut world = World::new(1);
    steady_log(&mut world, 0);
    (0..30).for_each(|group| commit_group(&mut world, group, 0, 30 * group));
    world.poll();
    assert!((30..150).contains(&world.lookups), "{}", world.lookups);
    world.poll();
    assert_eq!(world.lookups, 0);
}

#[test]
fn consumers_near_the_end_cost_a_tenth_of_the_cap_and_bounded_memory() {
    let mut world = World::new(200);
    world.settings.max_lookups = 100;
    for poll in 0..100 {
        for partition in 0..200 {
            world.write(partition, 10);
            world.commit(partition as i32, 10 * poll + 5);
        }
        let position = world.position();
        if poll > 10 {
            assert!(world.lookups <= 10, "{} at poll {poll}", world.lookups);
            assert!(position.partitions.iter().all(|one| one.time_lag.is_ok_and(|lag| lag <= INTERVAL)));
        }
    }
    let index = &world.store.log("t", PartitionId(0)).unwrap().index;
    assert!(index.marks.len() + index.arrivals.len() < 20, "{index:?}");
}

#[test]
fn records_without_timestamps_have_neither_time_lag_nor_headroom() {
    let mut world = World::new(1);
    world.append(0, [Timestamp(-1); 10]);
    world.commit(0, 5);
    let partition = world.position().partitions.at(0);
    assert_eq!(
        (partition.time_lag, partition.time_headroom),
        (Err(Unknown::NoTimestamps), Err(Unknown::NoTimestamps))
    );
    world.poll();
    assert_eq!(world.lookups, 0);
}

#[test]
fn size_headroom_uses_the_write_rate_and_is_absent_on_tiered_topics() {
    let mut world = World::new(1);
    world.topic_config().retention_bytes = Ok(Some(100_000));
    world.commit(0, 0);
    world.poll();
    world.write(0, 150);
    world.partition(0).size = Ok(ByteCount(15_000));
    let headroom = SizeHeadroom { bytes: 85_000, time: Some(Span::seconds(85)) };
    assert_eq!(world.position().partitions.at(0).size_headroom, Ok(Some(headroom)));
    world.topic_config().tiered = true;
    assert_eq!(world.position().partitions.at(0).size_headroom, Ok(None));
}
