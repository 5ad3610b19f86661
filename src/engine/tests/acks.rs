//! What an acknowledgement covers, and each way in which it ends.

use serde_json::{Value, json};

use super::incidents::{WINDOW, resting};
use super::world::*;
use crate::domain::ack::Ending;
use crate::domain::note::Note;
use crate::domain::selection::Selection;
use crate::domain::snapshot::{Commit, Protocol};
use crate::domain::subject::Severity::{self, Critical, Notice, Warning};
use crate::domain::units::{Offset, PartitionId, Span};
use crate::verdict::ack::request::{AckError, Choice, Request};
use crate::verdict::narrow::narrow;
use crate::verdict::report::Report;

const DAY: i64 = 86_400;

impl World {
    /// Polls, and leaves a note for the next poll. The request is about the group `g` unless it says otherwise.
    pub fn try_ack(&mut self, mut request: Value) -> Result<usize, AckError> {
        for (field, default) in [("select", json!({ "groups": ["g"] })), ("reason", json!("meant"))] {
            request.as_object_mut().unwrap().entry(field).or_insert(default);
        }
        let (request, report): (Request, _) = (serde_json::from_value(request).unwrap(), self.report());
        let acks = request.resolve(&report, &format!("{:08x}", self.now.0 as u32), self.now)?;
        self.notes.push(Note::Acks(acks.clone()));
        Ok(acks.len())
    }

    pub fn ack(&mut self, request: Value) {
        self.try_ack(request).unwrap();
    }

    /// Polls, and gives the groups' verdicts that are more than a notice.
    fn pressing(&mut self) -> Vec<(&'static str, Severity)> {
        pressing(&self.report())
    }

    fn endings(&mut self) -> Vec<Ending> {
        self.report().ended_acks.into_iter().map(|(_, ending)| ending).collect()
    }
}

fn pressing(report: &Report) -> Vec<(&'static str, Severity)> {
    let of_groups = report.verdicts.iter().filter(|verdict| verdict.subject.group().is_some());
    let all = of_groups.map(|verdict| (verdict.kind.name, verdict.severity()));
    all.filter(|(_, severity)| *severity > Notice).collect()
}

pub fn rolled_back() -> World {
    let mut world = resting(5000, 5000);
    world.commit(0, 2000);
    world
}

fn about_to_expire() -> World {
    let mut world = resting(10, 7);
    world.wait(Span::hours(20));
    world
}

#[test]
fn a_rollback_that_is_acknowledged_while_new_does_not_page_until_the_end() {
    let mut world = rolled_back();
    assert_eq!(world.pressing(), [("incident", Warning)]);
    world.ack(json!({ "for_seconds": 7200, "by": "ann" }));
    world.wait(Span::hours(1));
    let report = world.report();
    let verdict = report.verdicts.iter().find(|verdict| verdict.kind.name == "incident").unwrap();
    let shown = &verdict.to_json(None)["acknowledged"];
    assert_eq!(pressing(&report), []);
    assert_eq!([&shown["severity"], &shown["reason"], &shown["by"]], ["critical", "meant", "ann"]);
    assert_eq!(report.facts.groups[0].topics[0].open_incidents().count(), 1);

    world.wait(Span::hours(1));
    assert_eq!(world.endings(), [Ending::Over]);
    assert_eq!(world.pressing(), [("incident", Critical)]);
}

#[test]
fn it_ends_some_time_after_its_verdict() {
    let mut world = about_to_expire();
    world.ack(json!({ "for_seconds": 7 * DAY }));
    world.poll();
    world.commit(0, 10);
    assert_eq!(world.endings(), []);
    world.wait(Span::minutes(10));
    assert_eq!(world.endings(), [Ending::Resolved]);
}

#[test]
fn any_further_harm_ends_it() {
    let harms: [fn(&mut World); 4] = [
        |world| world.commit(0, 1999),
        |world| world.elect(100),
        |world| world.partition(0).start = Ok(Offset(3000)),
        // The very same rewind, after the first was made up for.
        |world| {
            world.commit(0, 5000);
            world.poll();
            world.wait(Span::minutes(1));
            world.commit(0, 2000);
        },
    ];
    for (index, harm) in harms.into_iter().enumerate() {
        let mut world = rolled_back();
        world.ack(json!({ "for_seconds": DAY }));
        assert_eq!(world.pressing(), []);
        harm(&mut world);
        assert_eq!(world.endings(), [Ending::Worse], "{index}");
        world.wait(Span::minutes(5));
        assert_eq!(world.pressing(), [("incident", Critical)], "{index}");
    }
}

#[test]
fn a_rewind_that_spreads_to_another_partition_is_worse() {
    let mut world = World::new(2).with_tail();
    for partition in 0..2 {
        world.write(partition, 5000);
        world.commit(partition as i32, 5000);
    }
    world.poll();
    world.commit(0, 0);
    world.ack(json!({ "for_seconds": DAY }));
    assert_eq!(world.pressing(), []);
    world.commit(1, 4990);
    assert_eq!(world.endings(), [Ending::Worse]);
}

