//! A seeded model of a cluster drives the real engine, beside a checker that knows the truth.
//! `docs/simulation.md` describes it.

mod checker;
mod consumer;
mod coordinator;
mod danger;
mod desk;
mod errands;
mod exporter;
mod gap;
mod kafka;
mod log;
mod losses;
mod mishaps;
mod pages;
mod protection;
mod remedies;
mod rules;
mod run;
mod stories;
mod truth;
mod warnings;
mod world;

use std::fmt::Write;
use std::ops::Range;

use checker::Tally;
use rules::Excuse;

use crate::testing::assert_generated;

/// `SEEDS=17` or `SEEDS=0..100000` asks for others.
const SEEDS: Range<u64> = 0..200;
const STORIES_TOLD: usize = 500;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return SEEDS };
    match text.split_once("..") {
        Some((first, end)) => first.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().map(|seed| seed..seed + 1).unwrap(),
    }
}

#[test]
fn the_verdicts_agree_with_the_truth() {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = |thread: usize| {
        let mut tally = Tally::default();
        seeds().skip(thread).step_by(threads).for_each(|seed| tally.check(seed));
        tally
    };
    let mut tally = std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads).map(|thread| scope.spawn(move || share(thread))).collect();
        shares.into_iter().fold(Tally::default(), |sum, share| sum.add(share.join().unwrap()))
    });
    tally
        .right
        .iter()
        .for_each(|((requirement, kind), count)| println!("right    {requirement} {kind}: {count}"));
    tally.excused.iter().for_each(|((requirement, excuse), count)| {
        println!("excused  {requirement}, {}: {count}", excuse.name_and_text().0)
    });
    tally.failures.sort();
    for (seed, complaint, story) in tally.failures.iter().take(STORIES_TOLD) {
        println!("WRONG    seed {seed}: {complaint}\n{story}");
    }
    if let Some((seed, complaint, _)) = tally.failures.first() {
        panic!("{} of {:?} failed. SEEDS={seed}: {complaint}", tally.failures.len(), seeds());
    }
    // The rules must not have excused everything.
    for kind in ["expired", "overtaken", "diverged", "rewound", "skipped"]
        .into_iter()
        .filter(|_| seeds().count() >= 100)
    {
        assert!(tally.right.contains_key(&("loss", kind)), "no loss of the kind {kind} was found");
    }
}

#[test]
fn the_docs_list_every_rule() {
    let mut page = String::from("| Rule | What cannot be told |\n|---|---|\n");
    for (name, text) in Excuse::ALL.iter().map(|excuse| excuse.name_and_text()) {
        writeln!(page, "| {name} | {text} |").unwrap();
    }
    assert_generated("docs/simulation.md", &page);
}
