//! How long each page of a large cluster takes. `scripts/bench pages` runs it at its full size.

use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::Site;
use crate::domain::names::TopicName;
use crate::domain::snapshot::{Commit, Membership, Protocol};
use crate::domain::units::{Offset, PartitionId, Span};
use crate::engine::tests::world::World;
use crate::history::tests::backdate;

const GOAL: Duration = Duration::from_millis(100);
const PARTITIONS: usize = 10;
const TOPICS_OF_A_GROUP: usize = 5;
const END: i64 = 2_000_000;

/// Each tenth group has stopped without the offsets topic's word on when, and each fiftieth is rewound.
fn cluster(groups: usize) -> World {
    let mut world = World::new(PARTITIONS);
    for index in 0..PARTITIONS {
        world.write(index, END as usize);
    }
    (world.settings.max_lookups, world.settings.check_markers) = (0, false);
    let topics: Vec<TopicName> =
        (0..groups / 10).map(|index| format!("topic-{index:04}").as_str().into()).collect();
    for name in &topics {
        world.cycle.topics.insert(name.clone(), world.cycle.topics["t"].clone());
        world.configs.topics.insert(name.clone(), world.configs.topic("t"));
    }
    for poll in 0..3 {
        for index in 0..groups {
            let lag = if poll > 0 && index % 50 == 0 { 5000 } else { (index * 7 % 1000) as i64 };
            let commit = |id| Commit {
                partition: PartitionId::from_index(id),
                offset: Offset(END - lag),
                epoch: None,
            };
            let own = || topics.iter().cycle().skip(index % topics.len()).take(TOPICS_OF_A_GROUP);
            let mut running = Membership::new("Stable", 3);
            running.subscribe(own().map(|topic| &**topic));
            let group = world.group_named(&format!("group-{index:05}"));
            group.protocol = Protocol::Classic;
            group.membership = Ok(if index % 10 == 0 { Membership::empty() } else { running });
            group.commits =
                Ok(own().map(|topic| (topic.clone(), (0..PARTITIONS).map(commit).collect())).collect());
        }
        world.poll();
    }
    world
}

#[test]
fn every_page_of_a_large_cluster_is_small_and_quick() {
    let size = std::env::var("PAGES_GROUPS").ok().map(|groups| groups.parse().unwrap());
    let (groups, points, runs) = size.map_or((100, 6, 1), |groups| (groups, 240, 11));
    let (mut world, state) = (cluster(groups), TempDir::new().unwrap());
    // As many samples as each of the three charts can draw.
    let spread = |range: Span, points: i64| (1..=points).map(move |index| Span(range.0 * index / points));
    let ranges =
        [(Span::hours(14 * 24), points), (Span::hours(24), points), (Span::hours(1), points.min(60))];
    let mut times: Vec<_> = ranges
        .into_iter()
        .flat_map(|(range, points)| spread(range, points))
        .map(|ago| world.now - ago)
        .collect();
    times.sort();
    times.dedup();
    backdate(&state.path().join("history"), &world.store, world.now, times);
    let report = world.report();
    println!(
        "{groups} groups, {} commits, {} verdicts",
        groups * TOPICS_OF_A_GROUP * PARTITIONS,
        report.verdicts.len()
    );
    let site =
        Site::new(report, &[&format!("--state.dir={}", state.path().display()), "--metrics.max-age=1h"]);

    let mut slowest = Duration::ZERO;
    for (path, expected) in [
        ("/", "Harm that was done"),
        ("/?search=group-0004", "group-00049"),
        ("/risks?page=2", "Verdicts"),
        ("/groups", "group-00050"),
        ("/groups?sort=-lag", "250,000"),
        ("/groups?sort=-time-lag", "group-00050"),
        ("/groups?sort=offsets-expire", "group-00010"),
        ("/topics?sort=-readers", "topic-0001"),
        ("/topic?name=topic-0000", "group-00000"),
        ("/incidents", "rewound"),
        ("/plan?downtime=36h", "offsetwatch hold"),
        ("/cluster", "Sources"),
        ("/group?name=group-00050", "the commit went from"),
        ("/group?name=group-00050&range=1d", "the commit went from"),
        ("/group?name=group-00050&range=14d&at=2027-01-10T00:00:00Z", "Commit then"),
    ] {
        let timed = |_| {
            let began = Instant::now();
            let (status, page) = site.get(path);
            let took = began.elapsed();
            assert!(status == 200 && page.contains(expected) && page.len() < 500_000, "{path}: {page}");
            (took, page.len())
        };
        let mut runs: Vec<_> = (0..runs).map(timed).collect();
        runs.sort();
        let ((median, bytes), (worst, _)) = (runs[runs.len() / 2], runs[runs.len() - 1]);
        println!("{path:<60} median {median:>8.1?}  worst {worst:>8.1?}  {:>4} KiB", bytes >> 10);
        slowest = slowest.max(median);
    }
    assert!(cfg!(debug_assertions) || slowest < GOAL, "the slowest page takes {slowest:?}");
}
