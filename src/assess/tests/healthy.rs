//! What must never make an incident.

use proptest::collection::vec;
use proptest::prelude::*;

use super::incidents::{incidents, resting};
use super::world::*;
use crate::domain::incident::IncidentKind::*;
use crate::domain::snapshot::Protocol;
use crate::domain::units::{Epoch, Offset, Span};
use crate::domain::unknown::Unknown;
use crate::testing::seeded;

/// What a healthy cluster does, at any moment of a poll.
#[derive(Clone, Copy, Debug)]
enum Step {
    Write(usize),
    /// The consumer reads this share of what is there, and commits.
    Consume(f64),
    /// Retention deletes this share of what has been committed.
    Delete(f64),
    /// A clean election. The new leader's high watermark may lag by this much.
    Elect(i64),
    Rebalance,
    Wait(i64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        4 => (1..500_usize).prop_map(Step::Write),
        4 => prop_oneof![0.0..1.0, Just(1.0)].prop_map(Step::Consume),
        2 => prop_oneof![0.0..1.0, Just(1.0)].prop_map(Step::Delete),
        2 => prop_oneof![Just(0), 0..50_i64].prop_map(Step::Elect),
        1 => Just(Step::Rebalance),
        1 => (0..5000_i64).prop_map(Step::Wait),
    ];
    vec(step, 0..4)
}

proptest! {
    #![proptest_config(seeded())]

    /// Each poll has four lists of steps: before its start is read, its commit, its end, and after.
    #[test]
    fn no_interleaving_of_reads_on_a_healthy_cluster_makes_an_incident(
        polls in vec([steps(), steps(), steps(), steps()], 1..12),
        has_epochs in any::<bool>(),
        commits_epoch_0 in any::<bool>(),
        tailed in any::<bool>(),
    ) {
        let mut world = if tailed { World::new(1).with_tail() } else { World::new(1) };
        world.partition(0).epoch = has_epochs.then_some(Epoch(0));
        world.members(Protocol::Classic, Some(&["t"]));
        let (mut start, mut commit) = (0, 0);
        world.commit(0, 0);
        for phases in polls {
            let (mut read_start, mut read_group, mut read_end, mut lagging) = (0, None, 0, 0);
            let mut epoch_at_start = None;
            for (phase, steps) in phases.iter().enumerate() {
                for step in steps {
                    let end = world.logs[0].len() as i64;
                    match *step {
                        Step::Write(count) => world.write(0, count),
                        Step::Consume(share) => {
                            commit += ((end - commit) as f64 * share) as i64;
                            let epoch = world.epoch_ends.iter().filter(|end| **end < commit).count() as i32;
                            match has_epochs {
                                true => world.commit_with_epoch(commit, if commits_epoch_0 { 0 } else { epoch }),
                                false => world.commit(0, commit),
                            }
                        }
                        Step::Delete(share) => start += ((commit - start) as f64 * share) as i64,
                        Step::Elect(behind) => {
                            world.elect(end as usize);
                            lagging = if has_epochs { 0 } else { behind };
                        }
                        Step::Rebalance => world.members(Protocol::Classic, Some(&["t"])),
                        Step::Wait(millis) => world.wait(Span(millis)),
                    }
                }
                match phase {
                    0 => (read_start, epoch_at_start) = (start, world.partition(0).epoch),
                    1 => read_group = Some(world.group().clone()),
                    2 => read_end = (world.logs[0].len() as i64 - lagging).max(start),
                    _ => {}
                }
            }
            let real_group = std::mem::replace(world.group(), read_group.unwrap());
            let partition = world.partition(0);
            // A leader refuses a request that carries an older epoch.
            let end = if partition.epoch == epoch_at_start { Ok(Offset(read_end)) } else { Err(Unknown::NoLeader) };
            (partition.start, partition.end, partition.stable) = (Ok(Offset(read_start)), end, end);
            let report = world.poll();
            *world.group() = real_group;
            prop_assert_eq!(&world.events, &[]);
            prop_assert!(report.groups[0].topics[0].partitions[0].diverged_at.is_none());
        }
    }
}

#[test]
fn a_late_retry_of_an_old_commit_is_no_rewind_unless_it_lasts() {
    for lasts in [false, true] {
        let mut world = resting(2000, 1000);
        world.members(Protocol::Classic, Some(&["t"]));
        world.poll();
        world.commit(0, 900);
        assert_eq!(incidents(&mut world), []);
        world.commit(0, if lasts { 950 } else { 1010 });
        world.wait(Span::minutes(1));
        assert_eq!(incidents(&mut world), [(Rewound, 100, 1000, true)][..usize::from(lasts)]);
    }
}

#[test]
fn a_rewind_counts_at_once_in_a_settled_group_or_to_the_log_start() {
    for (polls, to) in [(6, 900), (1, 0)] {
        let mut world = resting(2000, 1000);
        world.members(Protocol::Classic, Some(&["t"]));
        (0..polls).for_each(|_| _ = world.poll());
        world.commit(0, to);
        assert_eq!(incidents(&mut world), [(Rewound, 1000 - to, 1000, true)]);
    }
}

#[test]
fn a_purge_behind_a_consumer_that_runs_without_members_is_no_loss() {
    let mut world = resting(1000, 100);
    world.commit(0, 1000);
    world.partition(0).start = Ok(Offset(1000));
    assert_eq!(incidents(&mut world), []);
}
