use super::world::*;
use crate::assess::facts::{Cause, Facts, ResetCost};
use crate::domain::expiry::Expiry;
use crate::domain::incident::IncidentKind::*;
use crate::domain::incident::Proof;
use crate::domain::incident::{Cut, Event, Incident, IncidentKind, LogIncidentKind};
use crate::domain::names::{GroupKey, OFFSETS_TOPIC, Storage};
use crate::domain::progress::Progress;
use crate::domain::snapshot::{Commit, Protocol};
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span};
use crate::domain::unknown::Unknown;
use crate::kafka::offsets_log::decode::Change;
use crate::store::evidence::Evidence;

pub const WINDOW: Span = Span::minutes(15);

/// Each incident of the first group: its kind, size, the offset to resume at, and whether it is open.
pub fn incidents(world: &mut World) -> Vec<(IncidentKind, i64, i64, bool)> {
    let report = world.poll();
    let all = report.groups.iter().flat_map(|group| &group.topics).flat_map(|position| &position.incidents);
    all.map(|incident| (incident.kind, incident.offsets(), incident.losses[0].place().0, incident.is_open()))
        .collect()
}

pub fn log_incidents(world: &World) -> Vec<(LogIncidentKind, i64)> {
    world
        .store
        .log("t", PartitionId(0))
        .unwrap()
        .incidents()
        .iter()
        .map(|incident| (incident.kind, incident.offsets))
        .collect()
}

/// A stopped group at `commit` on a log of `records`, seen in two polls.
pub fn resting(records: usize, commit: i64) -> World {
    let mut world = World::new(1).with_tail();
    world.write(0, records);
    world.commit(0, commit);
    world.poll();
    world.poll();
    world
}

impl World {
    pub fn commit_with_epoch(&mut self, offset: i64, epoch: i32) {
        self.commit_as(
            "g",
            Commit { partition: PartitionId(0), offset: Offset(offset), epoch: Some(Epoch(epoch)) },
        );
    }

    /// Elects another broker, whose log has `length` records.
    pub fn elect(&mut self, length: usize) {
        self.logs[0].truncate(length);
        self.append(0, []);
        self.epoch_ends.iter_mut().for_each(|end| *end = (*end).min(length as i64));
        self.epoch_ends.push(length as i64);
        let partition = self.partition(0);
        partition.epoch = partition.epoch.map(|epoch| Epoch(epoch.0 + 1));
        partition.leader = partition.leader.map(|leader| BrokerId(leader.0 + 1));
        partition.isr = partition.leader.into_iter().collect();
    }

    pub fn delete_commits(&mut self) {
        self.cycle.groups.clear();
        for partition in (0..self.logs.len().max(1)).map(PartitionId::from_index) {
            self.record("g", Change::Commit { topic: "t", partition, record: None });
        }
    }
}

#[test]
fn an_expiry_stays_open_until_the_offsets_are_back_and_then_lasts_a_day() {
    let mut world = resting(1000, 700);
    world.wait(OFFSETS_RETENTION);
    world.delete_commits();
    assert_eq!(incidents(&mut world), [(Expired, 700, 700, true)]);
    assert_eq!(world.position().reset, Some(ResetCost { replay: 700, skip: 300 }));

    // It replays from the start.
    world.commit(0, 10);
    assert_eq!(incidents(&mut world), [(Expired, 700, 700, true), (Rewound, 690, 700, true)]);
    world.commit(0, 700);
    assert_eq!(incidents(&mut world), [(Expired, 700, 700, false), (Rewound, 690, 700, false)]);
    assert_eq!(world.events.len(), 2);
    world.wait(Span::hours(24));
    world.commit(0, 700);
    assert_eq!(incidents(&mut world), []);
}

#[test]
fn an_expiry_that_nobody_repairs_is_dropped_after_two_weeks() {
    let mut world = resting(10, 7);
    world.wait(OFFSETS_RETENTION);
    world.delete_commits();
    world.poll();
    world.wait(Span::hours(14 * 24));
    assert!(world.poll().groups.is_empty());
}

