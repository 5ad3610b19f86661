use std::sync::Arc;
use std::time::Instant;

use super::view::{Parameters, View};
use super::{group, overview};
use crate::domain::snapshot::Commit;
use crate::domain::units::{Offset, PartitionId, Span};
use crate::engine::tests::incidents::resting;
use crate::engine::tests::world::{OFFSETS_RETENTION, World};
use crate::metrics::Rendered;
use crate::testing::load;

/// Groups `g0000` and up, all about to expire; the higher the number, the sooner.
fn expiring(groups: i64) -> [Arc<Rendered>; 1] {
    let mut world = World::new(1).with_tail();
    for index in (0..groups).rev() {
        world.commit_as(
            &format!("g{index:04}"),
            Commit { partition: PartitionId(0), offset: Offset(0), epoch: None },
        );
        world.wait(Span(1));
    }
    world.wait(OFFSETS_RETENTION - Span::hours(1));
    [Arc::new(Rendered::new(world.report(), &load(&[], &[]).unwrap().clusters[0], Instant::now()))]
}

#[test]
fn five_thousand_groups_make_small_pages_that_can_be_searched_and_paged() {
    let latest = expiring(5000);
    let page = |parameters: Parameters| overview::render(&View::new(&latest, &parameters)).0;

    let first = page(Parameters::default());
    assert!(first.len() < 30_000, "{}", first.len());
    assert!(first.find("g4999").unwrap() < first.find("g4998").unwrap(), "the soonest comes first");
    assert!(first.contains("All 5,000") && !first.contains("g2500"));

    let last = page(Parameters { list: Some("groups".into()), page: 50, ..Parameters::default() });
    assert!(
        last.contains("g4900")
            && !last.contains("g4899")
            && last.contains("Page 50 of 50")
            && !last.contains("Next")
    );
    assert!(
        page(Parameters { list: Some("groups".into()), page: usize::MAX, ..Parameters::default() })
            .contains("Previous")
    );

    let found = page(Parameters { search: " G250".into(), ..Parameters::default() });
    assert!(found.contains("g2500") && found.contains("g2509") && !found.contains("g2510"));
}

#[test]
fn a_group_page_gives_the_rule_in_words_and_a_missing_group_is_not_found() {
    let latest = expiring(1);
    let page = |name: &str| {
        group::render(
            &View::new(&latest, &Parameters { name: Some(name.into()), ..Parameters::default() }),
            None,
        )
    };
    assert!(
        page("g0000").1.0.contains("That time is exact. The clock runs from each partition's last commit.")
    );
    let (status, missing) = page("<b>");
    assert!(status == 404 && missing.0.contains("&lt;b&gt;"));
}

#[test]
fn an_incident_has_the_colour_of_its_verdict() {
    let mut world = resting(2000, 2000);
    world.commit(0, 1990);
    let latest =
        [Arc::new(Rendered::new(world.report(), &load(&[], &[]).unwrap().clusters[0], Instant::now()))];
    let page = overview::render(&View::new(&latest, &Parameters::default())).0;
    assert!(page.contains(r#"<span class="badge notice">rewound</span>"#), "{page}");
}
