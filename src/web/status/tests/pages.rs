use std::time::Instant;

use tempfile::TempDir;

use super::{Site, assert_in_order, plain};
use crate::domain::snapshot::{Commit, Protocol};
use crate::domain::units::{Offset, PartitionId, Span};
use crate::engine::tests::incidents::resting;
use crate::engine::tests::world::{OFFSETS_RETENTION, RETENTION, World};
use crate::history::tests::backdate;

fn commit(world: &mut World, group: &str, offset: i64) {
    world.commit_as(group, Commit { partition: PartitionId(0), offset: Offset(offset), epoch: None });
}

/// Groups `g000` and up, all about to expire; the higher the number, the sooner. `g264` lags the most.
fn expiring(groups: i64) -> World {
    let mut world = World::new(1).with_tail();
    world.write(0, 1000);
    for index in (0..groups).rev() {
        commit(&mut world, &format!("g{index:03}"), if index == 264 { 1 } else { 500 + index });
        world.wait(Span(1));
    }
    world.wait(OFFSETS_RETENTION - Span::hours(1));
    world
}

#[test]
fn tables_sort_filter_and_page_by_their_address() {
    let site = Site::new(expiring(300).report(), &[]);

    assert_in_order(&site.text("/groups?sort=-lag"), &["g264", "999", "g000", "g001", "1–50 of 300"]);
    assert_in_order(&site.text("/groups?sort=lag&page=6"), &["g001", "g000", "g264", "251–300 of 300"]);
    assert_in_order(&site.text("/groups?sort=-group&search=+G26"), &["Groups 10", "g269", "g260"]);
    assert_in_order(&site.text("/groups?page=99&sort=size"), &["No column size sorts", "251–300 of 300"]);
    assert_in_order(&site.text("/groups?show=running"), &["No group matches"]);
    assert_in_order(&site.text("/?list=groups&page=2"), &["51–100 of 300"]);
    assert_in_order(
        &site.text("/topic?name=t&sort=-lag"),
        &["Retention 7d", "Readers 300", "g264", "1 partition"],
    );
    let page = site.get("/groups?search=g&sort=-lag&page=2").1;
    assert!(
        page.contains(r#"href="?search=g&amp;sort=lag""#) && page.contains("sort=-lag&amp;page=3"),
        "{page}"
    );

    let nothing = site.text("/?search=zzz");
    assert!(
        nothing.contains("No group or topic has that in its name") && !nothing.contains("Nothing"),
        "{nothing}"
    );
    for path in ["/group?name=%3Cb%3E", "/topic?name=%3Cb%3E", "/groups?cluster=%3Cb%3E"] {
        let (status, page) = site.get(path);
        assert!(status == 404 && !page.contains("<b>"), "{page}");
    }
}

#[test]
fn what_can_be_prevented_leads_however_much_harm_was_done() {
    let mut world = expiring(3);
    let rewound: Vec<_> = (0..40).map(|index| format!("rewound{index}")).collect();
    for offset in [1000, 0] {
        rewound.iter().for_each(|group| commit(&mut world, group, offset));
        (0..2).for_each(|_| _ = world.poll());
    }
    world.wait(Span::minutes(10));
    let text = Site::new(world.report(), &[]).text("/");

    let expected =
        ["43 things need you", "can still be prevented 3", "g002", "g001", "g000", "was done 40", "All 40"];
    assert_in_order(&text, &expected);
    assert!(!text.contains("say so with") && !text.contains("given the daemon's"), "{text}");
}

#[test]
fn starting_a_group_is_not_advised_before_restoring_it() {
    let mut world = resting(5000, 4000);
    for topics in [Some(&["t"][..]), None] {
        world.members(Protocol::Classic, topics);
        world.poll();
    }
    world.wait(Span::hours(1));
    assert_in_order(&Site::new(world.report(), &[]).text("/"), &["can still be prevented", "Stopped: g"]);

    world.commit(0, 0);
    world.poll();
    world.wait(Span::hours(1));
    let text = Site::new(world.report(), &[]).text("/");
    assert_in_order(&text, &["1 thing needs you", "Lost its place: g", "Hazards and notices", "Stopped: g"]);
}

#[test]
fn a_command_has_the_way_to_the_brokers_and_to_the_daemon() {
    let mut world = expiring(1);
    world.settings.cluster = Some("eu".into());
    let site = Site::new(world.report(), &["--kafka.server=a:1,b:2", "--cluster.name=eu", "--tls.enabled"]);

    let access = "--kafka.server=a:1,b:2 --kafka.properties=client.properties --cluster.name=eu";
    let command = format!("offsetwatch hold --group=g000 --cluster=eu --execute {access} --url={}", site.url);
    assert_in_order(
        &site.text("/"),
        &[&command, "current directory: client.properties", "takes no acknowledgement"],
    );
}

#[test]
fn only_a_group_that_runs_and_has_no_verdict_is_green() {
    let row = |world: &mut World| {
        let page = Site::new(world.report(), &[]).get("/groups").1;
        let row = page.split_once("<tbody>").unwrap().1;
        (row.contains("badge fine"), plain(row))
    };
    let mut world = resting(2000, 1000);
    world.members(Protocol::Classic, Some(&["t"]));
    assert!(row(&mut world).0);

    world.members(Protocol::Classic, None);
    let (is_green, dead) = row(&mut world);
    assert!(!is_green && dead.starts_with("g not running Empty 0 members 1,000"), "{dead}");

    world.members(Protocol::Classic, Some(&["t"]));
    world.partition(0).start = Ok(Offset(1500));
    world.poll();
    let (is_green, overtaken) = row(&mut world);
    assert!(!is_green && overtaken.starts_with("g critical: Lost its place Stable"), "{overtaken}");

    world.cycle.groups.clear();
    world.poll();
    let (is_green, deleted) = row(&mut world);
    assert!(!is_green && deleted.contains("Deleted or expired"), "{deleted}");
}

#[test]
fn with_kafka_down_the_start_order_leads_and_the_last_values_stay() {
    let mut world = World::new(1).with_tail();
    world.append(0, [world.now - RETENTION + Span::hours(2); 100]);
    world.commit(0, 40);
    (0..3).for_each(|_| _ = world.poll());
    world.reachable = false;
    world.wait(Span::minutes(10));
    let site = Site::new(world.report(), &[]);

    let expected = [
        "No broker answers.",
        "Start broker 0 first",
        "critical in 1h",
        "Retention overtakes: g",
        "60 last known",
    ];
    assert_in_order(&site.text("/"), &expected);
    assert_in_order(
        &site.text("/group?name=g"),
        &["It was last read 10m 1", "last known offsets", "0 40 100 60"],
    );
    assert_in_order(&site.text("/topic?name=t"), &["cannot be seen", "60 last known", "0 safe to lead"]);
    assert_in_order(&site.text("/plan"), &["Unknown:"]);
    assert_in_order(&plain(&site.get("/group?name=other").1), &["no broker can be asked"]);
}

#[test]
fn an_incident_has_its_offsets_without_a_history() {
    let mut world = resting(2000, 2000);
    world.commit(0, 1990);
    let site = Site::new(world.report(), &[]);

    let expected =
        ["--state.dir", "It jumped back by 10", "0 2,000 1,990 10 2,000", "before 2000, after 1990"];
    assert_in_order(&site.text("/group?name=g"), &expected);
    assert!(site.get("/incidents").1.contains(r#"<span class="badge notice">rewound</span>"#));
    assert!(site.get("/group?name=g").1.contains(r#"href="api/v1/group?name=g""#));
}

#[test]
fn the_planner_says_who_would_lose_what() {
    let site = Site::new(expiring(60).report(), &[]);

    assert_in_order(
        &site.text("/plan?downtime=10m"),
        &["Yes: 60 groups may stop for 10m", "hold --all-groups --downtime=10m"],
    );
    assert_in_order(&site.text("/plan?downtime=10m&match=g0[0-5]"), &["hold --group-match='g0[0-5]' "]);
    let expected = [
        "No: 2 of 2 groups would lose something in 1d 12h",
        "hold --group=g007 --group=g001 --downtime=36h --execute",
        "g007 no 59m",
        "its offsets may expire A reset to earliest replays 507 offsets; one to latest skips 493.",
    ];
    assert_in_order(&site.text("/plan?downtime=36h&group=g001&group=g007"), &expected);
    assert_in_order(
        &site.text("/plan?downtime=1m&group=g001&group=typo"),
        &["No such group is known: typo", "Unknown:"],
    );
    for (query, problem) in [("downtime=soon", "The length:"), ("match=(", "The pattern:")] {
        let (status, page) = site.get(&format!("/plan?{query}"));
        assert!(status == 400 && page.contains(problem), "{page}");
    }
}

#[test]
fn a_chart_leaves_a_gap_where_nothing_was_sampled_and_outlives_its_group() {
    let (mut world, state) = (resting(10_000, 9000), TempDir::new().unwrap());
    let minutes = (1..=50).rev().filter(|minute| !(20..30).contains(minute));
    backdate(
        &state.path().join("history"),
        &world.store,
        world.now,
        minutes.map(|ago| world.now - Span::minutes(ago)),
    );
    let flag = format!("--state.dir={}", state.path().display());
    let site = Site::new(world.report(), &[&flag]);

    let page = site.get("/group?name=g").1;
    let commit = page.rsplit_once(r#"<path class="commit" d=""#).unwrap().1.split_once('"').unwrap().0;
    assert_eq!(commit.matches('M').count(), 2, "{commit}");
    assert!(
        page.contains("the commit went from 6,000 to 9,000, with 0 steps back. The highest lag was 1,000."),
        "{page}"
    );

    // The model begins at 08:00:00, and its last sample is at 07:59:30.
    let world_then = "/group?name=g&at=2027-01-15T07:50:31Z";
    let expected = [
        "Offsets at 2027-01-15 07:50:31 UTC",
        "0 8,400",
        "restore --group=g --topic=t --at=2027-01-15T07:50:31Z",
    ];
    assert_in_order(&site.text(world_then), &expected);
    assert_in_order(&site.text("/group?name=g&partition=+0"), &["Only partition 0."]);
    for wrong in ["7", "-1", "first"] {
        let (status, page) = site.get(&format!("/group?name=g&partition={wrong}"));
        assert!(status == 200 && page.contains(&format!("no commit on a partition “{wrong}”")), "{page}");
        assert!(page.contains("the commit went from 6,000 to 9,000"), "{page}");
    }
    assert_in_order(&site.text("/group?name=g&at=noon"), &["Offsets at: this is not a time"]);
    assert_in_order(
        &site.text("/group?name=g&at=2020-01-01+10:00"),
        &["2020-01-01T10:00:00Z is before the history"],
    );

    world.cycle.groups.clear();
    world.poll();
    let gone = Site::new(world.report(), &[&flag]).text(world_then);
    assert_in_order(&gone, &[&["This group is gone"], &expected[..]].concat());
}

#[test]
fn a_report_that_is_not_renewed_is_said_to_be_old() {
    let site = Site::new(resting(10, 10).report(), &["--poll.interval=100ms", "--metrics.max-age=1s"]);
    let began = Instant::now();
    let text = std::iter::repeat_with(|| site.text("/"))
        .find(|text| text.contains("The polls have stopped") || began.elapsed().as_secs() > 60);
    assert_in_order(
        &text.unwrap(),
        &["What follows is from 2027-01-15 08:00:45 UTC", "Nothing is known to need you"],
    );
}