#[test]
fn an_expiry_and_a_reset_to_latest_between_two_polls_are_both_caught() {
    let mut world = resting(1000, 700);
    world.wait(OFFSETS_RETENTION);
    world.delete_commits();
    world.commit(0, 1000);
    assert_eq!(incidents(&mut world), [(Expired, 700, 700, false), (Skipped, 300, 700, true)]);
}

#[test]
fn a_running_kip_848_group_with_an_old_commit_has_no_safe_downtime_and_expires_as_it_stops() {
    let mut world = resting(10, 10);
    world.members(Protocol::Consumer, Some(&["t"]));
    world.wait(OFFSETS_RETENTION);
    let position = world.position();
    assert_eq!(
        (position.expiry(), position.safe_downtime),
        (Expiry::NEVER, Ok(Some((Span::ZERO, Cause::Expiry))))
    );
    world.delete_commits();
    assert_eq!(incidents(&mut world), [(Expired, 10, 10, true)]);
}

#[test]
fn safe_downtime_is_the_sooner_of_expiry_and_retention() {
    let mut world = resting(10, 10);
    world.members(Protocol::Classic, Some(&["t"]));
    world.wait(Span::hours(100));
    assert_eq!(world.position().safe_downtime, Ok(Some((OFFSETS_RETENTION, Cause::Expiry))));
    world.topic_config().retention_time = Ok(Some(Span::hours(2)));
    assert_eq!(world.position().safe_downtime, Ok(Some((Span::hours(2), Cause::Time))));
    world.configs.brokers.clear();
    assert!(world.position().safe_downtime.is_err());
}

#[test]
fn a_deletion_is_no_expiry() {
    let mut early = resting(10, 7);
    early.delete_commits();
    assert_eq!((incidents(&mut early), early.events.len()), (vec![], 0));

    let mut of_the_topic = resting(10, 7);
    of_the_topic.wait(OFFSETS_RETENTION);
    of_the_topic.cycle.topics.remove("t");
    of_the_topic.delete_commits();
    assert_eq!(incidents(&mut of_the_topic), []);

    let mut undated = World::new(1);
    undated.commit(0, 0);
    undated.poll();
    undated.delete_commits();
    assert_eq!(incidents(&mut undated), []);
    assert!(matches!(undated.events[..], [Event::Vanished(..)]));
}

#[test]
fn the_expiry_of_a_topic_that_the_group_left_is_kept_but_not_open() {
    let mut world = resting(10, 7);
    world.members(Protocol::Classic, Some(&["other"]));
    world.wait(OFFSETS_RETENTION);
    world.poll();
    world.delete_commits();
    assert_eq!(incidents(&mut world), [(Expired, 7, 7, false)]);
}

#[test]
fn retention_then_a_reset_shows_what_is_lost_and_what_can_be_recovered() {
    for is_sampled in [true, false] {
        let mut world = resting(1000, 100);
        world.wait(WINDOW);
        world.poll();
        world.partition(0).start = Ok(Offset(150));
        if is_sampled {
            assert_eq!(incidents(&mut world), [(Overtaken, 50, 100, true)]);
        }
        world.commit(0, 1000);
        assert_eq!(incidents(&mut world), [(Overtaken, 50, 100, true), (Skipped, 850, 100, true)]);
        // Going back for them is the repair, not a rewind.
        world.commit(0, 150);
        assert_eq!(incidents(&mut world), [(Overtaken, 50, 100, true), (Skipped, 850, 100, false)]);
        world.wait(WINDOW);
        assert_eq!(incidents(&mut world)[0], (Overtaken, 50, 100, false));
    }
}

#[test]
fn a_purge_behind_a_consumer_that_resumed_is_no_loss() {
    let mut world = resting(1000, 100);
    world.topic_config().retention_time = Ok(None);
    world.commit(0, 1000);
    world.partition(0).start = Ok(Offset(1000));
    assert_eq!(incidents(&mut world), []);
}