#[test]
fn retention_that_goes_on_deleting_is_no_news() {
    let mut world = resting(5000, 100);
    world.partition(0).start = Ok(Offset(200));
    world.ack(json!({ "for_seconds": DAY }));
    world.partition(0).start = Ok(Offset(900));
    assert_eq!(world.pressing(), []);
}

#[test]
fn an_incident_that_the_command_saw_first_is_the_same_incident() {
    let (mut command, mut daemon) = (rolled_back(), rolled_back());
    command.ack(json!({ "for_seconds": DAY }));
    daemon.wait(INTERVAL);
    daemon.notes = command.notes;
    assert_eq!(daemon.pressing(), []);
}

#[test]
fn a_stall_pages_behind_an_acknowledged_rollback() {
    let mut world = rolled_back();
    world.ack(json!({ "for_seconds": DAY }));
    world.members(Protocol::Classic, Some(&["t"]));
    world.poll();
    world.wait(WINDOW);
    assert_eq!(world.pressing(), [("stalled", Critical)]);
}

#[test]
fn an_acknowledged_ticket_still_becomes_a_page() {
    let mut world = resting(10, 7);
    world.wait(Span::hours(13));
    world.ack(json!({ "for_seconds": DAY }));
    assert_eq!(world.pressing(), []);
    world.wait(Span::hours(6));
    assert_eq!(world.endings(), [Ending::Worse]);
    assert_eq!(world.pressing(), [("expiry", Critical)]);
}

#[test]
fn a_deadline_that_moves_to_before_the_end_is_worse() {
    let mut world = about_to_expire();
    world.ack(json!({ "for_seconds": 7200 }));
    assert_eq!(world.pressing(), []);
    let broker = world.configs.brokers.get_mut(&BROKER).unwrap().as_mut().unwrap();
    broker.offsets_retention = Ok(Some(Span::hours(21)));
    assert_eq!(world.endings(), [Ending::Worse]);
}

#[test]
fn acknowledging_the_coming_expiry_covers_the_expiry_until_the_group_runs_again() {
    let mut world = about_to_expire();
    world.ack(json!({ "for_seconds": DAY }));
    world.wait(Span::hours(4));
    world.delete_commits();
    assert_eq!(world.pressing(), []);
    world.wait(Span::hours(72));
    assert_eq!(world.pressing(), []);
    world.members(Protocol::Classic, Some(&["t"]));
    assert_eq!(world.endings(), [Ending::RanAgain]);
    assert!(world.pressing().contains(&("incident", Critical)));
}

#[test]
fn one_that_ends_before_the_deadline_does_not_cover_the_expiry() {
    let mut world = about_to_expire();
    world.ack(json!({ "for_seconds": 3600 }));
    world.poll();
    // No poll lies between the two.
    world.wait(Span::hours(4));
    world.delete_commits();
    assert_eq!(world.pressing(), [("incident", Critical)]);
}

#[test]
fn a_retired_group_is_quiet_through_its_expiry_and_is_then_forgotten() {
    let mut world = resting(10, 7);
    world.ack(json!({ "cover": "retired" }));
    for hours in [13, 7, 4] {
        world.wait(Span::hours(hours));
        let report = world.report();
        assert!(pressing(&report).is_empty() && report.verdicts.iter().any(|one| one.acknowledged.is_some()));
    }
    world.delete_commits();
    assert_eq!(world.pressing(), []);
    world.reachable = false;
    assert_eq!(world.endings(), []);
    world.reachable = true;
    world.wait(Span::hours(14 * 24));
    assert_eq!(world.endings(), [Ending::Gone]);
}

#[test]
fn a_retirement_ends_with_any_sign_of_a_consumer() {
    let signs: [(fn(&mut World), _); 4] = [
        (|world| world.members(Protocol::Classic, Some(&["t"])), Ending::RanAgain),
        // It came and went between two polls.
        (
            |world| {
                world.wait(Span(1));
                [Some(&["t"][..]), None]
                    .into_iter()
                    .for_each(|topics| world.members(Protocol::Classic, topics));
            },
            Ending::RanAgain,
        ),
        (|world| world.commit(0, 8), Ending::RanAgain),
        (
            |world| {
                world.wait(OFFSETS_RETENTION);
                world.delete_commits();
                world.poll();
                world.commit(0, 1);
            },
            Ending::Worse,
        ),
    ];
    for (index, (sign, ending)) in signs.into_iter().enumerate() {
        let mut world = resting(10, 7);
        world.ack(json!({ "cover": "retired" }));
        assert_eq!(world.endings(), []);
        sign(&mut world);
        assert_eq!(world.endings(), [ending], "{index}");
    }
}

