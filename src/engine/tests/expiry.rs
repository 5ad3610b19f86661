use proptest::collection::vec;
use proptest::prelude::*;

use super::world::*;
use crate::domain::expiry::{Basis, Expiry, Rule};
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::snapshot::{Generation, Protocol};
use crate::domain::standing::HOLD;
use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::unknown::Unknown;
use crate::testing::seeded;

fn expiry(at: Timestamp, rule: Rule, basis: Basis) -> Expiry {
    Expiry { at: Some(at), rule, basis }
}

#[test]
fn up_to_2_0_a_live_caught_up_group_still_expires_partition_by_partition() {
    let mut world = World::new(2).with_tail();
    world.set_generation(Generation::PerCommit);
    world.members(Protocol::Classic, Some(&["t"]));
    for partition in 0..2 {
        world.expires_at = Some(world.now + OFFSETS_RETENTION);
        world.commit(partition, 0);
        world.wait(Span::hours(1));
    }
    let position = world.position();
    assert_eq!(position.expiry(), expiry(START + OFFSETS_RETENTION, Rule::Explicit, Basis::Exact));
    assert_eq!(position.partitions.at(1).expiry.at, Some(START + Span::hours(25)));
}

#[test]
fn an_unsubscribed_topic_expires_only_from_2_4() {
    for (generation, rule) in
        [(Generation::WhenEmpty, Rule::None), (Generation::Unsubscribed, Rule::Unsubscribed)]
    {
        let mut world = World::new(1).with_tail();
        world.set_generation(generation);
        world.members(Protocol::Classic, Some(&["other"]));
        world.commit(0, 0);
        assert_eq!(world.position().expiry().rule, rule);
    }
}

#[test]
fn a_hold_stands_while_the_offsets_topic_is_replayed() {
    let mut world = World::new(1).with_tail();
    world.poll();
    world.expires_at = Some(START + HOLD);
    world.commit(0, 0);
    world.poll();
    world.wait(OFFSETS_RETENTION);
    world.ledger.as_mut().unwrap().partitions[0].replayed = false;
    assert_eq!(world.position().expiry(), expiry(START + HOLD, Rule::Explicit, Basis::UpperBound));
}

#[test]
fn nothing_is_taken_from_a_replay_that_has_not_reached_the_end() {
    let mut world = World::new(1).with_tail();
    world.commit(0, 0);
    world.ledger.as_mut().unwrap().partitions[0].replayed = false;
    let position = world.position();
    assert_eq!(position.last_commit, None);
    assert_eq!(position.expiry(), expiry(world.now + OFFSETS_RETENTION, Rule::LastCommit, Basis::UpperBound));
}

#[test]
fn an_old_record_that_contradicts_the_fetched_commit_is_not_believed() {
    let mut world = World::new(1).with_tail();
    world.commit(0, 7);
    world.wait(Span::hours(1));
    world.group().commits.as_mut().unwrap().get_mut("t").unwrap()[0].offset = Offset(3);
    assert_eq!(world.position().expiry().basis, Basis::UpperBound);
}

#[test]
fn without_the_tail_a_seen_change_gives_a_lower_bound_until_it_is_outlived() {
    let mut world = World::new(1);
    world.commit(0, 0);
    world.poll();
    let unchanged_at = world.now;
    world.commit(0, 1);
    assert_eq!(
        world.position().expiry(),
        expiry(unchanged_at + OFFSETS_RETENTION, Rule::LastCommit, Basis::LowerBound)
    );
    world.wait(OFFSETS_RETENTION + Span::hours(1));
    assert_eq!(world.position().expiry(), Expiry::unknown(Rule::LastCommit));
}

#[test]
fn a_retention_set_by_hand_counts_only_where_the_broker_tells_none() {
    let mut world = World::new(1).with_tail();
    world.commit(0, 0);
    world.settings.offsets_retention = Some(Span::hours(1));
    assert_eq!(world.position().expiry().at, Some(START + OFFSETS_RETENTION));
    world.configs.brokers.insert(BROKER, Err(Unknown::Denied));
    assert_eq!(world.position().expiry().at, Some(START + Span::hours(1)));
    world.settings.offsets_retention = None;
    assert_eq!(world.position().expiry(), Expiry::unknown(Rule::LastCommit));
}