#[test]
fn large_and_small_rewinds_are_recorded_and_close_on_recovery() {
    let mut world = resting(2000, 1000);
    world.commit(0, 998);
    assert_eq!(incidents(&mut world), [(Rewound, 2, 1000, true)]);
    world.commit(0, 1005);
    assert_eq!(incidents(&mut world), [(Rewound, 2, 1000, false)]);
    world.commit(0, 0);
    assert_eq!(incidents(&mut world), [(Rewound, 2, 1000, false), (Rewound, 1005, 1005, true)]);
    assert_eq!(world.store.incident_totals[&Rewound], 2);
}

#[test]
fn a_new_coordinator_has_to_repeat_bad_news() {
    let mut world = resting(2000, 1000);
    world.cycle.topics.get_mut(OFFSETS_TOPIC).unwrap().partitions[0].epoch = Some(Epoch(1));
    let loaded = world.group().clone();
    world.group().commits.as_mut().unwrap().get_mut("t").unwrap()[0].offset = Offset(900);
    assert_eq!(world.position().partitions.at(0).commit, Err(Unknown::NoCoordinator));
    *world.group() = loaded;
    assert_eq!(incidents(&mut world), []);
}

#[test]
fn markers_are_nothing_to_lose() {
    for (check_markers, markers) in [(true, vec![1, 2, 3]), (false, vec![1])] {
        let mut world = World::new(1);
        (world.settings.check_markers, world.markers) = (check_markers, markers.clone());
        world.write(0, 1 + markers.len());
        world.members(Protocol::Classic, Some(&["t"]));
        world.commit(0, 1);
        for start in [0, 1 + markers.len() as i64] {
            world.partition(0).start = Ok(Offset(start));
            world.poll();
            world.wait(WINDOW);
            let position = world.position();
            assert_eq!((position.progress, &position.incidents[..]), (Some(Progress::CaughtUp), &[][..]));
            let partition = position.partitions.at(0);
            assert_eq!(
                (partition.lag(), partition.time_lag, partition.time_headroom),
                (Ok(markers.len() as i64), Ok(Span::ZERO), Ok(None))
            );
        }
    }
}

#[test]
fn the_record_at_the_commit_may_have_been_handled_but_not_the_next() {
    for (records, expected) in [(2, &[][..]), (3, &[(Overtaken, 2, 1, true)])] {
        let mut world = resting(records, 1);
        world.partition(0).start = Ok(Offset(records as i64));
        assert_eq!(incidents(&mut world), expected);
    }
}

#[test]
fn a_cut_stays_open_after_the_log_regrows_and_is_repaired_at_the_cut() {
    let mut world = resting(2000, 2000);
    world.elect(1000);
    assert_eq!(incidents(&mut world), [(BeyondEnd, 1000, 1000, true)]);
    assert_eq!(
        log_incidents(&world),
        [(LogIncidentKind::Truncated, 1000), (LogIncidentKind::UncleanElection, 1000)]
    );
    world.write(0, 1500);
    world.wait(WINDOW);
    assert_eq!(incidents(&mut world), [(BeyondEnd, 1000, 1000, true)]);
    assert_eq!(world.position().partitions.at(0).diverged(), Ok(Some(1000)));
    world.commit(0, 1000);
    assert_eq!(incidents(&mut world), [(BeyondEnd, 1000, 1000, false)]);
}

#[test]
fn a_cut_and_regrowth_between_two_polls_is_found_by_the_epoch() {
    let mut world = resting(2000, 2000);
    world.elect(1000);
    world.write(0, 1500);
    assert_eq!(incidents(&mut world), [(Diverged, 1000, 1000, true)]);
}

#[test]
fn a_commit_that_went_back_with_the_log_is_still_an_incident() {
    let mut world = resting(2000, 2000);
    world.elect(1000);
    world.commit(0, 1000);
    assert_eq!(incidents(&mut world), [(Diverged, 1000, 1000, true), (Rewound, 1000, 1000, false)]);
}

