use super::world::*;
use crate::domain::progress::Progress;
use crate::domain::progress::Progress::*;
use crate::domain::snapshot::Protocol;
use crate::domain::units::Offset;

/// The statuses over an hour, without repeats. The group commits at every `spacing`th poll.
fn statuses(
    protocol: Protocol,
    backlog: usize,
    (written, read): (usize, usize),
    spacing: usize,
) -> Vec<Progress> {
    let mut world = World::new(1).with_tail();
    world.settings.max_lookups = 0;
    world.write(0, backlog);
    world.commit(0, 0);
    let has_members = protocol != Protocol::Assign;
    world.members(protocol, has_members.then_some(&["t"]));
    let mut position = 0;
    let mut statuses: Vec<Progress> = (1..=240)
        .map(|poll| {
            position = world.logs[0].len().min(position + read);
            if poll % spacing == 0 && read > 0 {
                world.commit(0, position as i64);
            }
            world.write(0, written);
            world.position().progress.unwrap()
        })
        .collect();
    statuses.dedup();
    statuses
}

#[test]
fn a_job_without_members_that_commits_at_checkpoints_is_healthy() {
    for polls_per_checkpoint in [1, 4, 20, 50] {
        assert_eq!(statuses(Protocol::Assign, 100, (100, 100_000), polls_per_checkpoint), [KeepingUp]);
    }
}

#[test]
fn each_status_has_its_case() {
    assert_eq!(statuses(Protocol::Classic, 0, (0, 0), 1), [CaughtUp]);
    assert_eq!(statuses(Protocol::Classic, 50_000, (100, 100), 1), [KeepingUp]);
    assert_eq!(statuses(Protocol::Classic, 100, (100, 50), 1), [KeepingUp, FallingBehind]);
    assert_eq!(statuses(Protocol::Classic, 50_000, (100, 200), 1), [KeepingUp, CatchingUp]);
    assert_eq!(statuses(Protocol::Classic, 100, (100, 0), 1), [KeepingUp, FallingBehind, Stalled]);
    assert_eq!(statuses(Protocol::Assign, 100, (100, 0), 1), [KeepingUp, Stopped]);
}

fn running(partitions: usize) -> World {
    let mut world = World::new(partitions);
    world.members(Protocol::Classic, Some(&["t"]));
    (0..partitions).for_each(|partition| world.commit(partition as i32, 0));
    world
}

/// Polls for twenty minutes, and gives the last status.
fn after_a_window(world: &mut World, mut step: impl FnMut(&mut World)) -> Option<Progress> {
    (0..80).fold(None, |_, _| {
        step(world);
        world.position().progress
    })
}

#[test]
fn a_burst_on_a_quiet_topic_is_no_stall() {
    let mut world = running(1);
    assert_eq!(after_a_window(&mut world, |_| {}), Some(CaughtUp));
    world.write(0, 100);
    assert_ne!(world.position().progress, Some(Stalled));
}

#[test]
fn one_stuck_partition_is_a_stall_and_so_is_a_crash_loop() {
    let mut world = running(2);
    world.write(1, 100);
    let mut polls = 0;
    let status = after_a_window(&mut world, |world| {
        polls += 1;
        world.write(0, 10);
        world.commit(0, 10 * polls);
        world.members(Protocol::Classic, (polls % 2 == 0).then_some(&["t"]));
    });
    assert_eq!(status, Some(Stalled));
}

#[test]
fn a_group_that_restarts_after_a_long_stop_is_not_stalled_at_once() {
    let mut world = running(1);
    world.write(0, 100);
    world.members(Protocol::Classic, None);
    assert_eq!(after_a_window(&mut world, |_| {}), Some(Stopped));
    world.members(Protocol::Classic, Some(&["t"]));
    assert_ne!(world.position().progress, Some(Stalled));
}

#[test]
fn an_open_transaction_is_the_producers_stall() {
    let mut world = running(1);
    world.write(0, 50);
    world.partition(0).stable = Ok(Offset(10));
    world.commit(0, 10);
    assert_eq!(after_a_window(&mut world, |_| {}), Some(CaughtUp));
    assert_eq!(world.position().partitions.at(0).lag(), Ok(40));
}