#[test]
fn a_deadline_outlasts_its_coordinator() {
    let mut world = World::new(1).with_tail();
    world.commit(0, 0);
    world.poll();
    (world.group().commits, world.group().membership) =
        (Err(Unknown::NoCoordinator), Err(Unknown::NoCoordinator));
    let position = world.position();
    assert_eq!(position.expiry(), expiry(START + OFFSETS_RETENTION, Rule::LastCommit, Basis::LowerBound));
    assert_eq!(position.partitions.at(0).lag(), Err(Unknown::NoCoordinator));
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Commit {
        partition: i32,
        moves: bool,
    },
    Join {
        subscribed: bool,
    },
    Leave,
    Wait(i64),
    /// The tail stops reading, or catches up.
    Tail {
        stalled: bool,
    },
    Poll,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (0..2, any::<bool>()).prop_map(|(partition, moves)| Step::Commit { partition, moves }),
        1 => any::<bool>().prop_map(|subscribed| Step::Join { subscribed }),
        1 => Just(Step::Leave),
        2 => (0..7_200_000_i64).prop_map(Step::Wait),
        1 => any::<bool>().prop_map(|stalled| Step::Tail { stalled }),
        3 => Just(Step::Poll),
    ]
}

/// The broker's side: the deadline table, applied to what really happened.
struct Truth {
    generation: Generation,
    protocol: Protocol,
    subscribed: Option<bool>,
    empty_since: Timestamp,
    committed: [Timestamp; 2],
}

impl Truth {
    /// The earliest and the latest true deadline; they differ where a reload changes it.
    fn deadline(&self, partition: usize) -> Option<(Timestamp, Timestamp)> {
        let (commit, empty) =
            (self.committed[partition] + OFFSETS_RETENTION, self.empty_since + OFFSETS_RETENTION);
        match (self.generation, &self.protocol, self.subscribed) {
            (Generation::PerCommit, ..) | (_, Protocol::Assign, _) | (_, Protocol::Consumer, None) => {
                Some((commit, commit))
            }
            (Generation::Current, _, None) => Some((empty, empty)),
            (_, _, None) => Some((empty.min(commit), empty.max(commit))),
            (Generation::WhenEmpty, ..) | (_, _, Some(true)) => None,
            (_, _, Some(false)) => Some((commit, commit)),
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_deadline_marked_exact_or_lower_bound_is_never_later_than_the_true_one(
        generation in proptest::sample::select(vec![Generation::PerCommit, Generation::WhenEmpty, Generation::Unsubscribed, Generation::Current]),
        modern in any::<bool>(),
        tailed in any::<bool>(),
        steps in vec(step(), 1..40),
    ) {
        let mut world = World::new(2).with_tail();
        world.set_generation(generation);
        let joins_as = if modern && generation == Generation::Current { Protocol::Consumer } else { Protocol::Classic };
        let mut truth = Truth { generation, protocol: Protocol::Assign, subscribed: None, empty_since: START, committed: [START; 2] };
        let (mut offset, mut frozen) = (0, None);
        for step in steps {
            match step {
                Step::Commit { partition, moves } => {
                    offset += i64::from(moves);
                    world.commit(partition, offset);
                    truth.committed[partition as usize] = world.now;
                }
                Step::Join { subscribed } => {
                    world.members(joins_as.clone(), Some(if subscribed { &["t"] } else { &["other"] }));
                    (truth.protocol, truth.subscribed) = (joins_as.clone(), Some(subscribed));
                }
                Step::Leave if truth.subscribed.is_some() => {
                    world.members(joins_as.clone(), None);
                    (truth.subscribed, truth.empty_since) = (None, world.now);
                }
                Step::Leave => {}
                Step::Wait(millis) => world.wait(Span(millis)),
                Step::Tail { stalled } => frozen = world.ledger.clone().filter(|_| stalled),
                Step::Poll => {
                    let seen = frozen.clone().or(world.ledger.clone()).filter(|_| tailed);
                    let real = std::mem::replace(&mut world.ledger, seen);
                    let report = world.poll();
                    world.ledger = real;
                    for partition in report.groups.iter().flat_map(|group| &group.topics).flat_map(|topic| topic.partitions.iter()) {
                        let (shown, real) = (partition.expiry, truth.deadline(partition.partition.index()));
                        match shown.basis {
                            Basis::Exact => prop_assert_eq!(shown.at.map(|at| (at, at)), real),
                            Basis::LowerBound => prop_assert!(shown.at.is_some() && shown.at <= real.map(|(earliest, _)| earliest), "{shown:?} {real:?}"),
                            Basis::UpperBound | Basis::Unknown => prop_assert!(!tailed || frozen.is_some()),
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn a_commit_that_showed_only_when_its_transaction_ended_counts_from_its_stamp() {
    let mut world = super::incidents::resting(10, 5);
    let (stamped, earlier) = (world.now, world.group().clone());
    world.commit(0, 7);
    let later = std::mem::replace(world.group(), earlier);
    world.poll();
    *world.group() = later;
    // The tail is held up by the next transaction.
    world.cycle.topics.get_mut(OFFSETS_TOPIC).unwrap().partitions[0].end = Ok(Offset(100));
    let expiry = world.position().expiry();
    assert_eq!((expiry.at, expiry.basis), (Some(stamped + OFFSETS_RETENTION), Basis::LowerBound));
}
