//! Each kind's severity, at its lines.

use std::fmt::Write;

use super::incidents::{WINDOW, resting};
use super::world::*;
use crate::domain::policy::PolicyRule;
use crate::domain::snapshot::Protocol;
use crate::domain::subject::Severity;
use crate::domain::subject::Severity::{Critical, Notice, Warning};
use crate::domain::units::Span;
use crate::domain::unknown::Unknown;
use crate::testing::assert_generated;
use crate::verdict::kind::{Exit, Kind};
use crate::verdict::kinds::KINDS;
use crate::verdict::report::Verdict;

impl World {
    /// Polls, and gives the kind's first verdict.
    fn verdict(&mut self, kind: &str) -> Option<Verdict> {
        assert!(KINDS.iter().any(|known| known.name == kind), "there is no kind {kind}");
        self.report().verdicts.into_iter().find(|verdict| verdict.kind.name == kind)
    }

    fn severity(&mut self, kind: &str) -> Option<Severity> {
        self.verdict(kind).map(|verdict| verdict.severity())
    }
}

#[test]
fn expiry_is_a_ticket_and_then_a_page_and_keeps_its_age() {
    let mut world = resting(10, 7);
    assert_eq!(world.severity("expiry"), None);
    world.wait(Span::hours(12));
    let ticket = world.verdict("expiry").unwrap();
    world.wait(Span::hours(6));
    let page = world.verdict("expiry").unwrap();
    assert_eq!((ticket.severity(), page.severity()), (Warning, Critical));
    assert_eq!((page.since, page.finding.deadline), (ticket.since, Some(START + OFFSETS_RETENTION)));
}

#[test]
fn a_policy_moves_a_threshold_and_can_mute_a_group() {
    let mut world = resting(10, 7);
    world.wait(Span::hours(13));
    let thresholds = vec![("thresholds.expiry-page-ratio", 0.5)];
    world.settings.policies = vec![PolicyRule { thresholds, ..PolicyRule::default() }];
    assert_eq!(world.severity("expiry"), Some(Critical));
    world.settings.policies[0].page = Some(false);
    assert_eq!(world.severity("expiry"), Some(Notice));
}

#[test]
fn a_rewind_pages_once_it_is_large_and_has_lasted_and_may_be_meant() {
    for (to, new, old) in [(1001, Notice, Notice), (1000, Warning, Critical)] {
        let mut world = resting(2000, 2000);
        world.commit(0, to);
        assert_eq!(world.severity("incident"), Some(new));
        world.wait(Span::minutes(5));
        let verdict = world.verdict("incident").unwrap();
        assert_eq!(verdict.severity(), old);
        assert!(verdict.finding.action.starts_with("If somebody moved the offsets on purpose"));
    }
}

#[test]
fn a_rewind_from_before_the_first_poll_is_taken_from_the_offsets_topic() {
    let mut world = World::new(1).with_tail();
    world.write(0, 5000);
    [5000, 0].into_iter().for_each(|offset| world.commit(0, offset));
    world.wait(Span::hours(1));
    let verdict = world.verdict("incident").unwrap();
    assert_eq!((verdict.severity(), verdict.since), (Critical, START));
}

#[test]
fn a_commit_past_the_end_is_called_a_cut_only_if_the_log_was_longer() {
    let (mut mirrored, mut cut) = (resting(0, 500), resting(500, 500));
    cut.elect(0);
    assert!(
        mirrored
            .verdict("incident")
            .unwrap()
            .finding
            .meaning
            .starts_with("Its commit lies 500 offsets beyond")
    );
    assert!(cut.verdict("incident").unwrap().finding.meaning.starts_with("The log was cut 500 offsets"));
}

/// Both partitions hold a week of records, but for 20 hours. The group is at their start.
fn near_retention() -> World {
    let mut world = World::new(2).with_tail();
    for partition in 0..2 {
        world.append(partition, (0..14_800).map(|at| START - Span::hours(148) + Span::seconds(36 * at)));
        world.commit(partition as i32, 0);
    }
    world
}

