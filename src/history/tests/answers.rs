//! What the history says, after the engine has been through something.

use std::path::Path;

use regex::Regex;
use serde_json::json;
use uuid::Uuid;

use super::{Rig, offsets, story};
use crate::assess::recall;
use crate::domain::incident::{Cut, Proof};
use crate::domain::names::{GroupKey, Storage};
use crate::domain::past::LogFate;
use crate::domain::selection::Selection;
use crate::domain::snapshot::{Commit, Commits, Protocol};
use crate::domain::units::{Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::Unknown;
use crate::domain::writes::Action;
use crate::engine::tests::world::START;
use crate::history::course::{self, Point};
use crate::history::past::{self, Present};
use crate::history::{segment, timeline};

fn named(group: &str) -> Selection {
    Selection { groups: vec![group.into()], ..Selection::default() }
}

/// An unclean election leaves partition 0 this long, and then it grows past its old end.
fn cut(rig: &mut Rig, at: i64) {
    rig.world.logs[0].truncate(at as usize);
    rig.world.epoch_ends.push(at);
    rig.world.partition(0).epoch = Some(Epoch(rig.world.epoch_ends.len() as i32));
    rig.world.write(0, 200);
}

fn cut_at(offset: i64) -> LogFate {
    LogFate::Cut(Cut { offset: Offset(offset), proof: Proof::Epoch })
}

fn set_topic_id(rig: &mut Rig, id: u128) {
    rig.world.cycle.topics.get_mut("t").unwrap().id = Some(Uuid::from_u128(id));
}

#[test]
fn a_time_gives_the_last_sample_at_or_before_it_across_files_and_restarts() {
    let mut rig = Rig::new();
    let first = rig.commit(10);
    rig.world.commit(1, 7);
    let second = rig.commit(20);
    rig.restart();
    let third = rig.commit(10);
    rig.world.wait(Span::hours(7));
    let fourth = rig.commit(40);
    rig.world.group().commits = Ok(Commits::new());
    let gone = rig.poll();

    let expected =
        [(first, &[10][..]), (second, &[20, 7]), (third, &[10, 7]), (fourth, &[40, 7]), (gone, &[])];
    for pair in expected.windows(2) {
        for time in [pair[0].0, pair[1].0 - Span(1)] {
            let past = rig.at(time);
            assert_eq!((&offsets(&past)[..], past.commits[0].seen_at), (pair[0].1, pair[0].0));
        }
    }
    assert_eq!(rig.at(third).warnings, [""; 0]);
    assert!(rig.at(fourth - Span(1)).warnings[0].starts_with("the last sample before that time is 7h older"));
    assert!(rig.ask(&named("g"), gone).unwrap().gaps[0].starts_with("group g has no such offsets"));
    assert_eq!(segment::list(rig.path()).unwrap().len(), 2);
}

#[test]
fn a_time_outside_the_history_and_another_cluster_are_refused() {
    let mut rig = Rig::new();
    let refusal = |rig: &Rig, time| rig.ask(&named("g"), time).unwrap_err().to_string();
    assert!(refusal(&rig, START).starts_with("there is no history in"));
    rig.world.cycle.cluster_id = Some("one".into());
    let first = rig.commit(10);
    assert_eq!(
        refusal(&rig, START),
        "2027-01-15T08:00:00Z is before the history, which begins at 2027-01-15T08:00:15Z"
    );
    assert!(refusal(&rig, first + Span::hours(1)).contains("is in the future"));
    rig.world.cycle.cluster_id = Some("two".into());
    assert!(refusal(&rig, first).contains("the cluster with the id \"one\""));
}

#[test]
fn any_name_is_found_by_itself_and_by_a_pattern() {
    let (mut rig, names) = (Rig::new(), ["", "1", "a'; --", "a\0b", "a\0c", "t", "日本\n"]);
    for (offset, name) in (0..).zip(names) {
        rig.world.commit_as(name, Commit { partition: PartitionId(0), offset: Offset(offset), epoch: None });
    }
    let now = rig.poll();
    for (offset, name) in (0..).zip(names) {
        assert_eq!(offsets(&rig.ask(&named(name), now).unwrap()), [offset], "{name:?}");
    }
    let matching = Selection { pattern: Regex::new("^a").ok(), ..named("1") };
    assert_eq!(offsets(&rig.ask(&matching, now).unwrap()), [1, 3, 4, 2]);
    assert_eq!(offsets(&rig.ask(&Selection { topics: vec!["u".into()], ..matching }, now).unwrap()), [0; 0]);
}

#[test]
fn the_lowest_later_cut_under_an_offset_is_its_fate() {
    let mut rig = Rig::new();
    rig.world.commit(1, 90);
    let (low, high) = (rig.commit(30), rig.commit(90));
    cut(&mut rig, 50);
    let outlived = rig.poll();
    let moved_on = rig.commit(45);
    rig.world.wait(Span::hours(12));
    let of_new_log = rig.commit(90);
    cut(&mut rig, 70);
    rig.poll();

    let fates = |time| rig.at(time).commits.iter().map(|commit| commit.since_then).collect::<Vec<_>>();
    assert_eq!(fates(low), [LogFate::Same; 2]);
    assert_eq!(fates(high), [cut_at(50), LogFate::Same]);
    assert_eq!(fates(outlived)[0], cut_at(50));
    assert_eq!(fates(moved_on)[0], LogFate::Same);
    assert_eq!(fates(of_new_log)[0], cut_at(70));
}

#[test]
fn a_recreated_topic_is_known_whether_or_not_it_was_seen_to_happen() {
    let fate = |rig: &Rig, time| rig.at(time).commits[0].since_then;
    let mut rig = Rig::new();
    set_topic_id(&mut rig, 1);
    let before = rig.commit(50);
    set_topic_id(&mut rig, 2);
    assert_eq!(fate(&rig, before), LogFate::Recreated);
    let (outlived, anew) = (rig.poll(), rig.commit(5));
    assert_eq!(
        [before, outlived, anew].map(|time| fate(&rig, time)),
        [LogFate::Recreated, LogFate::Recreated, LogFate::Same]
    );

    // Without ids, and gone for so long that the store has forgotten it.
    let mut rig = Rig::new();
    let before = rig.commit(50);
    let topic = rig.world.cycle.topics.remove("t").unwrap();
    rig.world.group().commits = Ok(Commits::new());
    rig.poll();
    rig.world.wait(Span::hours(2));
    rig.poll();
    rig.world.cycle.topics.insert("t".into(), topic);
    rig.poll();
    assert_eq!(fate(&rig, before), LogFate::Recreated);
}

#[test]
fn a_cut_after_the_daemon_stopped_is_found_by_the_commands_own_look() {
    let mut rig = Rig::new();
    let before = rig.commit(90);
    cut(&mut rig, 50);
    let now = rig.world.poll().at;
    let present = Present { now, cycle: Some(&rig.world.cycle), store: Some(&rig.world.store) };
    assert_eq!(past::at(rig.path(), &named("g"), before, present).unwrap().commits[0].since_then, cut_at(50));
}

#[test]
fn the_offset_from_before_an_incident_has_a_fate_too() {
    let mut rig = Rig::new();
    set_topic_id(&mut rig, 1);
    rig.commit(90);
    let struck = rig.commit(10);
    let look = |rig: &mut Rig| {
        let commit = recall::before_incident(&rig.world.poll(), &named("g")).commits.remove(0);
        (commit.offset, commit.seen_at, commit.since_then)
    };
    assert_eq!(look(&mut rig), (Offset(90), struck, LogFate::Same));
    rig.world.wait(Span::hours(1));
    cut(&mut rig, 50);
    assert_eq!(look(&mut rig).2, cut_at(50));
    set_topic_id(&mut rig, 2);
    assert_eq!(look(&mut rig).2, LogFate::Recreated);
}

#[test]
fn a_group_that_cannot_be_read_keeps_the_time_of_its_last_reading() {
    let mut rig = Rig::new();
    let read = rig.commit(10);
    rig.world.group().commits = Err(Unknown::NoCoordinator);
    let later = rig.poll();
    assert_eq!(rig.at(later).commits, rig.at(read).commits);
}

/// A member comes, stalls and goes; the group is rewound and put back; the log is cut; that is acknowledged.
fn eventful() -> Rig {
    let mut rig = Rig::new();
    set_topic_id(&mut rig, 1);
    rig.world.commit(1, 100);
    rig.commit(80);
    rig.world.members(Protocol::Classic, Some(&["t"]));
    rig.poll();
    (0..80).for_each(|_| _ = rig.poll());
    rig.poll();
    rig.restart();
    rig.poll();
    rig.world.members(Protocol::Classic, None);
    rig.poll();
    rig.commit(30);
    rig.restart();
    rig.world.tell(Action::Restore, Some(30), 80);
    rig.commit(80);
    cut(&mut rig, 60);
    rig.poll();
    rig.world.ack(json!({ "for_seconds": 30, "by": "ann" }));
    (0..3).for_each(|_| _ = rig.poll());
    rig
}

/// The fixture was made from it.
const STORY: &[&str] = &[
    "08:00:15 Watching began, with 0 members",
    "08:00:15 Verdict: deadline_uncertain, warning",
    "08:00:30 1 member came, which makes 1",
    "08:00:30 Verdict ended: deadline_uncertain",
    "08:15:30 Verdict: stalled, critical",
    "08:21:00 Watching began, with 1 member",
    "08:21:15 1 member went, which leaves 0",
    "08:21:15 Verdict ended: stalled",
    "08:21:30 Incident opened: rewound, 50 offsets; partition 0 from 80 to 30",
    "08:21:30 Verdict: incident, notice",
    "08:21:30 Write run: restore; partition 0 from 30 to 80",
    "08:21:45 Watching began, with 0 members",
    "08:21:45 Incident closed: rewound, 50 offsets; partition 0 at 80",
    "08:21:45 Verdict ended: incident",
    "08:22:00 Incident opened: diverged, 20 offsets; partition 0 at 80",
    "08:22:00 Verdict: incident, critical",
    "08:22:15 Acknowledgement 1870aed8: known incident, until 2027-01-15T08:22:45Z, by ann: meant",
    "08:22:45 Acknowledgement 1870aed8 ended: its time is up",
];

#[test]
fn the_timeline_tells_each_change_once() {
    let rig = eventful();
    // The fixture stays as it is when the kinds of verdict change.
    let is_lasting = |line: &&str| !line.contains("Verdict") || line.contains("stalled");
    let (told, expected) = (story(rig.path()), STORY.iter().copied().filter(is_lasting));
    assert!(told.iter().map(String::as_str).filter(is_lasting).eq(expected), "{told:#?}");
    let latest = timeline::read(rig.path(), &named("g"), START + Span::minutes(10), 2).unwrap();
    assert!(
        latest.truncated && latest.items.len() == 2 && STORY.last().unwrap().ends_with(&latest.items[1].text)
    );
    assert!(timeline::read(rig.path(), &named("h"), Timestamp(0), 2).unwrap().items.is_empty());
}

#[test]
fn format_1_opens_whole() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history-v1");
    let (rewound, now) = (START + Span::seconds(21 * 60 + 30), START + Span::hours(1));
    let at =
        |time| past::at(&directory, &named("g"), time, Present { now, cycle: None, store: None }).unwrap();
    assert_eq!(story(&directory), STORY);
    for (time, commit, fate) in
        [(rewound - Span(1), 80, cut_at(60)), (rewound, 30, LogFate::Same), (now, 80, cut_at(60))]
    {
        assert_eq!((offsets(&at(time)), at(time).commits[0].since_then), (vec![commit, 100], fate));
    }
    let group = GroupKey { name: "g".into(), storage: Storage::Kafka };
    let request = course::Request { group, times: rewound..=now, partition: None, topics: Vec::new() };
    let points = &course::read(&directory, &request).unwrap().topics["t"];
    assert_eq!(points[0], Point { at: rewound, commit: 130, log: Some((0, 200)) });
    assert_eq!(points.last().unwrap().log, Some((0, 360)));
}
