//! Our own writes open no incident and close those that they repair, with the tail and without.

use serde_json::json;

use super::incidents::{incidents, resting};
use super::world::*;
use crate::domain::incident::IncidentKind::{self, *};
use crate::domain::names::{GroupKey, Storage, TopicPartition};
use crate::domain::note::Note;
use crate::domain::snapshot::Protocol;
use crate::domain::units::{Offset, PartitionId, Span};
use crate::domain::writes::{Action, Change, OwnWrite};

impl World {
    pub fn tell(&mut self, action: Action, from: Option<i64>, to: i64) {
        let at = TopicPartition { topic: "t".into(), partition: PartitionId(0) };
        self.notes.push(Note::Writes(vec![OwnWrite {
            id: "run".into(),
            action,
            at: self.now,
            group: GroupKey { name: "g".into(), storage: Storage::Kafka },
            changes: vec![Change { at, from: from.map(Offset), to: Offset(to) }],
        }]));
    }

    fn restore(&mut self, from: Option<i64>, to: i64) {
        self.tell(Action::Restore, from, to);
        self.commit(0, to);
    }

    /// Polls, and gives each incident's kind and whether it is open.
    fn struck(&mut self) -> Vec<(IncidentKind, bool)> {
        incidents(self).into_iter().map(|(kind, .., is_open)| (kind, is_open)).collect()
    }
}

/// A classic group that has run and stopped at `commit`, on a log of 10,000.
fn stopped(commit: i64) -> [World; 2] {
    [World::new(1).with_tail(), World::new(1)].map(|mut world| {
        world.write(0, 10_000);
        world.members(Protocol::Classic, Some(&["t"]));
        world.commit(0, commit);
        world.poll();
        world.members(Protocol::Classic, None);
        world.poll();
        world.poll();
        world
    })
}

#[test]
fn a_restore_in_either_direction_opens_nothing_where_anybodys_reset_would() {
    for (to, kind) in [(100, Rewound), (10_000, Skipped)] {
        for (mut ours, mut theirs) in stopped(5000).into_iter().zip(stopped(5000)) {
            ours.restore(Some(5000), to);
            theirs.commit(0, to);
            assert_eq!((ours.struck(), ours.struck(), theirs.struck()[0].0), (vec![], vec![], kind));
            assert_eq!(ours.events, []);
        }
    }
}

#[test]
fn it_may_be_told_some_polls_before_it_lands_and_be_read_past_before_the_next() {
    for mut world in stopped(5000) {
        world.tell(Action::Restore, Some(5000), 100);
        world.poll();
        world.poll();
        world.commit(0, 100);
        world.members(Protocol::Classic, Some(&["t"]));
        world.commit(0, 300);
        world.poll();
        world.wait(Span::minutes(2));
        assert_eq!(world.struck(), []);
    }
}

#[test]
fn it_explains_one_move_and_no_other() {
    for (mut again, mut elsewhere) in stopped(5000).into_iter().zip(stopped(5000)) {
        again.restore(Some(5000), 100);
        again.poll();
        again.members(Protocol::Classic, Some(&["t"]));
        again.commit(0, 5000);
        again.members(Protocol::Classic, None);
        again.poll();
        again.commit(0, 100);
        assert_eq!(again.struck().last(), Some(&(Rewound, true)));

        elsewhere.tell(Action::Restore, Some(5000), 100);
        elsewhere.commit(0, 0);
        assert_eq!(elsewhere.struck(), [(Rewound, true)]);
    }
}

#[test]
fn one_that_was_never_made_is_forgotten_but_not_while_the_group_cannot_be_read() {
    for (mut failed, mut unseen) in stopped(5000).into_iter().zip(stopped(5000)) {
        failed.tell(Action::Restore, Some(5000), 100);
        failed.poll();
        failed.wait(Span::minutes(15));
        failed.poll();
        failed.commit(0, 100);
        assert_eq!(failed.struck(), [(Rewound, true)]);

        unseen.reachable = false;
        unseen.restore(Some(5000), 100);
        unseen.poll();
        unseen.wait(Span::hours(3));
        unseen.poll();
        unseen.reachable = true;
        assert_eq!(unseen.struck(), []);
    }
}

#[test]
fn a_hold_that_overwrites_a_consumers_commit_is_a_rewind_like_any_other() {
    for mut world in stopped(5000) {
        world.tell(Action::Hold, Some(5000), 5000);
        world.commit(0, 5001);
        world.poll();
        world.commit(0, 5000);
        assert_eq!(world.struck(), [(Rewound, true)]);
    }
}

#[test]
fn a_restore_closes_a_rewind_if_it_goes_most_of_the_way_back() {
    for (to, is_open) in [(5000, false), (4900, false), (10_000, false), (1000, true), (0, true)] {
        for mut world in stopped(5000) {
            world.commit(0, 100);
            world.poll();
            world.restore(Some(100), to);
            assert_eq!(world.struck(), [(Rewound, is_open)], "{to}");
        }
    }
}

#[test]
fn a_restore_closes_an_expiry_also_to_an_earlier_offset() {
    for to in [5000, 4000] {
        for mut world in stopped(5000) {
            world.wait(OFFSETS_RETENTION);
            world.delete_commits();
            assert_eq!(world.struck(), [(Expired, true)]);
            world.restore(None, to);
            assert_eq!((world.struck(), world.struck()), (vec![(Expired, false)], vec![(Expired, false)]));
        }
    }
}

#[test]
fn a_restore_closes_a_skip_a_cut_and_an_overtaking_at_once() {
    let [mut skipped, _] = stopped(5000);
    skipped.commit(0, 10_000);
    assert_eq!(skipped.struck(), [(Skipped, true)]);
    skipped.restore(Some(10_000), 4900);
    assert_eq!(skipped.struck(), [(Skipped, false)]);

    for (mut cut, mut overtaken) in stopped(5000).into_iter().zip(stopped(5000)) {
        cut.elect(3000);
        assert_eq!(cut.struck(), [(BeyondEnd, true)]);
        cut.restore(Some(5000), 2900);
        assert_eq!(cut.struck(), [(BeyondEnd, false)]);

        overtaken.partition(0).start = Ok(Offset(6000));
        assert_eq!(overtaken.struck(), [(Overtaken, true)]);
        overtaken.restore(Some(5000), 6000);
        assert_eq!(overtaken.struck(), [(Overtaken, false)]);
    }
}

#[test]
fn a_restore_to_where_there_is_no_log_is_still_found() {
    for mut world in stopped(5000) {
        world.restore(Some(5000), 20_000);
        assert_eq!(world.struck(), [(BeyondEnd, true)]);
    }
}

#[test]
fn a_note_that_comes_after_its_write_closes_what_that_opened() {
    for mut world in stopped(5000) {
        world.commit(0, 100);
        assert_eq!(world.struck(), [(Rewound, true)]);
        world.tell(Action::Restore, Some(5000), 100);
        assert_eq!(world.struck(), [(Rewound, false)]);
    }
}

#[test]
fn a_tail_that_is_behind_does_not_bring_the_write_up_again() {
    let [mut world, _] = stopped(5000);
    let behind = world.ledger.clone();
    world.restore(Some(5000), 100);
    let caught_up = std::mem::replace(&mut world.ledger, behind);
    assert_eq!(world.struck(), []);
    world.ledger = caught_up;
    assert_eq!(world.struck(), []);
}

#[test]
fn our_write_is_not_the_group_running_again() {
    let mut world = resting(10, 7);
    world.ack(json!({ "cover": "retired" }));
    world.poll();
    world.restore(Some(7), 9);
    assert_eq!(world.report().acks.len(), 1);
}
