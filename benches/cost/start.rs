//! How soon offsetwatch knows what there is to know: as a daemon, and as `check`.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::load::Load;
use crate::measure::{Page, Subject};
use crate::support::*;

/// A start is given up waiting for after this.
pub const MAX_START: Duration = Duration::from_secs(900);
const UNKNOWN: &str = "kafka_consumergroup_unknown_partitions";

type Test<'a> = &'a dyn Fn(&Page) -> bool;

/// Waits until every commit has a precise time lag, and says when each stage was reached.
pub fn converge(what: &str, ours: &Subject, load: &Load) {
    let count = |page: &Page, start: &str| page.values(start).count();
    let has_lag = |page: &Page| count(page, "kafka_consumergroup_lag{") == load.commits();
    let is_decided = |page: &Page| count(page, "kafka_risk{kind=\"unreadable\"") == 0;
    let is_bounded = |page: &Page| {
        let lags = ["lag_seconds", "lag_upper_bound_seconds"]
            .map(|name| count(page, &format!("kafka_consumergroup_{name}{{")));
        lags[0] + lags[1] == count(page, "kafka_consumergroup_lag_sum{")
            && !page.text.lines().any(|line| line.starts_with(UNKNOWN) && line.contains("value=\"headroom\""))
    };
    let is_precise = |page: &Page| count(page, UNKNOWN) == 0;
    let stages: [(&str, Test<'_>); 4] = [
        ("has lag", &has_lag),
        ("has decided every verdict", &is_decided),
        ("has a value or a bound for every time lag and headroom", &is_bounded),
        ("is precise", &is_precise),
    ];
    let (began, mut page) = (Instant::now(), ours.scrape());
    for (stage, is_reached) in stages {
        while !is_reached(&page) {
            assert!(began.elapsed() < MAX_START, "never {stage}:\n{}", ours.process.log());
            // Reading a large page takes a core from the brokers.
            sleep(Duration::from_secs(load.topics as u64 / 1000 + 1));
            page = ours.scrape();
        }
        println!(
            "{what} {stage} after {:.0?}, {} polls and {} look-ups, with a peak of {:.0} MiB.",
            began.elapsed(),
            page.sum(POLLS),
            page.sum("offsetwatch_time_lookups_total"),
            ours.mebibytes("VmHWM"),
        );
    }
}

pub fn check(load: &Load) {
    let began = Instant::now();
    let output = offsetwatch().args(["check", "--kafka.server", &load.cluster.bootstrap()]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    println!(
        "check, with no daemon and no state, took {:.1?}: {}",
        began.elapsed(),
        text.lines().last().unwrap()
    );
}