#[test]
fn without_epochs_the_point_of_the_cut_is_a_bound() {
    let mut world = World::new(1);
    world.partition(0).epoch = None;
    world.write(0, 2000);
    world.commit(0, 2000);
    world.poll();
    world.elect(1000);
    world.write(0, 5);
    assert_eq!(
        world.position().incidents[0].losses[0].cut,
        Some(Cut { offset: Offset(1005), proof: Proof::End })
    );
}

#[test]
fn a_first_look_after_regrowth_needs_a_commit_older_than_the_record_at_the_cut() {
    for is_cut in [true, false] {
        let mut world = World::new(1).with_tail();
        world.write(0, 2000);
        world.commit_with_epoch(2000, 0);
        world.wait(Span::minutes(1));
        world.elect(1000);
        world.write(0, 1500);
        if !is_cut {
            // The same numbers, from a client that always commits epoch 0.
            world.commit_with_epoch(2000, 0);
        }
        assert_eq!(incidents(&mut world), [(Diverged, 1000, 1000, true)][..usize::from(is_cut)]);
    }
}

#[test]
fn a_recreated_topic_is_no_truncation() {
    for (has_id, has_epoch) in [(true, true), (false, true), (false, false)] {
        let mut world = World::new(1);
        world.partition(0).epoch = has_epoch.then_some(Epoch(0));
        world.write(0, 100);
        world.commit(0, 100);
        let set_id = |world: &mut World, id| {
            world.cycle.topics.get_mut("t").unwrap().id = has_id.then(|| uuid::Uuid::from_u128(id))
        };
        set_id(&mut world, 1);
        world.poll();
        set_id(&mut world, 2);
        world.logs[0].clear();
        world.write(0, 5);
        assert_eq!(incidents(&mut world), []);
        world.commit(0, 3);
        assert_eq!(
            (incidents(&mut world), log_incidents(&world)),
            (vec![], vec![(LogIncidentKind::Recreated, 100)])
        );
    }
}

#[test]
fn a_deleted_topic_is_forgotten_after_an_hour() {
    let mut world = World::new(1);
    world.write(0, 100);
    world.poll();
    world.cycle.topics.remove("t");
    world.logs.clear();
    for (minutes, is_remembered) in [(0, true), (58, true), (2, false)] {
        world.wait(Span::minutes(minutes));
        world.poll();
        assert_eq!(world.store.topics.contains_key("t"), is_remembered);
    }
}

#[test]
fn a_flood_of_incidents_is_capped_and_open_ones_stay() {
    let mut world = resting(10, 7);
    for index in 0..10_050 {
        let incident = Incident {
            kind: Expired,
            at: world.now,
            closed_at: (index >= 20).then_some(world.now),
            is_certain: true,
            losses: Vec::new(),
        };
        let key = GroupKey { name: format!("g{index}").as_str().into(), storage: Storage::Zookeeper };
        world.store.evidence.insert(
            key,
            [("t".into(), Evidence { incidents: vec![incident], ..Evidence::default() })].into(),
        );
    }
    let kept = incidents_of(&world.poll());
    assert_eq!((kept.len(), kept.iter().filter(|incident| incident.is_open()).count()), (10_000, 20));
}

fn incidents_of(report: &Facts) -> Vec<Incident> {
    report
        .groups
        .iter()
        .flat_map(|group| &group.topics)
        .flat_map(|position| position.incidents.clone())
        .collect()
}

#[test]
fn a_broker_that_has_not_loaded_its_topics_deletes_none() {
    let mut world = resting(100, 100);
    world.commit(0, 50);
    world.poll();
    let topics = std::mem::take(&mut world.cycle.topics);
    assert_eq!(incidents(&mut world), [(Rewound, 50, 100, true)]);
    world.cycle.topics = topics;
    assert_eq!(incidents(&mut world), [(Rewound, 50, 100, true)]);
}

