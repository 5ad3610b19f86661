//! The tail under a commit storm, and a start on the uncompacted topic that the storm leaves.

use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::load::{SETTINGS, commit_on};
use crate::measure::{Page, Subject, TAILED};
use crate::support::*;

const GROUPS: usize = 50;
const PARTITIONS: i32 = 1000;
const COMMITS_PER_SECOND: u32 = 100_000;
const STEP: Duration = Duration::from_secs(45);
const BEHIND: &str = "offsetwatch_offsets_log_lag_offsets";

pub fn run() {
    let cluster = Cluster::start(
        KRAFT,
        1,
        &[SETTINGS, &["log.cleaner.enable=false", "log.index.size.max.bytes=1048576"]].concat(),
    );
    cluster.create_topic("t", PARTITIONS as usize, &[]);
    let offsets: Vec<_> = (0..PARTITIONS).map(|id| (id, 0)).collect();
    let requests: Vec<_> =
        (0..GROUPS).map(|group| commit_request(&format!("group-{group}"), "t", &offsets)).collect();
    requests.iter().for_each(|request| cluster.send_commit(6, request));

    let ours = Subject::offsetwatch(&cluster, &[]);
    let (stream, began, mut sent) = (TcpStream::connect(cluster.address(0)).unwrap(), Instant::now(), 0);
    let storm = Background::every(Duration::ZERO, move || {
        commit_on(&stream, &requests[sent as usize % GROUPS]).unwrap();
        sent += 1;
        sleep(
            (Duration::from_secs(1) * sent * PARTITIONS as u32 / COMMITS_PER_SECOND)
                .saturating_sub(began.elapsed()),
        );
    });
    println!("| Records read | A second | Cores, with the polls | Behind by | RSS |\n|---|---|---|---|---|");
    for _ in 0..4 {
        let (records_before, cpu_before, began) =
            (ours.scrape().sum(TAILED), ours.cpu_seconds(), Instant::now());
        sleep(STEP);
        let (page, seconds) = (ours.scrape(), began.elapsed().as_secs_f64());
        println!(
            "| {} | {:.0} | {:.2} | {} | {:.0} MiB |",
            page.sum(TAILED),
            (page.sum(TAILED) - records_before) / seconds,
            (ours.cpu_seconds() - cpu_before) / seconds,
            page.sum(BEHIND),
            ours.mebibytes("VmRSS"),
        );
    }
    drop((storm, ours));

    let (began, ours) = (Instant::now(), Subject::offsetwatch(&cluster, &[]));
    let wait_for = |what: &str, holds: &dyn Fn(&Page) -> bool| loop {
        let page = ours.scrape();
        if holds(&page) {
            return println!(
                "{what} after {:.1?}, with {} records read and {} left",
                began.elapsed(),
                page.sum(TAILED),
                page.sum(BEHIND)
            );
        }
        sleep(Duration::from_millis(500));
    };
    wait_for("A new start has lag", &|page| page.values("kafka_consumergroup_lag_sum").count() == GROUPS);
    wait_for("It has replayed the topic", &|page| {
        page.sum("offsetwatch_source_up{source=\"offsets_log\"") == 1.0
    });
    println!("That took {:.1} s of CPU and {:.0} MiB", ours.cpu_seconds(), ours.mebibytes("VmHWM"));
}