#[test]
fn a_planned_reset_is_covered_and_a_cut_in_the_same_hours_is_not() {
    let mut world = resting(5000, 5000);
    assert_eq!(world.try_ack(json!({ "for_seconds": 7200 })), Err(AckError::NoVerdict));
    world.ack(json!({ "cover": "planned", "for_seconds": 7200 }));
    for offset in [3000, 1000] {
        world.commit(0, offset);
        world.wait(Span::minutes(10));
        assert_eq!(world.pressing(), []);
    }
    world.elect(500);
    assert_eq!(world.pressing(), [("incident", Critical)]);
}

#[test]
fn a_verdict_of_the_cluster_is_acknowledged_by_its_kind_and_ends_when_it_grows() {
    let mut world = World::new(2);
    let offline = |world: &mut World| {
        world.report().verdicts.iter().find(|verdict| verdict.kind.name == "offline").unwrap().severity()
    };
    world.partition(0).leader = None;
    world.ack(json!({ "select": { "kinds": ["Offline"] }, "for_seconds": 3600 }));
    assert_eq!(offline(&mut world), Notice);
    world.partition(1).leader = None;
    assert_eq!(offline(&mut world), Critical);
}

#[test]
fn it_covers_only_what_was_chosen_and_can_be_renewed_and_taken_back() {
    let mut world = resting(10, 7);
    world.commit_as("other", Commit { partition: PartitionId(0), offset: Offset(7), epoch: None });
    world.wait(Span::hours(20));
    world.ack(json!({ "for_seconds": 60 }));
    world.ack(json!({ "for_seconds": 3600 }));
    world.wait(Span::minutes(10));
    let report = world.report();
    assert_eq!((pressing(&report), report.acks.len()), (vec![("expiry", Critical)], 1));
    let only = |name: &str| narrow(&report, &Selection { groups: vec![name.into()], ..Selection::default() });
    assert_eq!((pressing(&only("g")).len(), pressing(&only("other")).len()), (0, 1));

    let revoke = |choice| serde_json::from_value::<Choice>(choice).unwrap().to_revoke(&report.acks);
    assert_eq!(revoke(json!({})), Err(AckError::NothingChosen));
    for miss in [json!({ "groups": ["other"] }), json!({ "ids": ["0"] }), json!({ "kinds": ["stalled"] })] {
        assert_eq!(revoke(miss), Err(AckError::NoSuchAck));
    }
    world.notes.push(Note::Revoked(revoke(json!({ "ids": [report.acks[0].id] })).unwrap()));
    assert_eq!(world.pressing(), [("expiry", Critical); 2]);
}

#[test]
fn a_narrowed_report_leaves_out_partitions_that_the_groups_do_not_read() {
    let mut world = resting(10, 7);
    world.group_named("idle");
    world.partition(0).leader = None;
    let report = world.report();
    let has_offline = |group: &str| {
        let selection = Selection { groups: vec![group.into()], ..Selection::default() };
        narrow(&report, &selection).verdicts.iter().any(|verdict| verdict.kind.name == "offline")
    };
    assert_eq!((has_offline("g"), has_offline("idle")), (true, false));
}

#[test]
fn a_request_that_cannot_be_meant_names_its_fault_and_leaves_nothing() {
    let mut world = rolled_back();
    world.members(Protocol::Classic, Some(&["t"]));
    let choosing = |select: Value| json!({ "select": select, "for_seconds": 60 });
    for (request, expected) in [
        (json!({ "reason": " \n", "for_seconds": 60 }), "the reason is empty"),
        (json!({ "reason": "ü".repeat(501), "for_seconds": 60 }), "longer than 500 characters"),
        (json!({}), "it needs one end"),
        (json!({ "for_seconds": 60, "until_timestamp_seconds": 2e9 }), "it needs one end"),
        (json!({ "for_seconds": -1 }), "its end has passed"),
        (json!({ "for_seconds": 1e300 }), "more than 366 days away"),
        (json!({ "cover": "retired" }), "the group g has members"),
        (json!({ "cover": "retired", "select": { "all_groups": true } }), "each that does has members"),
        (choosing(json!({})), "choose the groups"),
        (choosing(json!({ "kinds": ["stalled"] })), "choose the groups"),
        (choosing(json!({ "groups": ["g", "a b"] })), "there is no group 'a b'"),
        (choosing(json!({ "groups": ["g"], "topics": ["u"] })), "has offsets in the topic u"),
        (choosing(json!({ "groups": ["g"], "kinds": ["rewind"] })), "rewind is not a kind of verdict"),
        (choosing(json!({ "groups": ["g"], "kinds": ["offline"] })), "offline is not about a group"),
        (choosing(json!({ "kinds": ["blind"] })), "cannot be acknowledged"),
        (choosing(json!({ "group_match": "(" })), "not a regular expression"),
    ] {
        let message = world.try_ack(request).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(world.report().acks, []);
}