#[test]
fn retention_pages_on_the_worst_known_partition_and_is_held_while_none_is_known() {
    let mut world = near_retention();
    for partition in 0..2 {
        world.partition(partition).end = Err(Unknown::NoLeader);
        let verdict = world.verdict("retention").unwrap();
        assert_eq!((verdict.severity(), verdict.finding.is_held), (Critical, partition == 1));
    }
    world.reachable = false;
    assert_eq!(world.severity("retention"), Some(Critical));
    world.reachable = true;
    for partition in 0..2 {
        world.append(partition, []);
        world.commit(partition as i32, 14_800);
    }
    assert_eq!(world.severity("retention"), None);
}

#[test]
fn retention_pages_only_a_consumer_that_is_too_slow() {
    // The log holds one record for every 36 s, and a poll takes 15.
    for (polls_per_record, expected) in [(1, Notice), (20, Critical)] {
        let mut world = near_retention();
        world.members(Protocol::Classic, Some(&["t"]));
        let last = (1..=100).map(|poll| {
            (0..2).for_each(|partition| world.commit(partition, poll / polls_per_record));
            world.severity("retention")
        });
        assert_eq!(last.collect::<Vec<_>>().pop().unwrap(), Some(expected));
    }
}

#[test]
fn one_look_finds_a_stall_by_the_tail_and_without_it_says_that_it_cannot_know() {
    for (mut world, expected) in [(World::new(1).with_tail(), Critical), (World::new(1), Severity::Unknown)] {
        world.write(0, 100);
        world.members(Protocol::Classic, Some(&["t"]));
        world.commit(0, 10);
        world.wait(WINDOW + WINDOW);
        world.poll();
        assert_eq!(world.severity("stalled"), Some(expected));
    }
}

#[test]
fn a_commit_one_short_is_no_stall_until_more_arrives() {
    let mut world = resting(100, 99);
    world.members(Protocol::Classic, Some(&["t"]));
    for (written, expected) in [(0, None), (1, Some(Critical))] {
        world.write(0, written);
        world.poll();
        world.wait(WINDOW);
        assert_eq!(world.severity("stalled"), expected);
    }
}

#[test]
fn min_isr_counts_up_to_the_replicas_where_the_broker_caps_it() {
    let mut world = World::new(1);
    world.topic_config().min_isr = Some(2);
    assert_eq!(world.severity("under_min_isr"), None);
    world.cycle.brokers.get_mut(&BROKER).unwrap().caps_min_isr = false;
    let verdict = world.verdict("under_min_isr").unwrap();
    assert_eq!(
        (verdict.severity(), &*verdict.finding.meaning),
        (Critical, "Writes with acks=all are refused on 1 partition of t.")
    );
    world.settings.only_consumed_topics = true;
    assert_eq!(world.severity("under_min_isr"), None);
}

#[test]
fn a_topic_that_keeps_its_records_gets_a_fix_that_can_be_had() {
    let mut world = resting(10, 7);
    world.topic_config().retention_time = Ok(None);
    assert!(world.verdict("hazard").unwrap().finding.action.contains("above the longest pause"));
}

#[test]
fn the_clusters_troubles_have_their_severities() {
    let mut world = resting(10, 10);
    (0..20_000).for_each(|_| world.commit(0, 10));
    world.store.groups.values_mut().for_each(|group| group.commit_rate = None);
    assert_eq!(world.severity("commit_storm"), Some(Warning));
    world.elect(5);
    assert_eq!(world.severity("log_truncated"), Some(Warning));
    world.settings.max_groups = 0;
    assert_eq!(world.severity("groups_dropped"), Some(Warning));
    world.partition(0).leader = None;
    assert_eq!(world.severity("offline"), Some(Critical));
    world.reachable = false;
    assert_eq!(
        (world.severity("offline"), world.severity("blind")),
        (Some(Severity::Unknown), Some(Critical))
    );
}

#[test]
fn the_reference_lists_every_kind_and_each_has_its_runbook() {
    let mut page = String::from("| `kind` | When | Counts for `check` |\n|---|---|---|\n");
    for Kind { name, when, runbook, exit, .. } in KINDS {
        let (path, anchor) = runbook.split_once('#').unwrap();
        let text = std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(text.to_lowercase().contains(&format!("\n## {anchor}\n")), "{runbook} leads nowhere");
        let counts = match exit {
            Exit::BySeverity => "Yes",
            Exit::AsUnknown => "As unknown",
            Exit::Nothing => "No",
        };
        writeln!(page, "| [`{name}`]({}) | {when} | {counts} |", runbook.trim_start_matches("docs/"))
            .unwrap();
    }
    assert_generated("docs/alerts.md", &page);
}