#[test]
fn one_answer_that_lacks_the_topic_closes_nothing() {
    let mut world = resting(100, 100);
    world.commit(0, 50);
    world.poll();
    world.cycle.topics.remove("t");
    assert_eq!(incidents(&mut world), [(Rewound, 50, 100, true)]);
    assert_eq!(incidents(&mut world), [(Rewound, 50, 100, false)]);
}

#[test]
fn a_reset_to_latest_polls_after_the_expiry_is_a_skip() {
    let mut world = resting(1000, 700);
    world.wait(OFFSETS_RETENTION);
    world.delete_commits();
    world.poll();
    world.members(Protocol::Classic, Some(&["t"]));
    world.poll();
    world.commit(0, 1000);
    assert_eq!(incidents(&mut world), [(Expired, 700, 700, false), (Skipped, 300, 700, true)]);
}

#[test]
fn a_commit_replaced_unseen_after_its_deadline_is_logged() {
    let mut world = resting(1000, 700);
    world.wait(OFFSETS_RETENTION);
    world.ledger = None;
    world.commit(0, 1000);
    assert_eq!(incidents(&mut world), []);
    assert!(matches!(&world.events[..], [Event::Vanished(_, _, commits)] if commits[0].1 == Offset(700)));
}

#[test]
fn a_commit_that_advanced_just_before_the_cut_is_struck_where_it_stands() {
    let mut world = resting(2000, 1900);
    world.commit_with_epoch(1900, 0);
    world.poll();
    world.commit_with_epoch(2000, 0);
    world.elect(1000);
    world.write(0, 1500);
    world.poll();
    world.wait(WINDOW);
    assert_eq!(incidents(&mut world), [(Diverged, 1000, 1000, true)]);
}

#[test]
fn an_election_that_is_seen_before_its_cut_is_still_unclean() {
    let mut world = resting(2000, 2000);
    world.elect(1000);
    world.partition(0).end = Err(Unknown::Unreachable);
    world.poll();
    world.append(0, []);
    world.poll();
    assert!(log_incidents(&world).contains(&(LogIncidentKind::UncleanElection, 1000)));
}

#[test]
fn a_partition_that_recovered_is_struck_anew_and_one_that_joins_is_told() {
    let mut world = World::new(2);
    for partition in 0..2 {
        world.write(partition, 1000);
        world.commit(partition as i32, 500);
    }
    world.poll();
    for (partition, offset) in [(0, 100), (1, 100), (0, 900)] {
        world.commit(partition, offset);
        world.poll();
    }
    assert!(matches!(world.events[..], [Event::Opened(..), Event::Spread(..)]));
    assert_eq!(world.position().reset, Some(ResetCost { replay: 900 + 500, skip: 100 + 500 }));
    world.commit(0, 800);
    assert_eq!(world.position().to_undo()[&PartitionId(0)].1.place(), Offset(900));
}

#[test]
fn an_incident_that_is_over_is_not_undone_beside_an_open_one() {
    let mut world = resting(100, 80);
    let undone = |world: &mut World| {
        let past = crate::assess::recall::before_incident(&world.poll(), &Default::default());
        past.commits.iter().map(|commit| (commit.group.name.to_string(), commit.offset.0)).collect::<Vec<_>>()
    };
    for offset in [10, 90] {
        world.commit(0, offset);
        world.poll();
    }
    assert_eq!(undone(&mut world), [("g".into(), 80)]);
    for offset in [60, 5] {
        world.commit_as("other", Commit { partition: PartitionId(0), offset: Offset(offset), epoch: None });
        world.poll();
    }
    assert_eq!(undone(&mut world), [("other".into(), 60)]);
}

#[test]
fn a_retry_of_the_commit_at_a_clean_election_is_no_cut() {
    let mut world = resting(100, 100);
    world.members(Protocol::Classic, Some(&["t"]));
    world.elect(100);
    world.write(0, 10);
    for offset in [110, 100, 110] {
        world.commit(0, offset);
    }
    world.poll();
    assert_eq!(incidents(&mut world), []);
}
